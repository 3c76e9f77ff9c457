"""The line to the engine: one JSON object out, and one back. A process keeps one engine warm for all its searches."""

import atexit
import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from .._engine import engine_command, search_path
from .._errors import ServerError

PROTOCOL_VERSION = 1


class Link:
    def __init__(self, reader: IO[bytes], writer: IO[bytes], last_words: Callable[[], str] = str) -> None:
        self._reader, self._writer, self._last_words = reader, writer, last_words
        hello = self.send({"type": "hello", "version": PROTOCOL_VERSION})["answer"]
        if hello["version"] != PROTOCOL_VERSION:
            raise ServerError(
                f"The engine speaks version {hello['version']} of the remote protocol, and this package needs "
                f"version {PROTOCOL_VERSION}. Use the engine of the same release."
            )
        self.base_url: str = hello["baseURL"]
        self.env: dict[str, str] = hello["env"]

    def send(self, message: Mapping[str, object]) -> dict[str, Any]:
        data = json.dumps(message, allow_nan=False).encode() + b"\n"
        line = b""
        with suppress(OSError, ValueError):
            self._writer.write(data)
            self._writer.flush()
            line = self._reader.readline()
        if not line.startswith(b"{"):
            said = (line.decode(errors="replace") + self._last_words()).strip() or "nothing"
            raise ServerError(f"The tableread engine has ended. It said: {said}")
        return json.loads(line)  # type: ignore[no-any-return]


class Engine:
    """It ends when its stdin closes, so it cannot outlive this process."""

    warm: "Engine | None" = None

    def __init__(self, command: list[str], path: str) -> None:
        self.command, self.owner = command, os.getpid()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                [*command, "engine"],
                env={**os.environ, "PATH": path},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                start_new_session=True,
            )
        except OSError as error:
            raise ServerError(f"Cannot run {shlex.join(command)}: {error.strerror}.") from None
        assert self._process.stdin
        assert self._process.stdout
        atexit.register(self.stop)
        self.link = Link(self._process.stdout, self._process.stdin, self._last_words)

    def _last_words(self) -> str:
        if self._log.closed:
            return ""
        self._log.seek(0)
        return self._log.read(2000).decode(errors="replace")

    def stop(self) -> None:
        atexit.unregister(self.stop)
        if Engine.warm is self:
            Engine.warm = None
        if self.owner == os.getpid():
            self._process.kill()
            with suppress(OSError), self._log, self._process:
                pass

    @classmethod
    def get(cls) -> "Engine":
        warm = cls.warm
        if warm is None or warm.owner != os.getpid() or warm._process.poll() is not None:
            path = search_path([Path.cwd()])
            warm = cls.warm = cls(engine_command(), path)
        return warm
