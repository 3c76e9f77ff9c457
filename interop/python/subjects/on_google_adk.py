from collections.abc import Awaitable, Callable

from google.adk import Agent
from google.adk.agents.run_config import RunConfig
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part

from tableread import SubjectTool, World


async def agent(world: World, tools: list[SubjectTool], max_turns: int) -> Callable[[str], Awaitable[str]]:
    async def approve(tool: object, args: dict[str, object], tool_context: object) -> dict[str, str] | None:
        is_guarded = any(each.needs_approval and each.name == tool.name for each in tools)
        return {"error": "Denied."} if is_guarded and not await world.ask(tool.name, args) else None

    functions = [tool.function for tool in tools]
    runner = InMemoryRunner(Agent(name="desk", model="gemini-3-flash", tools=functions, before_tool_callback=approve))
    session = await runner.session_service.create_session(app_name=runner.app_name, user_id="ada")

    async def send(text: str) -> str:
        message, config = Content(role="user", parts=[Part(text=text)]), RunConfig(max_llm_calls=max_turns)
        run = runner.run_async(user_id="ada", session_id=session.id, new_message=message, run_config=config)
        *_, last = [event async for event in run]
        if last.error_code:
            raise RuntimeError(last.error_code)
        return last.content.parts[0].text

    return send
