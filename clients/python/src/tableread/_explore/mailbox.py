"""Where the engine's events for one request, call or write wait to be read, by a task or by a thread."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from .scheduler import local

Event = dict[str, Any]


def resolve(future: "asyncio.Future[None]") -> None:
    """Its waiter may have been cancelled, or its loop closed."""
    if not future.done() and not future.get_loop().is_closed():
        future.set_result(None)


class Mailbox:
    def __init__(self, number: int) -> None:
        self.id = number
        self.events: deque[Event] = deque()
        self.on_event: Callable[[], object] = bool

    def put(self, event: Event) -> None:
        self.events.append(event)
        self.on_event()

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        assert local.strand
        scope = local.strand.scope
        scope.waits += 1
        try:
            yield
        finally:
            scope.waits -= 1

    def get(self, timeout: float | None = None) -> Event | None:
        """Blocks the thread. None if the time ran out."""
        assert local.strand
        with self._waiting():
            return self.events.popleft() if self.events or local.strand.park(lambda: self.events, timeout) else None

    async def get_async(self, timeout: float | None = None) -> Event | None:
        if not self.events:
            loop = asyncio.get_running_loop()
            arrived = loop.create_future()
            wake = self.on_event = partial(resolve, arrived)
            timer = None if timeout is None else loop.call_later(timeout, wake)
            try:
                with self._waiting():
                    await arrived
            finally:
                if timer:
                    timer.cancel()
        return self.events.popleft() if self.events else None
