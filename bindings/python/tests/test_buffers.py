"""Values that are built in place."""

import os

import numpy
import pytest

import hither


@pytest.mark.parametrize("size", [0, 5, 5_000_000])
def test_a_buffer_is_invisible_until_sealed(store, size):
    buffer = store.create("key", size)
    buffer.data[:] = b"x" * size
    assert store.get("key") is None
    view = buffer.seal(ttl=100)
    assert view.readonly
    assert view == store.get("key") == b"x" * size
    assert store.command("TTL", "key") > 0
    for act in [buffer.seal, lambda: buffer.data]:
        with pytest.raises(hither.ClosedError, match="sealed"):
            act()


@pytest.mark.parametrize(
    "export",
    [
        lambda data: data,
        lambda data: data[1:].cast("c"),
        lambda data: numpy.frombuffer(data, "u1")[1:],
        # This one gives its buffer back at once, and keeps only the pointer.
        lambda data: numpy.ndarray(8, "u1", data),
    ],
)
def test_sealing_waits_for_whatever_points_into_it(store, export):
    buffer = store.create("key", 8)
    buffer.data[:] = b"12345678"
    held = export(buffer.data)
    with pytest.raises(BufferError, match="still exported"):
        buffer.seal()
    assert "key" not in store
    del held
    assert buffer.seal() == b"12345678"


def test_a_released_memoryview_does_not_count(store):
    buffer = store.create("key", 2)
    with buffer.data as data:
        data[:] = b"ok"
    assert buffer.seal() == b"ok"


def test_its_memory_outlives_an_abort_and_its_handle(store):
    buffer = store.create("key", 1 << 20)
    values = numpy.ndarray(1 << 20, "u1", buffer.data)
    buffer.abort()
    assert "key" not in store
    store.close()
    values[:] = 3
    assert values.sum() == 3 << 20


def test_an_unsealed_buffer_is_freed():
    with hither.start(memory="32MiB") as store:
        for _ in range(20):
            store.create("key", 8 << 20)
        assert "key" not in store


def test_a_forked_child_cannot_use_it(store):
    buffer = store.create("key", 2)
    buffer.data[:] = b"ok"
    if (child := os.fork()) == 0:
        refusals = 0
        try:
            for act in [buffer.seal, lambda: buffer.data]:
                with pytest.raises(hither.InvalidError, match="belongs to the process"):
                    act()
                refusals += 1
            buffer.abort()
        finally:
            os._exit(refusals)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2
    assert buffer.seal() == b"ok"
