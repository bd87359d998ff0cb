"""Handing an array to another process without a copy on its side, through Hither or Plasma."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import numpy
from network import Array

import hither

MEMORY_BYTES = 256 << 20
PATIENCE_SECONDS = 60


class Exchange(Protocol):
    def send(self, name: bytes, values: Array) -> None: ...
    def receive(self, name: bytes) -> Array:
        """Waits for the array, and takes its name out of the store."""


class HitherExchange:
    def __init__(self, store: hither.Store) -> None:
        self.store = store

    def send(self, name: bytes, values: Array) -> None:
        self.store.put_object(name, values)

    def receive(self, name: bytes) -> Any:
        values = self.store.wait_object(name, PATIENCE_SECONDS)
        self.store.delete(name)
        return values


class PlasmaExchange:
    """It uses raw buffers, which are faster than Plasma's `put` and `get`."""

    def __init__(self, plasma: Any, socket_path: str) -> None:
        self.client, self.object_id = plasma.connect(socket_path), plasma.ObjectID

    def send(self, name: bytes, values: Array) -> None:
        object_id = self.object_id(name.ljust(20))
        # Plasma lets go of an object when its buffer is dropped, which must be after the seal.
        buffer = self.client.create(object_id, values.nbytes)
        numpy.frombuffer(buffer, "f4")[:] = values
        self.client.seal(object_id)

    def receive(self, name: bytes) -> Array:
        object_id = self.object_id(name.ljust(20))
        [buffer] = self.client.get_buffers([object_id], PATIENCE_SECONDS * 1000)
        if buffer is None:
            raise TimeoutError(name)
        self.client.delete([object_id])
        return numpy.frombuffer(buffer, "f4")


@contextmanager
def plasma_store(memory_bytes: int) -> Iterator[tuple[Any, str]]:
    """Plasma's module, and the socket of a store that runs meanwhile."""
    warnings.filterwarnings("ignore", "Plasma is deprecated")
    try:
        from pyarrow import plasma
    except ImportError:
        raise SystemExit("Plasma needs Python 3.11 with pyarrow==11 and numpy<2.") from None
    with plasma.start_plasma_store(memory_bytes) as (socket_path, _):
        yield plasma, socket_path


@contextmanager
def open_store(store: str) -> Iterator[Callable[[], Exchange]]:
    """Starts a store, and gives the function with which each process joins it."""
    if store == "hither":
        with hither.start(memory=MEMORY_BYTES) as handle:
            yield lambda: HitherExchange(handle)
    else:
        with plasma_store(MEMORY_BYTES) as (plasma, socket_path):
            yield lambda: PlasmaExchange(plasma, socket_path)
