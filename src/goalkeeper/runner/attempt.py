"""The first phase of a turn: one start of the host, and ending it in the log however it went."""

from functools import partial
from typing import NamedTuple, NoReturn

from msgspec.structs import replace

from goalkeeper.errors import NeedsOwner
from goalkeeper.hosts import prices, registry
from goalkeeper.hosts.base import Assignment
from goalkeeper.hosts.drive import drive
from goalkeeper.hosts.forgetting import forget_session
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.checkpoint import Checkpoint
from goalkeeper.kernel.commands.attempts import AbandonAttempt, EndAttempt, ReportMeter, StartAttempt
from goalkeeper.kernel.failure import Failure
from goalkeeper.kernel.spec import HostSpec
from goalkeeper.kernel.staffing import next_host
from goalkeeper.kernel.turn import Ending, Meter, Turn
from goalkeeper.runner import braking, drafting, readiness, results
from goalkeeper.runner.job import Job
from goalkeeper.runner.notes import NoteTaker
from goalkeeper.runner.prompts import briefs, drafter, prompt
from goalkeeper.runner.tools.serving import tools_served
from goalkeeper.runner.watch import Watch
from goalkeeper.sandbox.capture import Capture
from goalkeeper.workspace import disk
from goalkeeper.workspace.attempts import AttemptFolder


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
    host, level = next_host(goal, todo, job.journal.clock.now()), job.level
    if host.name != goal.spec.host.name:
        spec = replace(goal.spec, host=host)
        readiness.require_meterable(spec)
        registry.load(host.name or "").require(job.sites.env, job.site.root, host.command)
        _, level = readiness.isolate(spec, job.sites.env, job.site.root, job.sites.home, job.observer)
    folder = AttemptFolder(job.sites.folder, goal.id, goal.ledger.turns + 1)
    folder.prepare()
    prices.require_readable(job.sites.env)
    if duty == "draft":
        text = drafter.build(job, goal.todos[todo], folder.result)
    elif duty:
        text = briefs.build(job, goal.todos[todo], duty, folder.exchange)
    else:
        text = prompt.build(goal, goal.todos[todo], folder.result, job.store, job.journal.ref.project)
    stored = job.store.put_text(text)
    start = partial(StartAttempt, todo=todo, host=host.name or "", wall=level, prompt=stored, can=can, model=host.model)
    job.journal.lease(partial(start, ttl_s=job.journal.lease_s, machine=job.journal.machine))
    return Claim(host, level, text, folder)


def run(job: Job, claimed: Claim) -> None:
    folder, host = claimed.folder, registry.load(claimed.host.name or "")
    confinement, turn, reader = job.site.confinement, job.journal.turn, job.journal.turn.reads_only
    stage = drafting.stage_for(job, turn.todo, folder, claimed.level) if turn.kind == "draft" else None
    wall = (confinement.for_reader if reader else confinement.for_turn)(folder.tmp, folder.exchange)
    wall = (stage and stage.wall) or wall
    also_writable = tuple(path for path in wall.writable if path not in (job.site.root, folder.exchange))
    with Capture(folder.log) as log, tools_served(job, folder) as relay:
        assignment = replace(
            assignment_for(job, job.journal.turn, folder),
            prompt=claimed.prompt,
            writable=also_writable,
            reminder=prompt.reminder(job.goal, job.goal.todos[job.journal.turn.todo]),
            relay=relay,
        )
        if stage:
            assignment = replace(assignment, workspace=stage.seen_as, env=stage.env)
        watch = Watch(job, folder, assignment, claimed.host.turn_timeout_s)
        ended = drive(host, assignment, wall if claimed.level == "enforced" else None, log, watch)
    if ended.warning:
        job.observer.notice(ended.warning)
    if not job.site.is_there():
        _abandon(job, watch.meter(ended.progress))
    result = results.written_result(folder.result, ended.answer, reader=reader)
    drafted = drafting.tree_left_in(job, stage) if stage else None
    end_attempt(job, folder, watch.meter(ended.progress), job.checkpoints.take(), ended.failure, result, drafted)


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
        model=turn.attempt.model,
        command=host.command,
        usd_left=braking.usd_left(job.store, job.journal.ref, turn),
    )


def end_attempt(
    job: Job,
    folder: AttemptFolder,
    meter: Meter,
    after: Checkpoint,
    failure: Failure | None,
    result: bytes | None,
    drafted: str | None = None,
) -> None:
    def stored(content: bytes) -> str:
        return job.store.put_text(job.site.redact(content.decode(errors="replace")))

    turn, ref = job.journal.turn, job.journal.ref
    NoteTaker(job, folder.notes).take(ended=True)
    if turn.kind == "draft" or (turn.reads_only and turn.attempt.wall == "enforced"):
        after = turn.attempt.before  # it wrote nothing here, so what changed meanwhile is the owner's
    if turn.kind == "draft" and registry.has(turn.attempt.host):  # its transcript has the held-out tests
        forget_session(
            registry.load(turn.attempt.host), job.site.confinement.env, meter.session, turn.attempt.started_at
        )
    shown = job.store.live_log(ref, turn.number) if turn.attempt.machine != job.journal.machine else b""
    cut = result is not None and len(result) > results.LIMIT_BYTES
    ending = Ending(
        after=after,
        log=stored(folder.read_log() or shown),
        failure=failure and replace(failure, detail=job.site.redact(failure.detail)),
        result=stored(result[: results.TEXT_BYTES] if cut else result) if result else None,
        result_cut=cut,
        drafted=drafted,
    )
    job.journal.write_leased(partial(EndAttempt, meter=meter, ending=ending))
    disk.destroy(str(folder.path))
    if job.goal.shared:
        job.store.show_log(ref, turn.number, None)
