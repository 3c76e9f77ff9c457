"""The mock as a context manager, for programs and for fixtures of any scope."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Protocol

from ._bench import Bench, explain, play, verify_at_end
from ._engine import engine_command, search_path
from ._parts import Script
from ._server import serving
from ._source import Source, source_of

__tracebackhide__ = True


class MockFactory(Protocol):
    """The `tableread_factory` fixture."""

    def __call__(self, script: Script | os.PathLike[str] = ()) -> AbstractContextManager[Bench]: ...


@contextmanager
def open_mock(api: str | None, source: Source, passed: Collection[str], real_hosts: Collection[str]) -> Iterator[Bench]:
    """With no `api`, it starts a server of its own."""
    # This loads pytest, which the command and the builders do not need.
    from ._guard import guarding
    from ._session import open_session

    root = Path.cwd()
    with (
        nullcontext(api) if api else serving(engine_command(), root, search_path([root])) as control,
        open_session(control, passed, real_hosts) as (session, guard),
        guarding(guard),
    ):
        bench = Bench(session)
        play(bench, source)
        try:
            yield bench
        except Exception as error:
            explain(bench, error)
            raise
        verify_at_end(bench)


def mock_provider(
    script: Script | os.PathLike[str] = (), *, env: Collection[str] = (), real_hosts: Collection[str] = ()
) -> AbstractContextManager[Bench]:
    """What the `tableread` fixture gives, for the length of a `with` block. Leaving the block verifies.

        with mock_provider(["Paris."]) as mock:
            assert agent("What is the capital of France?") == "Paris."

    `env` names the secret variables that get no dummy, and `real_hosts` the model servers that may be reached.
    """
    if isinstance(env, str) or isinstance(real_hosts, str):
        raise TypeError('env and real_hosts are lists of names, as in env=["PGPASSWORD"].')
    return open_mock(None, source_of(script, sys._getframe(1)), env, real_hosts)
