"""The calls that take a goal's workspace: running it, checking it, rolling it back."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from goalkeeper.api.session import Session
from goalkeeper.api.settings import Settings
from goalkeeper.errors import Interrupted
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.commands.gates import AnswerGate
from goalkeeper.kernel.commands.lifecycle import ChangeBudget, ChangeHost
from goalkeeper.kernel.events.workspace import RollbackBegun
from goalkeeper.kernel.work import Rollback
from goalkeeper.runner import readiness, rewind, upkeep
from goalkeeper.runner.job import Job
from goalkeeper.runner.loop import drive_goal
from goalkeeper.runner.recovery import recover
from goalkeeper.runner.site import Site, confine, held
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.store.redact import Redactor
from goalkeeper.views.checks import Verification, verification_of


@contextmanager
def job(session: Session, ref: GoalRef, purpose: str, level: WallLevel | None = None) -> Iterator[Job]:
    """The goal with its workspace held, and whatever an earlier runner left unfinished settled."""
    goal = session.store.goal(ref)
    place = session.place.in_worktree(goal.work.worktree)
    confinement = confine(place, session.home, session.env, goal.spec)
    folder = session.home.workspace(ref.project, place.worktree)
    site = Site(place, folder, confinement, Redactor(session.env), goal.work.lent)
    with held(confinement, session.home, f"{purpose} goal {goal.id}"):
        try:
            held_job = Job(session.journal(ref), site, level or readiness.level_for_checks(goal.spec.wall))
            recover(held_job)
            yield held_job
        finally:
            if place.workspace.is_dir() and place.read_marker() is None:  # an agent with no wall cleaned it away
                session.register(ref.project)


def run(session: Session, ref: GoalRef, settings: Settings, key: Key | None, *, once: bool) -> None:
    goal = session.store.goal(ref)
    if session.store.recall(ref.project, key) or goal.finished:
        return
    workspace = session.place.in_worktree(goal.work.worktree).workspace
    spec = readiness.with_host(settings.applied_to(goal.spec), session.env, workspace, session.observer)
    spec, level = readiness.isolate(spec, session.env, workspace, session.home, session.observer)
    with suppress(Interrupted), job(session, ref, "the runner of", level) as running:
        journal = running.journal
        journal.write_as_owner(ChangeHost(spec.host, spec.wall))
        journal.write_as_owner(ChangeBudget(settings.budget))
        for gate in running.goal.open_gates:
            if gate.kind == "host":  # running again is the owner's word that the host is worth another try
                journal.write_as_owner(AnswerGate(gate.id, approve=True))
        drive_goal(running, once=once)
        if key and not running.stopped:
            session.store.remember(ref, key)


def passes_as_it_is(held_job: Job) -> bool:
    upkeep.require_owner_edits_in(held_job)
    goal = held_job.goal
    if not goal.has_proof:
        return goal.work.checkpoint.tree == goal.final_tree
    if not all(map(goal.is_current, goal.checks)):
        upkeep.run_checks(held_job)
    return all(map(held_job.goal.passes, goal.checks))


def catch_up(session: Session, ref: GoalRef) -> None:
    with job(session, ref, "a check of") as held_job:
        upkeep.bring_up_to_date(held_job)


def verify(session: Session, ref: GoalRef, key: Key | None) -> Verification:
    if not session.store.recall(ref.project, key):
        with job(session, ref, "a check of") as held_job:
            upkeep.require_owner_edits_in(held_job)
            upkeep.run_checks(held_job, key)
    return verification_of(session.store.goal(ref), session.store.get_text)


def rollback(session: Session, ref: GoalRef, to_turn: int, key: Key | None) -> Rollback:
    rewind.require_turn(session.store.goal(ref), to_turn)
    with job(session, ref, "a rollback of") as held_job:
        if receipt := session.store.recall(ref.project, key):
            return next(event.rollback for event in receipt.events if isinstance(event, RollbackBegun))
        upkeep.require_owner_edits_in(held_job)
        return rewind.roll_back(held_job, to_turn, "owner", key)


def repin(session: Session, ref: GoalRef, key: Key | None) -> None:
    if not session.store.recall(ref.project, key):
        with job(session, ref, "the pinning of") as held_job:
            upkeep.require_owner_edits_in(held_job)
            upkeep.pin_again(held_job, key)
