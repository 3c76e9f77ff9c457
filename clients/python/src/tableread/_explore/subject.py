"""The tools that an agent is given by `tableread contracts`."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .mailbox import Event
from .world import World

TYPES = {"string": str, "number": float}


@dataclass(frozen=True)
class SubjectTool:
    """A tool in terms that any framework can take. Its functions are already wrapped, and check no types."""

    name: str
    description: str
    input_schema: dict[str, Any]
    needs_approval: bool
    """Ask `world.ask` before running it. An agent with no approvals ignores this."""
    function: Callable[..., Awaitable[str]]
    """An async function with the tool's name, docstring and typed parameters."""
    execute: Callable[[Mapping[str, Any]], Awaitable[str]]
    execute_sync: Callable[[Mapping[str, Any]], str]


def _in_engine(arguments: Mapping[str, Any], /) -> str:
    raise AssertionError("The engine runs the stock tools itself.")


async def _in_engine_async(arguments: Mapping[str, Any], /) -> str:
    return _in_engine(arguments)


def subject_tool(world: World, tool: Event) -> SubjectTool:
    name, description, schema = tool["name"], tool["description"], tool["inputSchema"]
    execute = world.tool(name, _in_engine_async)
    types = {key: TYPES[field["type"]] for key, field in schema["properties"].items()}
    parameters = [
        inspect.Parameter(key, inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=types[key]) for key in types
    ]
    signature = inspect.Signature(parameters, return_annotation=str)

    async def function(*args: object, **kwargs: object) -> str:
        return await execute(signature.bind(*args, **kwargs).arguments)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = description
    function.__annotations__ = {**types, "return": str}
    vars(function)["__signature__"] = signature
    return SubjectTool(
        name, description, schema, tool["needsApproval"], function, execute, world.tool(name, _in_engine)
    )
