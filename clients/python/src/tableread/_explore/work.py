"""A tool's call or a store's write: it waits for the explorer, runs if it may, and waits to hear how it has ended."""

import asyncio
from collections.abc import Awaitable, Callable

from .instance import Instance
from .mailbox import Event, Mailbox
from .scheduler import Ended
from .values import described, injected, plain

Outcome = tuple[object, BaseException | None]


def told(event: Event | None, own: Outcome = (None, None)) -> object:
    """What the agent gets: the work's own outcome, or what the explorer has put in its place."""
    assert event
    value, error = own
    if event["type"] == "outcome":
        value, error = event.get("value"), injected(event["error"]) if "error" in event else None
    if error:
        raise error
    return value


def _begin(instance: Instance, work: Event) -> Mailbox:
    box = instance.run.mailbox()
    instance.send("begin", id=box.id, work=work)
    return box


def _end(instance: Instance, box: Mailbox, work: Event, own: Outcome) -> None:
    value, error = own
    shown = plain(value) if work["type"] == "tool" else None
    instance.send("end", id=box.id, **{"error": described(error)} if error else {"value": shown})


def perform(instance: Instance, work: Event, body: Callable[[], object]) -> object:
    box = _begin(instance, work)
    event = box.get()
    if event and event["type"] != "permit":
        return told(event)
    own: Outcome
    try:
        own = body(), None
    except Ended:
        raise
    except BaseException as error:
        own = None, error
    _end(instance, box, work, own)
    return told(box.get(), own)


async def perform_async(instance: Instance, work: Event, body: Callable[[], Awaitable[object]]) -> object:
    box = _begin(instance, work)
    try:
        event = await box.get_async()
    except asyncio.CancelledError as error:
        # The permit may have been on its way.
        if box.events and box.events[0]["type"] == "permit":
            _end(instance, box, work, (None, error))
        instance.send("abort", id=box.id)
        raise
    if event and event["type"] != "permit":
        return told(event)
    own: Outcome
    try:
        own = await body(), None
    except (Ended, GeneratorExit):
        raise
    except BaseException as error:
        own = None, error
    _end(instance, box, work, own)
    return told(await box.get_async(), own)
