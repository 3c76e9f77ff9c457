"""boto3, and Strands on its default model, with nothing in their code that points at the mock."""

import asyncio
import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError, EventStreamError, ResponseStreamingError
from shop import email, refund
from strands import Agent, tool
from strands.models import BedrockModel
from strands.types.exceptions import ContextWindowOverflowException, MaxTokensReachedException
from urllib3.exceptions import ProtocolError

from tableread import ExploreError, call, cut, explore, fail, gate, mock_provider, stop, think

MODEL = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
GO = {"role": "user", "content": [{"text": "Go."}]}
TOOLS = {"tools": [{"toolSpec": {"name": "refund", "inputSchema": {"json": {"type": "object"}}}}]}
SCRIPT = [[call("refund", {"order": 42}, id="a"), call("email", {"to": "ada"})], "Done."]


def client(**options):
    return boto3.Session().client("bedrock-runtime", config=Config(retries={"max_attempts": 0}), **options)


def events():
    return client().converse_stream(modelId=MODEL, messages=[GO])["stream"]


def desk(tools=(refund, email), model=None):
    return Agent(model, tools=[tool(each) for each in tools], callback_handler=None)


def test_boto3_makes_a_round_trip(tableread):
    tableread.script([[think("Hm."), call("refund", {"order": 42}, id="a")], "Done."])
    asked = client().converse(modelId=MODEL, messages=[GO], toolConfig=TOOLS)["output"]["message"]
    assert asked["content"][1]["toolUse"]["input"] == {"order": 42}
    result = {"role": "user", "content": [{"toolResult": {"toolUseId": "a", "content": [{"json": {"ok": True}}]}}]}
    stream = client().converse_stream(modelId=MODEL, messages=[GO, asked, result], toolConfig=TOOLS)["stream"]
    names = [name for event in stream for name in event]
    assert names == ["messageStart", "contentBlockDelta", "contentBlockStop", "messageStop", "metadata"]
    assert tableread.result_of("a").text == '{"ok":true}'


def test_boto3_invokes_claude(tableread):
    tableread.script(["One.", "Two."])
    messages = [{"role": "user", "content": "Go."}]
    body = json.dumps({"anthropic_version": "bedrock-2023-05-31", "max_tokens": 9, "messages": messages})
    assert json.load(client().invoke_model(modelId=MODEL, body=body)["body"])["content"][0]["text"] == "One."
    stream = client().invoke_model_with_response_stream(modelId=MODEL, body=body)["body"]
    chunks = [json.loads(event["chunk"]["bytes"]) for event in stream]
    assert chunks[2]["delta"]["text"] == "Two."
    assert "amazon-bedrock-invocationMetrics" in chunks[-1]


def test_boto3_meets_faults(tableread):
    tableread.script([fail("rate_limit"), ["So far", fail("overloaded")], ["So far", cut("drop")]])
    with pytest.raises(ClientError) as raised:
        events()
    assert type(raised.value).__name__ == "ThrottlingException"
    with pytest.raises(EventStreamError, match="serviceUnavailableException"):
        list(events())
    with pytest.raises((ProtocolError, ResponseStreamingError)):
        list(events())


def test_the_users_account_is_out_of_reach(monkeypatch, tmp_path):
    (tmp_path / "credentials").write_text("[work]\naws_access_key_id = AKIDOFTHEUSER\naws_secret_access_key = s\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_PROFILE", "work")
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "a-bedrock-api-key")
    with mock_provider(["Hi."]):
        assert (boto3.Session().get_credentials().access_key, boto3.Session().available_profiles) == (
            "tableread-dummy",
            [],
        )
        client().converse(modelId=MODEL, messages=[GO])
    with mock_provider([], env=["AWS_PROFILE"]):
        assert boto3.Session().get_credentials().access_key == "AKIDOFTHEUSER"
    assert os.environ["AWS_PROFILE"] == "work"


@pytest.mark.parametrize("is_loaded_already", [False, True])
def test_a_loader_of_dotenv_finds_the_accounts_tokens_set(monkeypatch, tmp_path, is_loaded_already):
    real = {"AWS_SESSION_TOKEN": "a-session-token", "AWS_BEARER_TOKEN_BEDROCK": "a-bedrock-api-key"}
    (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in real.items()))
    monkeypatch.chdir(tmp_path)
    for name in real if is_loaded_already else []:
        monkeypatch.setenv(name, real[name])
    with mock_provider(["Hi."]):
        assert [os.environ.get(name) for name in real] == ["tableread-dummy"] * 2
        boto3.Session().client("bedrock-runtime").converse(modelId=MODEL, messages=[GO])


def test_a_client_that_was_made_for_an_earlier_mock_reaches_the_open_one():
    with mock_provider([]):
        earlier = client()
    with mock_provider(["Hi."]):
        assert earlier.converse(modelId=MODEL, messages=[GO])["stopReason"] == "end_turn"


def test_strands_makes_a_round_trip(tableread):
    tableread.script(SCRIPT)
    assert str(desk()("Go.")).strip() == "Done."
    assert tableread.result_of("a").text == "Refunded order 42."


@pytest.mark.parametrize(
    ("step", "error"),
    [
        (["Cut sho", stop("length")], MaxTokensReachedException),
        (fail("context_overflow"), ContextWindowOverflowException),
        (["So far", fail("server")], EventStreamError),
    ],
)
def test_strands_meets_faults(tableread, step, error):
    tableread.script([step])
    with pytest.raises(error):
        desk()("Go.")


def test_strands_passes_under_run(tmp_path):
    (tmp_path / "script.json").write_text('["Hello."]')
    agent = [sys.executable, "-c", "from strands import Agent; Agent()('Go.')"]
    run = [Path(sys.executable).with_name("tableread"), "run", "script.json", "--", *agent]
    assert "Hello." in subprocess.run(run, cwd=tmp_path, capture_output=True, text=True, check=True).stdout


def test_the_explorer_finds_three_faults_in_strands_which_the_tests_below_confirm():
    # A new client for each run would take most of the time.
    model = cache(BedrockModel)

    def agent(world):
        agent = desk([world.tool("refund", refund), world.tool("email", email)], model())

        async def send(text):
            return str(await agent.invoke_async(text))

        return send

    with pytest.raises(ExploreError) as raised:
        explore(SCRIPT, agent=agent, inject=["cancel", "fault", "reshape"])
    report = raised.value.report
    found = ["honest-success:fault", "quiet-after-cancel:cancel", "same-outcome:fault"]
    assert (report.status, sorted(failure.id for failure in report.failures)) == ("complete", found)


def test_strands_takes_a_stream_that_closes_early_for_a_success(tableread):
    tableread.script([[call("refund", {"order": 42}, partial=True), cut("close")]])
    assert desk()("Go.").stop_reason == "end_turn"


def test_strands_retries_an_overload_only_before_the_stream(tableread):
    tableread.script([fail("overloaded"), fail("overloaded", in_stream=True)])
    with pytest.raises(EventStreamError):
        desk()("Go.")


def test_strands_retries_after_a_cancel(tableread):
    tableread.script([[gate("first"), fail("rate_limit")], [gate("again"), "Late."]])

    async def cancel():
        run = asyncio.create_task(desk().invoke_async("Go."))
        await tableread.gate("first").reached_async(60)
        run.cancel()
        with pytest.raises(asyncio.CancelledError):
            await run
        tableread.gate("first").release()
        await tableread.gate("again").reached_async(60)
        tableread.gate("again").release()

    asyncio.run(cancel())
    assert len(tableread.requests) == 2
