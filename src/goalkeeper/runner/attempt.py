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
from goalkeeper.kernel.spec import HostSpec
from goalkeeper.kernel.turns.attempts import AbandonAttempt, EndAttempt, ReportMeter, StartAttempt
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.staffing import next_host
from goalkeeper.kernel.turns.state import Ending, Meter, Turn
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.runner import braking, drafting, in_place, readiness, refusals, results
from goalkeeper.runner.job import Job
from goalkeeper.runner.notes import NoteTaker
from goalkeeper.runner.prompts import briefs, drafter, prompt
from goalkeeper.runner.tools.serving import tools_served
from goalkeeper.runner.watch import Watch
from goalkeeper.sandbox.capture import Capture
from goalkeeper.workspace import disk
from goalkeeper.workspace.attempts import AttemptFolder
from goalkeeper.workspace.private_tree import Taken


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
    began = _starting_point(job)
    job.prepare_tree(began)
    folder = AttemptFolder(job.sites.folder, goal.id, goal.books.ledger.turns + 1)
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
    job.journal.lease(partial(start, ttl_s=job.journal.lease_s, machine=job.journal.machine, began=began))
    return Claim(host, level, text, folder)


def _starting_point(job: Job) -> Checkpoint:
    """The recorded checkpoint, or the checkout if an agent has left work there for this one to go on with."""
    if job.site.tree:
        return job.work.checkpoint
    in_place.require_at_rest(job, "no turn was started")
    left = next((turn.attempt for turn in job.goal.turns.values() if turn.released), None)
    return (left.began or job.checkpoints.take()) if left else job.work.checkpoint


def run(job: Job, claimed: Claim) -> None:
    folder, host = claimed.folder, registry.load(claimed.host.name or "")
    site = job.turn_site
    confinement, turn, reader = site.confinement, job.journal.turn, job.journal.turn.reads_only
    stage = drafting.stage_for(job, turn.todo, folder, claimed.level) if turn.kind == "draft" else None
    wall = (confinement.for_reader if reader else confinement.for_turn)(folder.tmp, folder.exchange)
    wall = (stage and stage.wall) or wall
    also_writable = tuple(path for path in wall.writable if path not in (site.root, folder.exchange))
    with Capture(folder.log) as log, tools_served(job, folder) as relay:
        assignment = replace(
            assignment_for(job, job.journal.turn, folder),
            prompt=claimed.prompt,
            writable=also_writable,
            reminder=prompt.reminder(job.goal, job.goal.todos[job.journal.turn.todo]),
            relay=relay,
            withheld=confinement.access.withheld,
        )
        if stage:
            assignment = replace(assignment, workspace=stage.seen_as, env=stage.env)
        watch = Watch(job, folder, assignment, claimed.host.turn_timeout_s)
        ended = drive(host, assignment, wall if claimed.level == "enforced" else None, log, watch)
    refusals.report(job.journal, ended.refused)
    if ended.warning:
        job.observer.notice(ended.warning)
    if not site.is_there():
        _abandon(job, watch.meter(ended.progress))
    result = results.written_result(folder.result, ended.answer, reader=reader)
    drafted = drafting.tree_left_in(job, stage) if stage else None
    end_attempt(job, folder, watch.meter(ended.progress), work_left(job), ended.failure, result, drafted)


def work_left(job: Job) -> Taken:
    """What the agent of the held turn has made, where it worked."""
    site = job.turn_site
    taken = site.tree.take() if site.tree else Taken(site.checkpoints.take())
    if taken.has_strayed:
        job.observer.notice("The agent reset, rebased or switched to another commit. Only its own changes land.")
    if site.tree and site.tree.ignored.was_cleaned():  # the checks need them
        job.borrow(site)
    return taken if site is job.site else taken._replace(checkpoint=in_place.signed(job, taken.checkpoint))


def _abandon(job: Job, meter: Meter) -> NoReturn:
    number, has_checkout = job.journal.turn.number, job.sites.place.workspace.is_dir()
    gone = job.turn_site.root if has_checkout else job.sites.place.workspace
    job.journal.write_leased(partial(ReportMeter, meter=meter))
    job.journal.write_leased(partial(AbandonAttempt, cause=Failure("interrupted", "its workspace was deleted")))
    raise NeedsOwner(
        "worktree_gone",
        f"{gone} was deleted during turn {number}. That turn's work is lost, and its todo is free again.",
        "`goalkeeper run` makes it anew from the last checkpoint." if has_checkout else "Bring the folder back.",
    )


def assignment_for(job: Job, turn: Turn, folder: AttemptFolder) -> Assignment:
    goal, confinement = job.goal, job.turn_site.confinement
    host = goal.spec.host_for(turn.attempt.host, turn.kind)
    return Assignment(
        goal=goal.id,
        todo=turn.todo,
        turn=turn.number,
        attempt=turn.attempt.number,
        kind=turn.kind,
        prompt="",
        workspace=confinement.workspace,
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
    taken: Taken,
    failure: Failure | None,
    result: bytes | None,
    drafted: str | None = None,
) -> None:
    def stored(content: bytes) -> str:
        return job.store.put_text(job.site.redact(content.decode(errors="replace")))

    turn, ref = job.journal.turn, job.journal.ref
    NoteTaker(job, folder.notes).take(ended=True)
    if turn.kind == "draft" or (turn.reads_only and turn.attempt.wall == "enforced"):
        taken = Taken(turn.attempt.before)  # it wrote nothing here
    if turn.kind == "draft" and registry.has(turn.attempt.host):  # its transcript has the held-out tests
        forget_session(
            registry.load(turn.attempt.host), job.site.confinement.env, meter.session, turn.attempt.started_at
        )
    shown = job.store.live_log(ref, turn.number) if turn.attempt.machine != job.journal.machine else b""
    cut = result is not None and len(result) > results.LIMIT_BYTES
    ending = Ending(
        after=taken.checkpoint,
        log=stored(folder.read_log() or shown),
        failure=failure and replace(failure, detail=job.site.redact(failure.detail)),
        result=stored(result[: results.TEXT_BYTES] if cut else result) if result else None,
        result_cut=cut,
        drafted=drafted,
        conflicts=taken.conflicts,
    )
    job.journal.write_leased(partial(EndAttempt, meter=meter, ending=ending))
    disk.destroy(str(folder.path))
    if job.goal.shared:
        job.store.show_log(ref, turn.number, None)
