"""Doing in a shared goal's workspace what was asked from elsewhere. Each errand is safe to do again after a kill."""

from goalkeeper.errors import BadInput, NeedsOwner, Refused
from goalkeeper.kernel.team.commands import FinishErrand, require_no_turn
from goalkeeper.kernel.team.errand import Errand
from goalkeeper.kernel.team.events import ErrandDone
from goalkeeper.runner import merge_queue, refresh
from goalkeeper.runner.files import rewind, undo
from goalkeeper.runner.job import Job


def serve(trunk: Job, errand: Errand) -> None:
    try:
        done = _carry_out(trunk, errand)
        merge_queue.move_files(trunk)
    except (BadInput, NeedsOwner, Refused) as refusal:
        done = ErrandDone(errand, refusal=(refusal.code, refusal.message, refusal.hint))
    trunk.journal.write(FinishErrand(done))


def _carry_out(trunk: Job, errand: Errand) -> ErrandDone:
    if errand.kind == "verify":
        known = trunk.work.verdicts
        refresh.bring_up_to_date(trunk)  # a revision's files may have yet to come in
        if trunk.work.verdicts == known:
            refresh.run_checks(trunk)
        return ErrandDone(errand)
    require_no_turn(trunk.goal)
    if errand.kind == "undo":
        return ErrandDone(errand, files=tuple(undo.undo(trunk, errand.todo)))
    rewind.require_turn(trunk.goal, errand.to_turn)
    return ErrandDone(errand, rewind.roll_back(trunk, errand.to_turn, "owner"))
