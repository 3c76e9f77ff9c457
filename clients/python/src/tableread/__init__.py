"""Script the model, run the real agent, check what really happened. Ask pytest for the `tableread` fixture."""

from ._bench import Bench, Gate
from ._captured import EmbeddingRequest, Request, Result
from ._errors import ScriptError, ServerError, VerifyError
from ._explore.api import explore, explore_async
from ._explore.report import Coverage, Doubt, Effect, ExploredRun, ExploreError, Finding, Gap, Known, KnownEntry, Report
from ._explore.subject import SubjectTool
from ._explore.world import CallOutcome, World
from ._mock import MockFactory, mock_provider
from ._parts import (
    Part,
    Script,
    Step,
    call,
    cut,
    fail,
    gate,
    optional,
    pace,
    raw,
    refuse,
    repeat,
    say,
    shape,
    stop,
    think,
    usage,
)
from ._retriever import ScriptedRetriever, Search

__all__ = [
    "Bench",
    "CallOutcome",
    "Coverage",
    "Doubt",
    "Effect",
    "EmbeddingRequest",
    "ExploreError",
    "ExploredRun",
    "Finding",
    "Gap",
    "Gate",
    "Known",
    "KnownEntry",
    "MockFactory",
    "Part",
    "Report",
    "Request",
    "Result",
    "Script",
    "ScriptError",
    "ScriptedRetriever",
    "Search",
    "ServerError",
    "Step",
    "SubjectTool",
    "VerifyError",
    "World",
    "call",
    "cut",
    "explore",
    "explore_async",
    "fail",
    "gate",
    "mock_provider",
    "optional",
    "pace",
    "raw",
    "refuse",
    "repeat",
    "say",
    "shape",
    "stop",
    "think",
    "usage",
]
