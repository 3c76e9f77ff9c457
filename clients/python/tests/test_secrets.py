import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest

from tableread._secrets import dummy_for, is_secret

VARIABLES = json.loads((Path(__file__).parents[3] / "test" / "secrets" / "variables.json").read_text())


def test_a_secret_is_what_the_command_line_takes_for_one():
    everything = {**VARIABLES["secret"], **VARIABLES["ordinary"]}
    assert [name for name, value in everything.items() if is_secret(name, value)] == list(VARIABLES["secret"])


def test_the_url_of_another_machine_loses_its_password_or_key():
    for name, forms in VARIABLES["urls"].items():
        assert dummy_for(name, forms[0]) == forms[-1]


@pytest.mark.parametrize("shared", ["false", "true"])
def test_secrets_get_a_dummy_unless_they_are_named_and_a_failure_says_so(run, monkeypatch, shared):
    for name in ["GROQ_API_KEY", "DB_PASSWORD", "OPENAI_API_KEY"]:
        monkeypatch.setenv(name, "a-real-one")
    monkeypatch.setenv("MAX_TOKENS", "4096")
    monkeypatch.setenv("LATE_TOKEN", "")
    source = """
        import os
        os.environ["LATE_TOKEN"] = "from-a-dotenv-file"

        def test_passes(tableread):
            names = ["GROQ_API_KEY", "LATE_TOKEN", "DB_PASSWORD", "OPENAI_API_KEY", "MAX_TOKENS"]
            assert [os.environ[name] for name in names] == [*["tableread-dummy"] * 2, *["a-real-one"] * 2, "4096"]

        def test_fails(tableread):
            assert False

        def test_without_the_fixture():
            assert os.environ["LATE_TOKEN"] == "from-a-dotenv-file"
    """
    result = run(source, "-o", "tableread_env=DB_PASSWORD, OPENAI_API_KEY", "-o", f"tableread_shared_url={shared}")
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["*replaced by dummies: GROQ_API_KEY, LATE_TOKEN.", "*tableread_env*"])


def test_the_manuals_setting_works_with_a_shared_url_under_xdist(run, pytester, monkeypatch, manual):
    pytester.makepyprojecttoml(manual.split("## Secrets")[1].split("```toml")[1].split("```")[0])
    monkeypatch.setenv("PGPASSWORD", "a-real-one")
    monkeypatch.setenv("GROQ_API_KEY", "a-real-one")
    source = "def test_fails(tableread):\n    assert False"
    result = run(source, "-p", "xdist", "-n", "1", "-o", "tableread_shared_url=true", apart=True)
    result.stdout.fnmatch_lines(["*replaced by dummies: GROQ_API_KEY."])


def test_a_secret_in_a_dotenv_file_gets_a_dummy_first(run, pytester):
    (pytester.path / ".env").write_bytes(b'\xef\xbb\xbfexport GROQ_API_KEY="a-real-one"\r\nMAX_TOKENS=9 # few\r\n')
    source = """
        import os

        def test_agent(tableread):
            assert (os.environ["GROQ_API_KEY"], os.environ.get("MAX_TOKENS")) == ("tableread-dummy", None)
    """
    run(source).assert_outcomes(passed=1)


@pytest.fixture
def provider():
    """Stands in for a real provider, and keeps the keys that reach it."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.keys.append(self.headers["authorization"])
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.keys = []
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "ask",
    [
        "client.models.list()",
        "with suppress(Exception): client.models.list()",
        "asyncio.run(list_models())",
    ],
)
def test_a_client_made_on_import_cannot_send_a_real_key(run, monkeypatch, provider, ask):
    monkeypatch.setenv("OPENAI_API_KEY", "a-real-one")
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{provider.server_port}/v1")
    source = f"""
        import asyncio, openai
        from contextlib import suppress
        client, async_client = openai.OpenAI(max_retries=0, timeout=30), openai.AsyncOpenAI(max_retries=0, timeout=30)

        async def list_models():
            await async_client.models.list()

        def test_agent(tableread):
            {ask}
    """
    result = run(source, "--tb=long", "--showlocals", apart=True)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*stopped, because it carried the real OPENAI_API_KEY.", "*tableread_shared_url*"])
    assert provider.keys == []
    assert "a-real-one" not in result.stdout.str()
