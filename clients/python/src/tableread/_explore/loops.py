"""Makes each asyncio loop of an agent obey the scheduler, whoever creates it.

Such a loop parks where it would block in `select`, and gives its timers to the scheduler. It runs no callback of an
agent that has crashed. Its tasks and futures hash by their age, so that the sets of `asyncio.wait` keep their order.
"""

import asyncio
import math
import selectors
from asyncio import base_subprocess, selector_events
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import Context
from typing import Any

from .patches import Original, Patches, installed
from .scheduler import Scheduler, current_scope, local

# After this many turns with no pause, the other threads get theirs.
TURNS_IN_A_ROW = 200


class _Ordered:
    _number: int

    def __hash__(self) -> int:
        return self._number


class _Task(_Ordered, asyncio.Task[Any]):
    def __init__(self, number: int, *args: Any, **kwargs: Any) -> None:  # noqa: ANN401
        self._number = number
        super().__init__(*args, **kwargs)


class _Future(_Ordered, asyncio.Future[Any]):
    pass


class Driver:
    """The part of one loop that is replaced."""

    def __init__(self, loop: Any, scheduler: Scheduler) -> None:  # noqa: ANN401
        self.loop = loop
        self.is_selecting = False
        # Counts what has come in on real sockets and pipes.
        self.reads = 0
        self._scheduler = scheduler
        self._selector = loop._selector
        self._select = self._selector.select
        self._turns = 0
        self._processes: list[asyncio.SubprocessTransport] = []
        self._selector.select = self.select
        loop.set_debug(False)
        loop.set_task_factory(self.create_task)
        vars(loop).update(call_at=self.call_at, create_future=self.create_future, tableread_driver=self)
        scheduler.suspects.append(lambda: "a real socket or pipe" if self._has_real_files() else None)
        scheduler.on_close.append(self.close)

    def _has_real_files(self) -> bool:
        return len(self._selector.get_map() or ()) > 1

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        strand = local.strand
        if strand is None:
            return self._select(timeout)  # type: ignore[no-any-return]
        self._turns += 1
        if timeout != 0 or self._turns >= TURNS_IN_A_ROW:
            self._turns = 0
            self.is_selecting = True
            strand.park(lambda: timeout == 0 or self.loop._ready or self._select(0))
            self.is_selecting = False
        events: list[tuple[selectors.SelectorKey, int]] = self._select(0)
        self.reads += any(mask & selectors.EVENT_READ and key.fd != self.loop._ssock.fileno() for key, mask in events)
        return events

    def create_task(self, loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, Any], **options: object) -> _Task:
        task = _Task(self._scheduler.count(), work, loop=loop, **options)
        if local.strand or current_scope.get():
            tasks = (current_scope.get() or local.strand.home).incarnation.tasks  # type: ignore[union-attr]
            tasks[task] = None
            task.add_done_callback(tasks.pop, context=Context())
        return task

    def create_future(self) -> _Future:
        future = _Future(loop=self.loop)
        future._number = self._scheduler.count()
        return future

    def call_at(
        self, when: float, callback: Callable[..., object], *args: object, context: Context | None = None
    ) -> asyncio.TimerHandle:
        strand = local.strand
        if strand is None:
            return asyncio.BaseEventLoop.call_at(self.loop, when, callback, *args, context=context)
        timer = asyncio.TimerHandle(when, callback, args, self.loop, context)
        delay = round(when - self.loop.time(), 6)
        if delay <= 0:
            self.loop._ready.append(timer)
        elif delay < math.inf:
            self._scheduler.set_timer(
                strand.scope,
                delay,
                lambda: self.loop._ready.append(timer),
                lambda: timer.cancelled() or self.loop.is_closed(),
            )
        return timer

    def expect_answer(self, what: str, transport: asyncio.BaseTransport) -> None:
        """Whoever writes is taken to wait for an answer."""
        reads = self.reads
        self._scheduler.add_job(what, lambda: self.reads == reads and not transport.is_closing())

    def add_process(self, transport: asyncio.SubprocessTransport) -> None:
        self._processes.append(transport)

    def close(self) -> None:
        """Frees what the operating system would have, had the agent been a process."""
        loop = self.loop
        for task in asyncio.all_tasks(loop):
            self._scheduler.incarnation.remains.append(task)
            asyncio._unregister_task(task)
        if loop.is_closed():
            return
        for process in self._processes:
            process.close()
        for key in list(self._selector.get_map().values()):
            for handle in filter(None, key.data if key.fd != loop._ssock.fileno() else ()):
                owner = getattr(handle._callback, "__self__", None)
                if file := getattr(owner, "_sock", None) or getattr(owner, "_pipe", None):
                    file.close()
        loop._thread_id = None
        loop.close()


def driver_of(loop: object) -> Driver | None:
    return getattr(loop, "tableread_driver", None) if local.strand else None


def _hook_real_io(patches: Patches) -> None:
    """The agent is not idle while it waits for a real server or process."""

    def until_done(what: str) -> Original:
        async def wait(real: Original, *args: object, **kwargs: object) -> object:
            with real_io(what):
                return await real(*args, **kwargs)

        return wait

    patches.around(selector_events.BaseSelectorEventLoop, "sock_connect")(until_done("a connection"))
    patches.around(asyncio.subprocess.Process, "communicate")(until_done("a child process"))
    patches.around(base_subprocess.BaseSubprocessTransport, "_wait")(until_done("a child process"))

    def write(real: Original, transport: Any, data: object) -> None:  # noqa: ANN401
        if (driver := driver_of(transport._loop)) and local.strand and not local.strand.scope.is_real:
            driver.expect_answer("an answer on a real socket or pipe", transport)
        real(transport, data)

    patches.around(selector_events._SelectorSocketTransport, "write")(write)  # type: ignore[attr-defined]
    if unix_events := installed("asyncio.unix_events"):
        patches.around(unix_events._UnixWritePipeTransport, "write")(write)

    @patches.around(base_subprocess.BaseSubprocessTransport, "__init__")
    def start(real: Original, transport: Any, loop: object, *args: object, **kwargs: object) -> None:  # noqa: ANN401
        real(transport, loop, *args, **kwargs)
        if driver := driver_of(loop):
            driver.add_process(transport)


@contextmanager
def real_io(what: str) -> Iterator[None]:
    """A body is waited for as a whole."""
    is_busy = True
    if (strand := local.strand) and not strand.scope.is_real:
        incarnation = strand.scope.incarnation
        strand.scheduler.add_job(what, lambda: is_busy and not incarnation.is_over)
    try:
        yield
    finally:
        is_busy = False


def hook_loops(patches: Patches) -> None:
    _hook_real_io(patches)

    @patches.around(selector_events.BaseSelectorEventLoop, "__init__")
    def create(real: Original, loop: object, *args: object, **kwargs: object) -> None:
        real(loop, *args, **kwargs)
        if local.strand:
            Driver(loop, local.strand.scheduler)

    real_run = asyncio.Handle._run

    def run(handle: Any) -> None:  # noqa: ANN401
        scope = handle._context.get(current_scope)
        if scope and scope.incarnation.is_over and local.strand:
            scope.incarnation.remains.append(handle)
        else:
            real_run(handle)

    patches.set(asyncio.Handle, "_run", run)
