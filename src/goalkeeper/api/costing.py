"""What goals have cost. It reads the store and no workspace."""

from collections.abc import Sequence
from datetime import datetime

from goalkeeper.runner.session import Session
from goalkeeper.store import opening
from goalkeeper.store.records import GoalRef
from goalkeeper.views.cost import Cost, Dimension, bill, charges_in, cost_of


def of_project(session: Session, goal_id: str | None, by: Sequence[Dimension], since: datetime | None) -> Cost:
    """Without an id, all its goals, finished ones too."""
    if goal_id is not None:
        ref = session.ref_of(goal_id)
        session.store.goal(ref)
        return cost_of(session.store, ref, by, since)
    project = session.known_project()
    refs = [GoalRef(project, goal) for goal in session.rows.goals(project)] if project else []
    refs = refs or [session.ref_of(None)]  # which says how to start one
    return bill((charge for ref in refs for charge in charges_in(session.store, ref)), by, since)


def of_all_projects(session: Session, by: Sequence[Dimension], since: datetime | None) -> Cost:
    projects = session.rows.projects() if opening.exists(session.home) else {}
    charges = (
        charge
        for project, root in projects.items()
        for goal in session.rows.goals(project)
        for charge in charges_in(session.store, GoalRef(project, goal), str(root))
    )
    return bill(charges, by, since)
