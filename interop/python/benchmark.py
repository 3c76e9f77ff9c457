"""Runs a second on one OpenAI Agents agent: under `explore`, and as a command under `tableread explore`."""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).parent / "tests"))
from with_a_first_search import agent

from tableread import ExploreError, call, explore

SCRIPT = [call("pay", {"amount": 100}), "Done."]
COMMAND_RUNS = 10


def in_process() -> int:
    try:
        return explore(SCRIPT, agent=agent).runs
    except ExploreError as error:
        return error.report.runs


def as_a_command() -> int:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "script.json").write_text(json.dumps(SCRIPT))
        program = [sys.executable, str(Path(__file__).absolute()), "--agent"]
        command = ["tableread", "explore", "script.json", "--json", "--max-runs", str(COMMAND_RUNS), "--", *program]
        return json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=False).stdout)["runs"]


def main() -> None:
    """Each time is that of a whole search, with its undisturbed runs. The first `explore` also starts the engine."""
    rates = []
    for title, search in [("explore, first", in_process), ("explore", in_process), ("tableread explore", as_a_command)]:
        start = time.perf_counter()
        runs = search()
        seconds = time.perf_counter() - start
        rates.append(runs / seconds)
        print(f"{title:18} {runs:4} runs in {seconds:5.1f} s: {rates[-1]:6.2f} runs a second", flush=True)
    print(f"explore has {rates[1] / rates[2]:.0f} times the rate of tableread explore.")


if __name__ == "__main__":
    if sys.argv[1:] == ["--agent"]:
        asyncio.run(agent(SimpleNamespace(tool=lambda _, function: function))("Please help me."))
    else:
        main()
