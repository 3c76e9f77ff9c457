"""A stand-in for an application's search. It has the rounds of the TypeScript one, with the application's own types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from threading import Lock
from typing import Any, TypeAlias

from ._errors import ScriptError, VerifyError

__tracebackhide__ = True

MAX_SHOWN = 5
ROUND_FORMS = 'A round is a list, an exception, or a dict with "passages" or "fail", "repeat" and "optional"'

Round: TypeAlias = Sequence[Any] | BaseException | Mapping[str, Any]


@dataclass(frozen=True)
class Search:
    """One call of a scripted retriever. `args` and `options` are what came after the query."""

    query: Any
    args: tuple[Any, ...]
    options: dict[str, Any]


@dataclass
class _Round:
    answer: Sequence[Any] | BaseException
    times: float
    optional: bool
    uses: int = 0


def _checked(given: Round, subject: str) -> _Round:
    full: Mapping[str, Any] = (
        given if isinstance(given, Mapping) else {"fail" if isinstance(given, BaseException) else "passages": given}
    )
    answers = {"passages", "fail"} & set(full)
    if len(answers) != 1 or set(full) - {*answers, "repeat", "optional"}:
        raise ScriptError(f"{subject} has the keys {list(full)}. {ROUND_FORMS}.")
    answer: Any = full[min(answers)]
    repeat: Any = full.get("repeat", 1)
    if not isinstance(answer, BaseException if "fail" in full else list | tuple):
        raise ScriptError(f"{subject} has a {type(answer).__name__}. {ROUND_FORMS}.")
    if repeat != "forever" and not (type(repeat) is int and repeat >= 1):
        raise ScriptError(f'{subject}: "repeat" is a count from 1, or "forever".')
    return _Round(answer, inf if repeat == "forever" else repeat, bool(full.get("optional")))


class ScriptedRetriever:
    """Answers each search with the next round. Give the application `search`, `search_async` or the object."""

    def __init__(self, rounds: Sequence[Round], where: str) -> None:
        if not isinstance(rounds, list | tuple):
            raise ScriptError(f"{where}: a retriever takes a list of rounds.")
        self.searches: list[Search] = []
        self._where = where
        self._rounds = [_checked(each, f"Round {number} ({where})") for number, each in enumerate(rounds, 1)]
        self._unscripted: list[str] = []
        self._lock = Lock()
        for number, each in enumerate(self._rounds[:-1], 1):
            if each.times == inf:
                raise ScriptError(f"Round {number} ({where}) repeats forever, so those after it cannot be reached.")

    @property
    def queries(self) -> list[Any]:
        """The query of each search, in order of arrival."""
        return [each.query for each in self.searches]

    def search(self, query: object = None, *args: object, **options: object) -> list[Any]:
        with self._lock:
            self.searches.append(Search(query, args, options))
            due = next((each for each in self._rounds if each.uses < each.times), None)
            if due is None:
                self._unscripted.append(
                    f"Search {len(self.searches)} ({query!r:.200}) came after the last round ({self._where}). "
                    'Add a round, or a "repeat".'
                )
                raise VerifyError(self._unscripted[-1])
            due.uses += 1
        if isinstance(due.answer, BaseException):
            raise due.answer
        return list(due.answer)

    __call__ = search

    async def search_async(self, query: object = None, *args: object, **options: object) -> list[Any]:
        return self.search(query, *args, **options)

    def problems(self) -> list[str]:
        """The searches that had no round, and the rounds that went unused. The mock's `verify` includes them."""
        found = [*self._unscripted]
        for number, each in enumerate(self._rounds, 1):
            if not each.optional and each.uses < (1 if each.times == inf else each.times):
                how = f"was used {each.uses} of {each.times} times" if each.uses else "was never used"
                found.append(f'Round {number} ({self._where}) {how}. If that is right, mark it "optional".')
        return found if len(found) <= MAX_SHOWN else [*found[:MAX_SHOWN], f"And {len(found) - MAX_SHOWN} more."]
