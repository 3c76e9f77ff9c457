"""Which test is asking for a search, which names it in a file of known findings and in reports."""

import os
import traceback
from pathlib import Path
from types import FrameType

from .mailbox import Event

# The engine outlives a test, and so would not see these being unset.
VARIABLES = ("TABLEREAD_UPDATE_KNOWN", "GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY")


def origin_of(caller: FrameType, agent: object) -> Event:
    frames = [frame for frame, _ in traceback.walk_stack(caller)]
    files = [Path(frame.f_code.co_filename).absolute() for frame in frames]
    test, _, phase = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")
    if phase == "(call)":
        path, _, title = test.partition("::")
        # The search may be asked for in a helper. Under pytest-xdist's groups, "@" and a name end the title.
        file = next((each for each in files if each.as_posix().endswith(f"/{path}")), files[0])
        title = title.rpartition("@")[0] if "@" in title.rpartition("]")[2] else title
        return {"file": str(file), "title": title.replace("::", " > "), "subject": getattr(agent, "__qualname__", "")}
    is_in_test = bool(test) or any(frame.f_globals.get("__name__") == "unittest.case" for frame in frames)
    return {"file": str(files[0]), "isAmbiguous": is_in_test}


def variables() -> dict[str, str]:
    """The whole environment, so that a secret which was loaded after the engine started is masked too."""
    return {**dict.fromkeys(VARIABLES, ""), **os.environ}
