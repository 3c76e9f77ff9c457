"""One request for a model and its reply, for any HTTP client."""

import base64
from collections.abc import Callable, Mapping

from .mailbox import Event, Mailbox
from .run import Run
from .scheduler import local
from .world import FOREIGN_LOOP

ESCAPED = "tableread stopped a request to a real provider."


class Exchange:
    """Its events are a `head`, then `data`, and then `finish` or `reset`. None is a timeout."""

    def __init__(self, run: Run, box: Mailbox, send: Callable[..., object]) -> None:
        self.box = box
        self._run = run
        self._send = send
        self._is_over = False

    def _noted(self, event: Event | None) -> Event | None:
        if event is None:
            self.abort()
        elif event["type"] == "data":
            event["bytes"] = base64.b64decode(event["bytes"])
        elif event["type"] != "head":
            self._is_over = True
        return event

    def read(self, timeout: float | None) -> Event | None:
        with self._run.in_turn():
            return self._noted(self.box.get(timeout))

    async def read_async(self, timeout: float | None) -> Event | None:
        try:
            return self._noted(await self.box.get_async(timeout))
        except BaseException:
            self.abort()
            raise

    def abort(self) -> None:
        if not self._is_over and not self._run.scheduler.is_closed and local.strand:
            self._is_over = True
            self._send("abort", id=self.box.id)


class Network:
    """Tells a model's requests from the others, which go out as they are. The engine knows which is which."""

    def __init__(self, current_run: Callable[[], Run | None], route: Callable[[str, str], str]) -> None:
        self._current_run = current_run
        self._route = route

    def may_be_for_model(self, method: str, url: str, is_async: bool = False) -> bool:
        answer = bool(self._route(method, url))
        if answer and is_async and local.strand is None:
            self.stop(FOREIGN_LOOP)
        return answer

    def is_for_model(self, method: str, url: str, body: bytes) -> bool:
        """For a request that is no SDK's, so that its headers tell nothing."""
        kind = self._route(method, url)
        return kind == "model" or (kind == "ambiguous" and b'"model"' in body)

    def _run(self) -> Run:
        run = self._current_run()
        if run is None or not run.instances:
            raise ConnectionRefusedError(f"{ESCAPED} It was sent during a search, and outside of any run.")
        return run

    def open(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Exchange | None:
        """None if its body shows that it is no model's after all."""
        run = self._run()
        with run.in_turn() as strand:
            scope, box = strand.scope, run.mailbox()
            instance = run.instance_of(scope.incarnation)
            fields = {"method": method, "url": url, "headers": dict(headers), "body": base64.b64encode(body).decode()}
            if not instance.send("request", id=box.id, isInsideTool=scope.is_tool, **fields):
                return None
            # A tool that asks the model is an agent, whose waits must cost nothing.
            scope.is_real = False
            return Exchange(run, box, instance.send)

    def stop(self, cure: str) -> None:
        """For a request that cannot be led to the world."""
        run = self._run()
        cause = "The agent sent a model request that cannot be led to the world. It was stopped before it left."
        with run.in_turn():
            run.send({"type": "doubt", "cause": cause, "cure": cure})
        raise ConnectionRefusedError(ESCAPED)
