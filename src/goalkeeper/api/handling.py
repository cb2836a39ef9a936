"""The calls that take a goal's workspace for a moment: checking it, rolling it back, pinning it, tending it."""

from goalkeeper.api.driving import job
from goalkeeper.api.session import Session
from goalkeeper.kernel.events.workspace import RollbackBegun
from goalkeeper.kernel.work import Rollback
from goalkeeper.runner import rewind, tending, upkeep
from goalkeeper.runner.notifying import notify_owner
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.views.checks import Verification, verification_of


def passes_as_it_is(session: Session, ref: GoalRef) -> bool:
    with job(session, ref, "a check of") as trunk:
        upkeep.require_owner_edits_in(trunk)
        goal = trunk.goal
        if not goal.has_proof:
            return goal.work.checkpoint.tree == goal.final_tree
        if not all(map(goal.is_current, goal.checks)):
            upkeep.run_checks(trunk)
        return all(map(trunk.goal.passes, goal.checks))


def catch_up(session: Session, ref: GoalRef) -> None:
    with job(session, ref, "a check of") as trunk:
        upkeep.bring_up_to_date(trunk)


def tend(session: Session, ref: GoalRef, patience_s: float = 0) -> None:
    with job(session, ref, "the tending of", patience_s=patience_s) as trunk:
        tending.tend(trunk, thorough=True)
    notify_owner(trunk.journal, session.home)


def verify(session: Session, ref: GoalRef, key: Key | None) -> Verification:
    if not session.store.recall(ref.project, key):
        with job(session, ref, "a check of") as trunk:
            upkeep.require_owner_edits_in(trunk)
            upkeep.run_checks(trunk, key)
    return verification_of(session.store.goal(ref), session.store.get_text)


def rollback(session: Session, ref: GoalRef, to_turn: int, key: Key | None) -> Rollback:
    session.require_owner()
    rewind.require_turn(session.store.goal(ref), to_turn)
    with job(session, ref, "a rollback of") as trunk:
        if receipt := session.store.recall(ref.project, key):
            return next(event.rollback for event in receipt.events if isinstance(event, RollbackBegun))
        upkeep.require_owner_edits_in(trunk)
        return rewind.roll_back(trunk, to_turn, "owner", key)


def repin(session: Session, ref: GoalRef, key: Key | None) -> None:
    session.require_owner()
    if not session.store.recall(ref.project, key):
        with job(session, ref, "the pinning of") as trunk:
            upkeep.require_owner_edits_in(trunk)
            upkeep.pin_again(trunk, key)
