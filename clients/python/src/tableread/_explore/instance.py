"""One instance of the agent: it is built, takes commands, and may crash."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from contextvars import Context
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from .mailbox import Event
from .run import Run, context_of
from .scheduler import Ended, Incarnation, Scope, current_scope
from .threads import spawn
from .transactions import roll_back
from .values import described, plain

MEMBERS = ("send", "resume", "steer", "compact", "fork", "close")
Members = dict[str, Any]


@dataclass
class Subject:
    """The agent of a search, and what the runs so far have shown of it."""

    build: Callable[["Instance", Event], object]
    # The caller's context variables, which the agent inherits.
    context: Context
    # Errors that may end the search, to be raised as they were.
    errors: list[BaseException] = field(default_factory=list)
    # A `send` that is no coroutine function may still return a coroutine, so this is known only once it was called.
    is_sync: bool = False

    def keep(self, error: BaseException) -> Event:
        self.errors.append(error)
        return {**described(error), "ref": len(self.errors) - 1}


def members_of(agent: object, source: str) -> Members:
    def read(name: str) -> object:
        return agent.get(name) if isinstance(agent, Mapping) else getattr(agent, name, None)

    if isinstance(agent, Mapping) and (unknown := set(agent) - {*MEMBERS, "handles_duplicates"}):
        raise TypeError(f"An agent has no member {min(map(str, unknown))!r}. It has: {', '.join(MEMBERS)}.")
    if read("send") is None and callable(agent):
        return {"send": agent}
    if read("send") is None:
        raise TypeError(f'{source} must return a function of the message, or a dict or an object with "send".')
    members = {name: read(name) for name in MEMBERS if read(name) is not None}
    for name, member in members.items():
        if not callable(member):
            raise TypeError(f'The agent\'s "{name}" must be a function.')
    return {**members, "duplicate": True} if read("handles_duplicates") else members


def _takes(function: Callable[..., object], name: str) -> bool:
    try:
        return name in inspect.signature(function).parameters
    except ValueError:
        return False


class Instance:
    def __init__(self, run: Run, subject: Subject, start: Event) -> None:
        self.run = run
        self.incarnation = Incarnation()
        self.id: int = start["instance"]
        self._subject = subject
        self._loop: asyncio.AbstractEventLoop | None = None
        self._members: Members = {}
        self._forks: list[Members] = []
        # What a cancel concerns: the latest message, and its duplicates.
        self._sends: list[asyncio.Task[Any]] = []
        run.instances[self.id] = self
        run.scheduler.when_quiet.append(partial(run.with_loop, partial(self._start, start)))

    def send(self, kind: str, **fields: object) -> Any:  # noqa: ANN401
        return self.run.send({"type": kind, "instance": self.id, **fields})

    def mistake(self, error: BaseException) -> BaseException:
        """Ends the search with this error, even if the agent swallows it."""
        self.run.send({"type": "mistake", "error": self._subject.keep(error)})
        return error

    def _spawn(
        self, work: Callable[[], Awaitable[object]], incarnation: Incarnation | None = None
    ) -> "asyncio.Task[Any]":
        async def guarded() -> object:
            try:
                return await work()
            except (SystemExit, KeyboardInterrupt) as error:
                # asyncio would end the loop, which other instances need.
                if isinstance(error, Ended):
                    raise
                raise RuntimeError(f"The agent exits: {error!r}") from error

        assert self._loop
        return context_of(Scope(incarnation or self.incarnation), self._subject.context).run(
            self._loop.create_task, guarded()
        )

    def _when_done(self, task: "asyncio.Task[Any]", act: Callable[[object, BaseException | None], object]) -> None:
        def done(_: object) -> None:
            error = asyncio.CancelledError() if task.cancelled() else task.exception()
            act(None if error else task.result(), error)

        task.add_done_callback(done, context=context_of(Scope(self.run.scheduler.incarnation), self._subject.context))

    async def _call(self, function: Callable[..., object], *args: object, is_send: bool = False) -> object:
        """A sync function gets a thread of its own, where it may block, and may run a loop of its own."""
        if inspect.iscoroutinefunction(function):
            return await function(*args)
        assert self._loop
        returned, scope = self._loop.create_future(), current_scope.get() or Scope(self.incarnation)

        def call() -> None:
            outcome: tuple[object, BaseException | None]
            try:
                outcome = function(*args), None
            except Ended:
                raise
            except BaseException as error:
                outcome = None, error
            if not returned.done():
                returned.set_result(outcome)

        spawn(self.run.scheduler, scope, partial(context_of(scope, self._subject.context).run, call))
        value, error = await returned
        self._subject.is_sync |= is_send and not inspect.isawaitable(value)
        if error:
            raise error
        return await value if inspect.isawaitable(value) else value

    def _start(self, start: Event, loop: asyncio.AbstractEventLoop) -> None:
        async def build() -> None:
            await roll_back(self.run)
            agent = self._subject.build(self, start)
            self._members = members_of(await agent if inspect.isawaitable(agent) else agent, '"agent"')

        def ready(_: object, error: BaseException | None) -> None:
            can = [name for name in self._members if name != "close"] + ([] if self._subject.is_sync else ["cancel"])
            self.send("ready", can=can, error=error and self._subject.keep(error))

        self._loop = loop
        self._when_done(self._spawn(build), ready)

    def command(self, number: int, command: Event) -> None:
        kind = command["type"]

        def settled(value: object, error: BaseException | None) -> None:
            self.send("settled", id=number, **{"error": described(error)} if error else {"value": plain(value)})

        if kind == "cancel":
            for task in [] if self._subject.is_sync else self._sends:
                task.cancel()
            self.run.scheduler.when_quiet.appendleft(partial(settled, None, None))
            return
        task = self._spawn(partial(self._carry_out, command))
        if "id" in command:
            self._sends = [*self._sends, task] if kind == "duplicate" else [task]
        self._when_done(task, settled)

    async def _carry_out(self, command: Event) -> object:
        kind = command["type"]
        if kind == "fork":
            self._forks.append(members_of(await self._call(self._members["fork"]), '"fork"'))
            return len(self._forks) - 1
        if "id" not in command:
            return await self._call(self._members[kind], *[command["text"]] if kind == "steer" else [])
        members = self._forks[command["fork"]] if "fork" in command else self._members
        function = members["resume" if kind == "resume" else "send"]
        if _takes(function, "message_id"):
            function = partial(function, message_id=command["id"])
        return await self._call(function, command["text"], is_send=kind == "send")

    def call_back(self, function: Callable[..., object], *args: object) -> None:
        """The agent may refuse what it is told in this way."""
        self._when_done(self._spawn(partial(self._call, function, *args)), lambda *_: None)

    def close(self) -> Callable[[], bool]:
        """Gives a function that tells whether it has closed. One that has crashed may be in no state to."""
        if "close" not in self._members:
            return lambda: True
        has_crashed, closed = self.incarnation.is_over, []

        def done(_: object, error: BaseException | None) -> None:
            closed.append(True)
            if error and not has_crashed:
                self.mistake(error)

        def start(loop: asyncio.AbstractEventLoop) -> None:
            self._loop = loop
            self._when_done(
                self._spawn(partial(self._call, self._members["close"]), self.run.scheduler.incarnation), done
            )

        self.run.with_loop(start)
        return lambda: bool(closed)
