"""NumPy's arrays, scalars and dtypes."""

from pickle import PickleBuffer
from typing import Any

import numpy

from .lone_array import flat_bytes, order_of, plain_dtype, plain_name

_SUBCLASSES = {"matrix": numpy.matrix, "recarray": numpy.recarray}


def reduce(obj: Any) -> Any:
    kind = type(obj)
    if kind is numpy.ndarray or kind is numpy.memmap:
        return _reduce_array(numpy.asarray(obj))
    if isinstance(obj, numpy.dtype):
        return _reduce_dtype(obj)
    if isinstance(obj, numpy.generic) and not obj.dtype.hasobject:
        return scalar, (obj.dtype, obj.tobytes())
    if _SUBCLASSES.get(kind.__name__) is kind:
        return subclass, (kind.__name__, numpy.asarray(obj))
    if kind.__name__ == "MaskedArray" and kind is numpy.ma.MaskedArray:
        return masked, (obj.data, numpy.ma.getmask(obj), obj.fill_value, obj.hardmask)
    return NotImplemented


def _reduce_array(obj: Any) -> Any:
    if obj.dtype.hasobject and obj.dtype.names:
        return records, (obj.dtype, obj.shape, [obj[name] for name in obj.dtype.names])
    if obj.dtype.hasobject:
        return objects, (obj.dtype, obj.shape, obj.ravel(order_of(obj)).tolist(), order_of(obj))
    order, kind = order_of(obj), plain_name(obj.dtype) or obj.dtype
    return array, (kind, obj.shape, PickleBuffer(flat_bytes(obj, order)), order)


def _reduce_dtype(obj: Any) -> Any:
    if obj.kind == "T":
        missing = (obj.na_object,) if hasattr(obj, "na_object") else ()
        return string_dtype, (obj.coerce, *missing)
    # A dtype from another package, such as bfloat16, has no description but its own pickle.
    if obj.isbuiltin == 2 or not obj.type.__module__.startswith("numpy"):
        return NotImplemented
    description = obj.subdtype or obj.str
    if obj.names is not None:
        fields = [obj.fields[name] for name in obj.names]
        description = {
            "names": obj.names,
            "formats": [field[0] for field in fields],
            "offsets": [field[1] for field in fields],
            "titles": [field[2] if len(field) > 2 else None for field in fields],
            "itemsize": obj.itemsize,
            "aligned": obj.isalignedstruct,
        }
        if obj.type is not numpy.void and obj.type is not numpy.record:
            description = (obj.str, description)
    metadata = None if obj.metadata is None else dict(obj.metadata)
    return dtype, (description,) if metadata is None else (description, metadata)


def dtype(description: Any, metadata: Any = None) -> Any:
    if metadata is None:
        return numpy.dtype(description)
    return numpy.dtype(description, metadata=metadata)


def string_dtype(coerce: bool, *missing: Any) -> Any:
    if missing:
        return numpy.dtypes.StringDType(coerce=coerce, na_object=missing[0])
    return numpy.dtypes.StringDType(coerce=coerce)


def _has_pointers(kind: Any) -> bool:
    """Asks each field, in case some way of making a dtype does not pass their flags up."""
    if kind.subdtype is not None:
        return _has_pointers(kind.base)
    fields = (kind.fields or {}).values()
    return kind.hasobject or kind.kind in "OT" or any(_has_pointers(it[0]) for it in fields)


def _plain(kind: Any) -> Any:
    if type(kind) is str:
        return plain_dtype(kind)
    if not isinstance(kind, numpy.dtype) or _has_pointers(kind):
        raise ValueError("bytes cannot be read as this dtype")
    return kind


def array(kind: Any, shape: Any, data: memoryview, order: Any) -> Any:
    # Any other buffer could be an array of pointers, which this one would lay open.
    if type(data) is not memoryview:
        raise TypeError("an array needs one of the object's buffers")
    result = numpy.ndarray(shape, _plain(kind), data, 0, None, order)
    if result.nbytes != len(data):
        raise ValueError("an array's length is not that of its shape")
    return result


def scalar(kind: Any, data: bytes) -> Any:
    if type(data) is not bytes:
        raise TypeError("a scalar needs bytes")
    if not (kind := _plain(kind)).itemsize:
        return kind.type(b"" if kind.kind != "U" else "")
    return numpy.frombuffer(data, kind, 1)[0]


def objects(kind: Any, shape: Any, items: list[Any], order: Any) -> Any:
    flat = numpy.array(items, kind) if kind.kind == "T" else numpy.fromiter(items, kind, len(items))
    return flat.reshape(shape, order=order)


def records(kind: Any, shape: Any, fields: list[Any]) -> Any:
    result = numpy.zeros(shape, kind)
    for name, values in zip(kind.names, fields, strict=True):
        result[name] = values
    return result


def subclass(name: str, values: Any) -> Any:
    return numpy.asarray(values).view(_SUBCLASSES[name])


def masked(values: Any, mask: Any, fill_value: Any, is_hard: bool) -> Any:
    return numpy.ma.MaskedArray(values, mask, fill_value=fill_value, hard_mask=is_hard)


ALLOWED = {
    function.__name__: function
    for function in [dtype, string_dtype, array, scalar, objects, records, subclass, masked]
}
