"""The calls that take a goal's workspace for a moment: checking it, rolling it back, pinning it again."""

from goalkeeper.errors import Refused
from goalkeeper.kernel.team.request import WorkerRequest
from goalkeeper.kernel.workspace.events import RollbackBegun
from goalkeeper.kernel.workspace.state import Rollback
from goalkeeper.runner import merge_queue, refresh
from goalkeeper.runner.files import rewind
from goalkeeper.runner.recovery import take_workspace
from goalkeeper.runner.session import Session
from goalkeeper.runner.workspaces import locked
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.team import watching
from goalkeeper.views.checks import Verification, verification_of


def catch_up(session: Session, ref: GoalRef) -> None:
    with take_workspace(session, ref, "a check of") as trunk:
        refresh.bring_up_to_date(trunk)


def catch_up_if_free(session: Session, ref: GoalRef) -> None:
    """A runner that is there sees to it itself, and so does the next one where there is no checkout."""
    is_elsewhere = session.home.servers or session.store.goal(ref).shared
    if session.has_checkout and not is_elsewhere and not session.runner_of(ref):
        try:
            catch_up(session, ref)
        except Refused as refusal:
            if refusal.code != "workspace_busy":
                raise


def verify(session: Session, ref: GoalRef, key: Key | None) -> Verification:
    if session.store.goal(ref).shared:
        watching.ask(session, ref, WorkerRequest("verify"), key)
    elif not session.store.recall(ref.project, key):
        with take_workspace(session, ref, "a check of") as trunk:
            refresh.require_owner_edits_in(trunk)
            refresh.run_checks(trunk, key)
    return verification_of(session.store.goal(ref), session.store.get_text)


def rollback(session: Session, ref: GoalRef, to_turn: int, key: Key | None) -> Rollback:
    session.require_owner()
    rewind.require_turn(session.store.goal(ref), to_turn)
    if session.store.goal(ref).shared and (
        done := watching.ask(session, ref, WorkerRequest("rollback", to_turn), key).rollback
    ):
        return done
    with take_workspace(session, ref, "a rollback of") as trunk:
        if receipt := session.store.recall(ref.project, key):
            return next(event.rollback for event in receipt.events if isinstance(event, RollbackBegun))
        refresh.require_on_its_branch(trunk)
        refresh.require_owner_edits_in(trunk)
        return rewind.roll_back(trunk, to_turn, "owner", key)


def take(session: Session, ref: GoalRef) -> list[str]:
    from goalkeeper.runner.files import branch

    session.require_owner()
    workspaces = session.workspaces(ref)
    with locked(workspaces.checkout_root, session.home, f"the taking of goal {ref.goal}"):
        return branch.take(session.store, ref, workspaces, session.observer)


def repin(session: Session, ref: GoalRef, key: Key | None) -> None:
    session.require_owner()
    if not session.store.recall(ref.project, key):
        with take_workspace(session, ref, "the pinning of") as trunk:
            if trunk.goal.branch:
                merge_queue.bring_in_protected_files(trunk)
            refresh.require_owner_edits_in(trunk)
            refresh.pin_again(trunk, key)
