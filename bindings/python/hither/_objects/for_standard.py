"""The plain data of the standard library, beyond what pickle has instructions for."""

import collections
import datetime
from typing import Any


def reduce(obj: Any) -> Any:
    kind = (type(obj).__module__, type(obj).__name__)
    if kind == ("uuid", "UUID"):
        return unique_id, (obj.int,)
    if kind == ("zoneinfo", "ZoneInfo") and obj.key is not None:
        return zone, (obj.key,)
    return NotImplemented


def unique_id(number: int) -> Any:
    import uuid

    return uuid.UUID(int=number)


def zone(key: str) -> Any:
    import zoneinfo

    return zoneinfo.ZoneInfo(key)


def _decimal(text: str) -> Any:
    import decimal

    return decimal.Decimal(text)


def _fraction(numerator: int, denominator: int) -> Any:
    import fractions

    return fractions.Fraction(numerator, denominator)


ALLOWED = {function.__name__: function for function in [unique_id, zone]}

#: Those that pickle themselves by a plain call. `list` and its like are a `defaultdict`'s factories.
NAMED: dict[tuple[str, str], Any] = {
    (kind.__module__, kind.__name__): kind
    for kind in [
        *(complex, range, slice, int, float, list, dict, set),
        *(collections.Counter, collections.OrderedDict, collections.defaultdict, collections.deque),
        *(datetime.date, datetime.datetime, datetime.time, datetime.timedelta, datetime.timezone),
    ]
} | {
    ("builtins", "Ellipsis"): ...,
    ("decimal", "Decimal"): _decimal,
    ("fractions", "Fraction"): _fraction,
}
