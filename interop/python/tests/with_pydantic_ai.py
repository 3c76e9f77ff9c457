from pydantic_ai import Agent, capture_run_messages
from shop import email, refund


def agent(world):
    desk = Agent("openai-chat:gpt-5.5", tools=[world.tool("refund", refund), world.tool("email", email)])
    history = []

    async def send(text):
        with capture_run_messages() as messages:
            try:
                return (await desk.run(text, message_history=history)).output
            finally:
                history[:] = messages

    return send
