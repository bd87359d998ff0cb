"""Handles and clients in other processes."""

import multiprocessing
import os
import pickle
import sys
import threading

import numpy
import pytest
from support import eventually, info

import hither

METHODS = ["fork", "spawn", "forkserver"]


def double(handle, index):
    handle.put_object(f"out {index}", handle.get_object("in")[index] * 2)
    return handle.command("INCR", "count"), handle.command("PING")


@pytest.fixture(params=["attached", "remote"])
def either(request, store, url):
    with store if request.param == "attached" else hither.connect(url) as handle:
        assert handle.command("PING") == "PONG"
        yield handle


@pytest.mark.parametrize("method", METHODS)
def test_it_goes_to_a_process_and_to_a_pool(either, method):
    either.put_object("in", numpy.arange(40).reshape(20, 2))
    context = multiprocessing.get_context(method)
    process = context.Process(target=double, args=[either, 0])
    process.start()
    with context.Pool(2) as pool:
        counts = pool.starmap(double, [(either, index) for index in range(1, 20)], chunksize=1)
    process.join()
    assert (process.exitcode, len(set(counts)), either.get("count")) == (0, 19, b"20")
    results = [either.get_object(f"out {index}") for index in range(20)]
    assert numpy.concatenate(results).tolist() == list(range(0, 80, 2))
    assert either.command("PING") == "PONG"


def test_a_copy_keeps_the_keyspace_and_the_trust(store):
    with hither.attach(store.socket_path, db=2) as original:
        original.put("key", b"two")
        copy = pickle.loads(pickle.dumps(original))
    with copy:
        assert (copy.get("key"), copy.trusted) == (b"two", False)
    assert pickle.loads(pickle.dumps(store)).trusted


def test_copies_share_one_attachment():
    with hither.start(memory="16MiB") as store:
        copies = [pickle.loads(pickle.dumps(store)) for _ in range(600)]
        assert all(copy.get("key") is None for copy in copies)
        assert info(store, "attached_clients") == "2"
        pickled = pickle.dumps(store)
    late = pickle.loads(pickled)
    with pytest.raises(hither.UnreachableError):
        late.get("key")


def in_child(act):
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if act() else 1)
        finally:
            sys.excepthook(*sys.exc_info())
            os._exit(2)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0


def test_a_forked_child_reads_inherited_views_and_harms_nothing_by_closing():
    with hither.start(memory="64MiB") as store:
        store.put_object("key", numpy.ones(100_000))
        held = [store.get_object("key")]
        assert store.delete("key")
        assert store.command("PING") == "PONG"
        assert in_child(lambda: held.pop().sum() == 100_000 and store.close() is None)
        for _ in range(100):
            store.put_object("key", numpy.zeros(100_000))
        assert (held[0].sum(), store.command("PING")) == (100_000, "PONG")


def test_forking_while_other_threads_use_it(either):
    stop = threading.Event()

    def churn():
        while not stop.is_set():
            either.put("large", bytes(300_000))

    threads = [threading.Thread(target=churn) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        for count in range(1, 21):
            assert in_child(lambda count=count: either.command("INCR", "count") == count)
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def hold_and_hang(store):
    held = store.put_ephemeral("held", b"x"), store.create("unsealed", 1 << 20)
    store.wait("never")
    return held


def test_a_killed_worker_leaves_nothing(store):
    process = multiprocessing.get_context("fork").Process(target=hold_and_hang, args=[store])
    process.start()
    eventually(lambda: "held" in store)
    process.kill()
    process.join()
    eventually(lambda: store.command("DBSIZE") == 0)
