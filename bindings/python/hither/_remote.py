"""What the blocking client and asyncio's have in common."""

from typing import Any, ClassVar, NamedTuple

from . import _objects
from ._errors import ClosedError, TimedOutError
from ._native import Link
from ._types import Key, Placement


class Settings(NamedTuple):
    url: str
    placement: Placement | None
    trusted: bool
    timeout: float | None
    connect_timeout: float | None


class Remote:
    _IS_BLOCKING: ClassVar[bool]

    def __init__(self, settings: Settings) -> None:
        if not isinstance(settings, Settings):
            raise TypeError("a Client comes from hither.connect() or hither.asyncio.connect()")
        url, placement, trusted, timeout, connect_timeout = self._settings = settings
        if not isinstance(trusted, bool):
            raise TypeError(f"trusted must be True or False, not {trusted!r}")
        self._link = Link(url, placement, timeout, connect_timeout, self._IS_BLOCKING)

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
        return self._link.closed

    def placement_counts(self) -> dict[str, int]:
        """How many of this process's calls finished `on_server` and `on_client`, how many attempts
        here were `aborted` by a conflict, and how many calls were `returned` to the server."""
        names = ["on_server", "on_client", "aborted", "returned"]
        return dict(zip(names, self._link.placement_counts(), strict=True))

    def _load(self, value: bytes | None, default: Any) -> Any:
        return default if value is None else _objects.loads(value, self._settings.trusted)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.closed:
            raise ClosedError("a closed client cannot be pickled")
        return type(self), (self._settings,)


def expect_key(exists: int, key: Key, timeout: float | None) -> None:
    if not exists:
        raise TimedOutError(f"the key {key!r} did not appear within {timeout:g} s")
