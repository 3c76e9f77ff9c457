"""Everything outside the agent, as its builder is given it."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar, cast

from .durable import Store
from .instance import Instance
from .mailbox import Event, Mailbox
from .scheduler import Scope, local
from .values import arguments_of, plain
from .work import perform, perform_async, told

Params = ParamSpec("Params")
Value = TypeVar("Value")

FOREIGN_LOOP = (
    "This coroutine runs on an event loop that the explorer cannot drive: uvloop's, or one in a daemon thread or from "
    "before the search. Let the agent use the loop that it is called on, or asyncio.run."
)


@dataclass(frozen=True)
class CallOutcome:
    took_effect: bool
    result: Any = None


class World:
    """A crash cuts the agent off from its world, and its successor gets a new one."""

    def __init__(self, instance: Instance, base_url: str) -> None:
        self._instance = instance
        self._run = instance.run
        self._stores: dict[str, object] = {}
        self.base_url = base_url
        """For a client that needs one. Nothing listens there: a model request is answered whatever its host."""

    def _check_usable(self, is_async: bool) -> None:
        if self._run.scheduler.is_closed:
            raise RuntimeError("This world's run is over. Build the agent's tools anew inside agent(world).")
        if is_async and local.strand is None:
            raise RuntimeError(FOREIGN_LOOP)

    def tool(
        self,
        name: str,
        fn: Callable[Params, Value],
        *,
        read_only: bool = False,
        idempotency_key: Callable[..., object] | None = None,
    ) -> Callable[Params, Value]:
        """Wraps a tool, so that the explorer can order it, fail it and count its effects.

        `name` is the model's name for it, and becomes the function's. The signature and the docstring are kept, and a
        sync function stays sync. `idempotency_key` takes the same arguments, and effects with equal keys count once.
        """
        if not isinstance(name, str) or not callable(fn):
            raise TypeError("world.tool takes a name and a function.")
        if inspect.isgeneratorfunction(fn) or inspect.isasyncgenfunction(fn):
            # Its effect would be counted before its body has run, and even if that never does.
            raise TypeError(f'The tool "{name}" is a generator. Wrap the function that has its effect, and call that.')
        instance, scheduler = self._instance, self._run.scheduler
        is_async = inspect.iscoroutinefunction(fn) or inspect.iscoroutinefunction(type(fn).__call__)

        def work_of(args: tuple[object, ...], kwargs: dict[str, object]) -> Event:
            self._check_usable(is_async)
            return {
                "type": "tool",
                "name": name,
                "params": [arguments_of(fn, args, kwargs)],
                "readOnly": bool(read_only),
                "key": plain(idempotency_key(*args, **kwargs)) if idempotency_key else None,
                "isBlocking": not is_async,
            }

        def scope() -> Scope:
            return Scope(instance.incarnation, f"The tool {name}", is_tool=True)

        async def call_async(*args: Params.args, **kwargs: Params.kwargs) -> object:
            async def body() -> object:
                with scheduler.body(scope()):
                    return await cast(Awaitable[object], fn(*args, **kwargs))

            return await perform_async(instance, work_of(args, kwargs), body)

        def call(*args: Params.args, **kwargs: Params.kwargs) -> object:
            def body() -> object:
                with scheduler.body(scope()):
                    result = fn(*args, **kwargs)
                if inspect.iscoroutine(result):
                    # Its effect would come later, where nothing counts it.
                    result.close()
                    raise instance.mistake(
                        TypeError(f'The tool "{name}" returns a coroutine. Write it with "async def".')
                    )
                return result

            work = work_of(args, kwargs)
            with self._run.in_turn():
                return perform(instance, work, body)

        instance.send("wrap", name=name)
        wrapper = functools.wraps(fn)(call_async if is_async else call)
        wrapper.__name__ = wrapper.__qualname__ = name
        return cast(Callable[Params, Value], wrapper)

    def durable(self, key: str, create: Callable[[], Value], *, reads: Collection[str] = ()) -> Value:
        """A value that is created once a run and survives a crash. Await it if `create` is async.

        Each call of a public method is a place to crash, except for those in `reads`, which write nothing.
        """
        if not isinstance(key, str) or not callable(create):
            raise TypeError("world.durable takes a key and a function.")
        if isinstance(reads, str):
            raise TypeError('"reads" must be a list of strings.')
        store, stores = Store(self._instance, reads), self._run.stores

        def stand_in() -> object:
            if stores[key] is None or isinstance(stores[key], str | int | float | bytes | tuple):
                raise TypeError(f'world.durable("{key}") must create an object. Put a plain value in a dict.')
            return self._stores.setdefault(key, store.guard(key, stores[key], always=True))

        async def when_created() -> object:
            if inspect.iscoroutine(making := stores[key]):
                with store.inside(key):
                    stores[key] = await making
            return stand_in()

        if key not in stores:
            with store.inside(key):
                stores[key] = create()
            if inspect.iscoroutine(stores[key]):
                self._run.awaited_stores.add(key)
        return cast(Value, when_created() if key in self._run.awaited_stores else stand_in())

    def _inquire(self, kind: str, name: str, args: object, call_id: str | None, on_repeat: object = None) -> Mailbox:
        if not isinstance(name, str):
            raise TypeError("The world is asked about a call by the tool's name and its arguments.")
        box = self._run.mailbox()
        if callable(on_repeat):
            self._run.repeats[box.id] = functools.partial(self._instance.call_back, on_repeat)
        call = {"name": name, "args": plain(args), **({"callId": call_id} if call_id else {})}
        self._instance.send(kind, id=box.id, call=call, takesRepeats=callable(on_repeat))
        return box

    async def ask(
        self,
        name: str,
        args: object = None,
        *,
        call_id: str | None = None,
        on_repeat: Callable[[bool], object] | None = None,
    ) -> bool:
        """Asks a person to approve a call. `on_repeat` is where the answer goes if it arrives a second time."""
        self._check_usable(is_async=True)
        return bool(told(await self._inquire("ask", name, args, call_id, on_repeat).get_async()))

    def ask_sync(
        self,
        name: str,
        args: object = None,
        *,
        call_id: str | None = None,
        on_repeat: Callable[[bool], object] | None = None,
    ) -> bool:
        self._check_usable(is_async=False)
        with self._run.in_turn():
            return bool(told(self._inquire("ask", name, args, call_id, on_repeat).get()))

    async def outcome_of(self, name: str, args: object = None, *, call_id: str | None = None) -> CallOutcome:
        """Asks an operator, who knows the truth, whether an interrupted call took effect."""
        self._check_usable(is_async=True)
        return self.outcome_of_sync(name, args, call_id=call_id)

    def outcome_of_sync(self, name: str, args: object = None, *, call_id: str | None = None) -> CallOutcome:
        self._check_usable(is_async=False)
        with self._run.in_turn():
            outcome = cast(Event, told(self._inquire("outcomeOf", name, args, call_id).get()))
        return CallOutcome(outcome["tookEffect"], outcome.get("result"))
