"""Doing in a shared goal's workspace what was asked from elsewhere. Each errand is safe to do again after a kill."""

from goalkeeper.errors import BadInput, NeedsOwner, Refused
from goalkeeper.kernel.team.commands import AnswerRequest, require_no_turn
from goalkeeper.kernel.team.events import WorkerAnswered
from goalkeeper.kernel.team.request import WorkerRequest
from goalkeeper.runner import merge_queue, refresh
from goalkeeper.runner.files import rewind, undo
from goalkeeper.runner.held_lane import HeldLane


def serve(trunk: HeldLane, request: WorkerRequest) -> None:
    try:
        done = _carry_out(trunk, request)
        merge_queue.move_files(trunk)
    except (BadInput, NeedsOwner, Refused) as refusal:
        done = WorkerAnswered(request, refusal=(refusal.code, refusal.message, refusal.hint))
    trunk.journal.write(AnswerRequest(done))


def _carry_out(trunk: HeldLane, request: WorkerRequest) -> WorkerAnswered:
    if request.kind == "verify":
        known = trunk.work.verdicts
        refresh.bring_up_to_date(trunk)  # a revision's files may have yet to come in
        if trunk.work.verdicts == known:
            refresh.run_checks(trunk)
        return WorkerAnswered(request)
    require_no_turn(trunk.goal)
    if request.kind == "undo":
        return WorkerAnswered(request, files=tuple(undo.undo(trunk, request)))
    rewind.require_turn(trunk.goal, request.to_turn)
    return WorkerAnswered(request, rewind.roll_back(trunk, request.to_turn, "owner"))
