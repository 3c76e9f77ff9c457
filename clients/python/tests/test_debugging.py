import bdb
import os

import pytest
import requests

from tableread import ExploreError, explore
from tableread._explore import scheduler


def ask(text):
    body = {"model": "m", "messages": [{"role": "user", "content": text}]}
    reply = requests.post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", json=body)
    return reply.json()["choices"][0]["message"]["content"]


def stays_busy(world):
    busy = []

    def send(text):
        if busy:
            raise LookupError("The agent is busy.")
        busy.append(text)
        answer = ask(text)
        busy.clear()
        return answer

    return send


def test_a_finding_has_the_traceback_the_cure_and_a_page(tmp_path):
    page = tmp_path / "findings.html"
    with pytest.raises(ExploreError) as caught:
        explore(script=["Done."], agent=stays_busy, replay=["request 1: server"], html=page)
    [finding] = caught.value.report.failures
    assert finding.error.message == "LookupError: The agent is busy."
    assert finding.error.frames[0].endswith("in send")
    assert finding.error.frames[1:] == ['  raise LookupError("The agent is busy.")']
    assert finding.cure in str(caught.value)
    assert "replay=['request 1: server']" in str(caught.value)
    assert "replay=[&#39;request 1: server&#39;]" in page.read_text(encoding="utf-8")


class Pause(bdb.Bdb):
    def user_line(self, frame):
        scheduler.real_sleep(4)
        self.set_continue()


def test_a_pause_at_a_breakpoint_is_no_hang(monkeypatch):
    monkeypatch.setattr(scheduler, "BODY_SECONDS", 2.5)
    pauses = [Pause()]

    def send(text):
        if pauses:
            pauses.pop().set_trace()
        return ask(text)

    assert explore(script=["Done."], agent=lambda world: send, disruptions=0).failures == []
