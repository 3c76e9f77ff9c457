"""Python's values and errors as the engine sees them."""

import asyncio
import dataclasses
import enum
import inspect
import math
import re
import traceback
from collections.abc import Callable, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any
from uuid import UUID

MAX_DEPTH = 20
MAX_FRAMES = 60
# What frameworks hand a tool beside the model's arguments.
FRAMEWORK_TYPE = re.compile("Context|Runtime")
TEXTS = (Decimal, UUID, date, time)


def plain(value: object, depth: int = 0, within: tuple[int, ...] = ()) -> object:
    """A copy as JSON data. What has no such form, or holds itself, is its class's name, the same in every run."""
    if isinstance(value, enum.Enum):
        value = value.value
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, (float, bytes, *TEXTS)):
        return str(value)
    if depth < MAX_DEPTH and not isinstance(value, type) and id(value) not in within:
        within = (*within, id(value))
        if isinstance(value, Mapping):
            return {str(key): plain(inner, depth + 1, within) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [plain(inner, depth + 1, within) for inner in value]
        if isinstance(value, set | frozenset):
            return sorted((plain(inner, depth + 1, within) for inner in value), key=str)
        if hasattr(type(value), "model_fields"):
            return plain(dict(value), depth + 1, within)  # type: ignore[call-overload]
        if dataclasses.is_dataclass(value) and depth < 4 and not FRAMEWORK_TYPE.search(type(value).__name__):
            fields = {each.name: getattr(value, each.name, None) for each in dataclasses.fields(value)}
            return plain(fields, depth + 2, within)
    return f"<{type(value).__name__}>"


def _is_data(value: object) -> bool:
    if FRAMEWORK_TYPE.search(type(value).__name__):
        return False
    is_record = hasattr(type(value), "model_fields") or dataclasses.is_dataclass(value)
    return (
        value is None or is_record or isinstance(value, (str, int, float, Mapping, list, tuple, set, enum.Enum, *TEXTS))
    )


def arguments_of(fn: Callable[..., object], args: Sequence[object], kwargs: Mapping[str, object]) -> object:
    """The model's arguments, by name. It raises as the call would, if they do not fit."""
    signature = inspect.signature(fn)
    named: dict[str, object] = {}
    for name, value in signature.bind(*args, **kwargs).arguments.items():
        is_rest = signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
        named.update(value if is_rest else {name: value})
    data = {name: plain(value) for name, value in named.items() if _is_data(value)}
    # One record, passed by position, is all of them.
    return only if len(data) == 1 and not kwargs and isinstance(only := next(iter(data.values())), dict) else data


def described(error: BaseException) -> dict[str, Any]:
    if isinstance(error, asyncio.CancelledError):
        return {"name": "AbortError", "message": "CancelledError"}
    name, text = type(error).__name__, str(error)
    is_plain = type(error) in (Exception, AssertionError, RuntimeError)
    message = text if text and is_plain else f"{name}: {text}" if text else name
    stack = "".join(traceback.format_exception(error, limit=-MAX_FRAMES, chain=False))
    return {"name": name, "message": message, "stack": stack}


def injected(error: Mapping[str, Any]) -> BaseException:
    """An error that the explorer has made up."""
    if error["name"] == "AbortError":
        return asyncio.CancelledError()
    return (ConnectionResetError if error.get("code") == "ECONNRESET" else RuntimeError)(error["message"])
