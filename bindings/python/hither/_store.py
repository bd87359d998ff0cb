"""The attached store: what the compiled `Handle` leaves to Python."""

import os
import weakref
from typing import Any, NamedTuple, Self
from urllib.parse import quote

from . import _objects
from ._errors import ClosedError, InvalidError
from ._native import Handle, Link, Request
from ._server import Server, password_beside
from ._types import Data, Key, Word


class _Settings(NamedTuple):
    socket_path: str
    login: tuple[str, str] | None
    db: int
    trusted: bool
    #: A private server's host and port.
    address: str | None = None

    def url(self, address: str | None) -> str:
        login = self.login and "{}:{}@".format(*(quote(it, safe="") for it in self.login))
        if address:
            return f"redis://{login or ''}{address}/{self.db}"
        return f"unix://{login or ''}{quote(os.fsencode(self.socket_path))}?db={self.db}"


class Store(Handle):
    """A tenant's keys in shared memory, from `start` or `attach`.

    Threads can share it, a forked child can go on using it, and it can be pickled, with its password.
    """

    __module__ = "hither"
    _settings: _Settings
    _link: Link
    _stop_server: "weakref.finalize[[], Store] | None" = None

    def __new__(cls, settings: _Settings, is_unpickled: bool = False) -> Self:
        if not isinstance(settings, _Settings):
            raise TypeError("a Store comes from hither.start() or hither.attach()")
        self = super().__new__(cls, settings.socket_path, settings.login, settings.db, is_unpickled)
        self._settings = settings
        # It connects only if a command needs the server.
        self._link = Link(settings.url(None), "server", None, 10.0, True)
        return self

    @property
    def socket_path(self) -> str:
        """What another process passes to `attach`."""
        return self._settings.socket_path

    @property
    def url(self) -> str:
        """The same keys for `connect` or a stock Redis client. It holds the password."""
        return self._settings.url(self._settings.address)

    @property
    def trusted(self) -> bool:
        """Whether `get_object` loads any pickle."""
        return self._settings.trusted

    def put_object(self, key: Key, obj: object, ttl: float | None = None) -> None:
        """Sets `key` to any picklable object, copying each of its arrays once."""
        parts, has_buffers = _objects.encode(obj)
        if has_buffers or len(parts) > 2:
            self._put_aligned(key, parts, ttl)
        else:
            self.put(key, b"".join(parts), ttl)

    def get_object(self, key: Key, default: Any = None) -> Any:
        """The object under `key`, or `default`. Its arrays are read-only views of the store."""
        value = self._view_aligned(key)
        return default if value is None else _objects.decode(value, self._settings.trusted)

    def wait_object(self, key: Key, timeout: float | None = None) -> Any:
        """Sleeps until `key` exists, and returns its object."""
        return _objects.decode(self._wait_aligned(key, timeout), self._settings.trusted)

    def put_ephemeral(self, key: Key, data: Data) -> memoryview:
        """Sets `key` to a value that lasts while any process has a view of it, and returns one."""
        source = memoryview(data)
        buffer = self.create(key, source.nbytes)
        if source.nbytes:
            buffer.data[:] = source.cast("B") if source.c_contiguous else source.tobytes()
        return buffer.seal(ephemeral=True)

    def function_load(self, library: str | Data, *, replace: bool = False) -> str:
        """Loads JavaScript source or a WebAssembly module, and returns the library's name."""
        name: bytes = self.command("FUNCTION", "LOAD", *["REPLACE"] * replace, library)
        return name.decode()

    def _command_on_server(self, *words: Word) -> Any:
        # Raises if the server is gone: another on the same socket would have other data.
        self.__contains__(b"")
        return self._link.run(Request.command(words))

    def close(self) -> None:
        """Detaches, and stops the server if this handle started it. Views stay readable."""
        self._detach()
        self._link.close()
        if self._stop_server is not None:
            self._stop_server()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        if self.closed:
            raise ClosedError("a closed handle cannot be pickled")
        return Store, (self._settings, True)

    def __repr__(self) -> str:
        socket_path, login, db, trusted, _ = self._settings
        tenant = login[0] if login else "default"
        return f"<hither.Store {socket_path!r} {tenant=} {db=} {trusted=}{' closed' * self.closed}>"


def attach(
    socket_path: str | os.PathLike[str],
    tenant: str | None = None,
    password: str | None = None,
    db: int = 0,
    trusted: bool = False,
) -> Store:
    """Maps a tenant's memory, from the server whose Unix socket is at `socket_path`.

    With `trusted`, `get_object` loads any pickle, so whoever can write a key can run code here.
    """
    path = os.path.abspath(os.fsdecode(socket_path))
    if password is None and tenant in (None, "default"):
        password = password_beside(path)
    elif password is None:
        raise InvalidError(f"the tenant {tenant!r} needs its password")
    if not isinstance(trusted, bool):
        raise TypeError(f"trusted must be True or False, not {trusted!r}")
    login = None if password is None else (tenant or "default", password)
    return Store(_Settings(path, login, db, trusted))


def start(
    memory: int | str | None = None, *, password: str | None = None, **settings: object
) -> Store:
    """Starts a private server, and returns a trusted handle that is attached to it.

    The server stops when that handle is closed or collected, or when this process ends in any way.
    `memory` is a number of bytes or a size such as "2GiB". Other keywords are flags of
    `hither serve`, such as `workers=1`.
    """
    server = Server(password, {"memory": memory, **settings})
    try:
        login = ("default", server.password)
        store = Store(_Settings(server.socket_path, login, 0, True, server.address))
    except BaseException:
        server.stop()
        raise
    store._stop_server = weakref.finalize(store, server.stop)
    # Workers are joined after such handlers have run. The server sees this process end by itself.
    store._stop_server.atexit = False
    return store
