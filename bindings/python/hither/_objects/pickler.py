"""Pickle, with NumPy's, Arrow's and pandas's types written in Hither's own terms.

Their own pickles copy some arrays, change between versions, and call private functions that are
not safe on crafted input. Whatever a `for_*` module does not know is pickled as usual.
"""

import functools
import importlib
import pickle
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from .layout import Gathered

#: For each package, the module that knows its types. None is imported until it is needed.
MODULES = {
    "numpy": f"{__package__}.for_numpy",
    "pandas": f"{__package__}.for_pandas",
    "pyarrow": f"{__package__}.for_arrow",
    "uuid": f"{__package__}.for_standard",
    "zoneinfo": f"{__package__}.for_standard",
}


@functools.cache
def _reducer(module: str) -> Callable[[Any], Any] | None:
    name = MODULES.get(module.partition(".")[0])
    return importlib.import_module(name).reduce if name else None


class Pickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        module = type(obj).__module__
        reducer = _reducer(module) if type(module) is str else None
        return reducer(obj) if reducer else NotImplemented

    @classmethod
    def split(cls, obj: object) -> tuple[list[bytes], list[list[memoryview]]]:
        """The pieces of the pickle, and those of each buffer that it leaves out."""
        stream: list[bytes] = []
        buffers: list[list[memoryview]] = []

        def set_aside(buffer: pickle.PickleBuffer) -> None:
            raw = buffer.raw()
            buffers.append(raw.obj.pieces if type(raw.obj) is Gathered else [raw])

        cls(SimpleNamespace(write=stream.append), 5, buffer_callback=set_aside).dump(obj)
        return stream, buffers
