"""`explore`, and its async form."""

import _thread
import asyncio
import base64
import json
import os
import re
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from types import FrameType
from typing import TYPE_CHECKING, Any, TypedDict

from .._captured import Request, from_json
from .._errors import ScriptError, ServerError
from .._parts import Script, StepFunction, plain
from .._source import json_of, place_of, plain_step, source_of
from .instance import Subject
from .link import Engine
from .mailbox import Event
from .notes import must_be_awaited, show
from .origin import origin_of, variables
from .report import ExploredRun, ExploreError, Report, report_of, run_of
from .scheduler import local
from .search import Callback, Interrupted, Search, finished
from .world import World

if TYPE_CHECKING:
    from typing_extensions import Unpack

__tracebackhide__ = True

ERRORS: dict[str, type[Exception]] = {"ScriptError": ScriptError, "TypeError": TypeError, "RangeError": ValueError}
AnyScript = Script | os.PathLike[str]
Builder = Callable[[World], object]

# The hooks belong to the whole process.
_one_at_a_time = _thread.allocate_lock()


class Options(TypedDict, total=False):
    input: str
    inject: Sequence[str]
    disruptions: int
    max_runs: int
    max_seconds: float
    seed: int
    needs_approval: Sequence[str]
    read_only: Sequence[str]
    waive: Sequence[str]
    check: Callable[[ExploredRun], object]
    replay: Sequence[str]
    tools: Sequence[str]
    save_script: str | os.PathLike[str]
    known: str | os.PathLike[str]
    update_known: bool
    name: str
    junit: str | os.PathLike[str]
    html: str | os.PathLike[str]
    shard: str


class _Job:
    """A search as it was asked for. The engine checks the options and the script."""

    def __init__(self, script: AnyScript | None, agent: Builder, options: Mapping[str, Any], caller: FrameType) -> None:
        if not callable(agent):
            raise TypeError('"agent" must be a function of the world, which builds the agent.')
        if local.strand:
            raise RuntimeError("explore cannot be called by an agent that is being explored.")
        self._agent, self._context = agent, copy_context()
        self._functions: dict[str, Callback] = {}
        self._search: Search | None = None
        self._is_interrupted = False
        given = {_camel(name): value for name, value in options.items() if value is not None}
        if callable(given.get("check")):
            self._functions["check"] = partial(_verdict_of, given.pop("check"))
        self._message: Event = {
            "type": "search",
            "options": json.loads(json.dumps(given, default=_plain_option)),
            "script": None if script is None else self._script(script, caller),
            "hasCheck": "check" in self._functions,
            "place": place_of(caller),
            "cwd": os.getcwd(),
            "origin": origin_of(caller, agent),
            "variables": variables(),
        }

    def _script(self, script: AnyScript, caller: FrameType) -> Event:
        name, body, functions = source_of(script, caller)
        self._functions.update({key: partial(_reply_of, function) for key, function in functions.items()})
        made = {} if isinstance(script, str | os.PathLike) else {"format": "serialized"}
        return {"name": name, "bytes": base64.b64encode(body).decode(), **made}

    def interrupt(self) -> None:
        self._is_interrupted = True
        if self._search:
            self._search.is_interrupted = True

    def play(self) -> Report:
        with _one_at_a_time:
            engine = Engine.get()
            base_url = engine.link.base_url
            subject = Subject(lambda instance, _: self._agent(World(instance, base_url)), self._context)
            search = self._search = Search(engine.link, subject, self._functions)
            search.is_interrupted = self._is_interrupted
            try:
                end = search.play(self._message)
            except BaseException:
                # It is in the middle of a run.
                engine.stop()
                raise
        if error := end.get("error"):
            if "ref" in error:
                raise subject.errors[error["ref"]]
            raise ERRORS.get(error["name"], ServerError)(error["message"])
        report = report_of(end["report"], end["text"])
        if not end["passed"]:
            raise ExploreError(report)
        if "note" in end:
            show(end["note"])
        return report


def _verdict_of(check: Callable[[ExploredRun], object], run: Event) -> bool:
    """A false value of any kind objects, since `a and b` gives one. None is what a check that only asserts returns."""
    verdict = finished(check(run_of(run)))
    holds_verdicts = isinstance(verdict, list | tuple | set) and any(isinstance(each, bool) for each in verdict)
    if holds_verdicts or isinstance(verdict, Iterator | AsyncIterator):
        kind = type(verdict).__name__
        raise TypeError(f'"check" returns a {kind}, which is true whatever it holds. Use assert, all() or any().')
    return verdict is None or bool(verdict)


def _reply_of(step: StepFunction, request: Event) -> object:
    return json.loads(json_of(plain_step(finished(step(from_json(Request, request))))))


def _plain_option(value: object) -> object:
    if isinstance(value, set | frozenset):
        return sorted(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else plain(value)


def _camel(name: str) -> str:
    return re.sub("_([a-z])", lambda match: match[1].upper(), name)


def explore(script: AnyScript | None = None, *, agent: Builder, **options: "Unpack[Options]") -> Report:
    """Runs an agent through each order, cancel, crash and fault of one happy-path script.

    `agent` builds it anew for each run, and gives a function of the user's message. This raises an `ExploreError` if a
    law is broken or the search is inconclusive.

        def agent(world):
            desk = Agent(name="desk", tools=[function_tool(world.tool("pay", pay))])
            return lambda text: Runner.run(desk, text)

        explore(script=[call("pay", {"amount": 100}), "Done."], agent=agent)
    """
    return _Job(script, agent, options, sys._getframe(1)).play()


def explore_async(
    script: AnyScript | None = None, *, agent: Builder, **options: "Unpack[Options]"
) -> Coroutine[Any, Any, Report]:
    """`explore` for an async test. The agent still gets a loop of its own, and a cancel ends the search."""
    job = _Job(script, agent, options, sys._getframe(1))

    async def wait() -> Report:
        playing = asyncio.ensure_future(asyncio.to_thread(job.play))
        try:
            return await asyncio.shield(playing)
        except asyncio.CancelledError:
            job.interrupt()
            # Its hooks must be gone before the next test begins.
            with suppress(Interrupted, ExploreError):
                await playing
            raise

    return must_be_awaited(wait(), place_of(sys._getframe(1)))
