"""Trying the visible checks on the files as they are now, for an agent that is still at work. It is only advice."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.acceptance.drafts import DraftRun
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.runner.acceptance.drafted_work import progress_of
from goalkeeper.runner.readiness import stand_in_of
from goalkeeper.runner.workspaces import Workspace, Workspaces, locked
from goalkeeper.sandbox.confinement import marker_of
from goalkeeper.sandbox.level import level_for_checks
from goalkeeper.sandbox.process import end_marked
from goalkeeper.store.store import Store

PATIENCE_S = 5  # for another agent's trial of the same files
_UNDER_WAY = "under-way"


class AdviceRun(NamedTuple):
    verdicts: list[Verdict]
    drafted: DraftRun | None = None  # of the todo's visible drafted tests


def try_checks(
    store: Store,
    workspaces: Workspaces,
    goal: Goal,
    turn: Turn | None,
    checks: Sequence[CheckSpec],
    stopped: Callable[[], bool],
) -> AdviceRun:
    """Judges the files as the turn's end would, and writes no event."""
    lane = turn.lane if turn else TRUNK
    work = goal.lanes[lane]
    workspaces.receive(goal, lane)
    is_in_lane = turn and not (goal.shared and turn.is_custom)  # on a team, a custom runner works in its clone
    original = workspaces.of_turns(goal, lane) if is_in_lane else workspaces.checkout(goal.spec, goal.work.lent)
    workspace = original.aside(_folder(original))
    if turn and turn.attempt.wall == "host":
        workspace.confinement.stand_in = stand_in_of(turn.attempt.host)
    with locked(workspace.folder, workspaces.home, f"a trial of the checks of goal {goal.id}", PATIENCE_S):
        workspace.folder.mkdir(parents=True, exist_ok=True)
        (workspace.folder / _UNDER_WAY).touch()
        try:
            verifier = workspace.verifier(store, level_for_checks(goal.spec.wall), lambda _: not stopped())
            tree, verdicts = workspace.checkpoints.scan().tree, []
            for check in checks:
                target = verifier.target(goal, check, tree, lane)._replace(keeps_artifacts=False)
                if turn is None:  # a change to the toolchain may be the owner's, and would be put down to an agent
                    target = target._replace(toolchain=None)
                known = verifier.known_tests_of(work.verdicts[check.id])
                verdicts.append(verifier.judge(target, known, known_tests.after_turn)[0])
            draft = goal.drafts.get(goal.root_of(turn.todo).id) if turn else None
            drafted = progress_of(verifier, goal, draft, tree, lane).visible() if draft and draft.is_open else None
            return AdviceRun(verdicts, drafted)
        finally:
            (workspace.folder / _UNDER_WAY).unlink(missing_ok=True)


def end_leftovers(workspaces: Workspaces, workspace: Workspace) -> None:
    """Ends the processes of an earlier try. Without the wall they outlive a runner that is killed."""
    if (flag := _folder(workspace) / _UNDER_WAY).exists():
        end_marked(marker_of(workspaces.home.path, _folder(workspace)))
        flag.unlink(missing_ok=True)


def _folder(workspace: Workspace) -> Path:
    return workspace.folder / "trial"
