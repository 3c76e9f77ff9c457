"""One run: its scheduler, its event loop, its stores and its instances, from the engine's `open` to its `close`."""

import asyncio
import ctypes
import gc
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context
from typing import TYPE_CHECKING, Any

from .loops import Driver
from .mailbox import Event, Mailbox
from .scheduler import Incarnation, Scheduler, Scope, Strand, Stuck, current_scope, local
from .threads import spawn

if TYPE_CHECKING:
    from .instance import Instance

# How many timers a teardown may wait for, and how long for a real server or process.
TEARDOWN_TIMERS = 100
TEARDOWN_SECONDS = 1

# What a crash has left. Collecting it would run the agent's `finally`, so it is held even when the interpreter ends.
graveyard: list[object] = []
ctypes.pythonapi.Py_IncRef(ctypes.py_object(graveyard))


def context_of(scope: Scope, base: Context) -> Context:
    context = base.copy()
    context.run(current_scope.set, scope)
    return context


class Run:
    """`send` gives the engine a message, acts on the events that come back, and returns the answer."""

    def __init__(self, send: Callable[[Event], Any], scheduler: Scheduler) -> None:
        self.send = send
        self.scheduler = scheduler
        self.instances: dict[int, Instance] = {}
        self.stores: dict[str, object] = {}
        self.awaited_stores: set[str] = set()
        # A crash may have left a transaction open.
        self.needs_rollback = False
        self.mailboxes: dict[int, Mailbox] = {}
        self.repeats: dict[int, Callable[[bool], object]] = {}
        self.has_guests = False
        self.is_closing = False
        self._driver: Driver | None = None
        scheduler.suspects.append(lambda: "a thread that the explorer did not start" if self.has_guests else None)
        # A collection closes abandoned streams, and jitter sets timers. Neither may differ from one play to the next.
        self._collected, self._random = gc.isenabled(), random.getstate()
        gc.disable()
        random.seed(1)

    def mailbox(self) -> Mailbox:
        box = Mailbox(self.scheduler.count())
        self.mailboxes[box.id] = box
        return box

    def with_loop(self, use: Callable[[asyncio.AbstractEventLoop], object]) -> None:
        """Instances share a loop, since a store may be bound to it. One that a sync call has blocked is of no use."""
        if self._driver and self._driver.is_selecting:
            use(self._driver.loop)
            return

        def serve() -> None:
            loop = asyncio.SelectorEventLoop()
            self._driver = vars(loop)["tableread_driver"]
            # What no task awaits ends no Python process, and a search would print it for each run.
            loop.set_exception_handler(lambda *_: None)
            asyncio.set_event_loop(loop)
            use(loop)
            loop.run_forever()

        spawn(self.scheduler, Scope(self.scheduler.incarnation), serve)

    def instance_of(self, incarnation: Incarnation) -> "Instance":
        """A store's requests are made for the newest."""
        instances = list(self.instances.values())
        return next((instance for instance in instances if instance.incarnation is incarnation), instances[-1])

    @contextmanager
    def in_turn(self) -> Iterator[Strand]:
        """A thread that the scheduler does not know waits for a turn, and takes turns until it leaves the world."""
        if local.strand:
            yield local.strand
            return
        self.has_guests = True
        strand = Strand(
            self.scheduler, current_scope.get() or Scope(self.instance_of(self.scheduler.incarnation).incarnation)
        )
        with strand.running():
            yield strand

    def _wind_down(self, is_done: Callable[[], bool]) -> None:
        """An agent may wait in vain for what the end of the run has cut off, so this need not get to the end."""
        scheduler = self.scheduler
        for _ in range(TEARDOWN_TIMERS):
            scheduler.run_until_idle()
            if is_done():
                return
            if scheduler.unseen and scheduler.wakes_within(TEARDOWN_SECONDS):
                continue
            timers = scheduler.live_timers()
            if not timers:
                return
            soonest = min(timers, key=lambda number: timers[number].delay)
            scheduler.now_ms += 1000 * timers[soonest].delay
            scheduler.fire(soonest)

    def close(self, survivors: list[int]) -> None:
        """Those that did not crash are shut down as `asyncio.run` would do it, so that their memory is freed."""
        self.is_closing = True
        for number in survivors:
            if number in self.instances:
                self.instances[number].incarnation.is_over = False
        with suppress(Stuck):
            for instance in list(self.instances.values()):
                self._wind_down(instance.close())
            tasks = [
                task
                for each in self.instances.values()
                if not each.incarnation.is_over
                for task in each.incarnation.tasks
            ]
            for task in tasks:
                task.cancel()
            self._wind_down(lambda: all(task.done() for task in tasks))
        self.abandon()

    def abandon(self) -> None:
        incarnations = [instance.incarnation for instance in self.instances.values()]
        for incarnation in incarnations:
            incarnation.is_over = True
        try:
            self.scheduler.close()
        finally:
            if any(
                incarnation.tasks or incarnation.remains for incarnation in [self.scheduler.incarnation, *incarnations]
            ):
                graveyard.append(self)
            random.setstate(self._random)
            if self._collected:
                gc.enable()
