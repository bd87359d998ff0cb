"""Loading a pickle that anybody may have written.

It can name only the callables that a `for_*` module lists, and `check_opcodes` lets it do nothing
with them but call them. So each must be safe with any arguments, and return nothing callable.
"""

import importlib
import io
import pickle
from typing import Any

from .._errors import NotAnObjectError, UntrustedObjectError
from .._native import check_opcodes
from . import for_standard
from .pickler import MODULES

_OWN_MODULES = {*MODULES.values(), f"{__package__}.for_pandas_values"}
_ADVICE = "If you trust everyone who can write this key, pass trusted=True"


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = for_standard.NAMED.get((module, name))
        if found is None and module in _OWN_MODULES:
            found = importlib.import_module(module).ALLOWED.get(name)
        if found is None:
            raise UntrustedObjectError(
                f"refusing to load {module[:100]}.{name[:100]}, which is not plain data or a "
                f"supported NumPy, Arrow or pandas type. {_ADVICE}"
            )
        return found


def load_untrusted(stream: bytes, buffers: list[memoryview]) -> Any:
    """`stream` is a private copy, so nobody can change it once it has been checked."""
    refusal = check_opcodes(stream)
    if refusal is not None:
        # The instructions before the refused one are safe, and usually name the class in question.
        stream = stream[: refusal[0]] + pickle.STOP + stream[refusal[0] + 1 :]
    try:
        loaded = _Unpickler(io.BytesIO(stream), buffers=buffers).load()
    except (UntrustedObjectError, ImportError, MemoryError):
        raise
    except Exception as error:
        if refusal is None:
            raise NotAnObjectError(f"this object is damaged: {error!r}") from error
    if refusal is not None:
        raise UntrustedObjectError(f"refusing to load this object: {refusal[1]}. {_ADVICE}")
    return loaded
