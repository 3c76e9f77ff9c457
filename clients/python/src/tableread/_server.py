"""Keeps one `tableread serve` for as long as this process wants it."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from concurrent.futures import TimeoutError as FutureTimeoutError
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import IO

from ._control import send
from ._engine import SETTING
from ._errors import ServerError

API_VERSION = 1
START_SECONDS = 60
STOP_SECONDS = 5

MATCHING = "Leave the command unset, or name one of the same release."


def _first_line(stream: IO[bytes]) -> str:
    """Empty if the stream ends or stays silent."""
    line: Future[bytes] = Future()

    def read() -> None:
        with stream:
            line.set_result(stream.readline())

    Thread(target=read, daemon=True).start()
    try:
        return line.result(START_SECONDS).decode(errors="replace").strip()
    except FutureTimeoutError:
        return ""


def _check_version(api: str, shown: str) -> None:
    about = send("GET", api)
    if about.get("api") != API_VERSION:
        raise ServerError(
            f"{shown} is tableread {about.get('version')}, with version {about.get('api')} of the control API, "
            f"and this plugin needs version {API_VERSION}. {MATCHING}"
        )


@contextmanager
def serving(command: Sequence[str], root: Path, path: str) -> Iterator[str]:
    """Gives the control API's URL. The server ends when its stdin closes, so it cannot outlive a killed pytest."""
    shown = shlex.join(command)
    with tempfile.TemporaryFile() as log:
        try:
            # In a session of its own, so that Ctrl-C leaves it for the fixtures' teardown.
            process = subprocess.Popen(
                [*command, "serve", "--until-stdin-closes"],
                cwd=root,
                env={**os.environ, "PATH": path},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            raise ServerError(f"Cannot run {shown}: {error.strerror}. Check {SETTING}.") from None
        assert process.stdin
        assert process.stdout
        try:
            url = _first_line(process.stdout)
            if not url.startswith("http://127.0.0.1:"):
                log.seek(0)
                said = (url + "\n" + log.read(2000).decode(errors="replace")).strip() or "nothing"
                raise ServerError(f'"{shown} serve" did not start. It said: {said}')
            _check_version(f"{url}/_tableread", shown)
            yield f"{url}/_tableread"
        finally:
            process.stdin.close()
            try:
                process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
