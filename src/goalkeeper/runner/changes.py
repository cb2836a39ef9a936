"""What a change to the files amounts to: whether it is anything new, and whether it is in scope."""

from posixpath import basename

from pathspec import GitIgnoreSpec

from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.workspace.checkpoints import Checkpoints

_NOTES = {"notes.md", "plan.md", "progress.md", "scratchpad.md", "todo.md"}
_ABSENT = ""


def essence(checkpoints: Checkpoints, spec: GoalSpec, start: str, tree: str) -> str:
    """The same for trees that differ only in whitespace and in the agent's notes."""
    notes = {name for name in _NOTES if name not in spec.objective.lower()}
    return checkpoints.essence(start, tree, skip=lambda path: basename(path).lower() in notes)


def strays(checkpoints: Checkpoints, goal: Goal, before: str, after: str) -> dict[str, str]:
    """The files outside the scope that the agent has changed and not put back, each with what it held before."""
    if not goal.spec.scope:
        return {}
    scope = GitIgnoreSpec.from_lines(goal.spec.scope)
    found = dict(goal.work.strays)
    for path, change in checkpoints.objects.changes(before, after).items():
        old, new = (entry.oid if entry else _ABSENT for entry in change)
        if not scope.match_file(path) and found.setdefault(path, old) == new:
            del found[path]
    return found
