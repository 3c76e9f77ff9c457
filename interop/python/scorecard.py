"""Writes the table in scorecard.md. With `--check NAME...`, it only compares those columns."""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE / "scorecard.md"
MARK = "<!-- scorecard -->"
# Each subject's title and packages.
SUBJECTS = {
    "pydantic_ai": ["pydantic-ai", "pydantic-ai-slim"],
    "openai_agents": ["OpenAI Agents", "openai-agents"],
    "langgraph": ["LangGraph", "langgraph", "langchain", "langgraph-checkpoint-sqlite"],
    "google_adk": ["Google ADK", "google-adk"],
    "strands": ["Strands", "strands-agents"],
}
Score = dict[str, str]


def scores_of(name: str) -> list[Score]:
    command = ["tableread", "contracts", str(HERE / f"subjects/on_{name}.py"), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)["scenarios"]


def word_for(score: Score) -> str:
    if score["verdict"] == "broken":
        return "differs" if score["kind"] == "policy" else "**broken**"
    return score["verdict"].replace("_", " ")


def block_of(columns: dict[str, list[Score]]) -> str:
    """The table is aligned as the linter wants it."""
    rows = [["Scenario", "Kind", *(SUBJECTS[name][0] for name in columns)]]
    rows += [
        [f"`{row[0]['name']}`", row[0]["kind"], *map(word_for, row)] for row in zip(*columns.values(), strict=True)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    table = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]
    links = [
        f"- [{title}](subjects/on_{name}.py): " + ", ".join(f"`{package}` {version(package)}" for package in packages)
        for name, (title, *packages) in SUBJECTS.items()
    ]
    return "\n".join(["", "", *table, "", *links, "", ""])


def check(name: str, block: str) -> None:
    head, _, *rows = [[cell.strip() for cell in line.split("|")] for line in block.splitlines() if line[:1] == "|"]
    shown = {row[1].strip("`"): row[head.index(SUBJECTS[name][0])] for row in rows}
    found = {score["name"]: word_for(score) for score in scores_of(name)}
    if shown != found:
        sys.exit(f"The scorecard of {name} differs from {PAGE.name}: {sorted(found.items() ^ shown.items())}")


if __name__ == "__main__":
    before, block, after = PAGE.read_text(encoding="utf-8").split(MARK)
    if sys.argv[1:2] == ["--check"]:
        for subject in sys.argv[2:]:
            check(subject, block)
    else:
        block = block_of({subject: scores_of(subject) for subject in SUBJECTS})
        PAGE.write_text(MARK.join([before, block, after]), encoding="utf-8")
