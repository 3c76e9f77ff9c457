"""One session of the server, with this process pointed at it. The fixture and `mock_provider` are both made of this."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import pytest

from ._bench import Session
from ._control import send
from ._guard import Guard
from ._secrets import DUMMY, replace_secrets

NO_STEPS = b"[]"


@contextmanager
def open_session(api: str, passed: Collection[str], real_hosts: Collection[str]) -> Iterator[tuple[Session, Guard]]:
    """`passed` names the secrets that get no dummy. The guard is for the caller to put up."""
    opened = send("POST", f"{api}/sessions", NO_STEPS)
    url = opened["url"]
    former_urls = [os.environ[name] for name, value in opened["env"].items() if url in value and os.environ.get(name)]
    with pytest.MonkeyPatch.context() as patch:
        guard = Guard(url, replace_secrets(patch, passed), former_urls, real_hosts)
        # The OpenAI Agents SDK would upload its traces to OpenAI, whatever the base URL.
        env = {"OPENAI_AGENTS_DISABLE_TRACING": os.environ.get("OPENAI_AGENTS_DISABLE_TRACING", "1"), **opened["env"]}
        env.update({name: os.environ[name] for name in passed if env.get(name) == DUMMY and name in os.environ})
        direct = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
        # "*" counts only when it stands alone.
        env["no_proxy"] = env["NO_PROXY"] = "*" if direct.startswith("*,") else direct
        for name, value in env.items():
            patch.setenv(name, value)
        try:
            yield Session(url, opened["controlUrl"], env, guard.stopped), guard
        finally:
            send("DELETE", opened["controlUrl"])
