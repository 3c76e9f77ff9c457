from agents import Agent, Runner, SQLiteSession, function_tool
from shop import email, refund


def agent(world):
    tools = [function_tool(world.tool("refund", refund)), function_tool(world.tool("email", email))]
    desk = Agent(name="desk", tools=tools)
    session = SQLiteSession("customer")

    async def send(text):
        return (await Runner.run(desk, text, session=session)).final_output

    return send
