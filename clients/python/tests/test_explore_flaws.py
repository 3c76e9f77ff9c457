"""The suite of broken agents, whose table is the one that every other host is held to."""

import re
from pathlib import Path

import pytest
from chat_agent import ChatAgent

from tableread import ExploreError, call, explore

SUITE = (Path(__file__).parents[3] / "test/explore/hosts.long.test.ts").read_text(encoding="utf-8")
FLAWS = re.findall(r"(?m)^  \['([^']+)', '([^']+)'", SUITE.split("const flaws = [")[1].split("\n]")[0])
SCRIPT = [call("refund", {"amount": 100}), "Done."]


def agent_with(flaw):
    async def refund(args):
        return "Paid."

    return lambda world: ChatAgent(world, {"refund": world.tool("refund", refund)}, flaw)


def test_the_table_was_read():
    assert len(FLAWS) >= 11


def test_the_sound_agent_passes():
    report = explore(SCRIPT, agent=agent_with(None), inject=["fault", "outage", "cancel", "throw", "tool-fault"])
    assert (report.status, report.failures) == ("complete", [])
    assert report.coverage.moves == ["cancel", "fault", "outage", "throw", "tool-fault"]


@pytest.mark.parametrize(("flaw", "finding"), FLAWS)
def test_a_flaw_has_the_finding_that_it_has_on_other_hosts(flaw, finding):
    with pytest.raises(ExploreError) as raised:
        explore(SCRIPT, agent=agent_with(flaw), inject=finding.split(":")[-1:])
    assert raised.value.report.status == "complete"
    assert finding in [failure.id for failure in raised.value.report.failures]
