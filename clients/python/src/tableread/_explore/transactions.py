"""A database undoes the open transaction of a process that dies.

A store here outlives the crash with its connection still open, so the next instance would read rows that were never
committed. The connections are found among the store's attributes.
"""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .run import Run
from .scheduler import Scope

MAX_DEPTH = 3
MAX_WIDTH = 50


def _is_connection(value: object) -> bool:
    """That of the DB-API, or a session of SQLAlchemy. Another object's `rollback` may mean anything."""
    kind = type(value)
    return hasattr(kind, "rollback") and (hasattr(kind, "cursor") or hasattr(kind, "in_transaction"))


def _connections_in(value: object, depth: int = 0) -> Iterator[Any]:
    if _is_connection(value):
        yield value
    elif depth < MAX_DEPTH and not isinstance(value, type):
        members = value if isinstance(value, dict) else getattr(value, "__dict__", {})
        for member in list(members.values())[:MAX_WIDTH]:
            yield from _connections_in(member, depth + 1)


async def roll_back(run: Run) -> None:
    """To be awaited before an instance is built, which may read at once. A connection that is closed refuses."""
    if not run.needs_rollback:
        return
    run.needs_rollback = False
    for key, store in list(run.stores.items()):
        for connection in _connections_in(store):
            scope = Scope(run.scheduler.incarnation, f"The rollback of {key}", is_store=True)
            with run.scheduler.body(scope), suppress(Exception):
                if inspect.isawaitable(rollback := connection.rollback()):
                    await rollback
