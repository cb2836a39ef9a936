"""Auditing a goal's checks: seeing whether they can fail."""

import os
from collections.abc import Sequence
from pathlib import Path

from goalkeeper.api.holding import job
from goalkeeper.errors import BadInput, Interrupted
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.runner import auditing
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef
from goalkeeper.team import sharing
from goalkeeper.views.audit import Audit, audit_of

DEFAULT_LIMIT = 40


def audit(session: Session, ref: GoalRef, checks: Sequence[str], files: Sequence[str], limit: int | None) -> Audit:
    session.require_owner()
    if limit is not None and limit < 1:
        raise BadInput("bad_limit", f"An audit cannot be held to {limit} trials.", "Give a limit of 1 or more.")
    paths = [_in_workspace(session, file) for file in files]
    workspace = sharing.copy_here if session.store.goal(ref).shared else job
    with workspace(session, ref, "an audit of") as trunk:
        try:
            findings = auditing.audit(trunk, _chosen(trunk.goal, checks), paths, limit or DEFAULT_LIMIT)
            return audit_of(trunk.goal, findings, trunk.level)
        except (BadInput, Interrupted) as error:
            stopped = error  # the job has to end normally, or a finished goal's worktree would be left behind
    raise stopped


def _chosen(goal: Goal, names: Sequence[str]) -> list[CheckSpec]:
    if unknown := [name for name in names if name not in goal.checks]:
        hint = f"Choose from: {', '.join(goal.checks)}." if goal.checks else "It has none: leave the name out."
        raise BadInput("unknown_id", f"Goal {goal.id!r} has no check {unknown[0]!r}.", hint)
    return [check for check in goal.spec.checks if not names or check.id in names]


def _in_workspace(session: Session, file: str) -> str:
    root = session.place.workspace.resolve()
    path = Path(os.path.normpath(session.folder.resolve() / file))
    path = path if path.is_relative_to(root) else path.resolve()  # the project may be reached through a link
    if not path.is_relative_to(root):
        raise BadInput("no_such_file", f"{file} is outside the project in {root}.", "Name a file of the project.")
    return path.relative_to(root).as_posix()
