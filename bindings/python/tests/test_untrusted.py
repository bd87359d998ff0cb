"""What a handle that is not trusted makes of values that it should not load."""

import io
import os
import pickle
import pickletools
import random
import struct

import numpy
import pandas
import pyarrow
import pytest

import hither
from hither._objects import for_arrow, for_numpy, for_pandas, for_pandas_values, for_standard

REFUSED = (hither.UntrustedObjectError, hither.NotAnObjectError)


class Call:
    """Pickles as whatever it is told to."""

    def __init__(self, *reduction):
        self.reduction = reduction

    def __reduce__(self):
        return self.reduction


class Plain:
    def __init__(self):
        self.field = 1


def as_object(stream):
    return b"\x89HITHERP" + struct.pack("<QQ", 0, len(stream)) + stream


def test_a_planted_pickle_runs_only_when_trusted(store, untrusted, url, tmp_path):
    marker = tmp_path / "ran"
    store.put_object("key", [numpy.ones(2), Call(os.mkdir, (str(marker),))])
    with hither.connect(url) as client:
        for load in [untrusted.get_object, untrusted.wait_object, client.get_object]:
            with pytest.raises(hither.UntrustedObjectError, match=r"posix\.mkdir.*trusted=True"):
                load("key")
    assert not marker.exists()
    store.get_object("key")
    assert marker.exists()


def test_the_refusal_names_the_class():
    with pytest.raises(pickle.UnpicklingError, match=r"test_untrusted\.Plain"):
        hither.loads(hither.dumps(Plain()))


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("builtins", "eval"),
        ("builtins", "getattr"),
        ("builtins", "type"),
        ("numpy", "ndarray"),
        ("numpy", "load"),
        ("pandas", "read_pickle"),
        ("pyarrow.lib", "_restore_array"),
        ("collections", "OrderedDict.fromkeys"),
        ("hither", "loads"),
        ("hither._objects.for_numpy", "numpy"),
        ("hither._objects.for_numpy", "array.__globals__"),
        ("hither._objects.for_numpy", "reduce"),
        ("hither._objects.unpickler", "pickle"),
        ("this", "s"),
    ],
)
def test_only_exact_names_are_found(module, name):
    names = b"".join(b"\x8c%c%s" % (len(it), it.encode()) for it in [module, name])
    for stream in [b"\x80\5" + names + b"\x93.", f"c{module}\n{name}\n.".encode()]:
        with pytest.raises(hither.UntrustedObjectError):
            hither.loads(as_object(stream))


def test_nothing_allowed_can_be_changed():
    forged_flags = (3, "|", None, ("a",), {"a": (numpy.dtype("O"), 0)}, 8, 1, 0)
    for call in [
        Call(for_numpy.dtype, ([("a", "O")],), forged_flags),
        Call(for_standard.unique_id, (1,), (None, {"int": 2})),
    ]:
        with pytest.raises(hither.UntrustedObjectError, match="sets the state"):
            hither.loads(hither.dumps(call))


def test_the_check_reads_each_instruction_as_python_does():
    samples = {None: b"", "uint1": b"\5", "uint2": b"bb", "int4": b"bbbb", "uint4": b"bbbb"}
    samples |= {"float8": b"b" * 8, "uint8": bytes(8)}
    for width in [1, 4, 8]:
        counted = (2).to_bytes(width, "little") + b"bb"
        kinds = ["long", "bytes", "unicodestring", "bytearray"]
        samples |= {f"{kind}{width}": counted for kind in kinds}
    passed = 0
    for opcode in pickletools.opcodes:
        instruction = opcode.code.encode("latin-1") + samples.get(
            opcode.arg and opcode.arg.name, b""
        )
        position, _ = hither._native.check_opcodes(b"\x97" + instruction + b"b.") or (0, "")
        if position > 1:
            _, _, (_, _, expected), _ = pickletools.genops(
                io.BytesIO(b"\x97" + instruction + b"b.")
            )
            assert position == expected, opcode.name
            passed += 1
    assert passed == 42


def test_an_instruction_cannot_hide_across_the_end_of_a_frame():
    stream = b"\x80\5\x95" + struct.pack("<Q", 3) + b"C\4abcd."
    with pytest.raises(hither.UntrustedObjectError, match="malformed"):
        hither.loads(as_object(stream))


def bad_offsets():
    offsets = pyarrow.py_buffer(struct.pack("<3i", 0, 1 << 30, 2))
    return pyarrow.Array.from_buffers(
        pyarrow.string(), 2, [None, offsets, pyarrow.py_buffer(b"ab")]
    )


POINTER = pickle.PickleBuffer(b"A" * 8)
OBJECTS = numpy.array([None])


@pytest.mark.parametrize(
    "call",
    [
        Call(for_numpy.array, (numpy.dtype("O"), (1,), POINTER, "C")),
        Call(for_numpy.array, ("O", (1,), POINTER, "C")),
        Call(for_numpy.array, (numpy.dtype([("a", "O", (1,))]), (1,), POINTER, "C")),
        Call(for_numpy.array, (numpy.dtype("u8"), (1,), OBJECTS, "C")),
        Call(for_numpy.array, (numpy.dtype("u8"), (1000,), POINTER, "C")),
        Call(for_numpy.scalar, (numpy.dtype("O"), b"A" * 8)),
        Call(for_numpy.scalar, (numpy.dtype("u8"), OBJECTS)),
        Call(for_arrow.buffer, (OBJECTS,)),
        Call(for_pandas.multi_index, ([["a"]], [[1000]], [None])),
        Call(for_pandas_values.categorical, ([1000], pandas.CategoricalDtype(["a"]))),
        Call(
            for_pandas_values.sparse,
            (numpy.ones(1), numpy.array([9], "i4"), 2, pandas.SparseDtype()),
        ),
        Call(for_pandas_values.zoned_dtype, ("s", "dateutil//dev/zero")),
        Call(for_pandas_values.build, ("read_pickle", "file")),
        Call(for_standard.zone, ("../../etc/passwd",)),
        Call(list, ([bad_offsets()],)),
    ],
)
def test_crafted_arguments_reach_no_stray_memory(call):
    with pytest.raises(hither.NotAnObjectError):
        hither.loads(hither.dumps(call))


def test_a_lone_array_cannot_be_of_pointers(handle):
    handle.put("key", hither.dumps(numpy.array([1], "<u8")).replace(b"<u8", b"|O8"))
    with pytest.raises(hither.NotAnObjectError, match="not a plain dtype"):
        handle.get_object("key")


@pytest.mark.parametrize("original", [numpy.ones(4), [numpy.ones(4)], "text"], ids=repr)
def test_other_and_cut_values_are_not_objects(handle, original):
    whole = hither.dumps(original)
    for value in [pickle.dumps(1), whole + b"x", *(whole[:end] for end in range(len(whole)))]:
        handle.put("key", value)
        with pytest.raises(hither.NotAnObjectError):
            handle.get_object("key")


def test_damage_anywhere_is_survived():
    frame = pandas.DataFrame({"a": [1, 2], "b": pandas.Categorical([1, 2]), "c": ["x", "y"]})
    whole, choose = hither.dumps([frame, {1: numpy.eye(2)}]), random.Random(1).randrange
    refusals = 0
    for _ in range(500):
        value = bytearray(whole)
        value[choose(len(value))] = choose(256)
        try:
            hither.loads(value)
        except REFUSED:
            refusals += 1
    assert 100 < refusals < 500
