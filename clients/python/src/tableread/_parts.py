"""Builders of plain script data. The server checks the values."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, runtime_checkable

from ._captured import Request


@runtime_checkable
class Model(Protocol):
    """A pydantic model."""

    def model_dump(self, *, mode: str, by_alias: bool) -> object: ...


Part: TypeAlias = str | Mapping[str, Any] | Model
Reply: TypeAlias = Part | Sequence[Part]
StepFunction: TypeAlias = Callable[[Request], Reply | Awaitable[Reply]]
Step: TypeAlias = Part | StepFunction | Sequence[Part | StepFunction]
Script: TypeAlias = Sequence[Step] | Mapping[str, Any]


class Modifier(dict[str, Any]):
    """A part whose key is also a common field of data, so that only its builder can mark it as a part."""


def plain(value: object) -> object:
    """What `json.dumps` takes in place of a value that it does not know."""
    if isinstance(value, type):
        raise TypeError(f"{value.__name__} is a class. Give an instance of it")
    if isinstance(value, Model):
        return value.model_dump(mode="json", by_alias=True)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray):
        return list(value)
    if callable(value):
        raise TypeError("a function cannot stand here. If it is a builder, call it")
    raise TypeError(f"a {type(value).__name__} is not script data. Use text, lists, dicts and pydantic models")


def _given(**fields: object) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def say(text: str | Sequence[str] | Mapping[str, Any] | Model) -> dict[str, Any]:
    """Text. A list of strings fixes the deltas. A dict or a pydantic model is sent as JSON."""
    if isinstance(text, Mapping | Model):
        return {"say": json.dumps(text, default=plain, ensure_ascii=False, allow_nan=False)}
    return {"say": text}


def think(text: str | Sequence[str]) -> dict[str, Any]:
    """Reasoning, signed where the protocol signs."""
    return {"think": text}


def refuse(text: str | Sequence[str]) -> dict[str, Any]:
    """A refusal."""
    return {"refuse": text}


def call(
    name: str,
    args: Mapping[str, Any] | Model | str | Sequence[str] | None = None,
    *,
    id: str | None = None,
    namespace: str | None = None,
    partial: bool | None = None,
) -> dict[str, Any]:
    """A tool call. String `args` are sent as they are, and a list of strings fixes their deltas."""
    return {"call": _given(name=name, args=args, id=id, namespace=namespace, partial=partial)}


def fail(
    kind: str,
    *,
    retry_after_ms: int | None = None,
    message: str | None = None,
    status: int | None = None,
    in_stream: bool | None = None,
) -> dict[str, Any]:
    """An HTTP error if first in its step; after content, an error inside the stream."""
    return {"fail": _given(kind=kind, retryAfterMs=retry_after_ms, message=message, status=status, inStream=in_stream)}


def cut(how: Literal["drop", "close", "stall"]) -> dict[str, Any]:
    """Ends the reply early: `drop` resets the socket, `close` ends it with no final event, `stall` falls silent."""
    return {"cut": how}


def stop(reason: Literal["end", "tool_calls", "length", "content_filter", "refusal"]) -> dict[str, Any]:
    """The stop reason, in place of `end` or `tool_calls`."""
    return {"stop": reason}


def gate(name: str) -> dict[str, Any]:
    """Holds the reply here until the test releases the gate."""
    return {"gate": name}


def repeat(times: int | Literal["forever"]) -> dict[str, Any]:
    """Lets the step answer this many requests."""
    return {"repeat": times}


def optional(may_go_unused: bool = True) -> dict[str, Any]:
    """Lets the step go unused."""
    return {"optional": may_go_unused}


def usage(
    *,
    input_tokens: int | None = None,
    output_tokens: int | None = None,
    cached_input_tokens: int | None = None,
    reasoning_tokens: int | None = None,
) -> dict[str, Any]:
    """Token counts to report, in place of the estimates."""
    counts = _given(
        inputTokens=input_tokens,
        outputTokens=output_tokens,
        cachedInputTokens=cached_input_tokens,
        reasoningTokens=reasoning_tokens,
    )
    return {"usage": counts}


def pace(delta_ms: float = 0, *, first_ms: float | None = None) -> dict[str, Any]:
    """Milliseconds before each delta. `first_ms` is the wait before the first, if that differs."""
    return Modifier(pace=_given(deltaMs=delta_ms, firstMs=first_ms))


def shape(*names: str) -> dict[str, Any]:
    """Sends the reply in another way that real servers have, as in `shape("whole-calls")`."""
    return Modifier(shape=list(names))


def raw(
    protocol: Literal["chat", "responses", "anthropic", "gemini", "ollama", "bedrock", "bedrock-anthropic"],
    events: Sequence[Mapping[str, Any] | str],
) -> dict[str, Any]:
    """The whole stream, as exact events of one protocol."""
    return {"raw": {"protocol": protocol, "events": events}}
