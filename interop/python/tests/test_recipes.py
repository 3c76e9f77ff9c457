"""The manual's recipes, and what the explorer finds in them with no hint of where to look."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest
import with_a_first_search

from tableread import ExploreError, call, explore

HERE = Path(__file__).parent
SCRIPT = [[call("refund", {"order": 42}), call("email", {"to": "ada"})], "Done."]
FORGOTTEN = ["remembers-results:email:cancel", "remembers-results:refund:cancel"]
AFTER_A_CANCEL = {
    "pydantic_ai": ([], ""),
    "openai_agents": (FORGOTTEN, "had finished, but the next request does not tell the model so."),
    "langgraph": (["paired-history:refund:cancel", "usable-afterwards:cancel"], "The provider refuses the request"),
    "google_adk": (FORGOTTEN, '"Invocation was aborted by client." in place of its result.'),
    "strands": ([], ""),
}


def report_on(framework, **options):
    try:
        return explore(SCRIPT, agent=importlib.import_module(f"with_{framework}").agent, **options)
    except ExploreError as error:
        return error.report


@pytest.mark.parametrize("framework", AFTER_A_CANCEL)
def test_what_a_cancel_does(framework):
    findings, message = AFTER_A_CANCEL[framework]
    report = report_on(framework, inject=["cancel"])
    assert (report.status, sorted(failure.id for failure in report.failures)) == ("complete", findings)
    assert message in str(report)


def test_langgraph_is_crashed_between_the_writes_of_its_checkpointer():
    report = report_on("langgraph", inject=["crash"])
    assert (report.status, report.coverage.writes) == ("complete", ["saver.aput", "saver.aput_writes"])
    assert {failure.law for failure in report.failures} == {"effect-once"}


def test_another_process_gives_the_same_report():
    program = "from test_recipes import report_on; print(repr(report_on('openai_agents', inject=['cancel', 'fault'])))"
    with subprocess.Popen([sys.executable, "-c", program], cwd=HERE, stdout=subprocess.PIPE, text=True) as other:
        report = report_on("openai_agents", inject=["cancel", "fault"])
        assert other.communicate()[0] == f"{report!r}\n"


def test_the_first_search_fails_as_the_manual_shows():
    manual = (HERE.parents[2] / "docs/exploring-python.md").read_text(encoding="utf-8")
    with pytest.raises(ExploreError) as raised:
        with_a_first_search.test_a_customer_is_never_paid_twice()
    assert manual.split("```text\n")[1].split("```")[0] in str(raised.value)
