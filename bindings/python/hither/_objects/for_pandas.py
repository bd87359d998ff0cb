"""pandas's frames, series and indexes, taken apart into their arrays and put together again by
pandas's public constructors, which check what they are given."""

from typing import Any

import numpy
import pandas

from . import for_pandas_values

#: Before 2.1 some of these constructors differ, so objects are pickled as usual.
_IS_SUPPORTED = hasattr(pandas.arrays, "NumpyExtensionArray")


def reduce(obj: Any) -> Any:
    if not _IS_SUPPORTED:
        return NotImplemented
    kind = type(obj)
    if kind is pandas.DataFrame:
        return frame, (_columns(obj), obj.index, obj.columns, *_extras(obj))
    if kind is pandas.Series:
        return series, (_values(obj), obj.index, obj.name, *_extras(obj))
    if kind is pandas.RangeIndex:
        return range_index, (obj.start, obj.stop, obj.step, obj.name)
    if kind is pandas.MultiIndex:
        return multi_index, (list(obj.levels), list(obj.codes), list(obj.names))
    if kind is pandas.DatetimeIndex or kind is pandas.TimedeltaIndex:
        return index, (_values(obj), obj.name, obj.freq)
    if isinstance(obj, pandas.Index):
        return index, (_values(obj), obj.name, None)
    return for_pandas_values.reduce(obj)


def _values(obj: Any) -> Any:
    return obj.to_numpy() if isinstance(obj.dtype, numpy.dtype) else obj.array


def _columns(obj: Any) -> Any:
    """One matrix if all have the same plain dtype, so that a wide frame is as fast as a narrow one."""
    kinds = set(obj.dtypes)
    if len(kinds) == 1 and isinstance(kind := kinds.pop(), numpy.dtype) and not kind.hasobject:
        return obj.to_numpy()
    return [_values(column) for _, column in obj.items()]


def _extras(obj: Any) -> tuple[Any, bool]:
    return obj.attrs, obj.flags.allows_duplicate_labels


def _with_extras(obj: Any, attrs: dict[Any, Any], allows_duplicates: bool) -> Any:
    obj.attrs = attrs
    if not allows_duplicates:
        obj.flags.allows_duplicate_labels = False
    return obj


def frame(columns: Any, rows: Any, names: Any, attrs: Any, allows_duplicates: bool) -> Any:
    if isinstance(columns, numpy.ndarray):
        result = pandas.DataFrame(columns, rows, names, copy=False)
    elif not columns:
        result = pandas.DataFrame(index=rows, columns=names)
    else:
        # Without a dtype, pandas would guess another for an array of objects.
        columns = [
            pandas.Series(it, dtype=object, copy=False) if it.dtype == object else it
            for it in columns
        ]
        result = pandas.DataFrame(dict(enumerate(columns)), copy=False)
        result.index, result.columns = rows, names
    return _with_extras(result, attrs, allows_duplicates)


def series(values: Any, rows: Any, name: Any, attrs: Any, allows_duplicates: bool) -> Any:
    result = pandas.Series(values, rows, values.dtype, name, copy=False)
    return _with_extras(result, attrs, allows_duplicates)


def index(values: Any, name: Any, frequency: Any) -> Any:
    result = pandas.Index(values, values.dtype, copy=False, name=name, tupleize_cols=False)
    return result if frequency is None else type(result)(result, freq=frequency, copy=False)


def range_index(start: int, stop: int, step: int, name: Any) -> Any:
    return pandas.RangeIndex(start, stop, step, name=name)


def multi_index(levels: Any, codes: Any, names: Any, *, check: bool = False) -> Any:
    return pandas.MultiIndex(levels, codes, names=names, verify_integrity=check)


def _checked_multi_index(levels: Any, codes: Any, names: Any) -> Any:
    return multi_index(levels, codes, names, check=True)


ALLOWED: dict[str, Any] = {it.__name__: it for it in [frame, series, index, range_index]}
ALLOWED["multi_index"] = _checked_multi_index
