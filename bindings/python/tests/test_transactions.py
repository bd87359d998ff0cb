import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import hither


def test_it_sees_its_own_writes_and_nobody_else_does(store, untrusted):
    store.put("old", b"1")

    def body(txn):
        txn.put("new", bytes(300_000), ttl=100)
        txn.put("object", hither.dumps({"a": 1}))
        assert txn.delete("old")
        assert (txn.get("new"), txn.get("old")) == (bytes(300_000), None)
        assert untrusted.get("new") is None
        return txn.command("INCR", "count")

    assert store.transaction(body) == 1
    assert (untrusted.get_object("object"), untrusted.get("old")) == ({"a": 1}, None)


def test_an_exception_leaves_no_writes(store):
    def body(txn):
        txn.put("key", b"")
        raise LookupError("mine")

    with pytest.raises(LookupError, match="mine"):
        store.transaction(body)
    assert "key" not in store


def test_a_failed_command_takes_back_only_itself(store):
    def body(txn):
        txn.put("key", b"text")
        with pytest.raises(hither.CommandError, match="not an integer"):
            txn.command("INCR", "key")

    store.transaction(body)
    assert store.get("key") == b"text"


def test_a_conflict_runs_it_again(store, untrusted):
    seen = []

    def body(txn):
        seen.append(txn.get("key"))
        if len(seen) == 1:
            untrusted.put("key", b"changed")
        txn.put("copy", seen[-1] or b"")

    store.transaction(body)
    assert (seen, store.get("copy")) == ([None, b"changed"], b"changed")


def test_ctrl_c_is_not_lost_in_a_conflict(store, untrusted):
    attempts = []

    def body(txn):
        attempts.append(txn.get("key"))
        untrusted.put("key", b"changed")
        with contextlib.suppress(hither.ConflictError):
            txn.put("too large", bytes(2 << 30))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.transaction(body)
    assert attempts == [None]


def test_threads_lose_no_update(store):
    def increment(txn):
        count = int(txn.get("count") or 0)
        time.sleep(0.0001)
        txn.put("count", b"%d" % (count + 1))

    def work(index):
        store.transaction(increment)
        store.put(f"plain {index}", b"")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(400)))
    assert store.get("count") == b"400"


def test_it_is_of_no_use_afterwards_or_elsewhere(store):
    def body(txn):
        with ThreadPoolExecutor(1) as pool, pytest.raises(hither.ClosedError, match="its thread"):
            pool.submit(txn.get, "key").result()
        return txn

    leaked = store.transaction(body)
    with pytest.raises(hither.ClosedError, match="inside its function"):
        leaked.put("key", b"")


def test_closing_the_handle_inside_does_not_undo_it(store, untrusted):
    store.transaction(lambda txn: (store.close(), txn.put("key", b"kept")))
    assert untrusted.get("key") == b"kept"
