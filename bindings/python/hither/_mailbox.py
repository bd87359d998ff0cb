"""Requests as asyncio's futures."""

import asyncio
import itertools
import weakref
from typing import Any

from ._native import Link, Mailbox, Request


class _Desk:
    """The requests that one event loop awaits, for all its clients."""

    def __init__(self) -> None:
        self.mailbox = Mailbox()
        self.futures: dict[int, asyncio.Future[Any]] = {}
        self.tickets = itertools.count()

    def collect(self) -> None:
        for ticket, outcome in self.mailbox.collect():
            future = self.futures.get(ticket)
            if future is None or future.done():
                continue
            if isinstance(outcome, BaseException):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)


_desks: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, _Desk] = weakref.WeakKeyDictionary()


async def run(link: Link, request: Request) -> Any:
    loop = asyncio.get_running_loop()
    if (desk := _desks.get(loop)) is None:
        desk = _desks[loop] = _Desk()
        loop.add_reader(desk.mailbox.fileno(), desk.collect)
    ticket = next(desk.tickets)
    desk.mailbox.submit(ticket, link, request)
    desk.futures[ticket] = loop.create_future()
    try:
        return await desk.futures[ticket]
    except asyncio.CancelledError:
        desk.mailbox.cancel(ticket)
        raise
    finally:
        del desk.futures[ticket]
