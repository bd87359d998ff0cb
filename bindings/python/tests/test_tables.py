"""Arrow and pandas as objects."""

import datetime
import decimal

import numpy
import pandas
import pyarrow
import pytest
from pandas.testing import assert_frame_equal, assert_index_equal, assert_series_equal
from support import lies_in

import hither

TABLE = pyarrow.table(
    {
        "number": [1, None, 3],
        "text": ["a", "bc", None],
        "list": [[1.5], [], None],
        "struct": [{"a": 1}, {"a": 2}, None],
        "coded": pyarrow.array(["x", "y", "x"]).dictionary_encode(),
        "decimal": [decimal.Decimal("1.5")] * 3,
        "time": pyarrow.array([1, 2, 3], pyarrow.timestamp("ms", "UTC")),
    },
    metadata={"source": "test"},
)
DAYS = pandas.date_range("2021-03-27", periods=3)
COLUMNS = {
    "float": [1.5, None, 3],
    "bool": [True, False, True],
    "text": ["a", None, "c"],
    "python text": pandas.array(["a", None, "c"], "string[python]"),
    "objects": pandas.Series([1, "a", pandas.NA], dtype=object),
    "text as objects": pandas.Series(["a", "b", "c"], dtype=object),
    "nullable": pandas.array([1, None, 3], "UInt8"),
    "nullable float": pandas.array([1.5, None, 3], "Float32"),
    "nullable bool": pandas.array([True, None, False], "boolean"),
    "category": pandas.Categorical(["b", None, "a"], ["b", "a"], ordered=True),
    "time": DAYS.as_unit("s").insert(0, pandas.NaT)[:3],
    "zoned": DAYS.as_unit("ms").tz_localize("Europe/Paris"),
    "offset": DAYS.tz_localize(datetime.timezone(datetime.timedelta(hours=3))),
    "duration": DAYS - DAYS[0],
    "period": DAYS.to_period("M"),
    "interval": pandas.interval_range(0, 3, closed="left"),
    "binned": pandas.cut([1, 5, 9], 2),
    "sparse": pandas.arrays.SparseArray([0, 0, 7]),
    "arrow": pandas.array([[1], None, []], pandas.ArrowDtype(pyarrow.list_(pyarrow.int8()))),
}


def through(handle, original):
    handle.put_object("key", original)
    loaded = handle.get_object("key")
    assert type(loaded) is type(original)
    return loaded


def test_an_arrow_table_is_a_read_only_view(handle):
    loaded = through(handle, pyarrow.concat_tables([TABLE, TABLE.slice(1)]))
    assert loaded.equals(pyarrow.concat_tables([TABLE, TABLE.slice(1)]), check_metadata=True)
    buffers = [it for column in loaded.columns for c in column.chunks for it in c.buffers() if it]
    assert len(buffers) > 20
    assert all(lies_in(it.address, handle.view("key")) and not it.is_mutable for it in buffers)


def test_arrows_other_types_come_back(handle):
    batch, column = TABLE.to_batches()[0], TABLE["coded"]
    for original in [
        *(batch, batch.slice(0, 0), TABLE.slice(0, 0), TABLE.schema, TABLE.schema[2]),
        *(column, column.chunk(0), column.type, TABLE["list"][0], pyarrow.py_buffer(b"abc")),
        *(pyarrow.chunked_array([], "int8"), pyarrow.array([], "string"), pyarrow.table({})),
        pyarrow.Tensor.from_numpy(numpy.eye(2)),
    ]:
        assert through(handle, original).equals(original)


def test_a_slice_stores_only_its_own_rows(store):
    store.put_object("key", pyarrow.table({"a": numpy.arange(1_000_000)}).slice(10, 5))
    assert len(store.view("key")) < 2000


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -2), slice(0)], ids=str)
def test_every_kind_of_column_comes_back(handle, rows):
    original = pandas.DataFrame(COLUMNS).iloc[rows]
    original.attrs["source"] = "test"
    loaded = through(handle, original)
    assert_frame_equal(loaded, original, check_index_type=True)
    assert loaded.attrs == original.attrs
    for name in COLUMNS:
        assert_series_equal(through(handle, original[name]), original[name])


def test_every_kind_of_index_comes_back(handle):
    for original in [
        *(pandas.Index(values, name=name) for name, values in COLUMNS.items() if name != "sparse"),
        pandas.RangeIndex(9, 0, -2, name=("a", 1)),
        pandas.Index([(1, 2), (3, 4)], tupleize_cols=False),
        pandas.MultiIndex.from_product([["a", None], DAYS], names=["letter", None]),
        pandas.date_range("2021", periods=4, freq="2W-MON", tz="UTC"),
        pandas.timedelta_range(0, periods=2, freq="h"),
    ]:
        loaded = through(handle, original)
        assert_index_equal(loaded, original, exact=True)
        assert getattr(loaded, "freq", None) == getattr(original, "freq", None)


def test_odd_frames_and_scalars_come_back(handle):
    for original in [
        pandas.DataFrame(),
        pandas.DataFrame(index=["a"]),
        pandas.DataFrame([[1, "a", 2.0]] * 2, ["same"] * 2, ["same"] * 3),
        pandas.DataFrame({"a": DAYS, "b": DAYS}).set_flags(allows_duplicate_labels=False),
    ]:
        assert_frame_equal(through(handle, original), original)
    scalars = [pandas.Series(values)[1] for values in COLUMNS.values()] + [pandas.NaT]
    assert repr(through(handle, scalars)) == repr(scalars)


def test_a_frame_is_a_read_only_view(handle):
    loaded, stored = through(handle, pandas.DataFrame(COLUMNS, index=range(3))), handle.view("key")
    for values in [
        *(loaded[name].to_numpy() for name in ["float", "bool", "time", "duration"]),
        *(loaded[name].array.asi8 for name in ["zoned", "period"]),
        loaded["category"].array.codes,
        loaded["nullable"].array._data,
    ]:
        assert lies_in(values.ctypes.data, stored)
    assert lies_in(pyarrow.chunked_array(loaded["text"]).chunk(0).buffers()[2].address, stored)
    with pytest.raises(ValueError, match="read-only"):
        loaded.iloc[0, 0] = 2.0
    copy = hither.writable(loaded)
    copy.iloc[0, 0] = 2.0
    assert (copy.iloc[0, 0], loaded.iloc[0, 0]) == (2.0, 1.5)


def test_a_frame_of_one_dtype_is_one_matrix(handle):
    original = pandas.DataFrame(numpy.arange(6000.0).reshape(3, -1), index=[5, 3, 4])
    loaded = through(handle, original)
    assert_frame_equal(loaded, original)
    assert lies_in(loaded.to_numpy().ctypes.data, handle.view("key"))
    assert lies_in(loaded.index.to_numpy().ctypes.data, handle.view("key"))
