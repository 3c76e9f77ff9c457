from shop import email, refund
from strands import Agent, tool
from strands.models.openai import OpenAIModel


def agent(world):
    tools = [tool(world.tool("refund", refund)), tool(world.tool("email", email))]
    desk = Agent(model=OpenAIModel(model_id="gpt-5.5"), tools=tools, callback_handler=None)

    async def send(text):
        return str(await desk.invoke_async(text))

    return send
