"""Replaces attributes and variables for the length of a search."""

import importlib
import os
from collections.abc import Callable
from contextlib import ExitStack
from types import ModuleType
from typing import Any

Original = Callable[..., Any]


class Patches(ExitStack):
    def set(self, target: object, name: str, value: object) -> None:
        self.callback(setattr, target, name, getattr(target, name))
        setattr(target, name, value)

    def around(self, target: object, name: str) -> Callable[[Original], None]:
        """A decorator. The function that it is put on gets the original as its first argument."""
        original = getattr(target, name)

        def install(replacement: Original) -> None:
            def function(*args: object, **kwargs: object) -> object:
                return replacement(original, *args, **kwargs)

            self.set(target, name, function)

        return install

    def setenv(self, name: str, value: str | None) -> None:
        """None removes the variable."""
        self.callback(_put_variable, name, os.environ.get(name))
        _put_variable(name, value)


def _put_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def installed(name: str) -> ModuleType | None:
    """It is imported now, because an agent that imported it in the middle of a run would get it unpatched."""
    try:
        return importlib.import_module(name)
    except ImportError:
        return None
