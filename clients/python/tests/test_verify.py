"""What a user reads when a test goes wrong."""

TESTS = """
import pytest
from app import ask
from tableread import call

def test_sound(tableread):
    tableread.script(["One."])
    assert ask() == "One."

def test_unused(tableread):
    tableread.script(["One.", "Two."])
    ask()

def test_swallowed(tableread):
    tableread.script(["One."])
    ask([{"role": "tool", "tool_call_id": "ghost", "content": "?"}])
    ask()

def test_unscripted(tableread):
    ask()

def test_own_failure(tableread):
    tableread.script([])
    assert ask(), "no reply"

def test_bad_script(tableread):
    tableread.script([{"sya": "One."}])

def test_never_asked(tableread):
    tableread.script(["One."])

def test_skipped(tableread):
    tableread.script(["One."])
    pytest.skip()

@pytest.fixture
def asks_late(tableread):
    yield
    ask()

def test_late(asks_late):
    pass
"""


def test_each_problem_fails_its_own_test_once_with_the_servers_words(run):
    result = run(TESTS)
    result.assert_outcomes(passed=2, failed=6, errors=1, skipped=1)
    result.stdout.fnmatch_lines(
        [
            "*ERROR at teardown of test_late*",
            "Request 1 got no answer*",
            "*_ test_unused _*",
            "Step 2*test_agent.py:10*was never used*",
            "*_ test_swallowed _*",
            'Request 1 broke the rule "*',
            "*ghost*",
            "*_ test_unscripted _*",
            "Request 1 got no answer*",
            "*_ test_own_failure _*",
            "E*no reply",
            "*- tableread -*",
            "Request 1 got no answer*",
            "*_ test_bad_script _*",
            'E*ScriptError: *test_agent.py:26*Did you mean "say"?*',
            "*_ test_never_asked _*",
            "No request arrived*",
        ]
    )
    result.stdout.no_fnmatch_line("*_control.py*")


HELD = """
import pytest
from concurrent.futures import ThreadPoolExecutor
from app import ask
from tableread import gate

@pytest.fixture
def reply(tableread):
    tableread.script([[gate("held"), "One."]])
    reply = ThreadPoolExecutor().submit(ask)
    yield reply
    assert reply.result(timeout=20) == "One."

def test_held(tableread, reply):
    tableread.gate("held").reached()
    tableread.gate("misspelt").release()
"""


def test_a_test_that_fails_at_a_gate_does_not_hang_its_teardown(run):
    run(HELD).assert_outcomes(failed=1)


EXPECTING = """
from pathlib import Path
import pytest
from app import ask
from tableread import call

def play(tableread, answer):
    expect = {"results": {"a": "RIGHT"}, "files": {"out.txt": "é\\r\\n", "junk.txt": False}}
    tableread.script({"steps": [call("t", {"n": 1.0}, id="a"), "Done."], "expect": expect})
    ask()
    asked = {"id": "a", "type": "function", "function": {"name": "t", "arguments": "{}"}}
    ask([{"role": "user", "content": "Hi."}, {"role": "assistant", "tool_calls": [asked]},
         {"role": "tool", "tool_call_id": "a", "content": answer}])

def test_holds_in_a_folder_that_teardown_leaves(tableread, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    play(tableread, "RIGHT")
    Path("out.txt").write_bytes("é\\r\\n".encode())

def test_does_not_hold(tableread, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    play(tableread, "WRONG")
    Path("junk.txt").mkdir()
"""


def test_expected_results_and_files_are_checked_from_the_tests_own_folder(run):
    result = run(EXPECTING)
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*found*WRONG*", "File out.txt does not exist.", "File junk.txt exists*"])
