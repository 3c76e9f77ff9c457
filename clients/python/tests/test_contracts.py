"""What `tableread contracts` says of a Python file that it cannot score. Whole scorecards are in interop/python."""

import subprocess

import pytest

PROBLEMS = {
    "print('Loading.'); import nothing_of_the_kind": "could not be loaded: ModuleNotFoundError: No module named",
    "agent = 1": "It must define a function: def agent(world, tools, max_turns)",
    "def agent(world, tools, max_turns): return 1 / 0": "Building the agent failed: ZeroDivisionError",
    "def agent(world, tools, max_turns): return str.upper": "The agent never called a model over HTTP.",
}


@pytest.mark.parametrize(("source", "problem"), PROBLEMS.items())
def test_a_file_that_cannot_be_scored_is_bad_input(tmp_path, source, problem):
    (tmp_path / "agent.py").write_text(source)
    ended = subprocess.run(["tableread", "contracts", "agent.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (2, "")
    assert problem in ended.stderr
