"""Taking up whatever a runner was doing when it was killed. The old processes have been ended by now."""

from pathlib import Path

from msgspec.structs import replace

from goalkeeper.errors import StoreError
from goalkeeper.hosts import registry
from goalkeeper.hosts.base import Itemising
from goalkeeper.kernel.checkpoint import Checkpoint
from goalkeeper.kernel.failure import Failure
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.turn import Meter, Turn
from goalkeeper.runner.attempt import assignment_for, end_attempt
from goalkeeper.runner.job import Job
from goalkeeper.runner.landing import move_files
from goalkeeper.runner.rewind import finish_rollback
from goalkeeper.runner.settlement import settle
from goalkeeper.runner.site import Sites
from goalkeeper.workspace import disk
from goalkeeper.workspace.attempts import AttemptFolder

GRACE_S = 0.3  # the heartbeat comes every 0.1 s


def require_checkpoints(sites: Sites, goal: Goal) -> None:
    checkpoints = sites.checkout(goal.spec).checkpoints
    if not (checkpoints.has(goal.work.start.tree) and checkpoints.has(goal.work.checkpoint.tree)):
        raise StoreError(
            "checkpoints_missing",
            f"The checkpoints of goal {goal.id!r} are missing from {sites.folder}.",
            "Bring them back with `goalkeeper store restore FILE`, or cancel the goal and start it again.",
        )


def recover(trunk: Job) -> None:
    goal = trunk.goal
    move_files(trunk)
    for lane in [lane for lane, work in goal.lanes.items() if work.rolling_back]:
        finish_rollback(trunk.in_lane(lane))
    # A custom runner's claim is its own until it hands in its work, or its lease runs out.
    for turn in [turn for turn in goal.held_turns() if not (turn.is_custom and turn.running)]:
        job = trunk.in_lane(turn.lane)
        job.observer.notice(f"Taking up turn {turn.number} where it was stopped.")
        job.journal.adopt(turn.number)
        if turn.running:
            _end_cut_off_attempt(job, turn)
        settle(job)


def _end_cut_off_attempt(job: Job, turn: Turn) -> None:
    """Its files are judged and its usage is charged. Its result is not read: it may have come after the lease."""
    folder = AttemptFolder(job.sites.folder, job.goal.id, turn.attempt.start)
    meter = _fullest_meter(job, turn, folder)
    after, seconds = job.checkpoints.take(), turn.meter.seconds
    if last_beat := disk.status_of(str(folder.heartbeat)):
        ran_s = last_beat.st_mtime - turn.attempt.started_at.timestamp()
        seconds = max(seconds, min(round(ran_s, 3), job.goal.spec.host.turn_timeout_s))
        if job.site.worktree is None:  # nobody but its agent works in a lane
            after = as_of(job, turn.attempt.before, after, last_beat.st_mtime + GRACE_S)
    failure = Failure("interrupted", "the runner was cut off")
    end_attempt(job, folder, replace(meter, seconds=seconds), after, failure, result=None)


def _fullest_meter(job: Job, turn: Turn, folder: AttemptFolder) -> Meter:
    if not registry.has(turn.attempt.host):
        return turn.meter
    host, assignment, meter = registry.load(turn.attempt.host), assignment_for(job, turn, folder), turn.meter
    on_disk = host.usage_on_disk(assignment, meter.session)
    if on_disk.tokens <= meter.usage.tokens:
        return meter
    spends = host.spends_on_disk(assignment, meter.session) if isinstance(host, Itemising) else meter.spends
    return replace(meter, usage=on_disk, spends=spends)


def as_of(job: Job, before: Checkpoint, now: Checkpoint, moment: float) -> Checkpoint:
    """What changed after the runner died is taken for the owner's, since that is the mistake that loses nothing."""

    def is_later(path: Path) -> bool:
        status = disk.status_of(str(path))
        return status.st_ctime > moment if status else is_later(path.parent)  # a deletion marks its folder

    changes = job.checkpoints.objects.changes(before.tree, now.tree)
    owners = {path: change.old for path, change in changes.items() if is_later(job.site.root / path)}
    owner_used_git = any(is_later(job.site.place.git_dir / name) for name in ("HEAD", "logs/HEAD"))
    return replace(before if owner_used_git else now, tree=job.checkpoints.edit(now.tree, owners))
