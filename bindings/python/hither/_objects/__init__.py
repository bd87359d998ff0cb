"""Objects as values. `docs/python.md` gives the format.

Stored pickles name the functions of the `for_*` modules, so those keep their names and arguments.
"""

import pickle
import struct
import sys
from typing import Any

from .._errors import NotAnObjectError
from .._types import Data
from . import lone_array
from .layout import MAGIC, aligned, padding
from .pickler import Pickler
from .unpickler import load_untrusted

_PICKLE_MAGIC = MAGIC + b"P"
#: The magic, the number of buffers, and the length of the pickle.
_HEADER = struct.Struct("<8sQQ")


def encode(obj: object) -> tuple[list[Data], bool]:
    """The parts of the value, which share `obj`'s memory, and whether any needs to be aligned."""
    numpy = sys.modules.get("numpy")
    if type(obj) is getattr(numpy, "ndarray", None) and (parts := lone_array.encode(obj)):
        return parts, True
    stream, buffers = Pickler.split(obj)
    lengths = [sum(map(len, pieces)) for pieces in buffers]
    stream_bytes = sum(map(len, stream))
    header = _HEADER.pack(_PICKLE_MAGIC, len(buffers), stream_bytes)
    header += struct.pack(f"<{len(lengths)}Q", *lengths)
    parts, end = [header, *stream], len(header) + stream_bytes
    for pieces, length in zip(buffers, lengths, strict=True):
        parts += [padding(end), *pieces]
        end = aligned(end) + length
    return parts, bool(buffers)


def decode(value: memoryview, trusted: bool) -> Any:
    """The object in `value`, whose arrays lie over it."""
    magic = value[:8].tobytes()
    if magic == lone_array.ARRAY_MAGIC:
        return lone_array.decode(value)
    if magic != _PICKLE_MAGIC:
        if magic.startswith(MAGIC):
            raise NotAnObjectError("this object is in a format that needs a newer Hither")
        raise NotAnObjectError("this value was not written by put_object; read it with get or view")
    stream, buffers = _split(value)
    if trusted:
        return pickle.loads(stream, buffers=buffers)
    return load_untrusted(stream.tobytes(), buffers)


def _split(value: memoryview) -> tuple[memoryview, list[memoryview]]:
    try:
        _, count, stream_bytes = _HEADER.unpack_from(value)
        lengths = struct.unpack_from(f"<{count}Q", value, _HEADER.size)
    except struct.error:
        raise NotAnObjectError("this object is damaged: its header is cut short") from None
    start = _HEADER.size + 8 * count
    end = start + stream_bytes
    stream, buffers = value[start:end], []
    for length in lengths:
        start = aligned(end)
        end = start + length
        buffers.append(value[start:end])
    if end != len(value):
        raise NotAnObjectError(f"this object is damaged: it has {len(value)} bytes, not {end}")
    return stream, buffers


def dumps(obj: object) -> bytes:
    """What `put_object` would store, for a transaction, a list or a message."""
    return b"".join(encode(obj)[0])


def loads(data: Data, trusted: bool = False) -> Any:
    """The object in what `dumps` returned. Its arrays are read-only views of `data`."""
    return decode(memoryview(data).cast("B").toreadonly(), trusted is True)
