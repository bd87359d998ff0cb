"""Names for what the methods take."""

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

if TYPE_CHECKING:
    from typing_extensions import Buffer as Data
else:
    Data = Any

__all__ = ["Data", "Key", "Placement", "Word"]

Key: TypeAlias = str | bytes
Word: TypeAlias = str | int | float | Data
Placement: TypeAlias = Literal["adaptive", "server", "client"]
