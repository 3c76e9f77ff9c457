from agents import Agent, Runner, SQLiteSession, function_tool

from tableread import call, explore


def pay(amount: int) -> str:
    """Pays the customer."""
    return f"Paid {amount}."


def agent(world):
    desk = Agent(name="desk", tools=[function_tool(world.tool("pay", pay))])
    session = SQLiteSession("s")

    async def send(text):
        return (await Runner.run(desk, text, session=session)).final_output

    return send


def test_a_customer_is_never_paid_twice():
    explore(script=[call("pay", {"amount": 100}), "Done."], agent=agent)
