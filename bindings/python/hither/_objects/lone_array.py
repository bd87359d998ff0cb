"""An object that is one array of a plain dtype. It needs no pickle, so it is several times faster."""

import functools
import re
import struct
from typing import Any

from .._errors import NotAnObjectError
from .._types import Data
from .layout import MAGIC, aligned, padding

ARRAY_MAGIC = MAGIC + b"A"
#: The magic, the number of dimensions, the order and the dtype. The shape follows.
_HEADER = struct.Struct("<8sBc22s")
_PLAIN_DTYPE = re.compile(r"[<>|][biufcmMSU][1-9]\d*(\[\w+\])?")
_REMEMBERED = 1024


def order_of(array: Any) -> str:
    return "F" if array.flags.fnc else "C"


def flat_bytes(array: Any, order: str) -> Any:
    """The array as contiguous bytes, copied only if it is strided."""
    return array.ravel(order).view("u1") if array.nbytes else b""


def plain_name(dtype: Any) -> str | None:
    """The name of a dtype that has no pointers, and that its name describes in full."""
    if dtype.metadata is not None or dtype.names is not None or dtype.isbuiltin == 2:
        return None
    name: str = dtype.str
    return name if _PLAIN_DTYPE.fullmatch(name) else None


@functools.lru_cache(_REMEMBERED)
def plain_dtype(name: str) -> Any:
    import numpy

    # Above all not `object`, with which NumPy would take the data for pointers.
    if not _PLAIN_DTYPE.fullmatch(name):
        raise ValueError(f"{name!r} is not a plain dtype")
    return numpy.dtype(name)


def encode(array: Any) -> list[Data] | None:
    if (name := plain_name(array.dtype)) is None:
        return None
    order = order_of(array)
    return [_header(name, array.shape, order), flat_bytes(array, order)]


@functools.lru_cache(_REMEMBERED)
def _header(dtype: str, shape: tuple[int, ...], order: str) -> bytes:
    header = _HEADER.pack(ARRAY_MAGIC, len(shape), order.encode(), dtype.encode())
    header += struct.pack(f"<{len(shape)}Q", *shape)
    return header + padding(len(header))


def decode(value: memoryview) -> Any:
    try:
        start = aligned(_HEADER.size + 8 * value[8])
        ndarray, shape, dtype, order = _read_header(value[:start].tobytes())
        array = ndarray(shape, dtype, value, start, None, order)
    except (IndexError, TypeError, ValueError, struct.error) as error:
        raise NotAnObjectError(f"this array is damaged: {error}") from None
    if start + array.nbytes != len(value):
        raise NotAnObjectError("this array is damaged: its length is not that of its shape")
    return array


@functools.lru_cache(_REMEMBERED)
def _read_header(header: bytes) -> tuple[Any, tuple[int, ...], Any, str]:
    import numpy

    _, dimensions, order, name = _HEADER.unpack_from(header)
    shape = struct.unpack_from(f"<{dimensions}Q", header, _HEADER.size)
    return numpy.ndarray, shape, plain_dtype(name.rstrip(b"\0").decode()), order.decode()
