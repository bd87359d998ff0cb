"""Hither: an in-memory store that processes on one machine share without copies.

    with hither.start(memory="2GiB") as store:
        store.put_object("weights", numpy.ones(1 << 20))
        weights = store.get_object("weights")  # Read-only, and not a copy.

`attach` joins a server that is running on this machine, and `connect` talks to one anywhere.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from ._client import Client, connect
from ._errors import (
    BusyError,
    ClosedError,
    CommandError,
    ConflictError,
    CorruptError,
    Error,
    InvalidError,
    NotAnObjectError,
    OutcomeUnknownError,
    OutOfMemoryError,
    RefusedError,
    ReplyTimeoutError,
    ServerGoneError,
    StartError,
    TimedOutError,
    UnreachableError,
    UnsavedError,
    UntrustedObjectError,
)
from ._helpers import to_torch, writable
from ._native import VERSION, Buffer, Transaction
from ._objects import dumps, loads
from ._store import Store, attach, start

__version__ = VERSION
__all__ = [
    "Buffer",
    "BusyError",
    "Client",
    "ClosedError",
    "CommandError",
    "ConflictError",
    "CorruptError",
    "Error",
    "InvalidError",
    "NotAnObjectError",
    "OutOfMemoryError",
    "OutcomeUnknownError",
    "RefusedError",
    "ReplyTimeoutError",
    "ServerGoneError",
    "StartError",
    "Store",
    "TimedOutError",
    "Transaction",
    "UnreachableError",
    "UnsavedError",
    "UntrustedObjectError",
    "attach",
    "connect",
    "dumps",
    "loads",
    "start",
    "to_torch",
    "writable",
]

if TYPE_CHECKING:
    from . import asyncio as asyncio
else:

    def __getattr__(name: str) -> ModuleType:
        # Importing asyncio would double the time that each worker takes to import this package.
        if name == "asyncio":
            return importlib.import_module(".asyncio", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
