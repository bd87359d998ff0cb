"""The GIL, and Ctrl-C."""

import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
from support import eventually, info, python, state

import hither

LARGE = bytes(32 << 20)


def lets_others_run(act, tries=300):
    """With no forced switches, another thread runs only if `act` gives the GIL up."""
    gate, ran = threading.Lock(), []
    gate.acquire()
    other = threading.Thread(target=lambda: ran.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.release()
        return any((act(), ran)[1] for _ in range(tries))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def wait_in_vain(handle):
    with pytest.raises(TimeoutError):
        handle.wait("never", 0.02)


@pytest.mark.parametrize(
    "act",
    [
        lambda it: it.put("key", LARGE),
        lambda it: it.get("large"),
        lambda it: it.put_object("key", [numpy.frombuffer(LARGE)]),
        lambda it: it.transaction(lambda txn: txn.put("key", LARGE)),
        lambda it: it.command("GET", "large"),
        wait_in_vain,
    ],
)
def test_waits_and_large_copies_release_the_gil(store, act):
    store.put("large", LARGE)
    assert lets_others_run(lambda: act(store))


def test_a_remote_wait_releases_the_gil(url):
    with hither.connect(url) as client:
        assert lets_others_run(lambda: wait_in_vain(client))


def test_short_reads_keep_the_gil(store):
    store.put("key", b"short")
    assert not lets_others_run(lambda: (store.get("key"), store.view("key")), 20_000)


def test_a_write_that_must_wait_for_a_transaction_lets_it_finish(store):
    attempts, order, has_gate = [], [], threading.Event()

    def body(txn):
        attempts.append(txn.get("key"))
        if len(attempts) <= 3:
            store.put("key", b"%d" % len(attempts))
        else:
            # After so many conflicts it has closed the gate to other writers.
            has_gate.set()
            eventually(lambda: order)
        txn.put("key", b"transaction")

    with ThreadPoolExecutor(1) as pool:
        finished = pool.submit(store.transaction, body)
        has_gate.wait()
        order.append("put")
        store.put("key", b"plain")
        finished.result()
    # Had it kept the GIL, the put would have outlasted the gate, and forced another attempt.
    assert (len(attempts), store.get("key")) == (4, b"plain")


def test_a_wait_ends_when_anybody_writes(store, url):
    with hither.connect(url) as client, ThreadPoolExecutor(2) as pool:
        local, remote = pool.submit(store.wait_object, "a"), pool.submit(client.wait, "b")
        eventually(lambda: info(store, "blocked_clients") == "1")
        client.put_object("a", [1])
        store.put("b", b"")
        assert (local.result(), remote.result()) == ([1], None)


def test_a_wait_ends_with_its_handle_or_its_server():
    with hither.start(memory="16MiB") as store, ThreadPoolExecutor(2) as pool:
        other = hither.attach(store.socket_path)
        own, others = pool.submit(store.wait, "never"), pool.submit(other.wait, "never")
        store.close()
        assert isinstance(own.exception(), hither.ClosedError | hither.ServerGoneError)
        assert isinstance(others.exception(), hither.ServerGoneError)


WAITS = {
    "attached": "store.wait('never')",
    "attached pop": "store.command('BLPOP', 'list', 0)",
    "remote": "client.wait('never')",
    "remote pop": "client.command('BLPOP', 'list', 0)",
}


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_interrupts_a_wait(store, url, wait):
    source = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        store, client = hither.attach(sys.argv[1]), hither.connect(sys.argv[2])
        try:
            print("waiting")
            {WAITS[wait]}
        except KeyboardInterrupt:
            print("interrupted")
        sys.stdin.read()
        print(store.command("LLEN", "list"), client.command("PING"))
    """
    with python(source, store.socket_path, url) as child:
        assert child.stdout.readline() == "waiting\n"
        if wait == "attached":
            eventually(lambda: state(child.pid) == "S")
        else:
            eventually(lambda: info(store, "blocked_clients") == "1")
        child.send_signal(signal.SIGINT)
        assert child.stdout.readline() == "interrupted\n"
        # The abandoned pop must not take what comes later.
        eventually(lambda: info(store, "blocked_clients") == "0")
        store.command("RPUSH", "list", "kept")
        assert child.communicate()[0] == "1 PONG\n"


def test_python_exits_while_threads_wait(store, url):
    source = """
        import threading, time
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        slow = Slow()
        for handle in hither.attach(sys.argv[1]), hither.connect(sys.argv[2]):
            threading.Thread(target=handle.wait, args=["never"], daemon=True).start()
    """
    with python(source, store.socket_path, url) as child:
        assert child.wait() == 0
