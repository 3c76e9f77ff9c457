"""How the server is found, shared and ended."""

import os
import select
import shlex
import signal
import socket
import sys
from pathlib import Path

import pytest

ONE_TEST = "def test_one(tableread): pass"

# Stands in for another release of the server.
OTHER_RELEASE = """
import http.server, sys, threading
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"name": "tableread", "version": "9.0.0", "api": 2}')
server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
sys.stdin.read()
"""

NOTES_ITS_URL = """
import os, pathlib, pytest
from app import ask

@pytest.mark.parametrize("number", range(4))
def test_own_script(tableread, number):
    tableread.script([f"Reply {number}."])
    assert ask() == f"Reply {number}."
    pathlib.Path(f"{number}.url").write_text(tableread.url)
"""


def install(folder: Path, words):
    folder.mkdir(parents=True)
    (folder / "tableread").write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
    (folder / "tableread").chmod(0o755)


@pytest.mark.parametrize(
    ("folder", "setting"), [("node_modules/.bin", "tableread"), ("my tools", '"my tools/tableread"')]
)
def test_the_setting_names_another_engine(run, pytester, monkeypatch, command, folder, setting):
    monkeypatch.delenv("TABLEREAD_COMMAND", raising=False)
    install(pytester.path / folder, ["sh", "-c", 'touch used; exec "$@"', "sh", *command])
    pytester.makepyprojecttoml(f"tool.pytest.ini_options.tableread_command = '{setting}'")
    monkeypatch.chdir(pytester.mkdir("backend"))
    run(ONE_TEST, str(pytester.path / "test_agent.py")).assert_outcomes(passed=1)
    assert (pytester.path / "used").exists()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("absent", "There is no program 'absent'*tableread_command*"),
        ("'open", "Cannot read the command*"),
        (f"{sys.executable} -c 'exit(\"Too old.\")'", "*did not start. It said: Too old."),
        (f"{sys.executable} other.py", "*is tableread 9.0.0, with version 2 of the control API*same release."),
    ],
    ids=["misnamed", "unreadable", "crashing", "mismatched"],
)
def test_a_server_that_cannot_be_used_is_explained_once(run, pytester, monkeypatch, setting, message):
    pytester.makepyfile(other=OTHER_RELEASE)
    monkeypatch.setenv("TABLEREAD_COMMAND", setting)
    monkeypatch.setenv("PATH", str(pytester.path))
    result = run(f"{ONE_TEST}\ndef test_two(tableread): pass\ndef test_without(): pass", "-rN")
    result.assert_outcomes(errors=2, passed=1)
    result.stdout.fnmatch_lines([message, "*ERROR at setup of test_two*", "The tableread server did not start*"])
    result.stdout.no_fnmatch_line("*.py:*")


def test_xdist_gives_each_worker_a_server_and_each_test_a_url_and_ends_them(run, pytester):
    source = f"{NOTES_ITS_URL}\ndef test_restored(): assert 'OPENAI_BASE_URL' not in os.environ"
    run(source, "-p", "xdist", "-n", "2", apart=True).assert_outcomes(passed=5)
    urls = {file.read_text() for file in pytester.path.glob("*.url")}
    ports = {int(url.split("/")[2].split(":")[1]) for url in urls}
    assert (len(urls), len(ports)) == (4, 2)
    for port in ports:
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))


def test_a_shared_url_serves_a_client_made_on_import(run, pytester, manual):
    pytester.makepyprojecttoml(manual.split("```toml")[1].split("```")[0])
    pytester.makeconftest("import os\nos.environ['EARLY_URL'] = os.environ['OPENAI_BASE_URL']")
    source = NOTES_ITS_URL.replace("ask()", "ask(url=os.environ['EARLY_URL'])")
    run(source, "-p", "xdist", "-n", "2", apart=True).assert_outcomes(passed=4)


@pytest.mark.parametrize(("error", "hinted"), [("KeyError('OPENAI_API_KEY')", True), ("KeyError('PORT')", False)])
def test_a_key_that_is_missed_on_import_leads_to_the_setting(run, error, hinted):
    result = run(f"raise {error}")
    result.assert_outcomes(errors=1)
    assert ("tableread_shared_url" in result.stdout.str()) == hinted


def test_the_server_ends_when_pytest_is_killed(pytester, monkeypatch, command):
    # Only the server has this pipe open for writing, so the pipe ends when the server has.
    os.mkfifo("alive")
    monkeypatch.setenv("TABLEREAD_COMMAND", shlex.join(["sh", "-c", 'exec "$@" 3>alive', "sh", *command]))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile("def test_waits(tableread):\n    print('\\n' + tableread.url, flush=True)\n    input()")
    with (
        open(os.open("alive", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as alive,
        pytester.popen([sys.executable, "-m", "pytest", "-p", "tableread", "-s"], stdin=-1) as process,
    ):
        assert any(line.startswith(b"http") for line in process.stdout)
        assert alive.read() is None
        process.send_signal(signal.SIGKILL)
        select.select([alive], [], [], 60)
        assert alive.read() == b""
