"""The first phase of a turn: one start of the host, and ending it in the log however it went."""

import time
from functools import partial
from typing import NamedTuple, NoReturn

from msgspec.structs import replace

from goalkeeper.errors import NeedsOwner
from goalkeeper.hosts import news, registry
from goalkeeper.hosts.base import Assignment, Progress
from goalkeeper.hosts.drive import drive
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.checkpoint import Checkpoint
from goalkeeper.kernel.commands.attempts import AbandonAttempt, EndAttempt, ReportMeter, StartAttempt
from goalkeeper.kernel.failure import Failure
from goalkeeper.kernel.ledger import limits_reached
from goalkeeper.kernel.spec import HostSpec
from goalkeeper.kernel.turn import Ending, Meter, Turn
from goalkeeper.runner import briefs, prompt, readiness, results
from goalkeeper.runner.job import Job
from goalkeeper.runner.notes import NoteTaker
from goalkeeper.runner.serving import tools_served
from goalkeeper.sandbox.capture import Capture
from goalkeeper.workspace import disk
from goalkeeper.workspace.attempts import AttemptFolder

USAGE_EVERY_S = 2  # a busy agent must not flood the log
TIME_EVERY_S = 60
NOTES_EVERY_S = 1


class Claim(NamedTuple):
    host: HostSpec
    level: WallLevel
    prompt: str
    folder: AttemptFolder


def claim(job: Job, todo: str, can: tuple[str, ...]) -> Claim:
    """Record and charge the attempt, before its host starts."""
    job.follow_revision()
    goal = job.goal
    duty = goal.todos[todo].duty
    host, level = goal.spec.host_for(goal.root_of(todo).host, duty or "work"), job.level
    if host.name != goal.spec.host.name:
        spec = replace(goal.spec, host=host)
        readiness.require_meterable(spec)
        registry.load(host.name or "").require(job.sites.env, job.site.root, host.command)
        _, level = readiness.isolate(spec, job.sites.env, job.site.root, job.sites.home, job.observer)
    folder = AttemptFolder(job.sites.folder, goal.id, goal.ledger.turns + 1)
    folder.prepare()
    if duty:
        text = briefs.build(job, goal.todos[todo], duty, folder.exchange)
    else:
        text = prompt.build(goal, goal.todos[todo], folder.result, job.store, job.journal.ref.project)
    stored = job.store.put_text(text)
    job.journal.lease(
        partial(StartAttempt, todo=todo, host=host.name or "", wall=level, prompt=stored, can=can, model=host.model)
    )
    return Claim(host, level, text, folder)


def run(job: Job, claimed: Claim) -> None:
    folder, host = claimed.folder, registry.load(claimed.host.name or "")
    confinement, reader = job.site.confinement, job.journal.turn.reads_only
    wall = (confinement.for_reader if reader else confinement.for_turn)(folder.tmp, folder.exchange)
    also_writable = tuple(path for path in wall.writable if path not in (job.site.root, folder.exchange))
    with Capture(folder.log) as log, tools_served(job, folder) as relay:
        assignment = replace(
            assignment_for(job, job.journal.turn, folder),
            prompt=claimed.prompt,
            writable=also_writable,
            reminder=prompt.reminder(job.goal, job.goal.todos[job.journal.turn.todo]),
            relay=relay,
        )
        watch = _Watch(job, folder, assignment, claimed.host.turn_timeout_s)
        ended = drive(host, assignment, wall if claimed.level == "enforced" else None, log, watch)
    if not job.site.is_there():
        _abandon(job, watch.meter(ended.progress))
    result = results.written_result(folder.result, ended.answer, reader=reader)
    end_attempt(job, folder, watch.meter(ended.progress), job.checkpoints.take(), ended.failure, result)


def _abandon(job: Job, meter: Meter) -> NoReturn:
    number = job.journal.turn.number
    job.journal.write_leased(partial(ReportMeter, meter=meter))
    job.journal.write_leased(partial(AbandonAttempt, cause=Failure("interrupted", "its workspace was deleted")))
    raise NeedsOwner(
        "worktree_gone",
        f"{job.site.root} was deleted during turn {number}. That turn's work is lost, and its todo is free again.",
        "`goalkeeper run` makes it anew from the last checkpoint." if job.site.worktree else "Bring the folder back.",
    )


def assignment_for(job: Job, turn: Turn, folder: AttemptFolder) -> Assignment:
    goal, confinement = job.goal, job.site.confinement
    host = goal.spec.host_for(turn.attempt.host, turn.kind)
    return Assignment(
        goal=goal.id,
        todo=turn.todo,
        turn=turn.number,
        attempt=turn.attempt.number,
        kind=turn.kind,
        prompt="",
        workspace=job.site.root,
        exchange=folder.exchange,
        marker=confinement.marker,
        started_at=turn.attempt.started_at,
        env=confinement.env,
        level=turn.attempt.wall,
        session=turn.attempt.resumes,
        model=host.model,
        command=host.command,
        usd_left=goal.spec.budget.usd and goal.spec.budget.usd - goal.charged.usage.usd,
    )


def end_attempt(
    job: Job, folder: AttemptFolder, meter: Meter, after: Checkpoint, failure: Failure | None, result: bytes | None
) -> None:
    def stored(content: bytes) -> str:
        return job.store.put_text(job.site.redact(content.decode(errors="replace")))

    turn = job.journal.turn
    NoteTaker(job, folder.notes).take(ended=True)
    if turn.reads_only and turn.attempt.wall == "enforced":
        after = turn.attempt.before  # it could write nothing, so what changed meanwhile is the owner's
    cut = result is not None and len(result) > results.LIMIT_BYTES
    ending = Ending(
        after=after,
        log=stored(folder.read_log()),
        failure=failure and replace(failure, detail=job.site.redact(failure.detail)),
        result=stored(result[: results.TEXT_BYTES] if cut else result) if result else None,
        result_cut=cut,
    )
    job.journal.write_leased(partial(EndAttempt, meter=meter, ending=ending))
    disk.destroy(str(folder.path))


class _Watch:
    """Charges the host as it runs, and ends it when it must stop. None of this needs the agent's help."""

    def __init__(self, job: Job, folder: AttemptFolder, assignment: Assignment, timeout_s: float) -> None:
        self._job = job
        self._heartbeat = folder.heartbeat
        self._timeout_s = timeout_s
        self._notes = NoteTaker(job, folder.notes)
        self._noted_at_s = 0.0
        self._assignment = assignment
        self._told_of = job.journal.turn.attempt.goal_version
        self._began = time.monotonic()

    def meter(self, progress: Progress) -> Meter:
        seconds = round(time.monotonic() - self._began, 3)
        return Meter(
            progress.session,
            progress.usage,
            seconds,
            progress.context,
            progress.window,
            progress.compactions,
            progress.spends,
        )

    def __call__(self, progress: Progress) -> Failure | None:
        meter = self.meter(progress)
        self._heartbeat.touch()
        self._job.journal.keep_lease()
        if self._is_news(meter):
            self._job.journal.write_leased(partial(ReportMeter, meter=meter))
        if meter.seconds - self._noted_at_s >= NOTES_EVERY_S:
            self._noted_at_s = meter.seconds
            self._notes.take(ended=False)
        if (goal := self._job.goal).version != self._told_of:
            self._told_of = goal.version
            news.tell(self._assignment, prompt.news_of(goal, goal.todos[self._assignment.todo]))
        doing = self._job.site.redact(progress.doing) or "the agent is working"
        self._job.observer.working(self._job.goal, doing, self._job.lane)
        return self._reason_to_stop(meter)

    def _is_news(self, meter: Meter) -> bool:
        recorded = self._job.journal.turn.meter
        due_s = USAGE_EVERY_S if meter.usage != recorded.usage else TIME_EVERY_S
        return meter.session != recorded.session or meter.seconds - recorded.seconds >= due_s

    def _reason_to_stop(self, meter: Meter) -> Failure | None:
        goal = self._job.goal
        if self._job.stopped:
            return Failure("interrupted", "the owner stopped the run")
        if goal.lifecycle != "open":
            return Failure("interrupted", f"the goal was {goal.lifecycle}")
        if goal.todos[self._job.journal.turn.todo].orphaned:
            return Failure("interrupted", "a revision dropped its todo")
        if not self._job.site.is_there():
            return Failure("interrupted", "its workspace was deleted")
        recorded = self._job.journal.turn.meter
        spent = goal.charged.plus(usage=meter.usage - recorded.usage, seconds=meter.seconds - recorded.seconds)
        if reached := limits_reached(replace(goal.spec.budget, turns=None), spent):
            return Failure("budget", f"the limit on {reached[0]} was reached")
        if meter.seconds >= self._timeout_s:
            return Failure("timeout", f"it ran for more than {self._timeout_s:g} s")
        return None
