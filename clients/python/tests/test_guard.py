"""Clients that have missed the mock. Every request here is aimed at a server of the test's own, or through one."""

import asyncio
import json
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import aiohttp
import anthropic
import httpx
import openai
import pytest
import requests
from google import genai

from tableread import VerifyError, mock_provider
from tableread._guard import Guard, _is_stray

ASK = {"model": "m", "messages": [{"role": "user", "content": "Hi."}]}
# No such host exists. Its requests have the test's server as their proxy.
REMOTE = "http://models.invalid/v1"


@pytest.fixture
def provider():
    """Stands in for a real provider or a proxy, and keeps the paths that reach it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            server.paths.append(self.path)
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.url = [], f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def urllib_post(url, proxy=None, **headers):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({"http": proxy} if proxy else {}))
    with suppress(Exception):
        opener.open(urllib.request.Request(url, json.dumps(ASK).encode(), headers))


def test_the_manuals_client_is_answered(run, monkeypatch, provider):
    monkeypatch.setenv("OPENAI_API_KEY", "a-real-one")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/v1")
    run((Path(__file__).parents[1] / "examples/test_on_import.py").read_text()).assert_outcomes(passed=1)
    assert provider.paths == []


def test_each_sdk_that_was_made_earlier_is_answered_and_its_key_is_not_kept(tableread_factory, monkeypatch, provider):
    for name in ["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"]:
        monkeypatch.setenv(name, provider.url)
    for name in ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"]:
        monkeypatch.setenv(name, "a-real-one")
    chat, claude, gemini = openai.AsyncOpenAI().chat.completions, anthropic.Anthropic(), genai.Client()

    async def ask():
        chunks = await chat.create(**ASK, stream=True)
        streamed = "".join([each.choices[0].delta.content or "" async for each in chunks if each.choices])
        async with gemini.aio as client:
            return [streamed, (await client.models.generate_content(model="m", contents="Hi.")).text]

    with tableread_factory(["One.", "Two.", "Three.", "Four."]) as mock:
        assert claude.messages.create(**ASK, max_tokens=9).content[0].text == "One."
        assert gemini.models.generate_content(model="m", contents="Hi.").text == "Two."
        assert asyncio.run(ask()) == ["Three.", "Four."]
        assert "a-real-one" not in str([each.raw for each in mock.requests])
    assert provider.paths == []


async def by_aiohttp(url, proxy):
    async with aiohttp.ClientSession() as session, session.post(url, json=ASK, proxy=proxy) as reply:
        return await reply.json()


@pytest.mark.parametrize(
    "post",
    [
        lambda url, proxy: httpx.post(url, json=ASK, proxy=proxy).json(),
        lambda url, proxy: requests.post(url, json=ASK, proxies={"http": proxy}).json(),
        lambda url, proxy: asyncio.run(by_aiohttp(url, proxy)),
    ],
    ids=["httpx", "requests", "aiohttp"],
)
def test_a_url_that_is_set_in_code_is_answered_past_its_proxy(tableread, provider, post):
    tableread.script(["Hello."])
    assert post(f"{REMOTE}/chat/completions?v=1", provider.url)["choices"][0]["message"]["content"] == "Hello."
    assert (tableread.requests[0].raw["path"], provider.paths) == ("/v1/chat/completions?v=1", [])
    assert tableread.requests[0].raw["headers"]["x-forwarded-host"] == "models.invalid"


def test_a_cached_client_follows_the_mock_unless_its_own_is_still_open(tableread_factory):
    def ask():
        return client.chat.completions.create(**ASK).choices[0].message.content

    with tableread_factory(["Outer."]):
        client = openai.OpenAI()
        with mock_provider():
            assert ask() == "Outer."
    with mock_provider(["Next."]):
        assert ask() == "Next."


def test_a_model_request_of_another_library_is_stopped_and_fails_though_swallowed(tableread_factory, provider):
    with pytest.raises(VerifyError, match=r"models\.invalid was stopped(.|\n)*real_hosts"), tableread_factory():
        urllib_post(f"{REMOTE}/chat/completions", provider.url)
    assert provider.paths == []


def test_other_services_a_local_gateway_and_a_named_host_are_reached(provider):
    with mock_provider(real_hosts=["judge.invalid"]):
        urls = [f"{REMOTE}/messages", "http://judge.invalid/chat/completions"]
        for url in urls:
            httpx.post(url, proxy=provider.url)
        httpx.post(f"{provider.url}/v1/chat/completions")
    httpx.post(f"{REMOTE}/chat/completions", proxy=provider.url)
    assert provider.paths == [*urls, "/v1/chat/completions", f"{REMOTE}/chat/completions"]


@pytest.mark.parametrize(
    ("url", "agent", "is_stray"),
    [
        ("https://api.openai.com/v1/files", "", True),
        ("https://api.anthropic.com/v1/messages", "", True),
        ("https://bedrock-runtime.us-east-1.amazonaws.com/model/m/converse", "", True),
        ("https://vertex.invalid/v1/projects/p/models/m:streamGenerateContent?alt=sse", "", True),
        ("https://gateway.invalid/responses", "AsyncOpenAI/Python 3.0", True),
        ("http://127.0.0.1:11434/api/chat", "ollama-python/0.6.5 (x86_64 linux)", True),
        ("http://127.0.0.1:3000/api/chat", "python-httpx/1", False),
        ("https://forms.invalid/responses", "python-httpx/1", False),
        ("https://api.openai.com.invalid/", "", False),
        ("http://[::1]:8000/v1/chat/completions", "OpenAI/Python 3.0", False),
    ],
)
def test_what_counts_as_a_model_request(url, agent, is_stray):
    assert _is_stray([Guard("http://127.0.0.1:1", {}, [], [])], "POST", url, {"user-agent": agent}) == is_stray


@pytest.mark.parametrize("shared", ["false", "true"])
@pytest.mark.parametrize("ask", ["send()", "with suppress(Exception): send()", "asyncio.run(send_async())"])
def test_a_real_key_is_not_sent_to_any_other_server(run, monkeypatch, provider, ask, shared):
    monkeypatch.setenv("SEARCH_API_KEY", "")
    source = f"""
        import asyncio, httpx, os
        from contextlib import suppress
        os.environ["SEARCH_API_KEY"] = "-".join(["a", "real", "one"])
        headers = dict(authorization="Bearer " + os.environ["SEARCH_API_KEY"])

        def send():
            httpx.post("{provider.url}", headers=headers)

        async def send_async():
            await httpx.AsyncClient().post("{provider.url}", headers=headers)

        def test_agent(tableread):
            {ask}
    """
    result = run(source, "--tb=long", "--showlocals", "-o", f"tableread_shared_url={shared}", apart=True)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*stopped, because it carried the real SEARCH_API_KEY.", "*tableread_env*"])
    assert provider.paths == []
    assert "a-real-one" not in result.stdout.str()
