"""Taking a goal's workspace. Every claim does, so what only some calls need is imported where it is used."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from goalkeeper.api.attached.leftovers import settle_abandoned
from goalkeeper.errors import Refused
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.plans import plan_items
from goalkeeper.kernel.team.commands import not_shared
from goalkeeper.runner import landing
from goalkeeper.runner.coordinator_lease import CoordinatorLease
from goalkeeper.runner.job import Job
from goalkeeper.runner.recovery import recover, require_checkpoints
from goalkeeper.runner.session import Session
from goalkeeper.runner.site import held
from goalkeeper.sandbox.level import level_for_checks
from goalkeeper.store.records import GoalRef


@contextmanager
def job(
    session: Session, ref: GoalRef, purpose: str, level: WallLevel | None = None, patience_s: float = 0
) -> Iterator[Job]:
    """The goal with its workspace held, and whatever an earlier runner left unfinished settled."""
    goal = session.store.goal(ref)
    _require_ours(session, goal)
    sites, journal = session.sites(ref), session.journal(ref)
    if goal.shared:
        journal.coordinator_lease = CoordinatorLease(session.store, ref, session.home, "trunk")
        journal.git_sync = sites.git_sync(goal.id, goal.branch)
    purpose, coordinator_lease = f"{purpose} goal {goal.id}", journal.coordinator_lease
    with held(sites.held_path(goal), session.home, purpose, patience_s), coordinator_lease or nullcontext():
        if session.store.goal(ref).branch != goal.branch:
            raise Refused("workspace_busy", "The goal has just moved to worktrees.", "Try again.")
        try:
            require_checkpoints(sites, goal)
            if level is None and goal.spec.wall != "auto":
                level = level_for_checks(goal.spec.wall)
            trunk = Job(journal, sites, level)
            recover(trunk)
            settle_abandoned(trunk)
            _tick_the_plan(trunk)  # a runner may have been killed as it completed the goal
            yield trunk
            if coordinator_lease is None or coordinator_lease.is_held:
                _tick_the_plan(trunk)
                landing.move_files(trunk)
                sites.clear_away(trunk.goal)
        finally:
            place = sites.place
            if place.workspace.is_dir() and place.read_marker() is None:  # an agent with no wall cleaned it away
                session.register(ref.project)


def _tick_the_plan(trunk: Job) -> None:
    if trunk.goal.spec.plan and plan_items.ticks_are_due(trunk.goal):
        from goalkeeper.runner import ticking

        ticking.tick(trunk, trunk.goal.spec.plan)


def _require_ours(session: Session, goal: Goal) -> None:
    if goal.shared and not session.is_worker:
        hint = "Use `goalkeeper run` to follow it, or `goalkeeper todo claim` to work on it."
        raise Refused("for_workers", f"Goal {goal.id!r} is a team's, and only its workers can do this.", hint)
    if session.home.servers and not goal.shared:
        raise not_shared(goal)
