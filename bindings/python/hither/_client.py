"""The blocking remote client."""

from collections.abc import Iterable
from typing import Any, Self

from ._native import Request
from ._objects import dumps
from ._remote import Remote, Settings, expect_key
from ._types import Data, Key, Placement, Word


class Client(Remote):
    """A connection to a server, from `connect`.

    Threads can share it, and their requests share its connection. In a forked child, or once
    unpickled, it connects by itself. A lost connection is replaced, and nothing is sent twice.
    """

    __module__ = "hither"
    _IS_BLOCKING = True

    def command(self, *words: Word) -> Any:
        """Runs any command."""
        return self._link.run(Request.command(words))

    def pipeline(self, commands: Iterable[Iterable[Word]], *, atomic: bool = False) -> list[Any]:
        """Runs commands in one round trip. One that fails has a `CommandError` for its reply."""
        replies: list[Any] = self._link.run(Request.batch(commands, atomic))
        return replies

    def fcall(self, name: str, keys: Iterable[Word] = (), args: Iterable[Word] = ()) -> Any:
        """Calls a storage function, where this client's placement says."""
        return self._link.run(Request.call(name, keys, args, False))

    def fcall_ro(self, name: str, keys: Iterable[Word] = (), args: Iterable[Word] = ()) -> Any:
        """Calls a storage function that is declared read-only."""
        return self._link.run(Request.call(name, keys, args, True))

    def function_load(self, library: str | Data, *, replace: bool = False) -> str:
        """Loads JavaScript source or a WebAssembly module, and returns the library's name."""
        name: bytes = self.command("FUNCTION", "LOAD", *["REPLACE"] * replace, library)
        return name.decode()

    def put(self, key: Key, data: Data, ttl: float | None = None) -> None:
        """Sets `key` to `data`, for `ttl` seconds if that is given."""
        self._link.run(Request.put(key, data, ttl))

    def get(self, key: Key) -> bytes | None:
        """The value of `key`, or `None`."""
        value: bytes | None = self._link.run(Request.on_key("GET", key))
        return value

    def delete(self, key: Key) -> bool:
        """Removes `key`, and returns whether it existed."""
        return bool(self._link.run(Request.on_key("DEL", key)))

    def put_object(self, key: Key, obj: object, ttl: float | None = None) -> None:
        """Sets `key` to any picklable object, in the form that an attached store reads."""
        self.put(key, dumps(obj), ttl)

    def get_object(self, key: Key, default: Any = None) -> Any:
        """The object under `key`, or `default`. Its arrays are read-only."""
        return self._load(self.get(key), default)

    def wait(self, key: Key, timeout: float | None = None) -> None:
        """Sleeps until `key` exists."""
        expect_key(self._link.run(Request.wait(key, timeout)), key, timeout)

    def close(self) -> None:
        """Closes its connections, once the requests that are under way have finished."""
        self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()


def connect(
    url: str = "redis://127.0.0.1:6379",
    placement: Placement | None = None,
    *,
    trusted: bool = False,
    timeout: float | None = None,
    connect_timeout: float | None = 10.0,
) -> Client:
    """Connects to a `redis://`, `rediss://` or `unix://` URL.

    `placement` says where functions run; it is "adaptive" unless the URL has another. `timeout` is
    the most that one request may take, in seconds. `trusted` lets `get_object` load any pickle.
    """
    client = Client(Settings(url, placement, trusted, timeout, connect_timeout))
    client._link.run(Request.connect())
    return client
