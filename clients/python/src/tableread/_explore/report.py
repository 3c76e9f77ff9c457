"""What a search gives back. The fields are those of TypeScript's report."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

from .._captured import Request, from_json

Record = TypeVar("Record", "Finding", "Coverage", "Gap", "Doubt", "Effect", "KnownEntry", "AgentError")


@dataclass(frozen=True)
class Effect:
    """The arguments and the result are copies, as JSON data."""

    name: str
    args: Any = None
    result: Any = None


@dataclass(frozen=True)
class AgentError:
    message: str
    frames: list[str]


@dataclass(frozen=True)
class Finding:
    id: str
    """The law, the tool and the kind of disruption, as in `effect-once:refund:crash`."""
    law: str
    harm: Literal["effect", "stuck", "lost", "misreported"]
    message: str
    story: list[str]
    replay: list[str]
    cure: str
    requests: list[dict[str, Any]] = field(repr=False)
    effects: list[Effect]
    tool: str | None = None
    error: AgentError | None = None
    reason: str | None = None
    """Of a known finding: why it is accepted."""


@dataclass(frozen=True)
class KnownEntry:
    id: str
    message: str
    reason: str


@dataclass(frozen=True)
class Known:
    """How a search compares with its file of known findings. `added` is None unless the file was updated."""

    file: str
    search: str
    findings: list[Finding]
    stale: list[KnownEntry]
    unreached: list[KnownEntry]
    added: list[str] | None
    listed_under: str | None


@dataclass(frozen=True)
class Coverage:
    points: list[str]
    moves: list[str]
    tools: list[str]
    writes: list[str]
    agents: list[str]
    laws: list[str]


@dataclass(frozen=True)
class Gap:
    """Something that the search could not try or see."""

    what: str
    why: str
    cure: str


@dataclass(frozen=True)
class Doubt:
    """Why the search is inconclusive."""

    cause: str
    cure: str
    story: list[str]
    replay: list[str]


@dataclass(frozen=True)
class Report:
    """`str` of it is the text that a failure prints."""

    status: Literal["complete", "bounded", "inconclusive"]
    runs: int
    failures: list[Finding]
    advice: list[Finding]
    coverage: Coverage
    unchecked: list[Gap]
    doubt: Doubt | None
    known: Known | None
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class ExploredRun:
    """One finished run, as `check` sees it. `value` is a copy, as JSON data, of what `send` returned."""

    effects: list[Effect]
    requests: list[Request]
    outcome: Literal["succeeded", "failed", "cancelled"]
    value: Any
    disruptions: list[str]
    replay: list[str]


class ExploreError(AssertionError):
    """A law was broken, or the search was inconclusive."""

    __module__ = "tableread"

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


def _record(kind: type[Record], data: dict[str, Any]) -> Record:
    return kind(**{each.name: data[each.name] for each in fields(kind) if each.name in data})


def _finding_of(data: dict[str, Any]) -> Finding:
    effects = [_record(Effect, each) for each in data["effects"]]
    error = _record(AgentError, data["error"]) if "error" in data else None
    return _record(Finding, {**data, "effects": effects, "error": error})


def _known_of(data: dict[str, Any]) -> Known:
    return Known(
        file=data["file"],
        search=data["search"],
        findings=[_finding_of(each) for each in data["findings"]],
        stale=[_record(KnownEntry, each) for each in data["stale"]],
        unreached=[_record(KnownEntry, each) for each in data["unreached"]],
        added=data.get("added"),
        listed_under=data.get("listedUnder"),
    )


def report_of(data: dict[str, Any], text: str) -> Report:
    return Report(
        status=data["status"],
        runs=data["runs"],
        failures=[_finding_of(each) for each in data["failures"]],
        advice=[_finding_of(each) for each in data["advice"]],
        coverage=_record(Coverage, data["coverage"]),
        unchecked=[_record(Gap, each) for each in data["unchecked"]],
        doubt=_record(Doubt, data["doubt"]) if "doubt" in data else None,
        known=_known_of(data["known"]) if "known" in data else None,
        text=text,
    )


def run_of(data: dict[str, Any]) -> ExploredRun:
    return ExploredRun(
        effects=[_record(Effect, each) for each in data["effects"]],
        requests=[from_json(Request, each) for each in data["requests"]],
        outcome=data["outcome"],
        value=data.get("value"),
        disruptions=data["disruptions"],
        replay=data["replay"],
    )
