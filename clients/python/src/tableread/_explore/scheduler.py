"""Runs an agent's threads one at a time, so that it is known exactly when the agent is idle.

Each thread runs until it would block: on a lock, a sleep, its event loop's `select`, or the world. There it parks, and
says what it waits for. The thread that called `explore` then picks the next one that can go on, in a fixed order. When
none can, the agent is idle. Nothing depends on how fast anything is, so a busy machine plays the same run.

Time stands still until the engine fires a timer. Only the body of a tool or of a store has real time, and the agent is
not idle until that body, and any real I/O, has ended.

A crash marks an `Incarnation` as over. Its threads and callbacks are never run again, and nothing is raised in them.
"""

import _thread
import sys
import threading
import time
from asyncio import Task
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from .debugger import is_debugging

# Taken at import, because an exploration replaces them.
real_monotonic = time.monotonic
real_sleep = time.sleep

BODY_SECONDS = 60
JOB_SECONDS = 20
POLL_SECONDS = 0.0005
# A thread whose frames are all of these has no `finally` of the agent's, so it can be unwound.
PLUMBING = {"threading", "queue", "asyncio", "concurrent", "contextlib", "tableread"}
PLUMBING |= {"anyio", "aiosqlite", "opentelemetry", "sentry_sdk"}


class Stuck(Exception):
    """The agent does not come to rest."""


class Ended(SystemExit):
    """Unwinds a helper thread when its run is over."""


@dataclass(eq=False)
class Incarnation:
    """What a crash ends."""

    is_over: bool = False
    # Its unfinished tasks, and the callbacks that it never got. A coroutine that is collected runs its `finally`.
    tasks: dict[Task[Any], None] = field(default_factory=dict)
    remains: list[object] = field(default_factory=list)


@dataclass(eq=False)
class Scope:
    """Whose code is running."""

    incarnation: Incarnation
    # For a body, as in "The tool pay".
    name: str = ""
    is_tool: bool = False
    is_store: bool = False
    is_real: bool = False
    # How many answers of the world it is waiting for.
    waits: int = 0
    # How long it has slept in real time. Its own clock is ahead by that.
    slept: float = 0


current_scope: ContextVar[Scope | None] = ContextVar("tableread_scope", default=None)


@dataclass(eq=False)
class Timer:
    scope: Scope
    delay: float
    fire: Callable[[], object]
    is_cancelled: Callable[[], bool]
    set_at: float = field(default_factory=real_monotonic)


@dataclass(eq=False)
class Job:
    """Real I/O that is under way."""

    what: str
    is_busy: Callable[[], bool]
    since: float = field(default_factory=real_monotonic)


class _Local(threading.local):
    strand: "Strand | None" = None


local = _Local()


def _is_plumbing(frame: FrameType | None) -> bool:
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in PLUMBING:
        frame = frame.f_back
    return frame is None


class Strand:
    """A thread that runs only when it is its turn."""

    def __init__(self, scheduler: "Scheduler", scope: Scope) -> None:
        self.scheduler = scheduler
        self.home = self.parked_in = scope
        self.can_go_on: Callable[[], object] = lambda: True
        self.ident = 0
        self.is_done = False
        self.turn = _thread.allocate_lock()
        self.turn.acquire()
        scheduler.strands.append(self)

    @property
    def scope(self) -> Scope:
        return current_scope.get() or self.home

    @contextmanager
    def running(self) -> Iterator[None]:
        """Entered by the thread itself."""
        self.ident = _thread.get_ident()
        self.turn.acquire()
        local.strand = self
        token = current_scope.set(self.home)
        try:
            yield
        finally:
            current_scope.reset(token)
            local.strand = None
            self.is_done = True
            self.scheduler.hand_back(self)

    def park(self, until: Callable[[], object], timeout: float | None = None) -> bool:
        """False if the time ran out. `until` is asked from another thread, and must change nothing."""
        scheduler = self.scheduler
        fired: list[bool] = []
        timer = None if timeout is None else scheduler.set_timer(self.scope, timeout, lambda: fired.append(True))
        self.parked_in, self.can_go_on = self.scope, lambda: fired or until()
        if not scheduler.is_closed:
            scheduler.hand_back(self)
            self.turn.acquire()
        if scheduler.is_closed:
            self.end()
        scheduler.timers.pop(timer or 0, None)
        return not fired

    def end(self) -> None:
        if _is_plumbing(sys._getframe()):
            raise Ended
        self.scheduler.hand_back(self)
        while True:
            self.turn.acquire()


class Scheduler:
    """One run's threads and timers. `background` is real work that an earlier run has waited for in vain."""

    def __init__(self, now_ms: float, background: set[str]) -> None:
        self.now_ms = self._started_ms = now_ms
        self._was_debugged = False
        self._origin = float(int(real_monotonic()))
        # The stores' and the event loop's, which outlive a crash.
        self.incarnation = Incarnation()
        self.strands: deque[Strand] = deque()
        self.timers: dict[int, Timer] = {}
        self.when_quiet: deque[Callable[[], object]] = deque()
        self.bodies: list[Scope] = []
        self.jobs: list[Job] = []
        self.background = background
        self.did_real_io = False
        # Each names real work whose end cannot be seen, if there is any.
        self.suspects: list[Callable[[], str | None]] = []
        self.on_close: list[Callable[[], object]] = []
        self.is_closed = False
        self._count = 0
        self._running: Strand | None = None
        self._back = _thread.allocate_lock()
        self._back.acquire()

    def count(self) -> int:
        self._count += 1
        return self._count

    def monotonic(self, scope: Scope) -> float:
        return self._origin + (self.now_ms - self._started_ms) / 1000 + scope.slept

    def set_timer(
        self, scope: Scope, delay: float, fire: Callable[[], object], is_cancelled: Callable[[], bool] = bool
    ) -> int:
        number = self.count()
        self.timers[number] = Timer(scope, delay, fire, is_cancelled)
        return number

    def live_timers(self) -> dict[int, Timer]:
        self.timers = {number: timer for number, timer in self.timers.items() if not timer.is_cancelled()}
        return {number: timer for number, timer in self.timers.items() if not timer.scope.incarnation.is_over}

    def fire(self, number: int) -> None:
        timer = self.timers.get(number)
        if timer and not timer.scope.incarnation.is_over:
            del self.timers[number]
            timer.fire()

    def add_job(self, what: str, is_busy: Callable[[], bool]) -> None:
        self.did_real_io = True
        self.jobs.append(Job(what, is_busy))

    @contextmanager
    def body(self, scope: Scope) -> Iterator[None]:
        """Runs a tool's or a store's own code."""
        scope.is_real = True
        self.bodies.append(scope)
        token = current_scope.set(scope)
        try:
            yield
        finally:
            current_scope.reset(token)
            self.bodies.remove(scope)
            scope.is_real = False

    @property
    def unseen(self) -> str | None:
        return next(filter(None, (suspect() for suspect in self.suspects)), None)

    def hand_back(self, strand: Strand) -> None:
        if self._running is strand:
            self._running = None
            self._back.release()

    def _is_late(self, since: float, seconds: float) -> bool:
        return real_monotonic() - since > seconds and not self._was_debugged

    def _takes_back(self) -> bool:
        since = real_monotonic()
        while not self._back.acquire(timeout=1):
            self._was_debugged = self._was_debugged or is_debugging()
            if self._is_late(since, BODY_SECONDS):
                return False
        return True

    def _hand_to(self, strand: Strand) -> None:
        self.strands.remove(strand)
        self._running = strand
        strand.turn.release()
        if not self._takes_back():
            self._running = None
            frame = sys._current_frames().get(strand.ident)
            place = f", at {frame.f_code.co_filename}:{frame.f_lineno}" if frame else ""
            raise Stuck(f"A thread of the agent has been busy or blocked for {BODY_SECONDS} s{place}.")
        if not strand.is_done:
            self.strands.append(strand)

    def _next(self) -> Strand | None:
        return next(
            (each for each in list(self.strands) if not each.parked_in.incarnation.is_over and each.can_go_on()), None
        )

    def run_ready(self) -> None:
        """Until nothing can go on at once."""
        since = real_monotonic()
        while not self._is_late(since, BODY_SECONDS):
            if strand := self._next():
                self._hand_to(strand)
            elif self.when_quiet:
                self.when_quiet.popleft()()
            else:
                return
        raise Stuck("The agent keeps its event loop busy, and never comes to rest.")

    def run_until_idle(self) -> None:
        since = real_monotonic()
        while True:
            self.run_ready()
            body = self._unfinished_body()
            if not (self._has_job() or body):
                return
            if body and self._is_late(since, BODY_SECONDS):
                raise Stuck(f"{body.name} did not finish within {BODY_SECONDS} s.")
            self._pass_real_time()

    def wakes_within(self, seconds: float) -> bool:
        deadline = real_monotonic() + seconds
        while not self._next() and real_monotonic() < deadline:
            real_sleep(POLL_SECONDS)
        return bool(self._next())

    def _unfinished_body(self) -> Scope | None:
        """One that waits for the world does not count. Nor does one that may only be waiting for such a one."""
        bodies = [body for body in self.bodies if not body.incarnation.is_over]
        busy = [body for body in bodies if body.is_real and not body.waits]
        may_be_queued = len(busy) < len(bodies) and not (self.unseen or self._real_timers())
        return busy[0] if busy and not may_be_queued else None

    def _has_job(self) -> bool:
        self.jobs = [job for job in self.jobs if job.is_busy() and job.what not in self.background]
        self.background.update(job.what for job in self.jobs if self._is_late(job.since, JOB_SECONDS))
        return bool(self.jobs)

    def _real_timers(self) -> dict[int, Timer]:
        return {number: timer for number, timer in self.live_timers().items() if timer.scope.is_real}

    def _pass_real_time(self) -> None:
        due = {number: timer.set_at + timer.delay for number, timer in self._real_timers().items()}
        soonest = min(due, key=due.__getitem__, default=None)
        if soonest is None or due[soonest] > real_monotonic():
            real_sleep(POLL_SECONDS)
        else:
            self.timers[soonest].scope.slept += self.timers[soonest].delay
            self.fire(soonest)

    def close(self) -> None:
        """Ends the threads that hold nothing of the agent's. The others sleep for good."""
        self.is_closed = self.incarnation.is_over = True
        for strand in list(self.strands):
            self._hand_to(strand)
        for act in self.on_close:
            act()
