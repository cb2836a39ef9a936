"""A shared goal as those see it who are not its workers: they hand it over, ask for things, and watch."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime

from goalkeeper.api.session import Session
from goalkeeper.api.team_edits import OwnEdits
from goalkeeper.errors import Interrupted, NeedsOwner, NothingToDo, Refused
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.should_run import Decision, should_run
from goalkeeper.kernel.team.commands import AskWorker, ShareGoal, require_no_turn
from goalkeeper.kernel.team.errand import Errand
from goalkeeper.kernel.team.events import ErrandAsked, ErrandDone
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.state import Work
from goalkeeper.runner.job import Job
from goalkeeper.runner.recovery import require_checkpoints
from goalkeeper.runner.site import Sites, held
from goalkeeper.sandbox.level import level_for_checks
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.workspace.git.commits import commit_uncommitted, overlooked, repository_of, uncommitted
from goalkeeper.workspace.git_sync import team_remote
from goalkeeper.workspace.landing import free_branch

QUIET_S = 15  # of no sign of a worker, before the owner is told
NO_WORKER = (
    "No worker has taken this up yet. Those that run may be busy, or lack its host or a capability. "
    "One is started in a clone, with a worker's token: goalkeeper daemon"
)


def handover(
    session: Session, sites: Sites, goal: str, work: Work, wanted: Collection[str], also_sent: Collection[str] = ()
) -> ShareGoal:
    """Push the checkout as it is, with what is not committed there, for a branch to start from."""
    checkpoints, checkout = sites.checkpoints(work.lent), sites.place.workspace
    now = checkpoints.take()
    commit = commit_uncommitted(checkpoints, now, wanted)
    repository, files = repository_of(checkout), checkpoints.files(now.tree)
    in_checkpoints = uncommitted(repository, now.head, files) & overlooked(repository) & files.keys()
    _require_consent(session, {*repository.objects.changes(now.head or commit, commit), *in_checkpoints, *also_sent})
    taken = [ref.removeprefix("refs/heads/") for ref in team_remote(checkout, sites.env).tips("refs/heads/*")]
    command = ShareGoal(free_branch(checkout, f"goalkeeper/{goal}", taken), Checkpoint(now.tree, commit))
    sites.git_sync(goal, command.branch).send(work, command)
    OwnEdits(sites, goal, command.checkpoint).count_from(work.checkpoint.tree)  # as it was last recorded
    return command


def share(session: Session, ref: GoalRef) -> None:
    """For a goal that began on one machine. Its earlier checkpoints go too, for its turns' diffs."""
    goal = session.store.goal(ref)
    sites = session.sites(ref)
    with held(sites.held_path(goal), session.home, f"the sharing of goal {goal.id}"):
        require_no_turn(goal)
        require_checkpoints(sites, goal)
        from goalkeeper.runner import branch

        checkpoints = sites.checkpoints()
        repository, ends = repository_of(checkpoints.root), (goal.work.start, checkpoints.take())
        earlier = {path for end in ends for path in uncommitted(repository, end.head, checkpoints.files(end.tree))}
        if goal.branch:
            _require_consent(session, earlier)
            command = ShareGoal(goal.branch, goal.work.checkpoint)
        else:
            wanted = branch.wanted_on_it(session.store, ref, checkpoints)
            command = handover(session, sites, goal.id, goal.work, wanted, earlier)
        sites.git_sync(goal.id, command.branch).send(*session.store.events(ref))
        session.journal(ref).write_as_owner(command)


def _require_consent(session: Session, paths: Collection[str]) -> None:
    if not paths or session.env.get("GOALKEEPER_PUSH_UNCOMMITTED") == "1":
        return
    problem = f"The team's remote would get what you have not committed: {listed(sorted(paths), 20)}."
    if not session.observer.consents(f"{problem} Push it?"):
        hint = "Commit or stash it first. To have it pushed as it is, set GOALKEEPER_PUSH_UNCOMMITTED=1."
        raise NeedsOwner("uncommitted_work", problem, hint)


@contextmanager
def copy_here(session: Session, ref: GoalRef, purpose: str) -> Iterator[Job]:
    """The trunk in a worktree of this machine's, for what records nothing."""
    goal, sites = session.store.goal(ref), session.sites(ref)
    with held(sites.held_path(goal), session.home, f"{purpose} goal {goal.id}"):
        try:
            trunk = Job(session.journal(ref), sites, level_for_checks(goal.spec.wall))
            trunk.align()
            yield trunk
        finally:
            sites.clear_away(goal, wholly=True)


def ask(session: Session, ref: GoalRef, errand: Errand, key: Key | None = None) -> ErrandDone:
    """Have a worker do it, and wait. It stays asked if the wait is given up."""
    store, seq = session.store, session.rows.head(ref).seq
    session.journal(ref).write_as_owner(AskWorker(errand), key)
    if key and (reply := session.rows.reply(ref.project, key)):
        seq = reply.after_seq
    asked, began = False, time.monotonic()
    for events in watch(session, ref, seq):
        for event in events:
            if asked and isinstance(event, ErrandDone) and event.errand == errand:
                if event.refusal:
                    raise Refused(*event.refusal)
                return event
            asked |= isinstance(event, ErrandAsked) and event.errand == errand
        if time.monotonic() - began > session.longest_wait_s and errand in store.goal(ref).errands:
            raise NothingToDo("not_yet", "A worker has been asked, and has not finished yet.", "Look again later.")
    raise Interrupted


def watch(session: Session, ref: GoalRef, after: int) -> Iterator[list[Event]]:
    """What others have recorded, a few times a second, until the owner stops it. The observer is told all of it."""
    store, observer, clock = session.store, session.observer, session.clock
    told, last_sign = False, clock.now()
    while not observer.stop.is_set():
        entries = list(store.rows.entries(ref, after=after)) if store.rows.head(ref).seq > after else []
        events, goal = list(map(store.decoded, entries)), store.goal(ref)
        after = entries[-1].seq if entries else after
        for entry, event in zip(entries, events, strict=True):
            if entry.actor != str(session.caller):  # it is told of its own as they are written
                observer.recorded(event, goal)
        yield events
        decision = should_run(goal, clock.now())
        if events or not _awaits_a_worker(goal, decision, clock.now()):
            last_sign = clock.now()
        elif not told and (clock.now() - last_sign).total_seconds() > QUIET_S:
            last_sign, told = clock.now(), not store.is_tended(ref)
            if told:
                observer.notice(NO_WORKER)
        observer.working(goal, decision.reason)
        clock.sleep(clock.nap_s)


def _awaits_a_worker(goal: Goal, decision: Decision, now: datetime) -> bool:
    """There is something for one to do, and none is seen to be at work."""
    leases = [turn.lease for turn in goal.held_turns() if turn.lease]
    if any(lease.machine and lease.expires_at > now for lease in leases):
        return False
    return bool(goal.turns_to_take_up("", now)) or decision.decision in ("run", "monitor")


def wait_for_tending(session: Session, ref: GoalRef, patience_s: float) -> None:
    """Until the workers have done all that needs no model."""
    began = session.clock.now()
    for _ in watch(session, ref, session.rows.head(ref).seq):
        now = session.clock.now()
        if should_run(session.store.goal(ref), now).decision != "monitor" or (now - began).total_seconds() > patience_s:
            return
