from collections.abc import Awaitable, Callable

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, Tool, UsageLimits, capture_run_messages
from pydantic_ai.messages import ModelMessage

from tableread import SubjectTool, World


def agent(world: World, tools: list[SubjectTool], max_turns: int) -> Callable[[str], Awaitable[str]]:
    desk = Agent(
        "openai-chat:gpt-5.5",
        tools=[Tool(tool.function, requires_approval=tool.needs_approval) for tool in tools],
        output_type=[str, DeferredToolRequests],
    )
    history: list[ModelMessage] = []

    async def respond(text: str | None, answers: DeferredToolResults | None = None) -> str:
        limits = UsageLimits(request_limit=max_turns)
        with capture_run_messages() as messages:
            try:
                run = await desk.run(text, message_history=history, deferred_tool_results=answers, usage_limits=limits)
            finally:
                history[:] = messages
        if isinstance(run.output, str):
            return run.output
        approvals = {call.tool_call_id: await world.ask(call.tool_name, call.args) for call in run.output.approvals}
        return await respond(None, DeferredToolResults(approvals=dict(approvals)))

    return respond
