"""The mock outside the fixture, and the scripted retriever."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tableread import ScriptError, Search, VerifyError, mock_provider


def test_the_manuals_program_runs_without_pytest():
    program = Path(__file__).parents[1] / "examples" / "without_pytest.py"
    assert subprocess.check_output([sys.executable, program], text=True) == "It gives the year. 1\n"


def test_leaving_the_block_verifies_and_restores_the_variables(monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "a-real-one")
    monkeypatch.setenv("PGPASSWORD", "a-real-one")
    before = dict(os.environ)
    unused = pytest.raises(VerifyError, match=r"Step 1 \(.*test_mock.py:\d+\) was never used")
    with unused, mock_provider(["Hi."], env=["PGPASSWORD"]):
        assert (os.environ["GROQ_API_KEY"], os.environ["PGPASSWORD"]) == ("tableread-dummy", "a-real-one")
    assert os.environ == before


def test_an_error_of_the_programs_own_comes_out_with_the_mocks_account(tableread_factory):
    with pytest.raises(KeyError) as caught, tableread_factory(["Hi."]):
        raise KeyError
    assert "was never used" in caught.value.__notes__[0]


def test_a_retriever_plays_its_rounds(tableread):
    document = object()
    retriever = tableread.retriever(
        [TimeoutError(), {"passages": [document], "repeat": 2}, {"passages": [], "optional": True}]
    )
    with pytest.raises(TimeoutError):
        retriever("a")
    retriever.search("b", 5, mode="dense").clear()
    # A script may come later, with rounds still to play.
    tableread.script([])
    assert asyncio.run(retriever.search_async(query="c")) == [document]
    assert retriever.queries == ["a", "b", "c"]
    assert retriever.searches[1] == Search("b", (5,), {"mode": "dense"})


def test_an_unused_round_and_a_swallowed_extra_search_fail_their_tests(run):
    source = """
        from contextlib import suppress

        def test_unused(tableread):
            tableread.retriever([[], {"passages": [], "repeat": "forever"}]).search("a")

        def test_extra(tableread):
            with suppress(Exception):
                tableread.retriever([]).search("a")
    """
    result = run(source)
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["Round 2 (test_agent.py:4) was never used*", "Search 1 ('a') came after the last*"])


@pytest.mark.parametrize(
    ("rounds", "message"),
    [
        (["A passage."], "Round 1 .* has a str"),
        ([{"id": "a", "text": "A passage."}], "Round 1 .* has the keys"),
        ([{"fail": "unavailable"}], "an exception"),
        ([{"passages": [], "repeat": 0}], "a count from 1"),
        ([{"passages": [], "repeat": "forever"}, []], "cannot be reached"),
    ],
)
def test_bad_rounds(tableread, rounds, message):
    with pytest.raises(ScriptError, match=message):
        tableread.retriever(rounds)
