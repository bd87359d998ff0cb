"""The remote client, blocking and for asyncio."""

import asyncio
import inspect
import multiprocessing
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
from support import eventually, info

import hither


class Blocking:
    """An asyncio client with the blocking one's manners. Each request has a new event loop."""

    def __init__(self, *arguments, **options):
        self.client = asyncio.run(hither.asyncio.connect(*arguments, **options))

    def __getattr__(self, name):
        method = getattr(self.client, name)
        return lambda *arguments, **options: asyncio.run(method(*arguments, **options))


@pytest.fixture(params=[hither.connect, Blocking], ids=["blocking", "asyncio"])
def connect(request):
    return request.param


def test_both_forms_have_the_same_methods():
    def signatures(kind):
        methods = inspect.getmembers(kind, inspect.isfunction)
        return {name: inspect.signature(it) for name, it in methods if not name.startswith("_")}

    assert signatures(hither.Client) == signatures(hither.asyncio.Client)
    parameters = [inspect.signature(it.connect).parameters for it in [hither, hither.asyncio]]
    assert parameters[0] == parameters[1]


def test_values_and_objects(connect, url, store):
    client = connect(url)
    client.put("key", bytearray(1 << 20), ttl=100)
    assert client.get("key") == store.get("key") == bytes(1 << 20)
    assert 0 < client.command("PTTL", "key") <= 100_000
    assert client.wait("key", 0) is client.wait("key") is None
    assert (client.delete("key"), client.delete("key"), client.get("key")) == (True, False, None)
    store.put_object("there", {"a": numpy.arange(3)})
    client.put_object("back", client.get_object("there")["a"])
    assert (store.get_object("back").tolist(), client.get_object("no", 1)) == ([0, 1, 2], 1)
    client.close()
    with pytest.raises(hither.ClosedError):
        client.get("key")


@pytest.mark.parametrize("atomic", [False, True])
def test_a_pipeline_gives_each_outcome(connect, url, atomic):
    commands = [("SET", "key", "a"), ("INCR", "key"), ["GET", "key"]]
    done, failed, value = connect(url).pipeline(commands, atomic=atomic)
    assert (done, type(failed), failed.code, value) == ("OK", hither.CommandError, "ERR", b"a")


@pytest.mark.usefixtures("library")
@pytest.mark.parametrize("placement", ["adaptive", "server", "client"])
def test_functions_are_called(connect, url, placement):
    client = connect(url, placement=placement)
    assert [client.fcall("add", ["sum"], [2]) for _ in range(3)] == [2, 4, 6]
    assert client.fcall_ro("shapes") == [1, 1.5, b"text", None, True, {b"name": [2]}]
    with pytest.raises(hither.CommandError, match="on purpose"):
        client.fcall("fail", ["sum"])
    assert client.get("sum") == b"6"
    counts = getattr(client, "client", client).placement_counts()
    assert counts["on_client"] + counts["on_server"] == 5
    assert counts["on_client"] == {"server": 0, "client": 5}.get(placement, counts["on_client"])


def test_errors_name_their_cause(connect, url):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(hither.UnreachableError, match="check that a server is listening"):
            connect(f"redis://127.0.0.1:{unused.getsockname()[1]}")
    with pytest.raises(hither.InvalidError, match="invalid URL"):
        connect("localhost")
    with pytest.raises(hither.InvalidError, match="adaptive, server or client"):
        connect(url, placement="nowhere")
    with pytest.raises(hither.RefusedError, match="password"):
        connect(url.replace("@", "x@"))
    client = connect(url)
    for timeout in [0, 0.01]:
        with pytest.raises(hither.TimedOutError, match="'key' did not appear"):
            client.wait("key", timeout)
    with pytest.raises(hither.InvalidError, match="stock Redis client"):
        client.command("SUBSCRIBE", "news")
    with pytest.raises(TypeError, match="list of words"):
        client.pipeline(["PING"])
    with pytest.raises(hither.ReplyTimeoutError, match="may still take effect"):
        connect(url, timeout=1).command("BLPOP", "list", 0)


def test_a_lost_connection_is_replaced(url, store):
    with hither.connect(url) as client:
        first = client.command("CLIENT", "ID")
        assert store.command("CLIENT", "KILL", "ID", first) == 1
        eventually(lambda: f"id={first} " not in store.command("CLIENT", "LIST"))
        assert client.command("CLIENT", "ID") != first


def test_threads_share_a_client(url):
    with hither.connect(url) as client, ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda number: client.command("ECHO", number), range(2000))
        assert list(map(int, replies)) == list(range(2000))


def test_tasks_share_a_client_and_can_be_cancelled(url, store):
    async def main():
        async with await hither.asyncio.connect(url) as client:
            pop = asyncio.create_task(client.command("BLPOP", "list", 0))
            replies = await asyncio.gather(*(client.command("ECHO", it) for it in range(5000)))
            assert list(map(int, replies)) == list(range(5000))
            eventually(lambda: info(store, "blocked_clients") == "1")
            pop.cancel()
            await asyncio.wait([pop])
            eventually(lambda: info(store, "blocked_clients") == "0")
            await client.command("RPUSH", "list", "kept")
            assert await client.command("LLEN", "list") == 1

    asyncio.run(main())


def increment(client):
    asyncio.run(client.command("INCR", "count"))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_an_asyncio_client_goes_to_another_process(url, method):
    client = asyncio.run(hither.asyncio.connect(url))
    process = multiprocessing.get_context(method).Process(target=increment, args=[client])
    process.start()
    process.join()
    assert asyncio.run(client.command("INCR", "count")) == 2
