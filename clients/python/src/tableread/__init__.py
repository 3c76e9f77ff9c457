"""Script the model, run the real agent, check what really happened. Ask pytest for the `tableread` fixture."""

from ._bench import Bench, Gate
from ._captured import EmbeddingRequest, Request, Result
from ._errors import ScriptError, ServerError, VerifyError
from ._mock import MockFactory, mock_provider
from ._parts import Part, Script, Step, call, cut, fail, gate, optional, raw, refuse, repeat, say, stop, think, usage
from ._retriever import ScriptedRetriever, Search

__all__ = [
    "Bench",
    "EmbeddingRequest",
    "Gate",
    "MockFactory",
    "Part",
    "Request",
    "Result",
    "Script",
    "ScriptError",
    "ScriptedRetriever",
    "Search",
    "ServerError",
    "Step",
    "VerifyError",
    "call",
    "cut",
    "fail",
    "gate",
    "mock_provider",
    "optional",
    "raw",
    "refuse",
    "repeat",
    "say",
    "stop",
    "think",
    "usage",
]
