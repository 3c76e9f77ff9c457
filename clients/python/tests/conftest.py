from pathlib import Path

import pytest

from tableread._engine import engine_command


@pytest.fixture
def command():
    """The words that run the server under test."""
    return engine_command()


@pytest.fixture
def manual():
    return (Path(__file__).parents[3] / "docs" / "python.md").read_text(encoding="utf-8")


@pytest.fixture
def run(pytester):
    """Runs pytest on a project with this one test file, and with no plugin but ours."""

    def run(source, *flags, apart=False):
        pytester.makepyfile(test_agent=source)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
            runner = pytester.runpytest_subprocess if apart else pytester.runpytest_inprocess
            return runner("-p", "tableread", "--assert=plain", *flags)

    pytester.makepyfile(
        app="""
        import json, os, urllib.request

        def ask(messages=({"role": "user", "content": "Hi."},), url=None):
            "An agent that swallows errors."
            body = json.dumps({"model": "m", "messages": messages}).encode()
            try:
                with urllib.request.urlopen(f"{url or os.environ['OPENAI_BASE_URL']}/chat/completions", body) as reply:
                    return json.load(reply)["choices"][0]["message"]["content"]
            except OSError:
                return None
        """
    )
    return run
