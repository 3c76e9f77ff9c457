"""`explore` for Python agents. The search is the engine's, in a child process. This package only hosts the agent.

api        the functions that users call       scheduler  runs the agent's threads one at a time, in virtual time
search     one search: the engine's events     threads    locks, clocks and threads that obey the scheduler
run        one run: its instances and its end  loops      asyncio loops that do
instance   the agent, and its commands         exchange   a model request and its reply
world      tools and approvals                 transports the HTTP clients that are led there
durable    stores                              link       the line to the engine
"""
