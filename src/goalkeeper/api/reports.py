"""The operations that read a goal's log and its checkpoints."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Annotated, TypeVar

from goalkeeper.api.operation import Arg, Moment, Number, operation
from goalkeeper.api.reading import StateReading
from goalkeeper.errors import GoalkeeperError, StoreError
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef
from goalkeeper.verify.pins.model import Pins
from goalkeeper.views.base import View
from goalkeeper.views.cost import Cost, Dimension, cost_of
from goalkeeper.views.drift import DriftView, drift_of
from goalkeeper.views.metrics import Metrics, metrics_of
from goalkeeper.views.package import ReviewPackage, package_of
from goalkeeper.views.records import EvidenceView, HistoryEntry, NoteView, evidence_of, history_of, notes_in
from goalkeeper.views.turn import TurnView, turn_view
from goalkeeper.workspace.attempts import AttemptFolder
from goalkeeper.workspace.checkpoints import Checkpoints

T = TypeVar("T")
FETCHES = 5
Dimensions = Annotated[tuple[Dimension, ...], Arg("a row for each of these")]
Since = Annotated[Moment | None, Arg("count only what was used from then on")]


class GoalChange(View, frozen=True):
    files: list[str]
    diff: str


class LogReading(StateReading):
    def history(self, *, after: int = 0) -> Iterator[HistoryEntry]:
        """Everything that happened, in order."""
        self._guard_hidden_checks()
        return history_of(self._session.store, self._ref, after)

    @operation("GET /turns/{turn}", "viewer")
    def turn(self, number: Annotated[Number | None, Arg("the turn (default: the latest)")] = None) -> TurnView:
        """Show one turn's prompt, log, diff and verdicts.

        With hidden checks or held-out tests it is for owners only.
        """
        self._guard_hidden_checks()
        self._guard_held_out_tests()
        session, ref, goal = self._session, self._ref, self._goal
        number = max(goal.turns_begun, 1) if number is None else number
        start = goal.turns[number].attempt.start if number in goal.turns else 0
        running = AttemptFolder(session.home.workspace(ref.project, goal.work.worktree), goal.id, start)
        so_far = _files_so_far(session, ref, number)
        view = partial(turn_view, session.store, ref, number, running=running, so_far=so_far)
        try:
            return self._with_checkpoints(view) if session.has_checkout else view(None)
        except StoreError as error:
            if error.code != "remote_failed":
                raise
            return view(None)  # the store has a shared goal's logs and patches

    @operation("GET /changes", "viewer")
    def changes(
        self, *, stat: Annotated[bool, Arg("count the lines of each file, and show none")] = False
    ) -> GoalChange:
        """Show the goal's whole change, without your own edits."""
        from goalkeeper.runner.files.history import without_the_goals_work

        def view(checkpoints: Checkpoints) -> GoalChange:
            base = without_the_goals_work(self._session.store, self._ref, checkpoints)
            tree = self._goal.work.checkpoint.tree
            return GoalChange(sorted(checkpoints.changes(base, tree)), checkpoints.diff(base, tree, stat=stat))

        return self._with_checkpoints(view)

    @operation("GET /review-package", "viewer")
    def review_package(self) -> ReviewPackage:
        """Show the diff, the evidence and what is not verified, for a pull request."""
        self._guard_held_out_tests()
        changed = self._files_have_changed()
        return self._with_checkpoints(partial(package_of, self._session.store, self._ref, workspace_changed=changed))

    @operation("GET /progress", "viewer")
    def notes(self) -> list[NoteView]:
        """List the agent's progress notes, oldest first."""
        return notes_in(self._session.store.events(self._ref))

    @operation("GET /evidence", "viewer")
    def evidence(self) -> list[EvidenceView]:
        """List the evidence that is attached, with its hash."""
        return evidence_of(self._session.store, self._ref)

    @operation("GET /pins", "viewer")
    def pins(self) -> dict[str, list[str]]:
        """List the pinned files of each check."""
        blobs = {name: check.pins for name, check in self._goal.checks.items()} | self._goal.scripts
        return {name: sorted(self._session.store.get_value(blob, Pins).files) for name, blob in blobs.items()}

    @operation("GET /cost", "viewer")
    def cost(self, by: Dimensions = (), *, since: Since = None) -> Cost:
        """Show the tokens and dollars of the goal and its child goals."""
        return cost_of(self._session.store, self._ref, by, since)

    @operation("GET /drift", "viewer")
    def drift(self) -> DriftView:
        """Show how far the work has moved from the goal."""
        return drift_of(self._goal)

    @operation("GET /metrics", "viewer")
    def metrics(self) -> Metrics:
        """Count empty wakes, repeated work, interventions, recoveries and the cost of each delivery."""
        return metrics_of(self._goal, self._session.store.events(self._ref))

    def _guard_held_out_tests(self) -> None:
        if self._goal.holds_tests_out:
            self._require_owner_to_see("held-out tests")

    def _with_checkpoints(self, view: Callable[[Checkpoints], T]) -> T:
        """A team's workers may record more between the fetch and the look at the log, so that is tried again."""
        session, goal = self._session, self._goal
        for _ in range(FETCHES if goal.shared else 0):
            try:
                return view(session.checkpoints(self._ref))
            except StoreError as error:
                if error.code != "git_failed":
                    raise
                session.workspaces(self._ref).git_sync(goal.id, goal.branch).fetch()
        return view(session.checkpoints(self._ref))


def _files_so_far(session: Session, ref: GoalRef, number: int) -> str | None:
    """The tree of a turn that is running on this machine. A drafter's files are not for others to see yet."""
    goal = session.store.goal(ref)
    turn = goal.turns.get(number)
    if not (turn and turn.running and session.has_checkout) or turn.reads_only:
        return None
    workspaces = session.workspaces(ref)
    root = workspaces.tree(goal, turn.lane).root if turn.attempt.began else workspaces.checkout_root
    with suppress(GoalkeeperError):  # the turn may end meanwhile, and its tree be removed
        if root.is_dir() and (turn.attempt.began or not goal.branch):
            return (
                Checkpoints(root, workspaces.folder, goal.work.lent, name=f"/watched.{goal.id}.{turn.lane}").scan().tree
            )
    return None
