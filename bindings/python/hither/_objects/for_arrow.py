"""Arrow's tables, arrays and types, each as a stream in Arrow's IPC format."""

import re
from pickle import PickleBuffer
from typing import Any

import pyarrow

from .._errors import UntrustedObjectError
from .layout import Gathered

#: Before this, an IPC stream could hold a pickle that pyarrow would load (CVE-2023-47248).
_FIRST_SAFE_VERSION = [14, 0, 1]


def reduce(obj: Any) -> Any:
    if isinstance(obj, pyarrow.Table | pyarrow.RecordBatch):
        return stream, ("table" if isinstance(obj, pyarrow.Table) else "batch", _write(obj))
    if isinstance(obj, pyarrow.ChunkedArray):
        return stream, ("column", _write(pyarrow.table([obj], [""])))
    if isinstance(obj, pyarrow.Array):
        return stream, ("array", _write(pyarrow.record_batch([obj], [""])))
    if isinstance(obj, pyarrow.Scalar):
        return stream, ("scalar", _write(pyarrow.record_batch([pyarrow.repeat(obj, 1)], [""])))
    if isinstance(obj, pyarrow.Schema):
        return stream, ("schema", _write(None, obj))
    if isinstance(obj, pyarrow.Field):
        return stream, ("field", _write(None, pyarrow.schema([obj])))
    if isinstance(obj, pyarrow.DataType):
        return stream, ("type", _write(None, pyarrow.schema([("", obj)])))
    if isinstance(obj, pyarrow.Buffer):
        return buffer, (PickleBuffer(obj),)
    if isinstance(obj, pyarrow.Tensor):
        return tensor, (obj.to_numpy(), obj.dim_names)
    return NotImplemented


class _Sink:
    """Keeps what Arrow writes to it, which for a column is the column's own memory."""

    closed = False

    def __init__(self) -> None:
        self.pieces: list[memoryview] = []

    def write(self, piece: Any) -> None:
        self.pieces.append(memoryview(piece))


def _write(rows: Any, schema: Any = None) -> PickleBuffer:
    sink, gathered = _Sink(), Gathered()
    options = pyarrow.ipc.IpcWriteOptions(allow_64bit=True)
    schema = schema if rows is None else rows.schema
    with pyarrow.ipc.new_stream(pyarrow.PythonFile(sink, "w"), schema, options=options) as writer:
        if rows is not None:
            writer.write(rows)
    gathered.pieces = sink.pieces
    return PickleBuffer(gathered)


def stream(form: str, data: memoryview, *, check: bool = False) -> Any:
    if check and [*map(int, re.findall(r"\d+", pyarrow.__version__)[:3])] < _FIRST_SAFE_VERSION:
        raise UntrustedObjectError("untrusted Arrow data needs pyarrow 14.0.1 or later")
    reader = pyarrow.ipc.open_stream(buffer(data))
    if form == "schema":
        return reader.schema
    if form in ("field", "type"):
        return reader.schema[0] if form == "field" else reader.schema[0].type
    rows = reader.read_all() if form in ("table", "column") else reader.read_next_batch()
    # Arrow follows offsets and dictionary indices without looking.
    if check:
        rows.validate(full=True)
    if form in ("table", "batch"):
        return rows
    return rows.column(0)[0] if form == "scalar" else rows.column(0)


def _checked_stream(form: str, data: memoryview) -> Any:
    return stream(form, data, check=True)


def buffer(data: memoryview) -> Any:
    if type(data) is not memoryview:
        raise TypeError("Arrow data needs one of the object's buffers")
    return pyarrow.py_buffer(data)


def tensor(values: Any, names: list[str]) -> Any:
    return pyarrow.Tensor.from_numpy(values, names or None)


ALLOWED = {"stream": _checked_stream, "buffer": buffer, "tensor": tensor}
