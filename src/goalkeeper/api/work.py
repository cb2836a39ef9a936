"""The operations that show a goal's work and what it cost. Unlike the other reading, they load git and the hosts."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, TypeVar

from goalkeeper.api.operation import Arg, Moment, Number, operation
from goalkeeper.api.reports import LogReading
from goalkeeper.errors import GoalkeeperError, Tolerating
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef
from goalkeeper.views.base import View
from goalkeeper.views.cost import Cost, Dimension, cost_of
from goalkeeper.views.package import ReviewPackage, package_of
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


class WorkReading(LogReading):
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
        if session.has_checkout:
            with Tolerating("remote_failed"):  # the store has a shared goal's logs and patches
                return self._with_checkpoints(view)
        return view(None)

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

    @operation("GET /cost", "viewer")
    def cost(self, by: Dimensions = (), *, since: Since = None) -> Cost:
        """Show the tokens and dollars of the goal and its child goals."""
        return cost_of(self._session.store, self._ref, by, since)

    def _guard_held_out_tests(self) -> None:
        if self._goal.holds_tests_out:
            self._require_owner_to_see("held-out tests")

    def _with_checkpoints(self, view: Callable[[Checkpoints], T]) -> T:
        """A team's workers may record more between the fetch and the look at the log, so that is tried again."""
        session, goal = self._session, self._goal
        for _ in range(FETCHES if goal.shared else 0):
            with Tolerating("git_failed"):
                return view(session.checkpoints(self._ref))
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
