"""Broken agents and broken tests that could pass for sound ones."""

import asyncio
import itertools
import sqlite3
import time
from contextlib import suppress

import pytest
from chat_agent import ChatAgent

from tableread import ExploreError, call, explore

SCRIPT = [call("refund", {"order": 42}), "Done."]


async def refund(args):
    return "Paid."


def careful(world):
    return ChatAgent(world, {"refund": world.tool("refund", refund)})


def failures_of(agent, **options):
    with pytest.raises(ExploreError) as raised:
        explore(SCRIPT, agent=agent, **options)
    return {failure.id: failure.message for failure in raised.value.report.failures}


async def after_a_sleep(tool, args):
    await asyncio.sleep(30)
    return await tool(args)


def in_a_task(world):
    pay = world.tool("refund", refund)
    return ChatAgent(world, {"refund": lambda args: asyncio.shield(after_a_sleep(pay, args))})


def in_a_thread(world):
    pay = world.tool("refund", lambda args: "Paid.")
    return ChatAgent(world, {"refund": lambda args: asyncio.to_thread(lambda: time.sleep(1) or pay(args))})


@pytest.mark.parametrize("agent", [in_a_task, in_a_thread])
def test_work_that_sleeps_through_a_cancel_is_seen(agent):
    assert "quiet-after-cancel:refund:cancel" in failures_of(agent, inject=["cancel"])


def test_a_second_payment_after_the_answer_is_seen():
    def agent(world):
        pay, tasks = world.tool("refund", refund), []

        def twice(args):
            tasks.append(asyncio.create_task(after_a_sleep(pay, args)))
            return pay(args)

        return ChatAgent(world, {"refund": twice})

    assert "effect-once:refund:undisturbed" in failures_of(agent, inject=[])


def test_a_heartbeat_that_never_ends_is_no_fault():
    async def beat():
        for _ in itertools.count():
            await asyncio.sleep(0.01)

    def agent(world):
        chat = careful(world)
        chat.heart = asyncio.create_task(beat())
        return chat

    assert explore(SCRIPT, agent=agent, inject=["throw"]).status == "complete"


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (lambda run: run.disruptions and run.value == "No.", "It returned false."),
        (lambda run: (effect.name == "email" for effect in run.effects), "returns a generator"),
        (lambda run: [effect.name == "email" for effect in run.effects], "returns a list"),
    ],
)
def test_a_check_that_does_not_hold_need_not_return_false_itself(check, message):
    assert message in failures_of(careful, inject=[], check=check)["check:undisturbed"]


def test_a_search_that_is_never_awaited_fails_its_test(run):
    result = run("""
        from tableread import explore_async

        def test_hello():
            explore_async(["Hello."], agent=print)
    """)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["explore_async at test_agent.py:4 was never awaited*"])


def test_a_generator_is_not_counted_as_an_effect():
    async def streams(args):
        yield "Paid."

    with pytest.raises(TypeError, match='"refund" is a generator'):
        explore(SCRIPT, agent=lambda world: world.tool("refund", streams))


def test_a_result_may_hold_itself():
    order, seen = {"id": 42}, []
    order["lines"] = [{"order": order}]

    def agent(world):
        pay = world.tool("refund", lambda args: order)
        return ChatAgent(world, {"refund": lambda args: asyncio.to_thread(lambda: str(pay(args)))})

    explore(SCRIPT, agent=agent, inject=[], check=seen.append)
    assert seen[0].effects[0].result == {"id": 42, "lines": [{"order": "<dict>"}]}


def demands(is_reserved):
    assert is_reserved, "Nothing is reserved."


@pytest.mark.parametrize("demand", [demands, lambda is_reserved: is_reserved or pytest.fail("Nothing is reserved.")])
def test_an_assertion_inside_a_tool_is_a_finding(demand):
    def agent(world):
        reserved = []

        async def reserve(args):
            reserved.append(args)
            return "Reserved."

        async def pay(args):
            demand(reserved)
            return "Paid."

        return ChatAgent(world, {"reserve": world.tool("reserve", reserve), "refund": world.tool("refund", pay)})

    with pytest.raises(ExploreError, match=r"An assertion failed inside refund: .*Nothing is reserved"):
        explore([call("reserve", {}), *SCRIPT], agent=agent, inject=["throw"])


class Payments:
    def __init__(self):
        self.connection = sqlite3.connect(":memory:")
        self.connection.execute("CREATE TABLE started (what)")

    def start(self, commits):
        self.connection.execute("INSERT INTO started VALUES ('refund')")
        if commits:
            self.connection.commit()

    def has_started(self):
        return bool(self.connection.execute("SELECT * FROM started").fetchall())


@pytest.mark.parametrize(("commits", "payments"), [(True, 1), (False, 2)])
def test_a_crash_undoes_what_was_not_committed(commits, payments):
    paid = []

    def agent(world):
        store, pay = world.durable("db", Payments, reads=["has_started"]), world.tool("refund", refund)

        async def once(args):
            if store.has_started():
                return "It may have been paid."
            store.start(commits)
            return await pay(args)

        chat = ChatAgent(world, {"refund": once})
        return {"send": chat.send, "resume": chat.send}

    with suppress(ExploreError):
        explore(SCRIPT, agent=agent, replay=["tool refund: crash after"], check=lambda run: paid.append(run.effects))
    assert len(paid[-1]) == payments


class Connection:
    """As aiosqlite's, its methods give something to await, and are no coroutine functions."""

    cursor = None

    def __init__(self):
        self.rows = []

    def insert(self):
        self.rows.append("refund")

    def select(self):
        return asyncio.sleep(0, list(self.rows))

    def rollback(self):
        async def undo():
            await asyncio.sleep(0)
            self.rows.clear()

        return undo()


def test_the_rollback_has_ended_before_the_next_instance_reads():
    seen = []

    async def agent(world):
        db = world.durable("db", Connection, reads=["select"])
        seen.append(await db.select())
        db.insert()
        chat = ChatAgent(world, {"refund": world.tool("refund", refund)})
        return {"send": chat.send, "resume": chat.send}

    with pytest.raises(ExploreError, match="effect-once"):
        explore(SCRIPT, agent=agent, replay=["tool refund: crash after"])
    assert not any(seen)
