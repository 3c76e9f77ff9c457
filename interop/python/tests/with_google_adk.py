from google.adk import Agent
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part
from shop import email, refund


async def agent(world):
    tools = [world.tool("refund", refund), world.tool("email", email)]
    runner = InMemoryRunner(Agent(name="desk", model="gemini-3-flash", tools=tools))
    session = await runner.session_service.create_session(app_name=runner.app_name, user_id="ada")

    async def send(text):
        message = Content(role="user", parts=[Part(text=text)])
        events = [event async for event in runner.run_async(user_id="ada", session_id=session.id, new_message=message)]
        if events[-1].error_code:
            raise RuntimeError(events[-1].error_code)
        return events[-1].content.parts[0].text

    return send
