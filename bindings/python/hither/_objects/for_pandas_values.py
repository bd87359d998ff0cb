"""pandas's own arrays, dtypes and scalars."""

import re
from typing import Any

import pandas
from pandas import arrays
from pandas.tseries.frequencies import to_offset
from pandas.tseries.offsets import BaseOffset

_MASKED = {"b": arrays.BooleanArray, "f": arrays.FloatingArray}
_MASKED |= dict.fromkeys("iu", arrays.IntegerArray)
_NULLABLE_DTYPE = re.compile(r"boolean|(U?Int|Float)\d+")


def reduce(obj: Any) -> Any:
    if isinstance(obj, pandas.api.extensions.ExtensionArray):
        return _reduce_array(obj)
    if isinstance(obj, pandas.api.extensions.ExtensionDtype):
        return _reduce_dtype(obj)
    kind = type(obj)
    if obj is pandas.NA or obj is pandas.NaT:
        return missing, (obj is pandas.NaT,)
    if kind is pandas.Timestamp:
        return timestamp, (obj.asm8, _zone(obj.tz))
    if kind is pandas.Timedelta:
        return build, ("Timedelta", obj.asm8)
    if kind is pandas.Interval:
        return build, ("Interval", obj.left, obj.right, obj.closed)
    if kind is pandas.Period:
        return period, (obj.ordinal, obj.freq)
    if isinstance(obj, BaseOffset) and _is_named(obj):
        return build, ("offset", obj.freqstr)
    return NotImplemented


def _is_named(offset: Any) -> bool:
    try:
        return bool(to_offset(offset.freqstr) == offset)
    except ValueError:
        return False


def _zone(zone: Any) -> Any:
    """pandas 2 makes pytz's zones, which it also takes by name."""
    is_pytz = type(zone).__module__.startswith("pytz") and zone.zone
    return zone.zone if is_pytz else zone


def _reduce_array(obj: Any) -> Any:
    kind = type(obj)
    if kind in _MASKED.values():
        values = obj.to_numpy(obj.dtype.numpy_dtype, na_value=obj.dtype.numpy_dtype.type(0))
        return masked, (values, obj.isna())
    if kind is pandas.Categorical:
        return categorical, (obj.codes, obj.dtype)
    if kind is arrays.DatetimeArray or kind is arrays.TimedeltaArray:
        return times, (obj.asi8, obj.dtype)
    if kind is arrays.PeriodArray:
        return build, ("PeriodArray", obj.asi8, obj.dtype)
    if kind is arrays.IntervalArray:
        return build, ("IntervalArray", obj.left, obj.right, obj.closed)
    if kind is arrays.SparseArray:
        return sparse, (obj.sp_values, obj.sp_index.to_int_index().indices, len(obj), obj.dtype)
    if isinstance(obj, arrays.ArrowExtensionArray):
        return from_arrow, (obj.__arrow_array__(), obj.dtype)
    if isinstance(obj, arrays.NumpyExtensionArray):
        is_text = isinstance(obj.dtype, pandas.StringDtype)
        return build, ("array", obj.to_numpy(), obj.dtype if is_text else obj.dtype.numpy_dtype)
    return NotImplemented


def _reduce_dtype(obj: Any) -> Any:
    kind = type(obj)
    if kind is pandas.CategoricalDtype:
        return build, ("CategoricalDtype", obj.categories, obj.ordered)
    if kind is pandas.DatetimeTZDtype:
        return zoned_dtype, (obj.unit, _zone(obj.tz))
    if kind is pandas.PeriodDtype:
        return build, ("PeriodDtype", obj.freq)
    if kind is pandas.IntervalDtype:
        return build, ("IntervalDtype", obj.subtype, obj.closed)
    if kind is pandas.SparseDtype:
        return build, ("SparseDtype", obj.subtype, obj.fill_value)
    if kind is pandas.ArrowDtype:
        return build, ("ArrowDtype", obj.pyarrow_dtype)
    if kind is pandas.StringDtype:
        missing_value = () if obj.na_value is pandas.NA else (obj.na_value,)
        return build, ("StringDtype", obj.storage, *missing_value)
    if _NULLABLE_DTYPE.fullmatch(obj.name):
        return nullable_dtype, (obj.name,)
    return NotImplemented


#: Each is given exactly these arguments, so that none can be told to skip its checks.
_BUILDERS: dict[str, Any] = {
    "ArrowDtype": lambda kind: pandas.ArrowDtype(kind),
    "CategoricalDtype": lambda categories, ordered: pandas.CategoricalDtype(categories, ordered),
    "Interval": lambda left, right, closed: pandas.Interval(left, right, closed),
    "IntervalArray": lambda left, right, ends: arrays.IntervalArray.from_arrays(left, right, ends),
    "IntervalDtype": lambda subtype, closed: pandas.IntervalDtype(subtype, closed),
    "PeriodArray": lambda ordinals, kind: arrays.PeriodArray(ordinals, dtype=kind),
    "PeriodDtype": lambda frequency: pandas.PeriodDtype(frequency),
    "SparseDtype": lambda subtype, fill_value: pandas.SparseDtype(subtype, fill_value),
    "StringDtype": lambda storage, *missing: pandas.StringDtype(storage, *missing[:1]),
    "Timedelta": lambda value: pandas.Timedelta(value),
    "array": lambda values, kind: pandas.array(values, kind, copy=False),
    "offset": lambda name: to_offset(name),
}


def build(name: str, *arguments: Any) -> Any:
    return _BUILDERS[name](*arguments)


def missing(is_time: bool) -> Any:
    return pandas.NaT if is_time else pandas.NA


def timestamp(universal: Any, zone: Any) -> Any:
    moment = pandas.Timestamp(universal)
    return moment if zone is None else moment.tz_localize("UTC").tz_convert(_safe_zone(zone))


def zoned_dtype(unit: str, zone: Any) -> Any:
    return pandas.DatetimeTZDtype(unit, _safe_zone(zone))


def _safe_zone(zone: Any) -> Any:
    # With this prefix, the rest is a file to open.
    if isinstance(zone, str) and zone.startswith("dateutil/"):
        raise ValueError("a time zone must be named as in the IANA database")
    return zone


def period(ordinal: int, frequency: Any) -> Any:
    return pandas.Period(ordinal=ordinal, freq=frequency)


def nullable_dtype(name: str) -> Any:
    if not _NULLABLE_DTYPE.fullmatch(name):
        raise ValueError("there is no such nullable dtype")
    return pandas.api.types.pandas_dtype(name)


def masked(values: Any, mask: Any) -> Any:
    return _MASKED[values.dtype.kind](values, mask)


def times(ticks: Any, kind: Any) -> Any:
    index = pandas.TimedeltaIndex if kind.kind == "m" else pandas.DatetimeIndex
    if isinstance(kind, pandas.DatetimeTZDtype):
        return index(ticks, dtype=kind, copy=False).array
    return index(ticks.view(kind), copy=False).array


def categorical(codes: Any, kind: Any, *, check: bool = False) -> Any:
    return pandas.Categorical.from_codes(codes, dtype=kind, validate=check)


def _checked_categorical(codes: Any, kind: Any) -> Any:
    return categorical(codes, kind, check=True)


def sparse(values: Any, positions: Any, length: int, kind: Any) -> Any:
    if hasattr(arrays.SparseArray, "from_indices"):
        return arrays.SparseArray.from_indices(
            values, indices=positions.copy(), length=length, fill_value=kind.fill_value
        )
    # Before that, the class of a sparse index had no public name. It checks its positions.
    index = type(arrays.SparseArray([0]).sp_index)(length, positions.copy())
    return arrays.SparseArray(values, sparse_index=index, dtype=kind)


def from_arrow(column: Any, kind: Any) -> Any:
    if not isinstance(kind, pandas.ArrowDtype | pandas.StringDtype):
        raise TypeError("this dtype is not backed by Arrow")
    return kind.__from_arrow__(column)


ALLOWED: dict[str, Any] = {
    it.__name__: it
    for it in [
        *(build, missing, timestamp, zoned_dtype, period, nullable_dtype),
        *(masked, times, sparse, from_arrow),
    ]
}
ALLOWED["categorical"] = _checked_categorical
