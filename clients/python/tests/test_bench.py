"""The fixture's own methods."""

import asyncio
import json
import os
from concurrent.futures import ThreadPoolExecutor
from urllib.request import Request, urlopen

import openai
import pytest
from pydantic import BaseModel

import tableread as package
from tableread import ScriptError, VerifyError, call, gate, optional, raw
from tableread._source import MODIFIER_KEYS, PART_KEYS

ASK = [{"role": "user", "content": "Hi."}]


class Verdict(BaseModel):
    ok: bool


@pytest.fixture
def ask(tableread):
    with openai.OpenAI(max_retries=0) as client:

        def ask(messages=ASK, model="m", **options):
            return client.chat.completions.create(model=model, messages=messages, **options).choices[0].message

        yield ask


def test_requests_and_results(tableread, ask):
    tableread.script([call("read", {"path": "a"}, id="a/b c?"), "Done."])
    with pytest.raises(VerifyError, match="a/b c"):
        tableread.result_of("a/b c?")
    tools = [{"type": "function", "function": {"name": "read"}}]
    history = [{"role": "system", "content": "Be brief."}, *ASK]
    ask([*history, ask(history, tools=tools), {"role": "tool", "tool_call_id": "a/b c?", "content": "中文"}])
    first, second = tableread.requests
    assert (first.number, first.model, first.instructions, first.tools[0]["name"]) == (1, "m", "Be brief.", "read")
    assert (second.step, second.outcome, second.raw["body"]["messages"][-1]["content"]) == (2, "answered", "中文")
    result = tableread.result_of("a/b c?")
    assert (result.text, result.request, result.is_error) == ("中文", 2, None)


def test_a_dict_has_lanes_and_expected_rejections(tableread, ask):
    lanes = {"title": {"when": {"model": "small"}, "steps": ["A title"]}}
    tableread.script({"steps": ("Main",), "lanes": lanes, "expect": {"rejected": ["empty-content"]}})
    assert [ask(model="small").content, ask().content] == ["A title", "Main"]
    with pytest.raises(openai.BadRequestError):
        ask([])


@pytest.mark.parametrize("text", ["yes", "null", "a: b # c", " 🌧\x00\x7f\x85\u2028\ufeff\r\n", "x" * 200_000], ids=len)
def test_text_arrives_as_it_was_given(tableread, ask, text):
    tableread.script([text])
    assert ask().content == text


def test_raw_events(tableread):
    chunk = {"choices": [{"index": 0, "delta": {"content": "Raw."}}]}
    tableread.script([raw("chat", [chunk, "data: [DONE]\n\n"])])
    with openai.OpenAI() as client:
        chunks = client.chat.completions.create(model="m", messages=ASK, stream=True)
        assert [each.choices[0].delta.content for each in chunks] == ["Raw."]


def test_a_second_script_verifies_the_first(tableread, ask):
    tableread.script(["One."])
    with pytest.raises(VerifyError, match="never used"):
        tableread.script(["Two."])
    ask()
    tableread.script(["Two."])
    assert ask().content == "Two."


def test_a_path_is_looked_for_beside_the_test_and_then_in_the_working_directory(tableread, ask, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "сценарий.yaml").write_bytes("\ufeffsteps:\r\n\r\n  - Grüße\r\n".encode())
    tableread.script("сценарий.yaml")
    assert ask().content == "Grüße"
    tableread.script("../examples/payments/script.yaml")
    reply = ask(tools=[{"type": "function", "function": {"name": "pay"}}])
    result = {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "ok"}
    assert ask([*ASK, reply, result]).content == "Paid."


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.yaml", b"- One.\n- sya: Two.\n", r's.yaml:2.*"say"'),
        ("s.yaml", "- One.".encode("utf-16"), "s.yaml: .*UTF-8"),
        ("s.yaml", b"", "s.yaml:1: there is no script"),
        ("s.ts", b"export default []", "must be YAML or JSON"),
        ("s.json", 16 * 1024 * 1024 + 1, "s.json: .*at most 16 MiB"),
    ],
)
def test_a_bad_file(tableread, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(bytes(content))
    with pytest.raises(ScriptError, match=message):
        tableread.script(tmp_path / name)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("Done.", "no script file.*put it in a list"),
        ([optional], r"test_bench.py:\d+: .*If it is a builder, call it"),
        ([Verdict], "Give an instance"),
        ([{"fial": "rate_limit"}], 'Did you mean "fail"'),
        ([{"say": "Hi.", "tone": "warm"}], r'"tone" is not. .*say\(\)'),
        ([[{"n": 1}, {"n": 2}]], "several replies in JSON"),
        ([[print, "Hi."]], "a function gives the whole reply"),
        ([call("f", {"n": float("nan")})], "not JSON compliant"),
        ([call("f", {"id": 2**63 + 1})], "9223372036854775809"),
        (None, "no script"),
    ],
)
def test_bad_data(tableread, script, message):
    with pytest.raises(ScriptError, match=message):
        tableread.script(script)


def test_every_part_that_the_server_knows_has_a_builder(tableread, tmp_path):
    (tmp_path / "s.yaml").write_text("- unknown: 1")
    with pytest.raises(ScriptError) as caught:
        tableread.script(tmp_path / "s.yaml")
    parts = str(caught.value).split("Valid here: ")[1].split(".")[0].split(", ")
    builders = [name for name in package.__all__ if getattr(package, name).__module__ == call.__module__]
    assert set(parts) == PART_KEYS | MODIFIER_KEYS == {name for name in builders if name.islower()}


def test_a_gate_from_a_sync_test(tableread, ask):
    tableread.script([[gate("held"), "Late."]])
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(ask)
        tableread.gate("held").reached()
        assert tableread.requests[0].outcome == "pending"
        tableread.gate("held").release()
        assert reply.result().content == "Late."


def test_a_client_that_gives_up_at_a_gate(tableread):
    tableread.script([["Early.", gate("held"), "Late."]])
    with openai.OpenAI() as client, client.chat.completions.create(model="m", messages=ASK, stream=True):
        tableread.gate("held").reached()
    tableread.gate("held").aborted()
    assert tableread.requests[0].outcome == "aborted"


@pytest.mark.asyncio
async def test_waits_that_cannot_end_well(tableread):
    tableread.script([[gate("held"), "Late.", optional()]])
    with pytest.raises(ScriptError, match="held"):
        await tableread.gate("hold").reached_async()
    with pytest.raises(VerifyError, match="No reply reached"):
        await tableread.gate("held").reached_async(timeout=0)
    with pytest.raises(VerifyError, match="reached_async"):
        tableread.gate("held").reached(timeout=0)
    with pytest.raises(ValueError, match="in seconds"):
        tableread.gate("held").reached(timeout=5000)


def test_a_cancelled_wait_lets_the_loop_close(tableread):
    tableread.script([[gate("held"), "Late.", optional()]])
    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(asyncio.wait_for(tableread.gate("held").reached_async(timeout=600), 0.05))


def test_a_proxy_is_bypassed(request, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "corp.test")
    tableread = request.getfixturevalue("tableread")
    assert os.environ["no_proxy"] == tableread.env["NO_PROXY"] == "corp.test,127.0.0.1"


def test_the_tools_are_served_over_mcp(tableread):
    tableread.script(
        {"steps": [], "tools": {"refund": {"result": "Refunded."}}, "expect": {"toolCalls": {"refund": 1}}}
    )
    assert os.environ["TABLEREAD_MCP_URL"] == tableread.mcp_url
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "refund"}}
    headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    with urlopen(Request(tableread.mcp_url, json.dumps(message).encode(), headers)) as response:
        assert json.load(response)["result"]["content"] == [{"type": "text", "text": "Refunded."}]
