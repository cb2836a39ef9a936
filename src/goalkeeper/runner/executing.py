"""Running a host for one attempt, and gathering what it leaves, also where its runner was killed."""

from functools import partial
from typing import NoReturn

from msgspec.structs import replace

from goalkeeper.errors import NeedsOwner
from goalkeeper.hosts import registry
from goalkeeper.hosts.base import Assignment, Itemising
from goalkeeper.hosts.drive import drive
from goalkeeper.hosts.forgetting import forget_session
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.spec import HostSpec
from goalkeeper.kernel.turns.attempts import AbandonAttempt, ReportMeter
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.state import Meter, Turn
from goalkeeper.runner import braking
from goalkeeper.runner.acceptance import drafting
from goalkeeper.runner.files import in_place
from goalkeeper.runner.files.late_changes import as_of
from goalkeeper.runner.job import Job
from goalkeeper.runner.prompts import prompt
from goalkeeper.runner.results import parsing
from goalkeeper.runner.results.notes import NoteTaker
from goalkeeper.runner.settle import Submission
from goalkeeper.runner.supervision import TIME_EVERY_S, Supervisor
from goalkeeper.runner.tools.serving import tools_served
from goalkeeper.sandbox.capture import Capture
from goalkeeper.workspace import disk
from goalkeeper.workspace.attempts import AttemptFolder
from goalkeeper.workspace.private_tree import Taken

GRACE_S = 0.3  # the heartbeat comes every 0.1 s


def execute(job: Job, host_spec: HostSpec, level: WallLevel, text: str, folder: AttemptFolder) -> Submission:
    """Runs the host of the held turn behind the wall, with `text` as its prompt, until it ends or is ended."""
    site, turn = job.turn_site, job.journal.turn
    confinement = site.confinement
    stage = drafting.stage_for(job, turn.todo, folder, level) if turn.kind == "draft" else None
    wall = (confinement.for_reader if turn.reads_only else confinement.for_turn)(folder.tmp, folder.exchange)
    wall = (stage and stage.wall) or wall
    with Capture(folder.log) as log, tools_served(job, folder) as relay:
        assignment = replace(
            _assignment(job, turn, folder),
            prompt=text,
            writable=tuple(path for path in wall.writable if path not in (site.root, folder.exchange)),
            reminder=prompt.reminder(job.goal, job.goal.todos[turn.todo]),
            relay=relay,
            withheld=confinement.access.withheld,
        )
        if stage:
            assignment = replace(assignment, workspace=stage.seen_as, env=stage.env)
        supervisor = Supervisor(job, folder, assignment, host_spec.turn_timeout_s)
        host = registry.load(host_spec.name or "")
        ended = drive(host, assignment, wall if level == "enforced" else None, log, supervisor)
    job.journal.report_refusals(ended.refused)
    if ended.warning:
        job.observer.notice(ended.warning)
    if not site.is_there():
        _abandon(job, supervisor.meter(ended.progress))
    result = parsing.written_result(folder.result, ended.answer, reader=turn.reads_only)
    drafted = drafting.tree_left_in(job, stage) if stage else None
    submission = _gathered(job, folder, supervisor.meter(ended.progress), _work_left(job), ended.failure)
    return submission._replace(result=result, drafted=drafted)


def left_by_a_killed_runner(job: Job, turn: Turn) -> Submission:
    """Its files are judged and its usage is charged. Its result is not read: it may have come after the lease."""
    folder = AttemptFolder(job.sites.folder, job.goal.id, turn.attempt.start)
    if turn.attempt.machine != job.journal.lock.machine:  # its files are out of reach, so the turn is tried again
        lost = Failure("interrupted", "its worker stopped answering")
        submission = _gathered(job, folder, turn.meter, Taken(turn.attempt.before), lost)
        return submission._replace(log=submission.log or job.store.live_log(job.journal.ref, turn.number))
    meter = _fullest_meter(job, turn, folder)
    if not job.turn_site.is_there():
        job.prepare_tree(turn.attempt.began or turn.attempt.before)
    left, seconds = _work_left(job), turn.meter.seconds
    if last_beat := disk.status_of(str(folder.heartbeat)):
        ran_s = last_beat.st_mtime - turn.attempt.started_at.timestamp()
        # The meter is never further behind than that, so any more is time in which the machine slept.
        seconds = max(seconds, min(round(ran_s, 3), seconds + TIME_EVERY_S, job.goal.spec.host.turn_timeout_s))
        if job.turn_site.tree is None:  # the first release drove turns in the checkout
            left = Taken(as_of(job, turn.attempt.before, left.checkpoint, last_beat.st_mtime + GRACE_S))
    failure = Failure("interrupted", "the runner was cut off")
    return _gathered(job, folder, replace(meter, seconds=seconds), left, failure)


def _gathered(job: Job, folder: AttemptFolder, meter: Meter, left: Taken, failure: Failure | None) -> Submission:
    turn = job.journal.turn
    NoteTaker(job, folder.notes).take(ended=True)
    if turn.kind == "draft" or (turn.reads_only and turn.attempt.wall == "enforced"):
        left = Taken(turn.attempt.before)  # it wrote nothing here
    if turn.kind == "draft" and registry.has(turn.attempt.host):  # its transcript has the held-out tests
        host = registry.load(turn.attempt.host)
        forget_session(host, job.site.confinement.env, meter.session, turn.attempt.started_at)
    return Submission(
        left.checkpoint, meter, failure, log=folder.read_log(), conflicts=left.conflicts, scratch=folder.path
    )


def _work_left(job: Job) -> Taken:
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


def _assignment(job: Job, turn: Turn, folder: AttemptFolder) -> Assignment:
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


def _fullest_meter(job: Job, turn: Turn, folder: AttemptFolder) -> Meter:
    if not registry.has(turn.attempt.host):
        return turn.meter
    host, assignment, meter = registry.load(turn.attempt.host), _assignment(job, turn, folder), turn.meter
    on_disk = host.usage_on_disk(assignment, meter.session)
    if on_disk.tokens <= meter.usage.tokens:
        return meter
    spends = host.spends_on_disk(assignment, meter.session) if isinstance(host, Itemising) else meter.spends
    return replace(meter, usage=on_disk, spends=spends)
