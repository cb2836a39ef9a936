"""A custom runner on a shared goal. It works in its own clone, and a worker judges what it hands in."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from goalkeeper.errors import BadInput, Interrupted
from goalkeeper.kernel.team.commands import HandIn
from goalkeeper.kernel.turns.events import AttemptEnded
from goalkeeper.runner.session import Session
from goalkeeper.runner.settle import Submission
from goalkeeper.runner.workspaces import locked
from goalkeeper.store import codec
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.store.store import Receipt
from goalkeeper.team import watching
from goalkeeper.team.own_edits import OwnEdits
from goalkeeper.workspace import disk
from goalkeeper.workspace.git.merge import replay

PATIENCE_S = 3600  # for a worker, and for the other runners in this clone


class _Level(NamedTuple):
    """Two trees that stand for the same work. What the clone has beyond its own is the runner's to hand in."""

    goals: str
    clones: str


def bring_in(session: Session, ref: GoalRef, todo: str) -> None:
    """Give the clone the work that the goal has so far. A file that has other changes here is left as it is."""
    goal, workspaces = session.store.goal(ref), session.workspaces(ref)
    lane, checkpoints = goal.lane_of(todo), workspaces.checkpoints(goal.work.lent)
    with locked(workspaces.checkout_root, session.home, f"a claim on goal {goal.id}", PATIENCE_S):
        workspaces.receive(goal, lane)
        tree = goal.lanes[lane].checkpoint.tree
        level = _read(session, ref) or _Level(
            OwnEdits(workspaces, goal.id, goal.work.checkpoint).since, checkpoints.scan().tree
        )
        left = checkpoints.apply(level.goals, tree)
        taken = {path: entry for path, entry in checkpoints.changes(level.goals, tree).items() if path not in left}
        _write(session, ref, _Level(tree, checkpoints.edit(level.clones, taken)))


def hand_in(session: Session, ref: GoalRef, lease: str, submission: Submission, key: Key | None = None) -> None:
    """It is the clone's files that are submitted. Returns when they are judged and through the merge queue."""
    store = session.store
    receipt = store.recall(ref.project, key) or _send(session, ref, lease, submission, key)
    [number] = [event.turn for event in receipt.events if isinstance(event, AttemptEnded)]
    for _ in watching.watch(session, ref, session.rows.head(ref).seq):
        goal = store.goal(ref)
        is_offered = any(work.merge and work.merge.offered == number for work in goal.lanes.values())
        if not any(turn.number == number for turn in goal.held_turns()) and not (
            is_offered and goal.lifecycle == "open"
        ):
            return watching.wait_for_tending(session, ref, PATIENCE_S)
    raise Interrupted


def _send(session: Session, ref: GoalRef, lease: str, submission: Submission, key: Key | None) -> Receipt:
    journal, workspaces = session.journal(ref), session.workspaces(ref)
    if (level := _read(session, ref)) is None:
        raise BadInput("not_claimed_here", "No todo was claimed in this clone.", "Hand the work in where it was done.")
    journal.token = lease
    goal, before = journal.goal, journal.turn.attempt.before
    checkpoints = workspaces.checkpoints(goal.work.lent)
    with locked(workspaces.checkout_root, session.home, f"the handing in of goal {goal.id}", PATIENCE_S):
        workspaces.receive(goal)
        now = checkpoints.scan().tree
        tree, _ = replay(checkpoints.objects, before.tree, [(level.clones, now)])
        ending = submission._replace(after=replace(before, tree=tree)).stored(session.store, workspaces.redact)
        command = HandIn(lease, submission.meter, ending)
        workspaces.git_sync(goal.id, goal.branch).send(command)
        receipt = journal.write_as_owner(command, key)
        _write(session, ref, _Level(tree, now))
    return receipt


def _file(session: Session, ref: GoalRef) -> Path:
    workspaces = session.workspaces(ref)
    return workspaces.folder / "claims" / f"{ref.goal}.{workspaces.clone}"


def _read(session: Session, ref: GoalRef) -> _Level | None:
    file = _file(session, ref)
    return codec.decode(file.read_bytes(), _Level) if file.exists() else None


def _write(session: Session, ref: GoalRef, level: _Level) -> None:
    disk.write(_file(session, ref), codec.encode(level).encode())
