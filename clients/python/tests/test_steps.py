"""Steps that are functions, and replies that are data."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import openai
import pytest
from pydantic import BaseModel, Field

from tableread import VerifyError, call, pace, repeat, say, shape, think


class Order(BaseModel):
    placed: date = Field(alias="placedOn")


ORDER = Order(placedOn=date(2020, 1, 2))


def ask(text="Hi.", model="m", **options):
    with openai.OpenAI(max_retries=0) as client:
        messages = [{"role": "user", "content": text}]
        return client.chat.completions.create(model=model, messages=messages, **options).choices[0].message


def test_data_is_sent_as_json_that_its_model_reads(tableread):
    nested = {"orders": [ORDER], "city": "北京", "id": 2**63 + 1}
    tableread.script([[think("Hm."), ORDER], nested, say({"stop": "here"}), say({}), call("place", ORDER)])
    assert Order.model_validate_json(ask().content) == ORDER
    assert ask().content == '{"orders": [{"placedOn": "2020-01-02"}], "city": "北京", "id": 9223372036854775809}'
    assert [ask().content, ask().content] == ['{"stop": "here"}', "{}"]
    made = ask(tools=[{"type": "function", "function": {"name": "place"}}]).tool_calls[0]
    assert json.loads(made.function.arguments) == {"placedOn": "2020-01-02"}


def test_functions_in_lanes_async_ones_and_those_of_a_later_script(tableread):
    async def title(request):
        return f"By {request.model}."

    lanes = {"title": {"when": {"model": "small"}, "steps": [title]}}
    tableread.script({"steps": [lambda request: request.items[0]["content"].upper()], "lanes": lanes})
    assert [ask(model="small").content, ask("größe").content] == ["By small.", "GRÖSSE"]
    tableread.script([lambda request: "Later."])
    assert ask().content == "Later."


def test_a_function_that_blocks_holds_up_no_other(tableread):
    both = threading.Barrier(2, timeout=60)
    tableread.script([[lambda request: str(both.wait()), repeat(2)]])
    with ThreadPoolExecutor() as pool:
        assert {reply.content for reply in pool.map(ask, "ab")} == {"0", "1"}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda request: request.items[5], r"test_steps.py:\d+: IndexError"),
        (lambda request: pytest.fail("Wrong prompt."), "Wrong prompt"),
        (lambda request: None, "found nothing"),
        (lambda request: {1, 2}, "a set is not script data"),
        (lambda request: call("f", {"id": 2**63 + 1}), "9223372036854775809"),
    ],
)
def test_a_function_that_goes_wrong_fails_the_test(tableread_factory, function, message):
    with (
        pytest.raises(VerifyError, match=message),
        tableread_factory([function]),
        pytest.raises(openai.BadRequestError),
    ):
        ask()


def test_the_waiting_thread_ends_with_its_script(tableread_factory):
    with tableread_factory([lambda request: "Hi."]):
        waiting = [each for each in threading.enumerate() if each.name == "tableread steps"][-1]
        ask()
    waiting.join(60)
    assert not waiting.is_alive()


def test_deltas_and_a_shape_arrive_as_scripted_at_a_pace(tableread):
    assert pace(1, first_ms=2) == {"pace": {"deltaMs": 1, "firstMs": 2}}
    tableread.script([[call("pay", ["{}", " "]), pace(1, first_ms=2), shape("repeated-ids")]])
    with openai.OpenAI(max_retries=0) as client:
        stream = client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi."}], stream=True)
        pieces = [piece.function for chunk in stream for piece in chunk.choices[0].delta.tool_calls or []]
    assert [(piece.name, piece.arguments) for piece in pieces] == [("pay", ""), ("pay", "{}"), ("pay", " ")]


def test_a_dict_with_a_shape_or_a_pace_is_data_unless_it_has_a_part(tableread):
    tableread.script([{"shape": "circle"}, {"pace": 5, "runner": "Ada"}, {"say": "Hi.", "pace": 1}])
    assert [ask().content for _ in range(3)] == ['{"shape": "circle"}', '{"pace": 5, "runner": "Ada"}', "Hi."]
