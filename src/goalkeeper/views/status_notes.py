"""What the status points out beside the state, each with the command that deals with it."""

import glob
import shlex
from collections.abc import Iterator

from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.words import listed
from goalkeeper.views.ideas import waiting_ideas
from goalkeeper.views.roles import family_warnings
from goalkeeper.views.words import counted

CHECKOUT_IS_BEHIND = "Your checkout still has the work as you last landed it."


def notes_on(goal: Goal, g: str, *, landed: str | None) -> list[str]:
    """`g` is the flag that names the goal in a suggested command, or is empty where none is needed."""
    return [
        *_of_the_workspace(goal, g),
        *_of_proposals(goal, g),
        *_of_the_branch(goal, g, landed),
        *_of_the_result(goal, g),
    ]


def _of_the_workspace(goal: Goal, g: str) -> Iterator[str]:
    work = goal.work
    for wipe in work.wipes:
        only = " ".join(shlex.quote(f"--include={glob.escape(path)}") for path in wipe.paths[:8])
        undo = f"goalkeeper turn {wipe.turn} --diff{g} | git apply -R {only}"
        yield f"Turn {wipe.turn} removed uncommitted work of yours: {listed(wipe.paths)}. To get it back: {undo}"
    if work.regression:
        lost = [name for verdict in work.verdicts.values() for name in verdict.lost] or list(work.strays)
        what = "left the scope" if work.strays else "broke what passed"
        undo = f"goalkeeper rollback --to {work.best_turn}{g}"
        suspects = [work.regression.since] if work.strays else work.suspects
        yield f"Turn {' or '.join(map(str, suspects))} {what}: {listed(lost)}. To undo: {undo}"
    if (rollback := work.last_rollback) and rollback.after_turn == goal.turns_begun:
        if rollback.conflicts:
            yield f"The rollback kept {listed(rollback.conflicts)} whole for your edits, the agent's changes too."
        if rollback.files:
            what = f"Branch {goal.branch} is" if goal.branch else "The files are"
            undo = f" To undo: goalkeeper rollback --to {rollback.from_turn}{g}"
            yield f"{what} as after turn {rollback.to_turn}.{undo * (rollback.from_turn != rollback.to_turn)}"
    if work.owner_touched and not goal.finished and not goal.gate_of("repin"):
        yield f"You changed {listed(work.owner_touched)}. To pin again: goalkeeper goal repin{g}"


def _of_proposals(goal: Goal, g: str) -> Iterator[str]:
    if refused := [gate.subject for gate in goal.optional_gates if gate.kind == "wall"]:
        yield f"The wall refused: {listed(refused)}. Nothing waits for it. To read and decide: goalkeeper gate list{g}"
    if proposed := [gate.id for gate in goal.optional_gates if gate.kind != "wall"]:
        yield f"Proposed, and nothing waits for it: {listed(proposed)}. To read and decide: goalkeeper gate list{g}"
    elif goal.evidence.proposals:
        last = goal.evidence.proposals[-1]
        undone = f"{counted(len(goal.evidence.proposals), 'edit')} to pinned files undone ({listed(last.paths)})"
        yield f"{undone}. To read: goalkeeper turn {last.turn} --proposal{g}"
    if ideas := waiting_ideas(goal):
        yield f"{counted(len(ideas), 'proposal')} of ideas or lessons. To read: goalkeeper proposal list{g}"


def _of_the_branch(goal: Goal, g: str, landed: str | None) -> Iterator[str]:
    if landed == goal.work.checkpoint.tree:
        yield "The branch's work has landed in your checkout."
    elif landed and not goal.spec.capability:
        yield f"{CHECKOUT_IS_BEHIND} To bring the change over: goalkeeper land{g}"
    elif goal.branch and goal.lifecycle == "complete" and not goal.spec.capability:
        holds = ", with what you had not committed" * goal.branch_has_uncommitted
        pull = (
            "git stash -u && " * goal.branch_has_uncommitted + f"git pull --no-rebase origin {shlex.quote(goal.branch)}"
        )
        yield f"The work is on a branch{holds}. To take it: {pull if goal.shared else f'goalkeeper land{g}'}"


def _of_the_result(goal: Goal, g: str) -> Iterator[str]:
    if dropped := [
        todo.id for todo in goal.todos.values() if todo.state == "dropped" and todo.is_binding and not todo.orphaned
    ]:
        yield f"Dropped, and so not done: {listed(dropped)}. To see why: goalkeeper history{g}"
    yield from goal.closing.remarks
    yield from family_warnings(goal.spec)
    for check_id, check in goal.checks.items():
        if goal.work.verdicts[check_id].flaky:
            yield f"Flaky in {check_id}: {listed(goal.work.verdicts[check_id].flaky)}."
        if check.aside:
            yield f"Red before the goal began, and set aside: {listed(check.aside_sample, of=check.aside_size)}."
        if check.difference and not goal.finished:
            yield f"Check {check_id}: {check.difference}"
