"""The Python entries of docs/findings.md. interop/findings/entries.ts says how the page is made."""

import asyncio
import functools
import importlib
import inspect
import os
import re
import textwrap
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml

from tableread import ExploreError, call, explore, mock_provider

INTEROP = Path(__file__).parents[2]
ALL = yaml.safe_load((INTEROP / "findings/entries.yaml").read_text(encoding="utf-8"))
ENTRIES = {name: entry for name, entry in ALL.items() if entry.get("agent", "").startswith("python/")}
REFUND, EMAIL = call("refund", {"order": 42}), call("email", {"to": "ada"})


def agent_of(name):
    return importlib.import_module(Path(ENTRIES[name]["agent"]).stem).agent


def with_diff(name):
    lines = ENTRIES[name]["diff"].splitlines(keepends=True)
    before, after = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    source = (INTEROP / ENTRIES[name]["agent"]).read_text(encoding="utf-8")
    [margin] = re.findall(f"^( *){re.escape(before)}", source, re.MULTILINE)
    module = {"asyncio": asyncio}
    exec(source.replace(margin + before, textwrap.indent(after, margin)), module)
    return module["agent"]


def replayed(name, agent):
    replay = ENTRIES[name]["replay"]
    script = [[REFUND, EMAIL] if "email" in replay[0] else REFUND, "Done."]
    try:
        return explore(script, agent=agent, input="Help.", replay=replay)
    except ExploreError as error:
        return error.report


@pytest.mark.parametrize("name", ENTRIES)
def test_the_explorer_finds_it(name):
    entry = ENTRIES[name]
    _, harms, steps, *_ = str(replayed(name, agent_of(name))).split("\n\n")
    [harm] = [line for line in harms.splitlines() if line.startswith(f"✗ {entry['law']}:")]
    versions = ", ".join(f"`{package}` {version(package)}" for package in entry["packages"])
    story, pinned = f"{versions}\n\n{harm}\n\n{steps}\n", INTEROP / f"findings/stories/{name}.txt"
    if os.environ.get("UPDATE_STORIES"):
        pinned.write_text(story, encoding="utf-8")
    assert story == pinned.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", [name for name, entry in ENTRIES.items() if "cure" in entry])
def test_the_cure_holds_in_that_run(name, monkeypatch):
    """A cure is a diff, or else the variable that its words set."""
    entry = ENTRIES[name]
    if "diff" not in entry:
        monkeypatch.setenv(*re.search(r"`(\w+)=(\w+)`", entry["cure"]).groups())
    report = replayed(name, with_diff(name) if "diff" in entry else agent_of(name))
    assert (report.doubt, report.failures) == (None, [])
    assert len(report.coverage.moves) == 1


class PlainWorld:
    """Stands in for the explorer's world. It notes each effect, and `email` never returns."""

    def __init__(self):
        self.effects = []
        self.is_emailing = asyncio.Event()

    def durable(self, _key, create, **_):
        return create()

    def tool(self, name, function):
        @functools.wraps(function)
        async def noted(*args, **named):
            if name == "email":
                self.is_emailing.set()
                await asyncio.Event().wait()
            self.effects.append((name, *args, *named.values()))
            return await function(*args, **named)

        return noted


def written(name, script, converse):
    """Runs the entry's agent on a real socket and real time. Gives the effects and the last request."""

    async def run():
        world = PlainWorld()
        agent = agent_of(name)(world)
        agent = await agent if inspect.isawaitable(agent) else agent
        members = agent if isinstance(agent, dict) else {"send": agent}
        try:
            await converse(members["send"], world)
        finally:
            if "close" in members:
                await members["close"]()
        return world.effects

    with mock_provider(script) as mock:
        return asyncio.run(run()), mock.requests[-1]


async def cancel_after_the_refund(send, world):
    task = asyncio.create_task(send("Help."))
    await world.is_emailing.wait()
    # The framework gets time to take in the refund's result.
    for _ in range(200):
        await asyncio.sleep(0)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await send("Are you still there?")


def results_in(request):
    return [str(item["content"]) for item in request.items if item["type"] == "result"]


def test_a_script_confirms_adk_wrong_type():
    effects, _ = written("adk-wrong-type", [call("refund", {"order": "all"}), "Done."], lambda send, _: send("Help."))
    assert effects == [("refund", "all")]


def test_a_script_confirms_langgraph_cancel():
    async def converse(send, world):
        with pytest.raises(Exception, match="400"):
            await cancel_after_the_refund(send, world)

    _, last = written("langgraph-cancel", {"steps": [EMAIL], "expect": {"rejected": ["unanswered-call"]}}, converse)
    assert results_in(last) == []


def test_a_script_confirms_openai_agents_cancel():
    effects, last = written("openai-agents-cancel", [[REFUND, EMAIL], "Here."], cancel_after_the_refund)
    assert (effects, results_in(last)) == ([("refund", 42)], [])


def test_a_script_confirms_adk_cancel():
    effects, last = written("adk-cancel", [[REFUND, EMAIL], "Here."], cancel_after_the_refund)
    assert effects == [("refund", 42)]
    assert ["aborted by client" in result for result in results_in(last)] == [True, True]


def test_each_entry_has_a_written_script():
    assert [name for name in ENTRIES if f"test_a_script_confirms_{name.replace('-', '_')}" not in globals()] == []
