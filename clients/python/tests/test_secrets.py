import json
from pathlib import Path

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
