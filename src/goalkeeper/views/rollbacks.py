"""A rollback in plain words, for the history, the dashboard's chart and the command's reply."""

from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.state import Rollback
from goalkeeper.views.words import counted

_CAUSES = {
    "owner": "at the owner's wish",
    "regression": "because the regression was not mended",
    "budget": "because the budget ran out on a regression",
    "stall": "because the work stalled on a regression",
}


def rolled_back(rollback: Rollback, branch: str | None = None) -> list[str]:
    direction = "forward" if rollback.to_turn > rollback.from_turn else "back"
    lines = [f"Rolled {direction} to turn {rollback.to_turn}, {_CAUSES[rollback.cause]}."]
    files = listed(rollback.files, 12, of=rollback.file_count)
    lines += [f"{counted(rollback.file_count, 'file')} changed{on_branch(branch)}: {files}".rstrip(": ")]
    details = {
        "Kept whole, because you had edited them": rollback.conflicts,
        "Commits taken off the branch": [commit[:10] for commit in rollback.dropped],
        "Commits undone by a new commit": [commit[:10] for commit in rollback.reverted],
    }
    return lines + [f"{title}: {listed(names, 12)}" for title, names in details.items() if names]


def way_back(rollback: Rollback) -> list[str]:
    has_moved = rollback.from_turn != rollback.to_turn
    return [f"To get it back: goalkeeper rollback --to {rollback.from_turn}"] if has_moved else []


def on_branch(branch: str | None) -> str:
    return f" on branch {branch}" if branch else ""
