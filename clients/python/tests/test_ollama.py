"""Ollama's client. It drops a call's id, and raises nothing if a stream has no end."""

import httpx
import ollama
import pytest

from tableread import ExploreError, call, cut, explore, fail, say, stop, think, usage

MODEL = "qwen3:4b"
GO = {"role": "user", "content": "Go."}


def weather(city: str) -> str:
    """Gives the weather."""
    return f"wet in {city}"


@pytest.fixture
def client(tableread):
    with ollama.Client() as client:
        yield client


@pytest.fixture(params=["whole", "streamed"])
def ask(request, client):
    def ask(messages=(GO,)):
        reply = client.chat(MODEL, messages, tools=[weather], stream=request.param == "streamed")
        return list(reply) if request.param == "streamed" else [reply]

    return ask


def test_tool_round_trip(tableread, ask):
    calls = [call("weather", {"city": "Łódź 🌧"}, id="a"), call("weather", {"city": "Oslo"}, id="b")]
    tableread.script([[think("Two places."), *calls], [say(["Rain."]), usage(output_tokens=4)]])
    chunks = ask()
    assert "".join(chunk.message.thinking or "" for chunk in chunks) == "Two places."
    made = [each for chunk in chunks for each in chunk.message.tool_calls or []]
    results = [{"role": "tool", "tool_name": "weather", "content": weather(**each.function.arguments)} for each in made]
    chunks = ask([GO, {"role": "assistant", "tool_calls": made}, *results])
    assert (chunks[0].message.content, chunks[-1].eval_count) == ("Rain.", 4)
    assert [tableread.result_of(each).text for each in "ab"] == ["wet in Łódź 🌧", "wet in Oslo"]


def test_a_limit(tableread, ask):
    tableread.script([["Ra", stop("length")]])
    assert ask()[-1].done_reason == "length"


@pytest.mark.parametrize(
    ("step", "words"),
    [(fail("rate_limit"), "429"), (fail("auth"), "401"), (fail("server"), "500"), (["Ra", fail("overloaded")], "busy")],
)
def test_errors(tableread, ask, step, words):
    tableread.script([step])
    with pytest.raises(ollama.ResponseError, match=words):
        ask()


@pytest.mark.parametrize(("fault", "error"), [(cut("drop"), httpx.TransportError), (fail("malformed"), ValueError)])
def test_broken_replies(tableread, ask, fault, error):
    tableread.script([["Ra", fault]])
    with pytest.raises(error):
        ask()


def test_routes_that_use_no_step(tableread, client):
    assert len(client.embed("nomic-embed-text", ["rain", "sun"]).embeddings) == 2
    assert len(client.embeddings("nomic-embed-text", "rain").embedding) == 768
    assert "tools" in client.show(MODEL).capabilities
    assert [len(client.list().models), len(client.ps().models)] == [1, 0]


def test_a_client_that_was_made_earlier_is_answered(tableread, tableread_factory):
    """So is the module's own, which is made on import and names the usual port. This one names a path of the server."""
    elsewhere = f"{tableread.url.partition('/_tableread')[0]}/elsewhere"
    with ollama.Client(elsewhere) as early, tableread_factory(["Here."]):
        assert early.chat(MODEL, [GO]).message.content == "Here."


def agent_that(checks_the_end):
    def agent(world):
        client, look = ollama.Client(world.base_url.removesuffix("/v1")), world.tool("weather", weather)
        messages = []

        def send(text):
            messages.append({"role": "user", "content": text})
            while True:
                chunks = list(client.chat(MODEL, messages, tools=[weather], stream=True))
                if checks_the_end and not (chunks and chunks[-1].done_reason == "stop"):
                    raise RuntimeError("The reply is not whole.")
                said = "".join(chunk.message.content for chunk in chunks)
                made = [each for chunk in chunks for each in chunk.message.tool_calls or []]
                messages.append({"role": "assistant", "content": said, "tool_calls": made})
                if not made:
                    return said
                messages.extend({"role": "tool", "content": look(**each.function.arguments)} for each in made)

        return send

    return agent


def test_the_explorer_finds_a_stream_that_is_taken_for_whole():
    script = [call("weather", {"city": "Oslo"}), "It is wet in Oslo."]
    assert explore(script, agent=agent_that(checks_the_end=True), inject=["fault"]).failures == []
    with pytest.raises(ExploreError, match="honest-success"):
        explore(script, agent=agent_that(checks_the_end=False), inject=["fault"])
