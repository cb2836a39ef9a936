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
from goalkeeper.runner.held_lane import HeldLane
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


def execute(lane: HeldLane, host_spec: HostSpec, level: WallLevel, text: str, folder: AttemptFolder) -> Submission:
    """Runs the host of the held turn behind the wall, with `text` as its prompt, until it ends or is ended."""
    workspace, turn = lane.turn_workspace, lane.journal.turn
    confinement = workspace.confinement
    stage = drafting.stage_for(lane, turn.todo, folder, level) if turn.kind == "draft" else None
    wall = (confinement.for_reader if turn.reads_only else confinement.for_turn)(folder.tmp, folder.exchange)
    wall = (stage and stage.wall) or wall
    with Capture(folder.log) as log, tools_served(lane, folder) as relay:
        assignment = replace(
            _assignment(lane, turn, folder),
            prompt=text,
            writable=tuple(path for path in wall.writable if path not in (workspace.root, folder.exchange)),
            reminder=prompt.reminder(lane.goal, lane.goal.todos[turn.todo]),
            relay=relay,
            withheld=confinement.access.withheld,
        )
        if stage:
            assignment = replace(assignment, workspace=stage.seen_as, env=stage.env)
        supervisor = Supervisor(lane, folder, assignment, host_spec.turn_timeout_s)
        host = registry.load(host_spec.name or "", host_spec.command)
        ended = drive(host, assignment, wall if level == "enforced" else None, log, supervisor)
    lane.journal.report_refusals(ended.refused)
    if ended.warning:
        lane.observer.notice(ended.warning)
    if not workspace.is_there():
        _abandon(lane, supervisor.meter(ended.progress))
    result = parsing.written_result(folder.result, ended.answer, reader=turn.reads_only)
    drafted = drafting.tree_left_in(lane, stage) if stage else None
    submission = _gathered(lane, folder, supervisor.meter(ended.progress), _work_left(lane), ended.failure)
    return submission._replace(result=result, drafted=drafted)


def left_by_a_killed_runner(lane: HeldLane, turn: Turn) -> Submission:
    """What a host left when its runner was killed. Its result is not read, since it may have come too late."""
    folder = AttemptFolder(lane.workspaces.folder, lane.goal.id, turn.attempt.start)
    if turn.attempt.machine != lane.journal.lock.machine:  # its files are out of reach, so the turn is tried again
        lost = Failure("interrupted", "its worker stopped answering")
        submission = _gathered(lane, folder, turn.meter, Taken(turn.attempt.before), lost)
        return submission._replace(log=submission.log or lane.store.live_log(lane.journal.ref, turn.number))
    meter = _fullest_meter(lane, turn, folder)
    if not lane.turn_workspace.is_there():
        lane.prepare_tree(turn.attempt.began or turn.attempt.before)
    left, seconds = _work_left(lane), turn.meter.seconds
    if last_beat := disk.status_of(str(folder.heartbeat)):
        ran_s = last_beat.st_mtime - turn.attempt.started_at.timestamp()
        # The meter is never further behind than that, so any more is time in which the machine slept.
        seconds = max(seconds, min(round(ran_s, 3), seconds + TIME_EVERY_S, lane.goal.spec.host.turn_timeout_s))
        if lane.turn_workspace.tree is None:  # the first release drove turns in the checkout
            left = Taken(as_of(lane, turn.attempt.before, left.checkpoint, last_beat.st_mtime + GRACE_S))
    failure = Failure("interrupted", "the runner was cut off")
    return _gathered(lane, folder, replace(meter, seconds=seconds), left, failure)


def _gathered(lane: HeldLane, folder: AttemptFolder, meter: Meter, left: Taken, failure: Failure | None) -> Submission:
    turn = lane.journal.turn
    NoteTaker(lane, folder.notes).take(ended=True)
    if turn.kind == "draft" or (turn.reads_only and turn.attempt.wall == "enforced"):
        left = Taken(turn.attempt.before)  # it wrote nothing here
    if turn.kind == "draft" and registry.has(turn.attempt.host):  # its transcript has the held-out tests
        host = registry.load(turn.attempt.host, _assignment(lane, turn, folder).command)
        forget_session(host, lane.workspace.confinement.env, meter.session, turn.attempt.started_at)
    return Submission(
        left.checkpoint, meter, failure, log=folder.read_log(), conflicts=left.conflicts, scratch=folder.path
    )


def _work_left(lane: HeldLane) -> Taken:
    """What the agent of the held turn has made, where it worked."""
    workspace = lane.turn_workspace
    taken = workspace.tree.take() if workspace.tree else Taken(workspace.checkpoints.take())
    if taken.has_strayed:
        lane.observer.notice("The agent reset, rebased or switched to another commit. Only its own changes land.")
    if workspace.tree and workspace.tree.ignored.was_cleaned():  # the checks need them
        lane.borrow(workspace)
    lands_in_place = lane.goal.branch is None and workspace.tree is not None
    return taken._replace(checkpoint=in_place.signed(lane, taken.checkpoint)) if lands_in_place else taken


def _abandon(lane: HeldLane, meter: Meter) -> NoReturn:
    number, has_checkout = lane.journal.turn.number, lane.workspaces.checkout_root.is_dir()
    gone = lane.turn_workspace.root if has_checkout else lane.workspaces.checkout_root
    lane.journal.write_leased(partial(ReportMeter, meter=meter))
    lane.journal.write_leased(partial(AbandonAttempt, cause=Failure("interrupted", "its workspace was deleted")))
    raise NeedsOwner(
        "worktree_gone",
        f"{gone} was deleted during turn {number}. That turn's work is lost, and its todo is free again.",
        "`goalkeeper run` makes it anew from the last checkpoint." if has_checkout else "Bring the folder back.",
    )


def _assignment(lane: HeldLane, turn: Turn, folder: AttemptFolder) -> Assignment:
    goal, confinement = lane.goal, lane.turn_workspace.confinement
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
        usd_left=braking.usd_left(lane.store, lane.journal.ref, turn),
    )


def _fullest_meter(lane: HeldLane, turn: Turn, folder: AttemptFolder) -> Meter:
    if not registry.has(turn.attempt.host):
        return turn.meter
    assignment, meter = _assignment(lane, turn, folder), turn.meter
    host = registry.load(turn.attempt.host, assignment.command)
    on_disk = host.usage_on_disk(assignment, meter.session)
    if on_disk.tokens <= meter.usage.tokens:
        return meter
    spends = host.spends_on_disk(assignment, meter.session) if isinstance(host, Itemising) else meter.spends
    return replace(meter, usage=on_disk, spends=spends)
