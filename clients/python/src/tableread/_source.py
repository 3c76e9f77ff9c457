"""What the server takes from the test's side: a script with a name for its messages, and the files that it expects."""

import json
import os
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import FrameType

from ._errors import ScriptError
from ._parts import Script

__tracebackhide__ = True

MODULE_SUFFIXES = {".ts", ".mts", ".js", ".mjs", ".cjs", ".py"}


def _short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _from_file(given: Path, folder: Path) -> tuple[str, bytes]:
    places = list(dict.fromkeys([folder / given, given.absolute()]))
    # Unlike Path.is_file, this takes a long reply that was meant as a script.
    file = next(filter(os.path.isfile, places), None)
    if file is None:
        tried = " or ".join(repr(str(place)[:300]) for place in places)
        raise ScriptError(f'There is no script file {tried}. To script one reply, put it in a list: ["Done."].')
    if file.suffix.lower() in MODULE_SUFFIXES:
        raise ScriptError(f"{_short(file)}: a script file must be YAML or JSON here, because the server runs no code.")
    return _short(file), file.read_bytes()


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray):
        return list(value)
    if callable(value):
        raise TypeError("a step cannot be a function here. Call a builder, and use lanes to answer by the request")
    cure = "Use its model_dump_json() or model_dump()" if hasattr(value, "model_dump") else "Use text, lists and dicts"
    raise TypeError(f"a {type(value).__name__} is not script data. {cure}")


def source_of(script: Script | os.PathLike[str], caller: FrameType) -> tuple[str, bytes]:
    file = Path(caller.f_code.co_filename)
    if isinstance(script, str | os.PathLike):
        return _from_file(Path(script), file.parent)
    try:
        text = json.dumps(script, default=_plain, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ScriptError(f"{_short(file)}:{caller.f_lineno}: {error}.") from None
    # The blank lines make the server's line numbers those of the test.
    return _short(file), ("\n" * (caller.f_lineno - 1) + text).encode()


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
