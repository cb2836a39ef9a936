"""Ending the attempt of a host that was still running when its runner was killed."""

from msgspec.structs import replace

from goalkeeper.hosts import registry
from goalkeeper.hosts.base import Itemising
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.state import Meter, Turn
from goalkeeper.runner.attempt import assignment_for, end_attempt, work_left
from goalkeeper.runner.job import Job
from goalkeeper.runner.late_changes import as_of
from goalkeeper.runner.watch import TIME_EVERY_S
from goalkeeper.workspace import disk
from goalkeeper.workspace.attempts import AttemptFolder
from goalkeeper.workspace.private_tree import Taken

GRACE_S = 0.3  # the heartbeat comes every 0.1 s
_WORKER_LOST = Failure("interrupted", "its worker stopped answering")


def end_cut_off_attempt(job: Job, turn: Turn) -> None:
    """Its files are judged and its usage is charged. Its result is not read: it may have come after the lease."""
    folder = AttemptFolder(job.sites.folder, job.goal.id, turn.attempt.start)
    if turn.attempt.machine != job.journal.machine:  # its files are out of reach, so the turn is tried again
        end_attempt(job, folder, turn.meter, Taken(turn.attempt.before), _WORKER_LOST, result=None)
        return
    meter = _fullest_meter(job, turn, folder)
    if not job.turn_site.is_there():
        job.prepare_tree(turn.attempt.began or turn.attempt.before)
    left, seconds = work_left(job), turn.meter.seconds
    if last_beat := disk.status_of(str(folder.heartbeat)):
        ran_s = last_beat.st_mtime - turn.attempt.started_at.timestamp()
        # The meter is never further behind than that, so any more is time in which the machine slept.
        seconds = max(seconds, min(round(ran_s, 3), seconds + TIME_EVERY_S, job.goal.spec.host.turn_timeout_s))
        if job.turn_site.tree is None:  # the first release drove turns in the checkout
            left = Taken(as_of(job, turn.attempt.before, left.checkpoint, last_beat.st_mtime + GRACE_S))
    failure = Failure("interrupted", "the runner was cut off")
    end_attempt(job, folder, replace(meter, seconds=seconds), left, failure, result=None)


def _fullest_meter(job: Job, turn: Turn, folder: AttemptFolder) -> Meter:
    if not registry.has(turn.attempt.host):
        return turn.meter
    host, assignment, meter = registry.load(turn.attempt.host), assignment_for(job, turn, folder), turn.meter
    on_disk = host.usage_on_disk(assignment, meter.session)
    if on_disk.tokens <= meter.usage.tokens:
        return meter
    spends = host.spends_on_disk(assignment, meter.session) if isinstance(host, Itemising) else meter.spends
    return replace(meter, usage=on_disk, spends=spends)
