import asyncio
import json
import os
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote
from uuid import uuid4

from ._captured import EmbeddingRequest, Request, Result, from_json
from ._control import get_async, send
from ._errors import ScriptError, ServerError, VerifyError
from ._functions import answer_calls
from ._parts import Script
from ._retriever import Round, ScriptedRetriever
from ._source import Source, found_at, place_of, source_of

__tracebackhide__ = True

MAX_WAIT_SECONDS = 600


@dataclass(frozen=True)
class Session:
    url: str
    control_url: str
    env: Mapping[str, str]
    # Why requests to other servers were stopped. It grows.
    stopped: Collection[str]


def _in_event_loop() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


class Gate:
    """The test's side of a `gate` part. A wait raises VerifyError after `timeout` seconds, or once it is hopeless."""

    def __init__(self, url: str) -> None:
        self._url = url

    def reached(self, timeout: float = 10) -> None:
        """Waits until a reply has arrived at the gate."""
        self._wait("reached", timeout)

    def aborted(self, timeout: float = 10) -> None:
        """Waits until a client has given up while its reply was held here."""
        self._wait("aborted", timeout)

    async def reached_async(self, timeout: float = 10) -> None:
        """As `reached`, while the asyncio loop runs on."""
        await get_async(self._event_url("reached", timeout), wait=timeout)

    async def aborted_async(self, timeout: float = 10) -> None:
        """As `aborted`, while the asyncio loop runs on."""
        await get_async(self._event_url("aborted", timeout), wait=timeout)

    def release(self) -> None:
        """Opens the gate for good: for replies held now, and for those that come later."""
        send("POST", f"{self._url}/release")

    def _event_url(self, event: str, timeout: float) -> str:
        if not 0 <= timeout <= MAX_WAIT_SECONDS:
            raise ValueError(f"timeout is in seconds, from 0 to {MAX_WAIT_SECONDS}, and got {timeout}.")
        return f"{self._url}/{event}?timeoutMs={round(timeout * 1000)}"

    def _wait(self, event: str, timeout: float) -> None:
        try:
            send("GET", self._event_url(event, timeout), wait=timeout)
        except VerifyError as error:
            if not _in_event_loop():
                raise
            hint = f'{event}() blocks the event loop. In an async test, write "await gate.{event}_async()".'
            raise VerifyError(f"{error}\n{hint}") from None


class Bench:
    """The `tableread` fixture, and what `mock_provider` gives: a script, and what the agent did with it."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._api = session.control_url
        self._gates: dict[str, Gate] = {}
        self._retrievers: list[ScriptedRetriever] = []
        # The number of requests and the files, when they last passed.
        self._verified: tuple[int, bytes] | None = None

    @property
    def url(self) -> str:
        """The base URL, for all four protocols."""
        return self._session.url

    @property
    def mcp_url(self) -> str:
        """Where the script's `tools` are served, over MCP's Streamable HTTP."""
        return f"{self._session.url}/mcp"

    @property
    def env(self) -> dict[str, str]:
        """The variables that point the official SDKs at `url`. They are in `os.environ` already."""
        return dict(self._session.env)

    def script(self, script: Script | os.PathLike[str]) -> None:
        """Plays a list of steps, a dict with `steps`, or a YAML or JSON file. An earlier script is verified first."""
        play(self, source_of(script, sys._getframe(1)))

    def retriever(self, rounds: Sequence[Round]) -> ScriptedRetriever:
        """A stand-in for the application's search, which answers each one with the next round. It is verified too."""
        self._retrievers.append(ScriptedRetriever(rounds, place_of(sys._getframe(1))))
        return self._retrievers[-1]

    @property
    def requests(self) -> list[Request]:
        """The script's requests so far, in order of arrival. Each reading asks the server anew."""
        return [from_json(Request, each) for each in send("GET", f"{self._api}/requests")["requests"]]

    @property
    def embeddings(self) -> list[EmbeddingRequest]:
        """The script's requests for embeddings so far."""
        return [from_json(EmbeddingRequest, each) for each in send("GET", f"{self._api}/embeddings")["embeddings"]]

    def result_of(self, call_id: str) -> Result:
        """What the agent sent back for a call. Raises VerifyError if there is none."""
        return from_json(Result, send("GET", f"{self._api}/results/{quote(call_id, safe='')}"))

    def gate(self, name: str) -> Gate:
        return self._gates.setdefault(name, Gate(f"{self._api}/gates/{quote(name, safe='')}"))

    def verify(self) -> None:
        """Raises VerifyError for an unscripted or rejected request, an unused step or an `expect` that does not hold.

        The fixture calls it for you.
        """
        self._verify(read_again=True)

    def _verify(self, *, read_again: bool) -> None:
        searches = "\n".join(problem for each in self._retrievers for problem in each.problems())
        # The causes come before their effects.
        if problems := [*self._session.stopped] or [*filter(None, [searches, self._verdict(read_again=read_again)])]:
            raise VerifyError("\n\n".join(problems))

    def _verdict(self, *, read_again: bool) -> str:
        verdict = send("GET", f"{self._api}/verify")
        if "files" in verdict:
            seen = len(self.requests)
            if read_again or self._verified is None or self._verified[0] != seen:
                files = {each["path"]: found_at(each["path"], each["wantsText"]) for each in verdict["files"]}
                body = json.dumps({"files": files}, ensure_ascii=False).encode(errors="replace")
            else:
                body = self._verified[1]
            verdict = send("POST", f"{self._api}/verify", body)
            self._verified = (seen, body) if verdict["passed"] else None
        return str(verdict["message"])


def play(bench: Bench, source: Source) -> None:
    if problems := bench._verdict(read_again=False):
        raise VerifyError(problems)
    key = uuid4().hex if source.functions else ""
    send("PUT", f"{bench._api}/script?name={quote(source.name, errors='replace')}&functions={key}", source.body)
    bench._verified = None
    if key:
        answer_calls(f"{bench._api}/functions/{key}", source.functions)


def explain(bench: Bench, error: Exception) -> None:
    """Adds the mock's account to an error of the program's own, of which it is often the cause."""
    try:
        with suppress(ServerError):
            verify_at_end(bench)
    except VerifyError as problems:
        if str(problems).splitlines()[0] not in str(error):
            # Python shows notes from 3.11 on.
            vars(error).setdefault("__notes__", []).append(str(problems))


def verify_at_end(bench: Bench) -> None:
    """As `verify`, but files that passed since the last request are not read again: a teardown may remove them."""
    bench._verify(read_again=False)


def release_gates(bench: Bench) -> None:
    """Opens each gate that the test has named."""
    for gate in bench._gates.values():
        with suppress(ScriptError, ServerError):
            gate.release()
