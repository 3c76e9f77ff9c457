"""While a mock is open, no model request of this process goes to a real model.

A client that was made earlier has missed the mock's variables, and so has one whose URL is set in code. Where its HTTP
library is one that _redirect.py knows, its request is sent to the mock. What is left is stopped at the socket, where
every library ends. So is any request that carries a real key.

A server on this machine may be the very program under test. So its requests are left alone, unless the SDKs' variables
named it before the mock took their place, or the request is from Ollama's client, whose model is usually here.
"""

import os
import re
import socket
import ssl
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pytest

from ._redirect import redirect

SHORTEST_KEY = 8
MAX_HEAD_BYTES = 65536

REQUEST_LINE = re.compile(rb"([A-Z]{3,7}) (\S+) HTTP/1")
LOOPBACK = re.compile(r"127(\.\d+){3}|0\.0\.0\.0|::1|(.*\.)?localhost")
PROVIDER_HOST = re.compile(
    r"(.*\.)?api\.openai\.com|api\.anthropic\.com|generativelanguage\.googleapis\.com|.*\.openai\.azure\.com|"
    r"bedrock-runtime(-fips)?\..*\.amazonaws\.com"
)
MODEL_PATH = re.compile(
    r"(/chat/completions|/v1/embeddings|/model/.+/(converse(-stream)?|invoke-with-response-stream)|"
    r"(:|%3A)((stream)?(generateContent|rawPredict)|countTokens|embedContent|batchEmbedContents))/?$",
    re.IGNORECASE,
)
# Other services have these paths too, so they count only from a model's SDK.
SDK_PATH = re.compile(r"/(responses(/input_tokens)?|messages(/count_tokens)?|embeddings|api/(chat|embed))/?$")
SDK_AGENT = re.compile(r"openai|anthropic|^Agents/|pydantic-ai|litellm|langchain", re.IGNORECASE)
SESSION_PATH = re.compile(r"/_tableread/play/[^/]+")

PASS_ON = "If the test needs a real value, add its name to tableread_env in pytest's settings."
USE_THE_MOCK = (
    "Give its client the mock's url. If the test needs that server, add it to pytest's setting tableread_real_hosts."
)


@dataclass(eq=False)
class Guard:
    """One open mock."""

    url: str
    # The secrets that have dummies now, by name.
    real: Mapping[str, str] = field(repr=False)
    # Where the SDKs' variables pointed before.
    former_urls: Collection[str] = field(repr=False)
    real_hosts: Collection[str]
    # Why requests were stopped, once for each reason.
    stopped: dict[str, None] = field(default_factory=dict)


_open: list[Guard] = []
# The URLs of earlier mocks, which a cached client may still have.
_closed: set[str] = set()
_patch = pytest.MonkeyPatch()


def _is_under(url: str, base: str) -> bool:
    return url.startswith(base.rstrip("/") + "/")


def _is_stray(guards: list[Guard], method: str, url: str, headers: Mapping[str, str]) -> bool:
    """Is this a model request that is not on its way to an open mock?"""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    host = parts.hostname or ""
    if {host, parts.netloc} & {*guards[-1].real_hosts} or any(_is_under(url, guard.url) for guard in guards):
        return False
    if any(_is_under(url, former) for guard in guards for former in guard.former_urls):
        return True
    agent = str(headers.get("user-agent"))
    if agent.startswith("ollama-python/"):
        return True
    if LOOPBACK.fullmatch(host):
        session = SESSION_PATH.search(url)
        return session is not None and url[: session.end()] in _closed
    from_sdk = "anthropic-version" in headers or SDK_AGENT.search(agent)
    by_path = MODEL_PATH.search(parts.path) or (from_sdk and SDK_PATH.search(parts.path))
    return bool(PROVIDER_HOST.fullmatch(host) or (method == "POST" and by_path))


def _route(method: str, url: str, headers: Mapping[str, str]) -> str | None:
    guards = [*_open]
    if not guards or not _is_stray(guards, method, url, headers):
        return None
    parts = urlsplit(url)
    return guards[-1].url + SESSION_PATH.sub("", parts.path) + (parts.query and f"?{parts.query}")


def _objection(head: bytes, scheme: str) -> str | None:
    guards = [*_open]
    line = REQUEST_LINE.match(head)
    if not guards or not line:
        return None
    fields = (each.partition(":") for each in head.decode("latin-1").split("\r\n")[1:])
    headers = {name.lower(): value.strip() for name, _, value in fields}
    method, target, host = line[1].decode(), line[2].decode("latin-1"), headers.get("host", "")
    if any(host == urlsplit(guard.url).netloc for guard in guards):
        return None
    # A request to a proxy has the whole URL.
    url = target if "://" in target.partition("?")[0] else f"{scheme}://{host}{target}"
    if method != "CONNECT" and _is_stray(guards, method, url, headers):
        return f"A model request to {host} was stopped, because it could not be sent to the mock.\n{USE_THE_MOCK}"
    for name, value in (secret for guard in guards for secret in guard.real.items()):
        key = os.fsencode(value.strip())
        # As a whole value, since a password that is a word may be part of any header.
        if len(key) >= SHORTEST_KEY and re.search(rb"[ =]%s[\r &;]" % re.escape(key), head):
            return f"A request to another server was stopped, because it carried the real {name}.\n{PASS_ON}"
    return None


def _checked(send: Callable[..., object], scheme: str) -> Callable[..., object]:
    def checked(connection: object, data: bytes, *rest: object) -> object:
        head = bytes(memoryview(data)[:MAX_HEAD_BYTES]).partition(b"\r\n\r\n")[0] + b"\r\n"
        if objection := _objection(head, scheme):
            _open[-1].stopped[objection] = None
            # After an OSError, httpx would wait for an answer.
            raise RuntimeError(objection)
        return send(connection, data, *rest)

    return checked


@contextmanager
def guarding(guard: Guard) -> Iterator[None]:
    """With several mocks open, stray requests go to the newest."""
    if not _open:
        redirect(_patch, _route)
        for owner, method in [(ssl.SSLObject, "write"), (ssl.SSLSocket, "write"), (ssl.SSLSocket, "send")]:
            _patch.setattr(owner, method, _checked(getattr(owner, method), "https"))
        for method in ["send", "sendall"]:
            _patch.setattr(socket.socket, method, _checked(getattr(socket.socket, method), "http"))
    _open.append(guard)
    try:
        yield
    finally:
        _open.remove(guard)
        _closed.add(guard.url)
        if not _open:
            _patch.undo()
