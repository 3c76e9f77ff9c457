import shutil
import subprocess
import sys
from pathlib import Path

PAYMENTS = Path(__file__).parent.parent / "examples" / "payments"


def explore(command, folder):
    words = [*command, "explore", "script.yaml", "--faults", "server", "--", sys.executable, "agent.py"]
    done = subprocess.run(words, cwd=folder, capture_output=True, encoding="utf-8")
    assert done.stdout, done.stderr
    return done.returncode, done.stdout


def test_the_planted_bug_is_found(command, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    status, report = explore(command, PAYMENTS)
    assert status == 1
    assert "✗ effect-once: pay took effect twice." in report
    assert "6. pay gives a result again." in report


def test_the_mended_agent_passes(command, tmp_path):
    agent = shutil.copytree(PAYMENTS, tmp_path / "mended") / "agent.py"
    agent.write_text(agent.read_text().replace("history[:1]", "history"))
    status, report = explore(command, agent.parent)
    assert status == 0, report
    assert "a complete search" in report
