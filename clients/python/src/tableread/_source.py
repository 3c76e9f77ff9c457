"""What the server takes from the test's side: a script with a name for its messages, and the files that it expects."""

import json
import os
import stat
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple, TypeGuard

from ._errors import ScriptError
from ._parts import Model, Modifier, Script, StepFunction, plain, say

__tracebackhide__ = True

MODULE_SUFFIXES = {".ts", ".mts", ".js", ".mjs", ".cjs", ".py"}
PART_KEYS = {"say", "think", "refuse", "call", "fail", "cut", "stop", "gate", "repeat", "optional", "usage", "raw"}
# They are parts only beside another part, or from their builders. {"shape": "circle"} is a reply in JSON.
MODIFIER_KEYS = {"pace", "shape"}
AS_JSON = "To reply with this dict as JSON, put it in say()"


class Source(NamedTuple):
    name: str
    body: bytes
    # By the names that stand for them in the body.
    functions: Mapping[str, StepFunction]


def short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _from_file(given: Path, folder: Path) -> tuple[str, bytes]:
    places = list(dict.fromkeys([folder / given, given.absolute()]))
    # Unlike Path.is_file, this takes a long reply that was meant as a script.
    file = next(filter(os.path.isfile, places), None)
    if file is None:
        tried = " or ".join(repr(str(place)[:300]) for place in places)
        raise ScriptError(f'There is no script file {tried}. To script one reply, put it in a list: ["Done."].')
    if file.suffix.lower() in MODULE_SUFFIXES:
        raise ScriptError(f"{short(file)}: a script file must be YAML or JSON here, because the server runs no code.")
    return short(file), file.read_bytes()


def json_of(value: object) -> str:
    return json.dumps(value, default=plain, allow_nan=False)


def _is_json_reply(part: object) -> TypeGuard[Mapping[str, Any] | Model]:
    if not isinstance(part, Mapping):
        return isinstance(part, Model)
    keys = [str(key) for key in part]
    if isinstance(part, Modifier) or not keys:
        return False
    if known := PART_KEYS.intersection(keys):
        stray = next((key for key in keys if key not in known | MODIFIER_KEYS), None)
        if stray is None:
            return False
        raise TypeError(f'"{min(known)}" is a part of a script, and "{stray}" is not. {AS_JSON}')
    # A misspelt part must not pass for a reply.
    for name in sorted(PART_KEYS) if len(keys) == 1 else []:
        typed = keys[0].lower()
        if sorted(typed) == sorted(name) or SequenceMatcher(None, typed, name).ratio() > 0.75:
            raise TypeError(f'"{keys[0]}" is no part of a script. Did you mean "{name}"? {AS_JSON}')
    return True


def _is_list(value: object) -> TypeGuard[Sequence[object]]:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)


def plain_step(step: object, functions: dict[str, StepFunction] | None = None) -> object:
    """A step as the server takes it. Each function is put in `functions`, and its name in its place."""

    def plain_part(part: object) -> object:
        is_builder = getattr(part, "__module__", None) == say.__module__
        if functions is None or not callable(part) or isinstance(part, type) or is_builder:
            return say(part) if _is_json_reply(part) else part
        functions[name := str(len(functions))] = part
        return {"function": name}

    if not _is_list(step):
        return plain_part(step)
    if sum(map(_is_json_reply, step)) > 1:
        raise TypeError("a step has several replies in JSON. For one that is a list, use json.dumps")
    return [plain_part(part) for part in step]


def _plain_steps(owner: object, functions: dict[str, StepFunction]) -> object:
    """`owner` is a script or a lane. What has the wrong shape is left for the server to explain."""
    if _is_list(owner):
        return [plain_step(step, functions) for step in owner]
    if not isinstance(owner, Mapping):
        return owner
    copy = dict(owner)
    if "steps" in copy:
        copy["steps"] = _plain_steps(copy["steps"], functions)
    if isinstance(copy.get("lanes"), Mapping):
        copy["lanes"] = {name: _plain_steps(lane, functions) for name, lane in copy["lanes"].items()}
    return copy


def place_of(caller: FrameType) -> str:
    return f"{short(Path(caller.f_code.co_filename))}:{caller.f_lineno}"


def source_of(script: Script | os.PathLike[str], caller: FrameType) -> Source:
    file = Path(caller.f_code.co_filename)
    if isinstance(script, str | os.PathLike):
        return Source(*_from_file(Path(script), file.parent), {})
    functions: dict[str, StepFunction] = {}
    try:
        text = json_of(_plain_steps(script, functions))
    except (TypeError, ValueError) as error:
        raise ScriptError(f"{place_of(caller)}: {error}.") from None
    # The blank lines make the server's line numbers those of the test.
    return Source(short(file), ("\n" * (caller.f_lineno - 1) + text).encode(), functions)


def found_at(path: str, wants_text: bool) -> str | bool | dict[str, str]:
    """A file of `expect.files`: its text, False if it is absent, or why it has no text."""
    try:
        mode = os.stat(path, follow_symlinks=wants_text).st_mode
        if not wants_text:
            return ""
        # Reading a named pipe would wait forever.
        if not stat.S_ISREG(mode):
            return {"unreadable": "is not a regular file"}
        return Path(path).read_bytes().decode(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return False
    except (OSError, ValueError) as error:
        return {"unreadable": f"cannot be read: {error}"}
