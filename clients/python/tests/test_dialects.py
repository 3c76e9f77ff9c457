"""The script's option `dialect`, through the fixture."""

import httpx

from tableread import call, think

GO = {"role": "user", "content": "Go."}


def test_deepseek_wants_its_reasoning_back(tableread):
    steps = [[think("Look it up."), call("stock", id="look")], "Seven."]
    tableread.script({"dialect": "deepseek", "expect": {"rejected": ["reasoning-kept"]}, "steps": steps})

    def post(*messages):
        return httpx.post(f"{tableread.url}/chat/completions", json={"model": "m", "messages": [GO, *messages]})

    turn = post().json()["choices"][0]["message"]
    result = {"role": "tool", "tool_call_id": "look", "content": "7"}
    assert post({**turn, "reasoning_content": None}, result).status_code == 400
    assert post(turn, result).status_code == 200
    assert tableread.requests[0].dialect == "deepseek"
