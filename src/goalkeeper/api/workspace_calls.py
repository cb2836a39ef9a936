"""The calls that need a goal's workspace. This machine takes it for a moment, unless a team's workers have it."""

from contextlib import AbstractContextManager
from typing import cast

from goalkeeper.errors import BadInput, Tolerating
from goalkeeper.kernel.team.request import WorkerRequest
from goalkeeper.kernel.workspace.events import RollbackBegun
from goalkeeper.kernel.workspace.state import Rollback
from goalkeeper.runner import merge_queue, refresh
from goalkeeper.runner.files import rewind, taking, undo
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.recovery import take_workspace
from goalkeeper.runner.session import Session
from goalkeeper.runner.workspaces import locked
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.team import sharing, watching
from goalkeeper.views.landing import Landing
from goalkeeper.views.versions import versions_of


def workspace_calls(session: Session, ref: GoalRef) -> "OnThisMachine":
    return (ThroughWorkers if session.store.goal(ref).shared else OnThisMachine)(session, ref)


class OnThisMachine:
    def __init__(self, session: Session, ref: GoalRef) -> None:
        self._session = session
        self._ref = ref

    def catch_up(self) -> None:
        """Acts on a change of the owner's now, unless a runner will: the one that is there, or the next one."""
        session = self._session
        if session.has_checkout and not session.home.servers and not session.runner_of(self._ref):
            with Tolerating("workspace_busy"), take_workspace(session, self._ref, "a check of") as trunk:
                refresh.bring_up_to_date(trunk)

    def verify(self, key: Key | None) -> None:
        if not self._was_done(key):
            with take_workspace(self._session, self._ref, "a check of") as trunk:
                refresh.require_owner_edits_in(trunk)
                refresh.run_checks(trunk, key)

    def roll_back(self, to_turn: int, key: Key | None) -> Rollback:
        with take_workspace(self._session, self._ref, "a rollback of") as trunk:
            if receipt := self._session.store.recall(self._ref.project, key):
                return next(event.rollback for event in receipt.events if isinstance(event, RollbackBegun))
            refresh.require_on_its_branch(trunk)
            refresh.require_owner_edits_in(trunk)
            done = rewind.roll_back(trunk, to_turn, "owner", key)
            refresh.bring_up_to_date(trunk, with_drafts=False)
            return done

    def undo(self, request: WorkerRequest, key: Key | None) -> list[str]:
        if self._was_done(key):
            return []
        with take_workspace(self._session, self._ref, "an undoing in") as trunk:
            refresh.require_on_its_branch(trunk)
            return undo.undo(trunk, request, key)

    def repin(self, key: Key | None) -> None:
        if not self._was_done(key):
            with take_workspace(self._session, self._ref, "the pinning of") as trunk:
                if trunk.goal.branch:
                    merge_queue.bring_in_protected_files(trunk)
                refresh.require_owner_edits_in(trunk)
                refresh.pin_again(trunk, key)

    def for_reading(self, purpose: str) -> AbstractContextManager[HeldLane]:
        """The goal's files, for work that records nothing."""
        return take_workspace(self._session, self._ref, purpose)

    def land(self, *, squash: bool) -> Landing:
        session, workspaces = self._session, self._session.workspaces(self._ref)
        with locked(workspaces.checkout_root, session.home, f"the landing of goal {self._ref.goal}"):
            return taking.land(session.store, self._ref, workspaces, session.observer, squash=squash)

    def _was_done(self, key: Key | None) -> bool:
        return self._session.store.recall(self._ref.project, key) is not None


class ThroughWorkers(OnThisMachine):
    """Only a worker may record a verdict or change a shared goal's files, so one is asked and waited for."""

    def catch_up(self) -> None:
        """The workers see the change in the log."""

    def verify(self, key: Key | None) -> None:
        watching.ask(self._session, self._ref, WorkerRequest("verify"), key)

    def roll_back(self, to_turn: int, key: Key | None) -> Rollback:
        answer = watching.ask(self._session, self._ref, WorkerRequest("rollback", to_turn), key)
        return cast(Rollback, answer.rollback)

    def undo(self, request: WorkerRequest, key: Key | None) -> list[str]:
        return list(watching.ask(self._session, self._ref, request, key).files)

    def repin(self, key: Key | None) -> None:
        """The owner's changes to pinned files reach the workers as a revision that changes nothing else."""
        from goalkeeper.api import revising  # it loads all that starting a goal needs

        spec, latest = versions_of(self._session.store, self._ref)[-1]
        reason = "Pin the files again."
        try:
            revising.revise(self._session, self._ref, spec, "file", reason, latest.version, dry_run=False, key=key)
        except BadInput as error:
            if error.code != "no_change":
                raise
            raise BadInput(error.code, "No pinned file has been changed in this clone.", "Edit it first.") from None

    def for_reading(self, purpose: str) -> AbstractContextManager[HeldLane]:
        return sharing.copy_here(self._session, self._ref, purpose)
