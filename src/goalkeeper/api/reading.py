"""Projections that need more than the store: the workspace, its lock, its checkpoints."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from goalkeeper.api.attached.attachment import attachment_note
from goalkeeper.errors import BadInput, GoalkeeperError, StoreError
from goalkeeper.kernel.gates.state import Gate
from goalkeeper.kernel.goal import Goal
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef
from goalkeeper.views.markdown import HEADER, markdown
from goalkeeper.views.status import Status, Surroundings, status_of
from goalkeeper.views.todos import GateView, gate_view
from goalkeeper.workspace.project import PROJECTION

if TYPE_CHECKING:
    from goalkeeper.views.package import Package
    from goalkeeper.views.turn import TurnView
    from goalkeeper.workspace.checkpoints import Checkpoints

T = TypeVar("T")

FETCHES = 5


def status(session: Session, ref: GoalRef) -> Status:
    goal, runner = session.store.goal(ref), session.runner_of(ref)
    selector = "" if session.goals_in_question() == [goal.id] else f" -g {goal.id}"
    # Only a pass is worth a look at every file: it must not be shown for files that it did not judge.
    vouches = goal.lifecycle == "complete" or any(map(goal.passes, goal.checks))
    changed = vouches and not (runner or goal.branch) and _has_changed(session, ref)
    above = session.store.goal(GoalRef(ref.project, goal.books.held_by)) if goal.books.held_by else None
    root = session.place.root if session.has_checkout else session.folder
    found = status_of(goal, Surroundings(session.clock.now(), str(root), runner, changed, selector, above))
    attached = attachment_note(session, ref)
    return replace(found, notes=[attached, *found.notes]) if attached else found


def pins(session: Session, ref: GoalRef) -> dict[str, list[str]]:
    from goalkeeper.verify.pins.model import Pins

    goal = session.store.goal(ref)
    blobs = {name: check.pins for name, check in goal.checks.items()} | goal.scripts
    return {name: sorted(session.store.get_value(blob, Pins).files) for name, blob in blobs.items()}


def turn(session: Session, ref: GoalRef, number: int | None) -> "TurnView":
    from goalkeeper.views.turn import turn_view
    from goalkeeper.workspace.attempts import AttemptFolder

    goal = session.store.goal(ref)
    number = max(goal.turns_begun, 1) if number is None else number
    start = goal.turns[number].attempt.start if number in goal.turns else 0
    running = AttemptFolder(session.home.workspace(ref.project, goal.work.worktree), goal.id, start)
    view = partial(turn_view, session.store, ref, number, running=running, so_far=_files_so_far(session, ref, number))
    try:
        return _keeping_up(session, ref, view) if session.has_checkout else view(None)
    except StoreError as error:
        if error.code != "remote_failed":
            raise
        return view(None)  # the store has a shared goal's logs and patches


def _files_so_far(session: Session, ref: GoalRef, number: int) -> str | None:
    """The tree of a turn that is running on this machine. A drafter's files are not for others to see yet."""
    from goalkeeper.workspace.checkpoints import Checkpoints

    goal = session.store.goal(ref)
    turn = goal.turns.get(number)
    if not (turn and turn.running and session.has_checkout) or turn.reads_only:
        return None
    sites = session.sites(ref)
    root = sites.tree(goal, turn.lane).root if turn.attempt.began else sites.place.workspace
    with suppress(GoalkeeperError):  # the turn may end meanwhile, and its tree be removed
        if root.is_dir() and (turn.attempt.began or not goal.branch):
            return Checkpoints(root, sites.folder, goal.work.lent, name=f"/watched.{goal.id}.{turn.lane}").scan().tree
    return None


def gate(session: Session, goal: Goal, asked: Gate) -> GateView:
    """With what an approval would put in force, unless that would show held-out tests to one who is no owner."""
    is_secret = asked.asking and goal.holds_tests_out and session.caller.role != "owner"
    return gate_view(asked, session.store.get_text if asked.unanswered and not is_secret else None)


def review_package(session: Session, ref: GoalRef) -> "Package":
    from goalkeeper.views.package import package_of

    changed = not session.store.goal(ref).branch and _has_changed(session, ref)
    return _keeping_up(session, ref, partial(package_of, session.store, ref, workspace_changed=changed))


def _keeping_up(session: Session, ref: GoalRef, view: Callable[["Checkpoints"], T]) -> T:
    """Workers may record more between the fetch and the look at the log."""
    goal = session.store.goal(ref)
    for _ in range(FETCHES if goal.shared else 0):
        try:
            return view(session.checkpoints(ref))
        except StoreError as error:
            if error.code != "git_failed":
                raise
            session.sites(ref).git_sync(goal.id, goal.branch).fetch()
    return view(session.checkpoints(ref))


def write_projection(session: Session, ref: GoalRef) -> Path:
    path = _workspace(session, ref) / PROJECTION
    if os.path.lexists(path) and not _is_projection(path):
        raise BadInput("not_ours", f"{path} was not written by Goalkeeper, so it is left as it is.", "Move it away.")
    path.write_text(
        markdown(session.store.goal(ref), status(session, ref), session.clock.now()), encoding="utf-8", errors="replace"
    )
    return path


def refresh_projection(session: Session, ref: GoalRef) -> None:
    """Once the owner has asked for the file, runs keep it current."""
    if _is_projection(_workspace(session, ref) / PROJECTION):
        write_projection(session, ref)


def _is_projection(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.readline(len(HEADER)) == HEADER.encode()


def _has_changed(session: Session, ref: GoalRef) -> bool:
    if not session.has_checkout:
        return False  # the verdicts are then shown for the tree that is on record
    try:
        return session.checkpoints(ref).scan().tree != session.store.goal(ref).work.checkpoint.tree
    except GoalkeeperError:
        return True  # what cannot be looked at cannot be vouched for


def _workspace(session: Session, ref: GoalRef) -> Path:
    return session.place.in_worktree(session.store.goal(ref).work.worktree).workspace
