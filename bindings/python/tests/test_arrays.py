"""Plain data and NumPy as objects."""

import collections
import dataclasses
import datetime
import decimal
import fractions
import uuid
import zoneinfo

import numpy
import pytest
from numpy.testing import assert_array_equal
from support import lies_in

import hither

RECORD = numpy.dtype([(("title", "a"), "u1"), ("b", ">f8", (2,)), ("c", [("d", "M8[s]")])], True)
DTYPES = [
    *[
        "?",
        "i1",
        "u2",
        ">i4",
        "i8",
        "f2",
        "f4",
        "f8",
        "g",
        "c8",
        "c16",
        "S3",
        "U2",
        "V4",
        "M8[ns]",
        "M8[25D]",
        "m8[us]",
    ],
    RECORD,
    numpy.dtype("f4", metadata={"unit": "m"}),
    numpy.dtype({"names": ["a"], "formats": ["i2"], "offsets": [3], "itemsize": 9}),
]
LAYOUTS = {
    "C": lambda it: it,
    "Fortran": numpy.asfortranarray,
    "strided": lambda it: it[::-1, 1:, ::2],
    "permuted": lambda it: it.transpose(1, 0, 2),
    "broadcast": lambda it: numpy.broadcast_to(it[0], it.shape),
    "no dimensions": lambda it: it[0, 0, 1, ...],
    "empty": lambda it: it[:, :0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("is_nested", [False, True])
def test_every_dtype_and_order_is_a_read_only_view(handle, layout, is_nested):
    for dtype in map(numpy.dtype, DTYPES):
        data = numpy.random.default_rng(0).integers(0, 2, 24 * dtype.itemsize, "u1")
        original = LAYOUTS[layout](data.view(dtype).reshape(2, 3, 4))
        handle.put_object("key", {"in": [(original,)]} if is_nested else original)
        loaded = handle.get_object("key")
        loaded = loaded["in"][0][0] if is_nested else loaded
        assert (loaded.dtype, loaded.shape) == (dtype, original.shape)
        assert loaded.dtype.metadata == dtype.metadata
        assert loaded.dtype.isalignedstruct == dtype.isalignedstruct
        for field in dtype.names or [...]:
            assert loaded[field].tobytes() == original[field].tobytes()
        assert loaded.flags.fnc == (layout == "Fortran")
        assert not loaded.flags.writeable
        if loaded.size:
            assert lies_in(loaded.ctypes.data, handle.view("key")), dtype
            assert loaded.ctypes.data % 64 == 0


@pytest.mark.parametrize(
    "original",
    [
        numpy.array([[1, "a"], [None, [2, 3]]], object).T,
        numpy.array(["a", None], numpy.dtypes.StringDType(na_object=None)),
        numpy.array(["long " * 20], numpy.dtypes.StringDType()),
        numpy.array([(1, {"a": 2})], [("n", "i4"), ("o", "O")]),
        numpy.zeros(3, []),
        numpy.zeros(3, "V0"),
        numpy.rec.array([(1, 2.0)], names="a,b"),
        numpy.ma.array([1, 2], mask=[True, False], fill_value=9),
        numpy.ma.array([1.5]),
        numpy.float32(1.5),
        numpy.datetime64("2020-01-01"),
        numpy.str_("text"),
        numpy.str_(""),
        numpy.bytes_(b"a\0"),
        numpy.True_,
        numpy.dtype((numpy.int32, {"low": ("i2", 0), "high": ("i2", 2)})),
    ],
    ids=repr,
)
def test_numpys_other_types_come_back(handle, original):
    handle.put_object("key", original)
    loaded = handle.get_object("key")
    assert (type(loaded), repr(loaded)) == (type(original), repr(original))


def test_plain_data_comes_back(handle):
    paris = zoneinfo.ZoneInfo("Europe/Paris")
    original = [
        *(None, True, 1, -(10**700), 300, 70_000, 1.5, 2j, ..., range(3), slice(1, None)),
        *("é" * 100_000, b"b" * 100_000, bytearray(70_000), (), (1, 2, 3, 4), {1}, frozenset("a")),
        {str(number): [number] for number in range(20_000)},
        *(collections.OrderedDict(a=1), collections.Counter("aab"), collections.deque([1], 5)),
        collections.defaultdict(list, a=[1]),
        *(datetime.date.max, datetime.time(1, tzinfo=datetime.UTC), datetime.timedelta(1)),
        datetime.datetime(2020, 10, 25, 2, 30, tzinfo=paris, fold=1),
        *(decimal.Decimal("1.10"), fractions.Fraction(1, 3), uuid.UUID(int=5)),
    ]
    handle.put_object("key", original)
    assert repr(handle.get_object("key")) == repr(original)


def test_shared_and_circular_references_are_kept(handle):
    array, loop = numpy.ones(3), []
    loop.append((loop, array, array))
    handle.put_object("key", loop[0])
    loaded = handle.get_object("key")
    assert loaded[0][0] is loaded
    assert loaded[1] is loaded[2]


@dataclasses.dataclass
class Model:
    weights: numpy.ndarray


def test_a_trusted_handle_loads_any_class_with_its_arrays_in_place(store):
    store.put_object("key", Model(numpy.arange(5)))
    assert lies_in(store.get_object("key").weights.ctypes.data, store.view("key"))


def test_a_missing_key_gives_the_default(store):
    store.put_object("none", None)
    assert [store.get_object(key, 7) for key in ["none", "missing"]] == [None, 7]
    assert store.get_object("missing") is None


def test_an_unpicklable_object_leaves_the_old_value(store):
    store.put_object("key", 1)
    with pytest.raises(TypeError, match="cannot pickle"):
        store.put_object("key", [numpy.ones(9), (it for it in ())])
    assert store.get_object("key") == 1


def test_an_array_that_was_stored_as_bytes_is_still_aligned(store):
    for key in ["k", "ke", "key"]:
        store.put(key, hither.dumps(numpy.arange(4.0)))
        loaded = store.get_object(key)
        assert_array_equal(loaded, [0, 1, 2, 3])
        assert (loaded.flags.aligned, loaded.flags.writeable) == (True, False)


def test_more_small_arrays_can_be_held_than_a_tenant_has_views(store):
    store.put_object("key", numpy.arange(2))
    held = [store.get_object("key") for _ in range(70_000)]
    store.put_object("key", numpy.ones(100_000))
    assert sum(it[1] for it in held) == 70_000


def test_a_writable_copy_is_private(store):
    store.put_object("key", {"layers": [numpy.zeros(3)]})
    store.put("bytes", b"abc")
    copy, data = hither.writable(store.get_object("key")), hither.writable(store.view("bytes"))
    copy["layers"][0] += 1
    data[0] = ord("x")
    assert (store.get_object("key")["layers"][0].sum(), copy["layers"][0].sum()) == (0, 3)
    assert (store.get("bytes"), data) == (b"abc", b"xbc")


def test_the_format_stays_readable():
    array = b"\x89HITHERA\x01C<i2".ljust(32, b"\0") + b"\2".ljust(32, b"\0") + b"\1\0\2\0"
    plain = b"\x89HITHERP" + bytes(8) + b"\5".ljust(8, b"\0") + b"\x80\5K\7."
    assert (hither.loads(array).tolist(), hither.loads(plain)) == ([1, 2], 7)
    assert (hither.dumps(numpy.array([1, 2], "<i2")), hither.dumps(7)) == (array, plain)
