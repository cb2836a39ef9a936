"""The calls that take a goal's workspace for a moment: checking it, rolling it back, pinning it, tending it."""

from contextlib import suppress

from goalkeeper.api.holding import job
from goalkeeper.errors import Refused
from goalkeeper.kernel.team.errand import Errand
from goalkeeper.kernel.workspace.events import RollbackBegun
from goalkeeper.kernel.workspace.state import Rollback
from goalkeeper.runner import landing, rewind, tending, upkeep
from goalkeeper.runner.notifying import notify_owner
from goalkeeper.runner.session import Session
from goalkeeper.runner.site import held
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.team import watching
from goalkeeper.views.checks import Verification, verification_of


def passes_as_it_is(session: Session, ref: GoalRef) -> bool:
    if (goal := session.store.goal(ref)).shared:  # its files change only as the log does
        return all(map(goal.passes, goal.checks))
    with job(session, ref, "a check of") as trunk:
        upkeep.require_owner_edits_in(trunk)
        goal = trunk.goal
        if not goal.has_proof:
            return goal.work.checkpoint.tree == goal.closing.tree
        if not all(map(goal.is_current, goal.checks)):
            upkeep.run_checks(trunk)
        return all(map(trunk.goal.passes, goal.checks))


def catch_up(session: Session, ref: GoalRef) -> None:
    with job(session, ref, "a check of") as trunk:
        upkeep.bring_up_to_date(trunk)


def catch_up_if_free(session: Session, ref: GoalRef) -> None:
    """A runner that is there sees to it itself, and so does the next one where there is no checkout."""
    is_elsewhere = session.home.servers or session.store.goal(ref).shared
    if session.has_checkout and not is_elsewhere and not session.runner_of(ref):
        try:
            catch_up(session, ref)
        except Refused as refusal:
            if refusal.code != "workspace_busy":
                raise


def clear_away(session: Session, ref: GoalRef) -> None:
    """Remove a finished goal's private trees. A runner that holds them does so itself."""
    if not session.has_checkout:
        return
    goal, sites = session.store.goal(ref), session.sites(ref)
    with suppress(Refused), held(sites.held_path(goal), session.home, f"the end of goal {goal.id}"):
        sites.clear_away(goal)


def tend(session: Session, ref: GoalRef, patience_s: float = 0, *, act: bool = True) -> None:
    if session.store.goal(ref).shared:
        watching.wait_for_tending(session, ref, patience_s)
        return
    with job(session, ref, "the tending of", patience_s=patience_s) as trunk:
        tending.tend(trunk, thorough=True, act=act)
    notify_owner(trunk.journal, session.home)


def verify(session: Session, ref: GoalRef, key: Key | None) -> Verification:
    if session.store.goal(ref).shared:
        watching.ask(session, ref, Errand("verify"), key)
    elif not session.store.recall(ref.project, key):
        with job(session, ref, "a check of") as trunk:
            upkeep.require_owner_edits_in(trunk)
            upkeep.run_checks(trunk, key)
    return verification_of(session.store.goal(ref), session.store.get_text)


def rollback(session: Session, ref: GoalRef, to_turn: int, key: Key | None) -> Rollback:
    session.require_owner()
    rewind.require_turn(session.store.goal(ref), to_turn)
    if session.store.goal(ref).shared and (
        done := watching.ask(session, ref, Errand("rollback", to_turn), key).rollback
    ):
        return done
    with job(session, ref, "a rollback of") as trunk:
        if receipt := session.store.recall(ref.project, key):
            return next(event.rollback for event in receipt.events if isinstance(event, RollbackBegun))
        upkeep.require_on_its_branch(trunk)
        upkeep.require_owner_edits_in(trunk)
        return rewind.roll_back(trunk, to_turn, "owner", key)


def take(session: Session, ref: GoalRef) -> list[str]:
    from goalkeeper.runner import branch

    session.require_owner()
    sites = session.sites(ref)
    with held(sites.place.workspace, session.home, f"the taking of goal {ref.goal}"):
        return branch.take(session.store, ref, sites, session.observer)


def repin(session: Session, ref: GoalRef, key: Key | None) -> None:
    session.require_owner()
    if not session.store.recall(ref.project, key):
        with job(session, ref, "the pinning of") as trunk:
            if trunk.goal.branch:
                landing.bring_in_protected_files(trunk)
            upkeep.require_owner_edits_in(trunk)
            upkeep.pin_again(trunk, key)
