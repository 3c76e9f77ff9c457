"""The client that `tableread contracts agent.py` starts. The engine is its parent, and ends it by closing its stdin."""

import importlib.util
import inspect
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path

from .._errors import ServerError
from .instance import Instance, Subject
from .link import Link
from .mailbox import Event
from .patches import Patches
from .search import Search, set_variables
from .subject import subject_tool
from .values import described
from .world import World


def _take_stdio() -> Link:
    """What the agent prints goes to stderr, and it has nothing to read."""
    reader, writer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return Link(reader, writer)


def _load(file: Path) -> Callable[..., object] | str:
    """The builder, or else what is wrong."""
    sys.path.insert(0, str(file.parent))
    # Not its own name, which may be that of the framework that it imports.
    spec = importlib.util.spec_from_file_location("tableread_subject", file)
    if not (spec and spec.loader):
        return 'The name of a Python file must end in ".py".'
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        return f"The module could not be loaded: {described(error)['message']}"
    build = getattr(module, "agent", None)
    return build if inspect.isfunction(build) else "It must define a function: def agent(world, tools, max_turns)"


def main(path: str) -> None:
    link = _take_stdio()
    # For a client that is made on import.
    set_variables(Patches(), link)
    loaded = _load(Path(path).absolute())

    def build(instance: Instance, start: Event) -> object:
        assert callable(loaded)
        world, setup = World(instance, link.base_url), start["setup"]
        return loaded(world, [subject_tool(world, tool) for tool in setup["tools"]], setup["maxTurns"])

    problem = {"error": {"name": "Error", "message": loaded}} if isinstance(loaded, str) else {}
    Search(link, Subject(build, copy_context()), {}).play({"type": "subject", **problem})


if __name__ == "__main__":
    with suppress(ServerError, KeyboardInterrupt):
        main(sys.argv[1])
