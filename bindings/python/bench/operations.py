"""Times single operations from Python. Each line of output is a name and nanoseconds."""

import tempfile
import timeit
from contextlib import ExitStack
from itertools import count
from typing import Any

import lmdb
import numpy
import redis
from exchanges import plasma_store
from harness import options, report

import hither

SMALL, LARGE = bytes(range(256)) * 4, numpy.arange(10 << 17, dtype="f8")

#: Each store's fastest way that we know. LMDB's transaction is part of each operation, as Hither's is.
STATEMENTS = {
    "put": {
        "hither": "store.put(b'small', SMALL)",
        "lmdb": "with database.begin(write=True) as txn: txn.put(b'small', SMALL)",
        "valkey": "client.set(b'small', SMALL)",
        "plasma": "id = new_id(); plasma.create_and_seal(id, SMALL)",
    },
    "get": {
        "hither": "result = store.get(b'small')",
        "lmdb": "with database.begin() as txn: result = txn.get(b'small')",
        "valkey": "result = client.get(b'small')",
        "plasma": "result = plasma.get_buffers([small_id])[0].to_pybytes()",
    },
    "put_array": {
        "hither": "store.put_object(b'large', LARGE)",
        "lmdb": "with database.begin(write=True) as txn: txn.put(b'large', LARGE.data)",
        "valkey": "client.set(b'large', LARGE.data.cast('B'))",
        "plasma": "plasma.delete([plasma.put(LARGE)])",
        "plasma_raw": "plasma.delete([put_raw(new_id())])",
    },
    "get_array": {
        "hither": "result = store.get_object(b'large')",
        "lmdb": "with database.begin(buffers=True) as txn: result = frombuffer(txn.get(b'large'))",
        "valkey": "result = frombuffer(client.get(b'large'))",
        "plasma": "result = None; result = frombuffer(plasma.get_buffers([large_id])[0])",
    },
}


def open_stores(stack: ExitStack) -> dict[str, Any]:
    """The names that the statements use."""
    module, socket_path = stack.enter_context(plasma_store(256 << 20))
    plasma, numbers = module.connect(socket_path), count()
    directory = stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm"))

    def new_id() -> Any:
        return module.ObjectID(next(numbers).to_bytes(20))

    def put_raw(object_id: Any) -> Any:
        buffer = plasma.create(object_id, LARGE.nbytes)
        numpy.frombuffer(buffer)[:] = LARGE
        plasma.seal(object_id)
        return object_id

    return globals() | {
        "store": stack.enter_context(hither.start(memory=options.object_bytes + (256 << 20))),
        "database": lmdb.open(directory, 1 << 30, sync=False, writemap=True, meminit=False),
        "client": redis.Redis.from_url(options.valkey, single_connection_client=True),
        "plasma": plasma,
        "new_id": new_id,
        "put_raw": put_raw,
        "frombuffer": numpy.frombuffer,
    }


def nanoseconds(statement: str, names: dict[str, Any]) -> float:
    timer, runs, total_runs, total = timeit.Timer(statement, globals=names), 1, 0, 0.0
    timer.timeit(3)
    while total < options.seconds:
        taken = timer.timeit(runs)
        total, total_runs = total + taken, total_runs + runs
        runs *= 2 if taken < options.seconds / 20 else 1
    return total / total_runs * 1e9


def compare(name: str, statements: dict[str, str], names: dict[str, Any], expected: Any) -> None:
    for store, statement in statements.items() if expected is not None else ():
        timeit.timeit(f"global result\n{statement}", number=1, globals=names)
        if memoryview(names.pop("result")).cast("B") != memoryview(expected).cast("B"):
            raise SystemExit(f"{store} gave a wrong value")
    for _ in range(options.rounds):
        for store, statement in statements.items():
            report(f"{name} {store}", nanoseconds(statement, names))


def main() -> None:
    with ExitStack() as stack:
        names = open_stores(stack)
        store, plasma = names["store"], names["plasma"]
        compare("put", STATEMENTS["put"], names, None)
        names["small_id"] = names["new_id"]()
        plasma.create_and_seal(names["small_id"], SMALL)
        compare("get", STATEMENTS["get"], names, SMALL)
        plasma.evict(1 << 40)
        compare("put_array", STATEMENTS["put_array"], names, None)
        names["large_id"] = names["put_raw"](names["new_id"]())
        compare("get_array", STATEMENTS["get_array"], names, LARGE)
        store.put_object(b"huge", numpy.zeros(options.object_bytes, "u1"))
        store.put_object(b"nested", {"weights": LARGE})
        for key in ["huge", "nested"]:
            compare(f"get_{key}", {"hither": f"store.get_object(b'{key}')"}, names, None)


if __name__ == "__main__":
    main()
