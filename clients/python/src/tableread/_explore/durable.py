"""A store that survives a crash.

The agent gets a stand-in, and so does each object with async methods that it reaches through that one. Each call of a
public method waits for the explorer as a write, unless the user has declared it a read. The store's own code belongs to
the run and not to the agent, so a crash never leaves it half way with its locks held.
"""

import asyncio
import functools
import inspect
from collections.abc import Awaitable, Callable, Collection
from contextlib import AbstractContextManager
from contextvars import copy_context
from typing import Any

from .instance import Instance
from .run import context_of
from .scheduler import Scope, local
from .work import perform, perform_async

FORWARDED = "enter exit aenter aexit getitem setitem delitem contains len iter next aiter anext await call eq hash bool"


@functools.cache
def _has_async_methods(kind: type) -> bool:
    return any(inspect.iscoroutinefunction(member) for base in kind.__mro__ for member in vars(base).values())


@functools.cache
def _stand_in_for(kind: type) -> "type[StandIn]":
    """Python looks for special methods on the class, so each kind of store has a class with just its own."""

    def forward(name: str) -> Callable[..., object]:
        def method(self: StandIn, *args: object, **kwargs: object) -> object:
            real = self._tableread[2]
            result = getattr(real, name)(*args, **kwargs)
            return self if result is real else result

        return method

    names = [f"__{name}__" for name in FORWARDED.split()]
    return type(kind.__name__, (StandIn,), {name: forward(name) for name in names if getattr(kind, name, None)})


class StandIn:
    _tableread: "tuple[Store, str, Any]"

    def __init__(self, store: "Store", path: str, real: object) -> None:
        vars(self)["_tableread"] = store, path, real

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._tableread[2])

    def __getattr__(self, name: str) -> object:
        store, path, real = self._tableread
        member = getattr(real, name)
        if name.startswith("_") or inspect.isclass(member):
            return member
        return (
            store.method(self, f"{path}.{name}", member) if callable(member) else store.guard(f"{path}.{name}", member)
        )

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._tableread[2], name, value)

    def __copy__(self) -> "StandIn":
        return self

    def __deepcopy__(self, _: object) -> "StandIn":
        return self

    def __repr__(self) -> str:
        return repr(self._tableread[2])


class Store:
    """One instance's way to one store."""

    def __init__(self, instance: Instance, reads: Collection[str]) -> None:
        self._instance = instance
        self._run = instance.run
        self._reads = reads
        # Writes whose caller was cancelled.
        self._abandoned: list[asyncio.Future[object]] = []

    def guard(self, path: str, value: object, always: bool = False) -> object:
        """Python's own containers stay as they are, because libraries written in C take no stand-in for them."""
        kind: type = type(value)
        is_store = (always and kind.__module__ not in ("builtins", "collections")) or _has_async_methods(kind)
        is_kept = isinstance(value, StandIn) or inspect.isawaitable(value) or kind.__module__.startswith("asyncio")
        return _stand_in_for(kind)(self, path, value) if is_store and (always or not is_kept) else value

    def inside(self, name: str) -> AbstractContextManager[None]:
        scheduler = self._run.scheduler
        return scheduler.body(Scope(scheduler.incarnation, f"The call {name}", is_store=True))

    def _is_write(self, path: str) -> bool:
        names = path.replace("()", "")
        return not self._run.is_closing and not any(names.endswith(f".{read}") for read in self._reads)

    def method(self, owner: StandIn, path: str, real: Callable[..., Any]) -> Callable[..., object]:
        def guarded(result: object) -> object:
            # A store that gives itself, or a copy of itself with other settings, is still that store.
            _, owner_path, store = owner._tableread
            return (
                self.guard(owner_path, result, True) if type(result) is type(store) else self.guard(f"{path}()", result)
            )

        if inspect.isasyncgenfunction(real) or inspect.isgeneratorfunction(real):
            return real
        if inspect.iscoroutinefunction(real):

            @functools.wraps(real)
            async def call_async(*args: object, **kwargs: object) -> object:
                return guarded(await self._call_async(path, functools.partial(real, *args, **kwargs)))

            return call_async

        @functools.wraps(real)
        def call(*args: object, **kwargs: object) -> object:
            return guarded(self._call(path, functools.partial(real, *args, **kwargs)))

        return call

    def _call(self, path: str, real: Callable[[], object]) -> object:
        def body() -> object:
            with self.inside(path):
                return real()

        if self._run.scheduler.is_closed or (local.strand and local.strand.scope.is_store):
            return real()
        with self._run.in_turn() as strand:
            if self._is_write(path):
                return perform(self._instance, {"type": "write", "method": path}, body)
            try:
                return body()
            finally:
                if strand.scope.incarnation.is_over:
                    strand.park(bool)

    async def _call_async(self, path: str, real: Callable[[], Awaitable[object]]) -> object:
        """A cancel does not take back a write that was sent. The caller stops waiting, and the write lands."""

        async def body() -> object:
            with self.inside(path):
                return await real()

        async def call() -> object:
            if self._is_write(path):
                return await perform_async(self._instance, {"type": "write", "method": path}, body)
            if self._abandoned:
                await asyncio.wait(self._abandoned)
            return await body()

        if local.strand is None or local.strand.scope.is_store:
            return await real()
        caller = local.strand.scope
        task = context_of(Scope(self._run.scheduler.incarnation), copy_context()).run(asyncio.ensure_future, call())
        caller.waits += 1
        try:
            return await asyncio.shield(task)
        finally:
            caller.waits -= 1
            if not task.done():
                self._abandoned.append(task)
