from collections.abc import Awaitable, Callable

from agents import Agent, OpenAIChatCompletionsModel, Runner, RunState, SQLiteSession, function_tool
from openai import AsyncOpenAI

from tableread import SubjectTool, World


def agent(world: World, tools: list[SubjectTool], max_turns: int) -> Callable[[str], Awaitable[str]]:
    desk = Agent(
        name="desk",
        model=OpenAIChatCompletionsModel("gpt-5.5", AsyncOpenAI()),
        tools=[function_tool(tool.function, needs_approval=tool.needs_approval) for tool in tools],
    )
    session = SQLiteSession("customer")

    async def respond(message: str | RunState) -> str:
        result = await Runner.run(desk, message, session=session, max_turns=max_turns)
        if not result.interruptions:
            return result.final_output
        state = result.to_state()
        for call in result.interruptions:
            (state.approve if await world.ask(call.name, call.arguments) else state.reject)(call)
        return await respond(state)

    return respond
