"""The remote client for asyncio. Its methods are those of `hither.Client`."""

from collections.abc import Iterable
from typing import Any, Self

from ._mailbox import run
from ._native import Request
from ._objects import dumps
from ._remote import Remote, Settings, expect_key
from ._types import Data, Key, Placement, Word

__all__ = ["Client", "connect"]


class Client(Remote):
    """A connection to a server, from `connect`.

    Concurrent requests are pipelined, and any of them can be cancelled. Calls that the server hands
    back run on other threads, so they do not hold up the event loop.
    """

    _IS_BLOCKING = False

    async def command(self, *words: Word) -> Any:
        """Runs any command."""
        return await run(self._link, Request.command(words))

    async def pipeline(
        self, commands: Iterable[Iterable[Word]], *, atomic: bool = False
    ) -> list[Any]:
        """Runs commands in one round trip. One that fails has a `CommandError` for its reply."""
        replies: list[Any] = await run(self._link, Request.batch(commands, atomic))
        return replies

    async def fcall(self, name: str, keys: Iterable[Word] = (), args: Iterable[Word] = ()) -> Any:
        """Calls a storage function, where this client's placement says."""
        return await run(self._link, Request.call(name, keys, args, False))

    async def fcall_ro(
        self, name: str, keys: Iterable[Word] = (), args: Iterable[Word] = ()
    ) -> Any:
        """Calls a storage function that is declared read-only."""
        return await run(self._link, Request.call(name, keys, args, True))

    async def function_load(self, library: str | Data, *, replace: bool = False) -> str:
        """Loads JavaScript source or a WebAssembly module, and returns the library's name."""
        name: bytes = await self.command("FUNCTION", "LOAD", *["REPLACE"] * replace, library)
        return name.decode()

    async def put(self, key: Key, data: Data, ttl: float | None = None) -> None:
        """Sets `key` to `data`, for `ttl` seconds if that is given."""
        await run(self._link, Request.put(key, data, ttl))

    async def get(self, key: Key) -> bytes | None:
        """The value of `key`, or `None`."""
        value: bytes | None = await run(self._link, Request.on_key("GET", key))
        return value

    async def delete(self, key: Key) -> bool:
        """Removes `key`, and returns whether it existed."""
        return bool(await run(self._link, Request.on_key("DEL", key)))

    async def put_object(self, key: Key, obj: object, ttl: float | None = None) -> None:
        """Sets `key` to any picklable object, in the form that an attached store reads."""
        await self.put(key, dumps(obj), ttl)

    async def get_object(self, key: Key, default: Any = None) -> Any:
        """The object under `key`, or `default`. Its arrays are read-only."""
        return self._load(await self.get(key), default)

    async def wait(self, key: Key, timeout: float | None = None) -> None:
        """Sleeps until `key` exists."""
        expect_key(await run(self._link, Request.wait(key, timeout)), key, timeout)

    async def close(self) -> None:
        """Closes its connections, once the requests that are under way have finished."""
        self._link.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()


async def connect(
    url: str = "redis://127.0.0.1:6379",
    placement: Placement | None = None,
    *,
    trusted: bool = False,
    timeout: float | None = None,
    connect_timeout: float | None = 10.0,
) -> Client:
    """Connects as `hither.connect` does."""
    client = Client(Settings(url, placement, trusted, timeout, connect_timeout))
    await run(client._link, Request.connect())
    return client
