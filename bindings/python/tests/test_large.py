"""Objects beyond 2 GiB. Their sources are untouched zeros, so only the store's copy takes memory."""

import numpy
import pyarrow

import hither

SIZE = (2 << 30) + 12_345


def test_objects_larger_than_2_gib():
    source = numpy.zeros(SIZE, "u1")
    source[[0, -1]] = 1, 2
    with hither.start(memory="3GiB") as owner, hither.attach(owner.socket_path) as store:
        store.put("key", source)
        view = store.view("key")
        assert (len(view), view[0], view[-1]) == (SIZE, 1, 2)
        del view
        for original, ends in [
            (source, lambda it: (len(it), it[0], it[-1])),
            ({"a": [source]}, lambda it: (len(it["a"][0]), it["a"][0][0], it["a"][0][-1])),
            (
                pyarrow.table({"a": source}),
                lambda it: (len(it), it[0][0].as_py(), it[0][-1].as_py()),
            ),
        ]:
            store.delete("key")
            store.put_object("key", original)
            assert ends(store.get_object("key")) == (SIZE, 1, 2)
        store.delete("key")
        buffer = store.create("key", SIZE)
        buffer.data[-1] = 3
        assert buffer.seal()[SIZE - 1] == 3
