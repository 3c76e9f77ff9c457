import aiosqlite
from langchain.agents import create_agent
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from shop import email, refund


def agent(world):
    reads = ["aget_tuple", "get_next_version", "with_allowlist"]
    saver = world.durable("saver", lambda: AsyncSqliteSaver(aiosqlite.connect(":memory:")), reads=reads)
    tools = [world.tool("refund", refund), world.tool("email", email)]
    graph = create_agent("openai:gpt-5.5", tools, checkpointer=saver)
    config = {"configurable": {"thread_id": "customer"}}

    async def send(text):
        state = await graph.ainvoke(text and {"messages": [("user", text)]}, config, durability="sync")
        return state["messages"][-1].text

    async def resume(text):
        stored = (await graph.aget_state(config)).values.get("messages", [])
        return await send(None if any(message.text == text for message in stored) else text)

    return {"send": send, "resume": resume, "close": saver.conn.close}
