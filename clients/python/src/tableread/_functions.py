"""Answers the server's calls of a script's step functions.

One thread waits for calls until the script ends. Each call runs in a thread of its own, so that one which blocks
holds up no other, and the agent's event loop is never needed.
"""

import asyncio
import inspect
import traceback
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

from ._captured import Request, from_json
from ._control import send
from ._errors import ServerError, VerifyError
from ._parts import StepFunction
from ._source import json_of, plain_step, short

WAIT_SECONDS = 600


async def _awaited(reply: Awaitable[object]) -> object:
    return await reply


def _described(error: BaseException, function: StepFunction) -> str:
    own = getattr(getattr(function, "__code__", None), "co_filename", None)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == own]
    place = f"{short(Path(frames[-1].filename))}:{frames[-1].lineno}: " if frames else ""
    return f"{place}{type(error).__name__}: {error}"


def _answer(url: str, function: StepFunction, request: dict[str, Any]) -> None:
    try:
        reply: object = function(from_json(Request, request))
        if inspect.isawaitable(reply):
            reply = asyncio.run(_awaited(reply))
        body = json_of({"reply": plain_step(reply)})
    # pytest.fail raises no Exception, and the request must not wait for ever.
    except BaseException as error:
        body = json_of({"error": _described(error, function)})
    with suppress(VerifyError, ServerError):
        send("POST", url, body.encode())


def answer_calls(url: str, functions: Mapping[str, StepFunction]) -> None:
    def wait() -> None:
        # The script's end, or the server's, shows as one of these.
        with suppress(VerifyError, ServerError):
            while True:
                if call := send("GET", f"{url}?timeoutMs={WAIT_SECONDS * 1000}", wait=WAIT_SECONDS):
                    given = (f"{url}/{call['number']}", functions[call["function"]], call["request"])
                    Thread(target=_answer, args=given, name="tableread step", daemon=True).start()

    Thread(target=wait, name="tableread steps", daemon=True).start()
