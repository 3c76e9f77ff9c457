"""What the server saw. Nested values are its JSON, with the keys as it spells them."""

import re
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar


@dataclass(frozen=True)
class Request:
    """A request for a reply, in the same terms on every protocol."""

    number: int
    protocol: str
    outcome: str
    stream: bool
    items: list[dict[str, Any]]
    tools: list[dict[str, Any]] = field(repr=False)
    reply: list[dict[str, Any]] = field(repr=False)
    raw: dict[str, Any] = field(repr=False)
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    model: str | None = None
    instructions: str | None = None
    output_schema: dict[str, Any] | None = field(default=None, repr=False)
    step: int | None = None
    lane: str | None = None
    fault: str | None = None
    problem: dict[str, str] | None = None
    dialect: str | None = None


@dataclass(frozen=True)
class Result:
    """A tool's result, as the agent sent it back. `is_error` is None where the protocol has no such flag."""

    call_id: str
    text: str
    content: str | list[dict[str, Any]]
    request: int
    is_error: bool | None = None


@dataclass(frozen=True)
class EmbeddingRequest:
    """A request for embeddings. Each input is a text, or its tokens if the client sent those."""

    number: int
    model: str
    inputs: list[str | list[int]]
    dimensions: int | None = None
    fault: str | None = None


Captured = TypeVar("Captured", Request, Result, EmbeddingRequest)


def from_json(kind: type[Captured], data: dict[str, Any]) -> Captured:
    """Leaves out the fields that a later server has added."""
    known = {each.name for each in fields(kind)}
    renamed = {re.sub("(?=[A-Z])", "_", key).lower(): value for key, value in data.items()}
    return kind(**{key: value for key, value in renamed.items() if key in known})
