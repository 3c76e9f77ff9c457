"""A person who sits at a breakpoint must not make a limit of real time run out."""

import sys
from traceback import walk_stack


def is_debugging() -> bool:
    """PyCharm and debugpy both load pydevd. pdb shows only while a thread is stopped in it.

    A trace function would tell nothing, because coverage sets one too.
    """
    stacks = (walk_stack(top) for top in sys._current_frames().values())
    modules = {frame.f_globals.get("__name__") for stack in stacks for frame, _ in stack}
    return "pydevd" in sys.modules or not modules.isdisjoint({"bdb", "pdb"})
