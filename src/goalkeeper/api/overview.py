"""Across all projects: what needs the owner, and where to tell them."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from goalkeeper.runner.session import Session
from goalkeeper.store import opening
from goalkeeper.store.records import GoalRef
from goalkeeper.views.status import Status, Surroundings, by_urgency, status_of


def attention_queue(session: Session) -> list[Status]:
    """Every unfinished goal, those that need the owner first. It reads the store and no workspace."""
    if not opening.exists(session.home):
        return []
    projects = session.rows.projects().items()
    return by_urgency([status for project, root in projects for status in statuses(session, project, root)])


def statuses(session: Session, project: str, root: Path, *, finished: bool = False) -> Iterator[Status]:
    """Of one project's unfinished goals or, with `finished`, of all. Oldest first."""
    lifecycles, now = session.rows.goals(project), session.clock.now()
    refs = [GoalRef(project, goal) for goal in lifecycles if finished or lifecycles[goal] in ("open", "paused")]
    goals = {ref: goal for ref, _, goal in session.reader.many(refs)}
    for ref in refs:
        selector = f" -g {ref.goal} --project {shlex.quote(str(root))}"
        yield status_of(goals[ref], Surroundings(now, str(root), session.runner_of(ref), selector=selector))
