"""The note of a search that passed with advice or gaps. As a pytest plugin, it shows them after the last test.
It also fails a test whose search was never awaited, for which Python has only a warning.

PYTEST_DONT_REWRITE, because the package has imported it before pytest loads it.
"""

import inspect
import sys
from collections.abc import Coroutine, Generator
from typing import Any, TypeVar

import pytest

Search = TypeVar("Search", bound=Coroutine[Any, Any, Any])

_shown: set[str] = set()
# One list for each phase of a test that is under way. There are several when a test runs pytest.
_collecting: list[list[str]] = []
# For each test that is being called, its async searches and where they were asked for.
_searches: list[dict[Coroutine[Any, Any, Any], str]] = []


def show(note: str) -> None:
    """A search that is made again and again, as in a table of tests, says the same thing once."""
    if _collecting:
        _collecting[-1].append(note)
    elif note not in _shown:
        _shown.add(note)
        print(note, file=sys.stderr)


def must_be_awaited(search: Search, place: str) -> Search:
    if _searches:
        _searches[-1][search] = place
    return search


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call() -> Generator[None, object, object]:
    _searches.append({})
    try:
        result = yield
    finally:
        searches = _searches.pop()
    for search, place in searches.items():
        if inspect.getcoroutinestate(search) == inspect.CORO_CREATED:
            search.close()
            pytest.fail(f"explore_async at {place} was never awaited, so nothing was explored.", pytrace=False)
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol() -> Generator[None, object, object]:
    _collecting.append([])
    try:
        return (yield)
    finally:
        _collecting.pop()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """They ride on the report, which is how they get from a worker of pytest-xdist to the terminal."""
    report = yield
    if _collecting and _collecting[-1]:
        vars(report)["tableread_notes"], _collecting[-1] = _collecting[-1], []
    return report


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter") -> None:
    reports = [report for group in terminalreporter.stats.values() for report in group]
    notes = sorted({note for report in reports for note in getattr(report, "tableread_notes", ())})
    if notes:
        terminalreporter.section("tableread")
        terminalreporter.line("\n\n".join(notes))
