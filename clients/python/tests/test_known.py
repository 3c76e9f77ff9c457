import json
from xml.etree import ElementTree

import httpx
import pytest

from tableread import ExploreError, explore


def shop(checks_status):
    def agent(world):
        def send(text):
            body = {"model": "m", "messages": [{"role": "user", "content": text}]}
            response = httpx.post(f"{world.base_url}/chat/completions", json=body)
            if checks_status and json.loads(response.raise_for_status().text)["choices"][0]["finish_reason"] != "stop":
                raise RuntimeError("The reply was cut.")

        return send

    return agent


def test_red_known_and_stale(tmp_path, monkeypatch):
    known, junit, page = tmp_path / "known.yaml", tmp_path / "junit.xml", tmp_path / "page.html"
    options = {"script": ["Hello."], "inject": ["fault"], "known": known, "junit": junit}
    with pytest.raises(ExploreError, match=r"replay=\[") as red:
        explore(agent=shop(False), html=page, **options)
    [finding] = red.value.report.failures
    assert finding.cure
    assert finding.requests[0]["number"] == 1
    assert ElementTree.parse(junit).find(".//testcase[failure]").get("name") == finding.id
    assert finding.id in page.read_text(encoding="utf-8")

    with monkeypatch.context() as patch:
        patch.setenv("TABLEREAD_UPDATE_KNOWN", "1")
        assert explore(agent=shop(False), **options).known.added == [finding.id]
    report = explore(agent=shop(False), **options)
    assert [each.id for each in report.known.findings] == [finding.id]
    assert report.known.search.endswith("tests/test_known.py > test_red_known_and_stale")

    assert explore(agent=shop(True), shard="1/2", **options).known.stale == []
    assert [each.id for each in explore(agent=shop(True), update_known=True, **options).known.stale] == [finding.id]
    assert finding.id not in known.read_text()


def test_an_option_is_named_as_python_spells_it():
    with pytest.raises(TypeError, match='"update_known" needs "known"'):
        explore(["Hello."], agent=shop(True), update_known=True)
