"""The same program as agent.mjs. It knows nothing of tableread, and when a task fails, it tries it again."""

import json
from typing import Any

from openai import OpenAI

client = OpenAI()
parameters = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
tools: Any = [{"type": "function", "function": {"name": "refund", "parameters": parameters}}]


def refund(order: int) -> str:
    return f"Order {order} is paid back."


def handle(task: str) -> str | None:
    messages: Any = [{"role": "user", "content": task}]
    for _ in range(10):
        message = client.chat.completions.create(model="gpt-5.5", messages=messages, tools=tools).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            result = refund(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    raise RuntimeError("Too many turns.")


try:
    print(handle("Refund order 42."))
except Exception:
    print(handle("Refund order 42."))
