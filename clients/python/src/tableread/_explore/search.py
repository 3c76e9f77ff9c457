"""One search. This side only acts on the engine's events, lets the agent run until it is idle, and says so."""

import _thread
import asyncio
import inspect
import logging
import os
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

from .._secrets import without_aws_account
from .exchange import Network
from .instance import Instance, Subject
from .link import Link
from .loops import hook_loops
from .mailbox import Event
from .patches import Patches
from .run import Run
from .scheduler import Scheduler, Stuck
from .threads import hook_threads
from .transports import hook_transports
from .values import described

WORDING = {
    "options": {
        "maxRuns": "max_runs",
        "maxSeconds": "max_seconds",
        "needsApproval": "needs_approval",
        "readOnly": "read_only",
        "saveScript": "save_script",
        "updateKnown": "update_known",
    },
    "cures": {
        "model": "a model over HTTP",
        "connect": "Let it use its real client, on httpx, aiohttp, requests or botocore.",
        "repeat": "Build all of its state anew inside agent(world), and let nothing depend on real time or on chance.",
        "hang": "See that each future, event and lock that it waits for is set or released on this path.",
    },
    "lacks": {
        "resume": {
            "why": 'The agent has no "resume".',
            "cure": 'Return {"send": send, "resume": resume}, and keep its state in world.durable.',
        },
        "cancel": {"why": "A sync agent has no task to cancel.", "cure": 'Write "send" with "async def".'},
    },
}

Callback = Callable[[Event], object]


class Interrupted(Exception):
    """Whoever awaited the search has been cancelled."""


def finished(value: object) -> object:
    """Awaits it on a thread of its own, since this one may be running a loop."""

    async def wait(work: Awaitable[object]) -> object:
        return await work

    if not inspect.isawaitable(value):
        return value
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, wait(value)).result()


def set_variables(patches: Patches, link: Link) -> None:
    # The OpenAI Agents SDK would upload its traces.
    tracing = {"OPENAI_AGENTS_DISABLE_TRACING": os.environ.get("OPENAI_AGENTS_DISABLE_TRACING", "1")}
    for name, value in {**tracing, **without_aws_account([]), **link.env}.items():
        patches.setenv(name, value)


class Search:
    def __init__(self, link: Link, subject: Subject, functions: Mapping[str, Callback]) -> None:
        self.is_interrupted = False
        self._link = link
        self._subject = subject
        self._functions = functions
        self._run: Run | None = None
        self._background: set[str] = set()
        self._routes: dict[tuple[str, str], str] = {}
        # Events that only the thread of the search may act on.
        self._chores: list[Event] = []
        self._woke = False
        # A thread that takes no turns may ask where a request goes.
        self._line = _thread.RLock()

    def play(self, job: Event) -> Event:
        """Gives the event that ends the search: its `report`, or an `error`."""
        with Patches() as patches:
            set_variables(patches, self._link)
            # Libraries log each fault that they are given, which is of use only for one run.
            if "replay" not in job.get("options", ()):
                patches.callback(logging.disable, logging.root.manager.disable)
                logging.disable()
            hook_transports(patches, Network(lambda: self._run, self._route))
            hook_loops(patches)
            hook_threads(patches)
            try:
                self.send({**job, "wording": WORDING})
                return self._serve()
            finally:
                if self._run:
                    self._run.abandon()

    def _serve(self) -> Event:
        while not self.is_interrupted:
            if not self._chores:
                self._let_agent_run()
            if not self._chores:
                self.send(self._idle_message())
            elif (chore := self._chores.pop(0))["type"] in ("report", "error"):
                return chore
            else:
                self._do(chore)
        raise Interrupted

    def _let_agent_run(self) -> None:
        try:
            if self._run:
                self._run.scheduler.run_until_idle()
        except Stuck as stuck:
            assert self._run
            for instance in self._run.instances.values():
                instance.incarnation.is_over = True
            self._run.scheduler.bodies.clear()
            cure = "Make it end, or give the test a quicker stand-in for it."
            self.send({"type": "doubt", "cause": str(stuck), "cure": cure})

    def _idle_message(self) -> Event:
        scheduler = self._run and self._run.scheduler
        timers = scheduler.live_timers() if scheduler else {}
        woke, self._woke = self._woke, False
        return {
            "type": "idle",
            "timers": [[number, round(timer.delay * 1000, 3)] for number, timer in timers.items()],
            "unseen": scheduler and scheduler.unseen,
            "background": sorted(self._background),
            "didRealIo": bool(scheduler and scheduler.did_real_io),
            "woke": woke,
        }

    def _route(self, method: str, url: str) -> str:
        key = method, url.partition("?")[0]
        if key not in self._routes:
            self._routes[key] = str(self.send({"type": "route", "method": method, "url": key[1]}) or "")
        return self._routes[key]

    def send(self, message: Event) -> object:
        with self._line:
            reply = self._link.send(message)
            if self._run and not self._run.is_closing:
                self._run.scheduler.now_ms = reply["now"]
            for event in reply["events"]:
                if self._chores or event["type"] in ("open", "close", "call", "listen", "report", "error"):
                    self._chores.append({**event, "now": reply["now"]})
                else:
                    self._deliver(event)
        return reply.get("answer")

    def _do(self, event: Event) -> None:
        kind, run = event["type"], self._run
        if kind == "open":
            self._run = Run(self.send, Scheduler(event["now"], self._background))
        elif kind == "call":
            self.send({"type": "returned", "id": event["id"], **self._called(event)})
        elif kind == "listen" and run:
            self._woke = run.scheduler.wakes_within(event["ms"] / 1000)
        elif kind == "close" and run:
            run.close(event["survivors"])
            self._run = None
        else:
            self._deliver(event)

    def _called(self, event: Event) -> Event:
        try:
            return {"value": self._functions[event["function"]](event["argument"])}
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:
            # pytest.fail raises no Exception.
            return {"error": described(error) if event["function"] == "check" else self._subject.keep(error)}

    def _deliver(self, event: Event) -> None:
        """This only makes things ready to run, so any thread may do it."""
        kind, run = event["type"], self._run
        assert run
        if kind == "start":
            Instance(run, self._subject, event)
        elif kind == "command":
            run.instances[event["instance"]].command(event["id"], event["command"])
        elif kind == "kill":
            run.instances[event["instance"]].incarnation.is_over = True
            run.needs_rollback = True
        elif kind == "fire":
            run.scheduler.fire(event["timer"])
        elif kind == "repeat":
            run.repeats[event["id"]](event["approved"])
        else:
            run.mailboxes[event["id"]].put(event)
