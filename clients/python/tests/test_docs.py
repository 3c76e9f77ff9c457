"""The docs show only Python that these tests run, and output that they have seen."""

import re
import subprocess
import sys
from pathlib import Path

PLUGIN = Path(__file__).parents[1]
ROOT = PLUGIN.parents[1]

SWALLOWS_A_400 = """
from app import ask
from tableread import call

def test_refund(tableread):
    tableread.script([call("refund", {"order": 42}, id="refund")])
    history = [{"role": "user", "content": "Refund order 42."}]
    ask(history)
    made = {"id": "refund", "type": "function", "function": {"name": "refund", "arguments": '{"order":42}'}}
    ask([*history, {"role": "assistant", "tool_calls": [made]}])
"""


def test_every_python_block_is_a_file_among_the_examples():
    files = [*PLUGIN.glob("examples/*.py"), *ROOT.glob("interop/python/tests/with_*.py")]
    examples = {file.read_text(encoding="utf-8") for file in files}
    pages = [page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]]
    blocks = {block for page in pages for block in re.findall(r"(?ms)^```py\w*\n(.*?)^```", page)}
    assert blocks
    assert blocks <= examples


def test_a_swallowed_400_reads_as_the_manual_shows(run, manual):
    result = run(SWALLOWS_A_400)
    result.assert_outcomes(failed=1)
    assert manual.split("_ test_refund ____\n")[1].split("```")[0] in result.stdout.str()


def test_the_readme_command_finds_its_story_in_the_python_program():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    words, story = re.search(r"(?ms)^tableread explore ([^\n]*).*?```text\n(.*?)```", readme).groups()
    tableread = Path(sys.executable).with_name("tableread")
    command = [tableread, "explore", "--replay", "request 2: length inside arguments", *words.split()]
    result = subprocess.run(command, cwd=ROOT / "examples/no-glue", capture_output=True, text=True)
    assert story in result.stdout, result.stderr
    assert result.returncode == 1
