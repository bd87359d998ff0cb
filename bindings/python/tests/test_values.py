"""Bytes, views, commands and errors on an attached store."""

import array
import enum
import gc
import pickle
import threading

import numpy
import pytest
import redis
from support import eventually

import hither


@pytest.mark.parametrize("size", [0, 1, 1024, 16 * 1024 + 1, 256 * 1024, 3_000_001])
def test_what_is_put_comes_back(store, size):
    data = numpy.random.default_rng(size).bytes(size)
    assert store.put("key", data) is None
    assert type(store.get("key")) is bytes
    assert store.get(b"key") == store.view("key") == store.wait("key", 0) == data
    assert "key" in store
    assert (store.delete("key"), store.delete("key")) == (True, False)
    assert (store.get("key"), store.view("key"), "key" in store) == (None, None, False)


@pytest.mark.parametrize(
    "data",
    [
        bytearray(b"abc"),
        memoryview(b"abcdef")[::2],
        array.array("i", [1, 2]),
        numpy.arange(12.0).reshape(3, 4).T,
        numpy.zeros(0),
        numpy.float32(1.5),
    ],
)
def test_any_buffer_is_data(store, data):
    store.put("key", data)
    assert store.get("key") == memoryview(data).tobytes()


def test_a_stock_client_sees_the_same_keys(store, url):
    with redis.Redis.from_url(url) as client:
        store.put("clé", b"here", ttl=100)
        client.set(b"\xff\0", "there")
        assert (client.get("clé"), store.get(b"\xff\0")) == (b"here", b"there")
        assert 0 < client.ttl("clé") <= 100


def test_a_key_expires(store):
    store.put("key", b"", ttl=0.0001)
    eventually(lambda: store.get("key") is None)


def test_keyspaces_are_apart(store):
    with hither.attach(store.socket_path, db=3) as other, hither.connect(other.url) as client:
        other.put("key", b"three")
        assert (store.get("key"), client.get("key")) == (None, b"three")


def test_a_view_is_read_only_and_no_copy(store):
    store.put("key", bytes(100_000))
    first, second = store.view("key"), store.view("key")
    assert numpy.shares_memory(numpy.asarray(first), numpy.asarray(second))
    with pytest.raises(TypeError, match="read-only"):
        first[0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        numpy.asarray(first).flags.writeable = True


@pytest.mark.parametrize("size", [100, 1_000_000])
def test_a_view_outlives_its_key_its_handle_and_its_server(size):
    owner = hither.start(memory="64MiB")
    store = hither.attach(owner.socket_path)
    store.put("key", b"a" * size)
    store.put_object("array", numpy.full(size, 7, "u1"))
    view, values = store.view("key")[1:], store.get_object("array")[1:]

    def check():
        gc.collect()
        assert view == b"a" * (size - 1)
        assert (values == 7).all()

    store.command("DEL", "key", "array")
    store.close()
    del store
    for _ in range(200):
        owner.put("key", b"b" * size)
        owner.put_object("array", numpy.zeros(size, "u1"))
    check()
    owner.close()
    del owner
    check()


def test_dropped_views_give_their_memory_back():
    with hither.start(memory="32MiB") as store:
        held, data = [], bytes(4 << 20)

        def hold_more():
            for _ in range(10):
                store.put("key", data)
                held.append(store.view("key"))

        with pytest.raises(hither.OutOfMemoryError, match="OOM") as raised:
            hold_more()
        assert isinstance(raised.value, MemoryError)
        del held[:]
        for _ in range(20):
            store.put("key", data)


def test_an_ephemeral_key_goes_with_its_last_view(store):
    first = store.put_ephemeral("key", numpy.arange(3, dtype="u2")[::-1])
    second = store.view("key")
    del first
    assert store.get("key") == b"\2\0\1\0\0\0"
    del second
    assert "key" not in store


def test_replies_are_python_values(store):
    class Level(enum.IntEnum):
        HIGH = 3

    assert store.command("SET", "n", Level.HIGH) == "OK"
    assert store.command("INCRBY", "n", numpy.int64(4)) == 7
    assert store.command("HSET", "h", "a", 2**70, b"b", numpy.float32(0.5)) == 2
    assert store.command("HGETALL", "h") == {b"a": b"%d" % 2**70, b"b": b"0.5"}
    store.command("SADD", "s", bytearray(b"x"))
    assert store.command("SMEMBERS", "s") == {b"x"}
    store.command("ZADD", "z", float("-inf"), "low", 1e-7, "high")
    assert store.command("ZMSCORE", "z", "low", "high", "no") == [float("-inf"), 1e-7, None]


def test_the_servers_own_commands_work_too(store):
    assert store.command("PING") == "PONG"
    assert "attached_clients:" in store.command("info", "attach")


def test_a_blocking_pop_waits(store):
    store.command("RPUSH", "list", "first")
    assert store.command("BLPOP", "list", 0) == [b"list", b"first"]
    assert store.command("BLPOP", "list", 0.01) is None
    pusher = threading.Timer(0.05, store.command, ["RPUSH", "list", "second"])
    pusher.start()
    assert store.command("BLPOP", "list", 0) == [b"list", b"second"]
    pusher.join()


def calls_on_server(store):
    functions = store.command("PLACEMENT", "STATS")[b"functions"]
    return sum(counts[b"on_server"] for counts in functions.values())


@pytest.mark.usefixtures("library")
def test_functions_run_in_this_process(store):
    store.put("sum", b"40")
    before = calls_on_server(store)
    assert store.fcall("add", ["sum"], [2]) == 42
    assert store.fcall("shapes") == [1, 1.5, b"text", None, True, {b"name": [2]}]
    with pytest.raises(hither.CommandError, match="on purpose"):
        store.fcall("fail", keys=("sum",))
    assert store.get("sum") == b"42"
    assert calls_on_server(store) == before


@pytest.mark.parametrize(
    ("act", "error", "cause"),
    [
        (lambda it: it.put(1, b""), TypeError, "key must be str or bytes, not int"),
        (lambda it: it.put("k", "text"), TypeError, "not str; encode it"),
        (lambda it: it.put("\ud800", b""), UnicodeError, "surrogates"),
        (lambda it: it.put("k" * 100_000, b""), hither.InvalidError, "key is longer"),
        (lambda it: it.put("k", b"", ttl=0), ValueError, "positive"),
        (lambda it: it.put("k", b"", ttl=float("nan")), ValueError, "positive"),
        (lambda it: it.put_object("k", numpy.ones(2), ttl=-1), ValueError, "positive"),
        (lambda it: it.wait("k", -1), ValueError, "0 or more"),
        (lambda it: it.wait("k", 0.01), TimeoutError, "'k' did not appear within 0.01 s"),
        (lambda it: it.create("k", -1), ValueError, "negative"),
        (lambda it: it.create("k", 2**62), MemoryError, "OOM"),
        (lambda it: it.command(), ValueError, "needs at least its name"),
        (lambda it: it.command("NOPE"), hither.CommandError, "unknown command"),
        (lambda it: it.command("GET"), hither.CommandError, "wrong number"),
        (lambda it: it.command("SET", "k", None), TypeError, "not NoneType"),
        (lambda it: it.command("SET", "k", True), TypeError, "pass 1 or 0"),
        (lambda it: it.command("SELECT", 1), hither.InvalidError, "`db`"),
        (lambda it: it.command("MULTI"), hither.InvalidError, "transaction"),
        (lambda it: it.fcall("add", "key"), TypeError, "list of words, not str"),
        (lambda it: it.fcall("nothing"), hither.CommandError, "not found"),
        (lambda it: hither.attach(it.socket_path, db=16), ValueError, "0 to 15"),
        (lambda it: hither.attach(it.socket_path, password="no"), PermissionError, "WRONGPASS"),
        (lambda it: hither.attach(it.socket_path, "shop"), ValueError, "needs its password"),
        (lambda it: hither.attach(it.socket_path, trusted="no"), TypeError, "True or False"),
        (lambda it: hither.attach(it.socket_path + "x"), ConnectionError, "hither serve --socket"),
    ],
)
def test_an_error_names_its_cause_and_writes_nothing(store, act, error, cause):
    with pytest.raises(error, match=cause) as raised:
        act(store)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), str(copy)) == (raised.type, str(raised.value))
    assert store.command("DBSIZE") == 0


@pytest.mark.parametrize("method", ["get", "view", "get_object"])
def test_a_collection_is_not_bytes(store, method):
    store.command("RPUSH", "list", 1)
    with pytest.raises(hither.CommandError) as raised:
        getattr(store, method)("list")
    assert raised.value.code == "WRONGTYPE"


def test_a_closed_handle_says_so(store):
    store.close()
    store.close()
    for act in [lambda: store.get("k"), lambda: store.fcall("f"), lambda: pickle.dumps(store)]:
        with pytest.raises(hither.ClosedError):
            act()


def test_a_tenant_has_its_own_keys(store):
    password = "p@ss:/w%rd#?"
    store.command("TENANT", "CREATE", "shop", "PASSWORD", password, "ATTACH", "yes")
    try:
        with hither.attach(store.socket_path, "shop", password) as shop:
            shop.put("key", b"")
            assert (shop.command("PING"), store.get("key")) == ("PONG", None)
            assert password not in repr(shop)
    finally:
        store.command("TENANT", "DROP", "shop")
