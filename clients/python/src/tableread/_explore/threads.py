"""Locks, clocks, threads and pools that obey the scheduler. For any thread but an agent's, they are the real ones.

Every wait in `threading`, `queue` and `concurrent.futures` comes down to a lock, so one kind of lock covers them all.
"""

import _thread
import queue
import sqlite3
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from .patches import Original, Patches, installed
from .scheduler import Ended, Incarnation, Scheduler, Scope, Strand, current_scope, local

real_start = threading.Thread.start
# Daemons that only ever wait for work from their loop. Any other daemon may be meant to outlive the run.
HELPERS = ("anyio.", "aiosqlite.")


class Lock:
    def __init__(self) -> None:
        real = self._real = _thread.allocate_lock()
        self.release, self.locked = real.release, real.locked

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        strand = local.strand
        if strand is None or not blocking or timeout == 0:
            return self._real.acquire(blocking, timeout)
        while not self._real.acquire(False):
            if not strand.park(lambda: not self._real.locked(), timeout if timeout > 0 else None):
                return False
        return True

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()

    def _at_fork_reinit(self) -> None:
        self._real._at_fork_reinit()  # type: ignore[attr-defined]


def _really(act: Original, thread: threading.Thread) -> None:
    """To start or join a thread takes a moment's wait, which must not give up the turn."""
    strand, local.strand = local.strand, None
    try:
        act(thread)
    finally:
        local.strand = strand


def _start_as_strand(thread: threading.Thread, scheduler: Scheduler, scope: Scope) -> Strand:
    strand, run = Strand(scheduler, scope), thread.run

    def run_in_turn() -> None:
        with strand.running(), suppress(Ended):
            if not scheduler.is_closed:
                run()

    # A daemon, because after a crash it never ends.
    vars(thread).update(run=run_in_turn, _daemonic=True, tableread_strand=strand)
    _really(real_start, thread)
    return strand


def spawn(scheduler: Scheduler, scope: Scope, work: Callable[[], object]) -> Strand:
    return _start_as_strand(threading.Thread(target=work, name="tableread agent"), scheduler, scope)


class OrderedFuture(Future[Any]):
    """A set of these has the same order in every run."""

    def __init__(self, number: int) -> None:
        self._number = number
        super().__init__()

    def __hash__(self) -> int:
        return self._number


class Pool:
    """One incarnation's share of an executor, which may itself be global and serve every run."""

    def __init__(self, executor: ThreadPoolExecutor) -> None:
        self.jobs: deque[tuple[Future[Any], Callable[[], object]]] = deque()
        self.unfinished = 0
        self._workers = 0
        self._most = executor._max_workers
        self._prepare = partial(getattr(executor, "_initializer", None) or tuple, *getattr(executor, "_initargs", ()))

    def submit(self, strand: Strand, work: Callable[[], object]) -> Future[Any]:
        future, scope = OrderedFuture(strand.scheduler.count()), strand.scope
        self.jobs.append((future, partial(_within, scope, work)))
        self.unfinished += 1
        if self._workers < min(self.unfinished, self._most):
            self._workers += 1
            spawn(strand.scheduler, Scope(scope.incarnation), self._work)
        return future

    def _work(self) -> None:
        assert local.strand
        self._prepare()
        while self.jobs or local.strand.park(lambda: self.jobs):
            future, work = self.jobs.popleft()
            try:
                if future.set_running_or_notify_cancel():
                    future.set_result(work())
            except Ended:
                raise
            except BaseException as error:
                future.set_exception(error)
            self.unfinished -= 1


def _within(scope: Scope, work: Callable[[], object]) -> object:
    token = current_scope.set(scope)
    try:
        return work()
    finally:
        current_scope.reset(token)


def _hook_pools(patches: Patches) -> None:
    pools: WeakKeyDictionary[Incarnation, WeakKeyDictionary[ThreadPoolExecutor, Pool]] = WeakKeyDictionary()

    def pool_of(executor: ThreadPoolExecutor, strand: Strand) -> Pool:
        return pools.setdefault(strand.scope.incarnation, WeakKeyDictionary()).setdefault(executor, Pool(executor))

    @patches.around(ThreadPoolExecutor, "submit")
    def submit(
        real: Original, executor: ThreadPoolExecutor, fn: Original, /, *args: object, **kwargs: object
    ) -> object:
        if local.strand is None or executor._shutdown:
            return real(executor, fn, *args, **kwargs)
        return pool_of(executor, local.strand).submit(local.strand, partial(fn, *args, **kwargs))

    @patches.around(ThreadPoolExecutor, "shutdown")
    def shutdown(
        real: Original, executor: ThreadPoolExecutor, wait: bool = True, *, cancel_futures: bool = False
    ) -> None:
        if strand := local.strand:
            pool = pool_of(executor, strand)
            for future, _ in pool.jobs if cancel_futures else ():
                future.cancel()
            if wait and pool.unfinished:
                strand.park(lambda: not pool.unfinished)
        real(executor, wait, cancel_futures=cancel_futures)


def _hook_threads(patches: Patches) -> None:
    @patches.around(threading.Thread, "start")
    def start(real: Original, thread: threading.Thread) -> None:
        strand = local.strand
        origin = getattr(getattr(thread, "_target", None) or type(thread), "__module__", None) or ""
        if strand is None or thread.ident is not None:
            real(thread)
        elif not thread.daemon or origin.startswith(HELPERS):
            _start_as_strand(thread, strand.scheduler, strand.scope)
        else:
            name = f"a daemon thread of {origin}"
            strand.scheduler.suspects.append(lambda: name if thread.is_alive() else None)
            _really(real_start, thread)

    @patches.around(threading.Thread, "join")
    def join(real: Original, thread: threading.Thread, timeout: float | None = None) -> None:
        other: Strand | None = vars(thread).get("tableread_strand")
        if not (local.strand and other):
            real(thread, timeout)
        elif other.is_done or local.strand.park(lambda: other.is_done, timeout):
            _really(real, thread)

    patches.set(threading, "Lock", Lock)
    patches.set(threading, "_allocate_lock", Lock)
    # The versions of these that are written in Python use those locks.
    patches.set(threading, "_CRLock", None)
    for module in filter(None, [queue, installed("aiosqlite.core")]):
        patches.set(module, "SimpleQueue", queue._PySimpleQueue)  # type: ignore[attr-defined]


def _hook_clocks(patches: Patches) -> None:
    def monotonic(real: Callable[[], float]) -> float:
        strand = local.strand
        return strand.scheduler.monotonic(strand.scope) if strand else real()

    for module, name in [(time, "monotonic"), (time, "perf_counter"), (threading, "_time"), (queue, "time")]:
        patches.around(module, name)(monotonic)

    @patches.around(time, "time")
    def wall(real: Callable[[], float]) -> float:
        strand = local.strand
        return strand.scheduler.now_ms / 1000 + strand.scope.slept if strand else real()

    @patches.around(time, "sleep")
    def sleep(real: Original, seconds: float) -> None:
        # `subprocess` sleeps while it waits for a real process.
        if local.strand and seconds >= 0 and sys._getframe(2).f_globals.get("__name__") != "subprocess":
            local.strand.park(bool, seconds)
        else:
            real(seconds)


def hook_threads(patches: Patches) -> None:
    _hook_threads(patches)
    _hook_pools(patches)
    _hook_clocks(patches)

    @patches.around(sqlite3, "connect")
    def connect(real: Original, *args: object, **kwargs: object) -> object:
        """A sync agent is built on one thread and sent to on others, where a program would use one for both."""
        return real(*args, **{**kwargs, "check_same_thread": False} if local.strand and len(args) < 5 else kwargs)
