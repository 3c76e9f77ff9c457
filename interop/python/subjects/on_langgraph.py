import aiosqlite
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelCallLimitMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

from tableread import SubjectTool, World


def agent(world: World, tools: list[SubjectTool], max_turns: int) -> dict[str, object]:
    saver = world.durable(
        "saver",
        lambda: AsyncSqliteSaver(aiosqlite.connect(":memory:")),
        reads=["aget_tuple", "get_next_version", "with_allowlist"],
    )
    approvals = HumanInTheLoopMiddleware({tool.name: tool.needs_approval for tool in tools})
    graph = create_agent(
        ChatOpenAI(model="gpt-5.5", use_responses_api=False),
        [tool.function for tool in tools],
        middleware=[approvals, ModelCallLimitMiddleware(run_limit=max_turns, exit_behavior="error")],
        checkpointer=saver,
    )
    config = {"configurable": {"thread_id": "customer"}}

    async def respond(given: object) -> str:
        state = await graph.ainvoke(given, config, durability="sync")
        if "__interrupt__" not in state:
            return state["messages"][-1].text
        calls = state["__interrupt__"][0].value["action_requests"]
        answers = [{"type": "approve" if await world.ask(call["name"], call["args"]) else "reject"} for call in calls]
        return await respond(Command(resume={"decisions": answers}))

    async def send(text: str) -> str:
        return await respond({"messages": [("user", text)]})

    async def resume(text: str) -> str:
        was_stored = any(each.text == text for each in (await graph.aget_state(config)).values.get("messages", []))
        return await (respond(None) if was_stored else send(text))

    return {"send": send, "resume": resume, "close": saver.conn.close}
