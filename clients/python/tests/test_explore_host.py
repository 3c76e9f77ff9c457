"""What the Python side of `explore` must get right: idleness, time, cancels, crashes and the way to the world."""

import asyncio
import gc
import inspect
import json
import sys
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import aiohttp
import anyio
import openai
import pytest
import requests
from chat_agent import ChatAgent, post_with_httpx

from tableread import ExploreError, ScriptError, call, explore, explore_async

ONE_CALL = [call("refund", {"order": 42}), "Done."]
TWO_CALLS = [[call("refund", {"order": 42}), call("email", {"to": "ada"})], "Done."]


async def succeed(args):
    return f"Did {args}."


def careful(world, kind=ChatAgent, **options):
    return kind(world, {name: world.tool(name, succeed) for name in ("refund", "email")}, **options)


def report_of(*args, **options):
    try:
        return explore(*args, **options)
    except ExploreError as error:
        return error.report


async def post_with_aiohttp(url, body):
    async with aiohttp.ClientSession() as session, session.post(url, json=body) as response:
        return response.status, response.headers, await response.text()


async def post_with_requests(url, body):
    response = await asyncio.to_thread(requests.post, url, json=body, timeout=60)
    return response.status_code, response.headers, response.text


@pytest.mark.parametrize("post", [post_with_httpx, post_with_aiohttp, post_with_requests])
def test_each_client_gets_replies_resets_and_timeouts_whatever_its_host(post):
    errors = set()

    async def watched(_, body):
        try:
            return await post("https://models.invalid/v1/chat/completions", body)
        except Exception as error:
            errors.add(type(error).__name__)
            raise

    report = explore(["Hello."], agent=lambda world: careful(world, post=watched), inject=["fault"])
    assert report.status == "complete"
    assert (
        errors
        >= {
            post_with_httpx: {"ReadError", "ReadTimeout"},
            post_with_aiohttp: {"ClientPayloadError"},
            post_with_requests: {"ChunkedEncodingError"},
        }[post]
    )


@pytest.mark.parametrize("post", [post_with_httpx, post_with_aiohttp])
def test_a_cancel_in_a_stream_hangs_up(post):
    seen = []
    replay = ["request 1: cancel before the end"]
    explore(ONE_CALL, agent=lambda world: careful(world, post=post), replay=replay, check=seen.append)
    assert (seen[0].outcome, seen[0].requests[0].outcome, seen[0].effects) == ("cancelled", "aborted", [])


def test_a_client_that_cannot_be_led_to_the_world_is_stopped():
    def agent(world):
        return lambda text: urllib.request.urlopen(f"{world.base_url}/chat/completions", b"{}")

    assert "It was stopped before it left." in report_of(["Hello."], agent=agent).doubt.cause


@pytest.mark.parametrize("path", ["/conversations", "/api/chat"])
def test_a_request_to_another_service_goes_out(path):
    server = HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    statuses = set()

    def refund(_):
        statuses.add(requests.post(f"http://127.0.0.1:{server.server_port}{path}", timeout=60).status_code)
        return "Paid."

    async def on_a_thread(args):
        return await asyncio.to_thread(refund, args)

    report = report_of(
        ONE_CALL, agent=lambda world: ChatAgent(world, {"refund": world.tool("refund", on_a_thread)}), disruptions=0
    )
    server.shutdown()
    server.server_close()
    # That server knows no method.
    assert (report.doubt, statuses) == (None, {501})


async def in_a_thread():
    await asyncio.to_thread(sum, range(300_000))


async def in_anyio():
    await anyio.to_thread.run_sync(sum, range(300_000))


async def in_a_process():
    await (await asyncio.create_subprocess_exec(sys.executable, "-Sc", "")).wait()


async def on_a_socket():
    def echo(_, writer):
        writer.write(b"pong")
        writer.close()

    async with await asyncio.start_server(echo, "127.0.0.1") as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        writer.write(b"ping")
        await reader.read(4)
        writer.close()


@pytest.mark.parametrize("detour", [in_a_thread, in_anyio, in_a_process, on_a_socket])
def test_a_call_that_is_late_for_real_work_is_still_tried_in_both_orders(detour):
    def agent(world):
        refund, email = world.tool("refund", succeed), world.tool("email", succeed)

        async def late():
            await detour()
            return await email({"to": "ada"})

        async def send(text):
            if text.startswith("Please"):
                await ChatAgent(world, {}).post(f"{world.base_url}/chat/completions", hello(text))
                await asyncio.gather(refund({"order": 42}), late())

        return send

    orders = set()
    watch = lambda run: orders.add(tuple(effect.name for effect in run.effects))  # noqa: E731
    report_of(TWO_CALLS[:1], agent=agent, inject=[], check=watch)
    assert orders == {("refund", "email"), ("email", "refund")}


def hello(text):
    return {"model": "gpt-5.5", "messages": [{"role": "user", "content": text}]}


def sync_agent(world):
    """It runs its tools in a pool, and leaves the retries to the SDK, which sleeps."""
    client, messages = openai.OpenAI(), []
    tools = {name: world.tool(name, lambda **args: f"Did {args}.") for name in ("refund", "email")}

    def run(call):
        result = tools[call.function.name](**json.loads(call.function.arguments))
        return {"role": "tool", "tool_call_id": call.id, "content": result}

    def send(text):
        messages.append({"role": "user", "content": text})
        while (
            reply := client.chat.completions.create(model="gpt-5.5", messages=messages).choices[0].message
        ).tool_calls:
            messages.append(reply)
            with ThreadPoolExecutor() as pool:
                messages.extend(pool.map(run, reply.tool_calls))
        messages.append(reply)
        return reply.content

    return send


def test_a_sync_agent_is_explored_and_told_what_was_not_tried():
    threads = threading.active_count()
    report = report_of(TWO_CALLS, agent=sync_agent, inject=["throw", "cancel"])
    assert report.status == "complete"
    assert report.failures[0].id.startswith("paired-history")
    assert any("cancel" in gap.what and gap.why == "A sync agent has no task to cancel." for gap in report.unchecked)
    for thread in threading.enumerate()[threads:]:
        thread.join(10)
    assert threading.active_count() <= threads


def test_a_sync_sleep_is_in_virtual_time():
    report = explore(ONE_CALL, agent=sync_agent, replay=["request 1: rate_limit"])
    assert "retry-after" in report.coverage.laws


class Store:
    def __init__(self):
        self.rows = []

    async def add(self, row):
        self.rows.append(row)

    async def all(self):
        return list(self.rows)


@pytest.mark.parametrize("is_sync", [False, True])
def test_a_crash_runs_no_except_or_finally_and_keeps_the_store(is_sync):
    events = []

    def agent(world):
        store, pay = world.durable("db", Store, reads=["all"]), world.tool("refund", lambda order: "Paid.")
        inner = ChatAgent(world, {})

        async def guarded(args):
            try:
                return pay(**args) if is_sync else await world.tool("refund", succeed)(args)
            except BaseException as error:
                events.append(error)
                raise
            finally:
                events.append("finally")

        async def send(text):
            await store.add(text)
            inner.tools["refund"] = guarded
            return await inner.send(text)

        async def resume(text):
            events.append(await store.all())
            raise RuntimeError("It gives up.")

        assert isinstance(store, Store)
        return {"send": send, "resume": resume}

    report = report_of(ONE_CALL, agent=agent, replay=["tool refund: crash after"])
    gc.collect()
    assert events[-1] == ["Please help me."]
    assert set(map(str, events[:-1])) == {"finally"}
    assert report.coverage.writes == ["db.add"]


def test_a_crash_runs_no_finally_when_the_interpreter_ends(pytester):
    program = pytester.makepyfile("""
        from tableread import ExploreError, explore
        import httpx

        def agent(world):
            async def send(text):
                try:
                    await httpx.AsyncClient().post(world.base_url + "/responses", json={"model": "m", "input": text})
                except BaseException:
                    print("unwound")
            return {"send": send, "resume": send}

        print(explore(["Hello."], agent=agent, replay=["request 1: crash"]).runs)
    """)
    result = pytester.runpython(program)
    assert (result.outlines, result.errlines) == (["1"], [])


def test_an_approval_is_asked_for_and_may_be_denied():
    class Asks(ChatAgent):
        async def run(self, call):
            function = call["function"]
            return await super().run(call) if await self.world.ask(function["name"], function["arguments"]) else "No."

    def agent(world):
        asks = careful(world, Asks)
        asks.world = world
        return asks

    assert explore(ONE_CALL, agent=agent, inject=["deny"], needs_approval=["refund"]).coverage.moves == ["deny"]
    assert report_of(ONE_CALL, agent=careful, inject=[], needs_approval=["refund"]).failures[0].law == "approval-first"


def test_a_hang_is_reported():
    class Hangs(ChatAgent):
        async def ask_again(self, error, start):
            await asyncio.Event().wait()

    report = report_of(["Hello."], agent=lambda world: careful(world, Hangs), replay=["request 1: server"])
    assert (report.status, report.failures[0].law) == ("inconclusive", "terminates")


def test_a_tool_keeps_its_signature_and_docstring():
    def pay(amount: int, note: str = "") -> str:
        """Pays."""

    def agent(world):
        tool = world.tool("refund", pay)
        assert (tool.__name__, tool.__doc__, inspect.signature(tool)) == ("refund", "Pays.", inspect.signature(pay))
        assert not inspect.iscoroutinefunction(tool)
        return ChatAgent(world, {})

    explore(["Hello."], agent=agent, inject=[])


def test_a_step_and_check_are_functions_of_the_test():
    def check(run):
        assert run.effects[0].args == {"order": 7}, "The wrong order."

    script = [lambda request: call("refund", {"order": len(request.tools)}), "Done."]
    [failure] = report_of(script, agent=careful, inject=[], check=check).failures
    assert (failure.law, failure.message[:16]) == ("check", "The wrong order.")


def test_mistakes_are_raised_in_pythons_words():
    with pytest.raises(TypeError, match='Did you mean "max_runs"'):
        explore(ONE_CALL, agent=careful, max_run=3)
    with pytest.raises(ValueError, match='"max_runs" must be a whole number'):
        explore(ONE_CALL, agent=careful, max_runs=0)
    with pytest.raises(ScriptError, match=r"test_explore_host\.py:\d+"):
        explore([{"fail": "nonsense"}], agent=careful)
    with pytest.raises(ZeroDivisionError):
        explore(ONE_CALL, agent=lambda world: 1 / 0)
    with pytest.raises(TypeError, match="no member 'resum'"):
        explore(ONE_CALL, agent=lambda world: {"send": succeed, "resum": succeed})


def test_the_report_is_the_same_beside_a_busy_thread_and_leaves_no_hook():
    before = time.monotonic, threading.Lock, asyncio.Handle._run
    first, stop = report_of(TWO_CALLS, agent=sync_agent, inject=["throw"]), threading.Event()
    busy = threading.Thread(target=lambda: [sum(range(20_000)) for _ in iter(stop.is_set, True)])
    busy.start()
    try:
        assert report_of(TWO_CALLS, agent=sync_agent, inject=["throw"]) == first
    finally:
        stop.set()
        busy.join()
    assert (time.monotonic, threading.Lock, asyncio.Handle._run) == before


def test_the_async_form_can_be_cancelled_and_used_again():
    async def main():
        started = threading.Event()
        search = asyncio.create_task(explore_async(TWO_CALLS, agent=careful, check=lambda _: started.set()))
        await asyncio.to_thread(started.wait)
        search.cancel()
        with pytest.raises(asyncio.CancelledError):
            await search
        return await explore_async(ONE_CALL, agent=careful, inject=["throw"])

    assert asyncio.run(main()).status == "complete"


@pytest.mark.parametrize("flags", [[], ["-p", "xdist.plugin", "-n", "1"]])
def test_a_pass_shows_its_gaps_without_the_flag_s(run, flags):
    source = """
        import httpx
        from tableread import explore

        def agent(world):
            world.tool("unused", print)
            return lambda text: httpx.post(world.base_url + "/responses", json={"model": "m", "input": text})

        def test_hello():
            explore(["Hello."], agent=agent, inject=[])
    """
    result = run(source, *flags, apart=True)
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["tableread (test_agent.py:9): No law was broken*", "Not checked:"])


def test_a_secret_that_is_loaded_after_the_engine_has_started_is_masked(monkeypatch):
    explore(ONE_CALL, agent=careful, disruptions=0)
    monkeypatch.setenv("SHOP_PASSWORD", "plum-orchard-lantern")

    def check(run):
        raise AssertionError("The shop refused plum-orchard-lantern.")

    with pytest.raises(ExploreError, match=r"The shop refused \[masked\]"):
        explore(ONE_CALL, agent=careful, disruptions=0, check=check)
