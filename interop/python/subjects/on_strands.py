from collections.abc import Awaitable, Callable

import strands
from strands.hooks import BeforeModelCallEvent, BeforeToolCallEvent
from strands.models.openai import OpenAIModel

from tableread import SubjectTool, World


def agent(world: World, tools: list[SubjectTool], max_turns: int) -> Callable[[str], Awaitable[str]]:
    functions = [strands.tool(tool.function) for tool in tools]
    desk = strands.Agent(model=OpenAIModel(model_id="gpt-5.5"), tools=functions, callback_handler=None)
    turns = 0

    def count(_: BeforeModelCallEvent) -> None:
        nonlocal turns
        if (turns := turns + 1) > max_turns:
            raise RuntimeError("Too many turns.")

    async def approve(event: BeforeToolCallEvent) -> None:
        name, args = event.tool_use["name"], event.tool_use["input"]
        if any(tool.needs_approval and tool.name == name for tool in tools) and not await world.ask(name, args):
            event.cancel_tool = "Denied."

    desk.hooks.add_callback(BeforeModelCallEvent, count)
    desk.hooks.add_callback(BeforeToolCallEvent, approve)

    async def send(text: str) -> str:
        nonlocal turns
        turns = 0
        return str(await desk.invoke_async(text))

    return send
