"""An attempt in a race: it gets a side lane, and once its host has ended the checks score it there.

The kernel chooses among the scores. The chosen turn is then settled in its todo's own lane, as any other is.
"""

from contextlib import suppress
from functools import partial

from goalkeeper.errors import Interrupted
from goalkeeper.kernel.races.commands import ScoreAttempt
from goalkeeper.kernel.turns.result import Result
from goalkeeper.kernel.turns.state import Ending
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.merge_queue import has_changed_its_toolchain
from goalkeeper.runner.results import parsing
from goalkeeper.runner.validation import validate
from goalkeeper.sandbox.capture import clip
from goalkeeper.workspace.relocation import Relocation

FILES_NAMED = 10
SUMMARY_BYTES = 1_000


def step_aside(lane: HeldLane) -> HeldLane:
    """Makes the side lane of the attempt that has just been claimed, with what earlier turns have installed."""
    side, tree = lane.in_lane(lane.journal.turn.lane), lane.turn_workspace.tree
    installed = tree.ignored.changed_dependencies(lane.work.checkpoint.tree) if tree else []
    if tree and installed and not has_changed_its_toolchain(lane):
        copier = Relocation(tree.root, side.workspace.root)
        for part in installed:
            copier.copy(part)
        side.vouch_for(side.workspace, installed)
    return side


def score(lane: HeldLane) -> None:
    """The checks see only its files, so no reason that it gives for editing a test can help it to win."""
    if (turn := lane.journal.held) is None or (ending := turn.ending) is None:
        return  # its host failed before any work, and it is out of the race
    lane.follow_revision()
    said, found = _result_in(lane, ending), None
    try:
        found = None if turn.beaten_by else validate(lane, turn, ending)
    except Interrupted:
        if not lane.journal.beaten_by:
            raise
    files = sorted(lane.checkpoints.changes(turn.attempt.before.tree, ending.after.tree))[:FILES_NAMED]
    outcome, summary = (said.outcome, clip(said.summary, SUMMARY_BYTES)) if said else (None, "")
    lane.journal.write_leased(partial(ScoreAttempt, found=found, outcome=outcome, summary=summary, files=tuple(files)))


def _result_in(lane: HeldLane, ending: Ending) -> Result | None:
    with suppress(parsing.Malformed):
        return parsing.parse(lane.store.get_text(ending.result), cut=ending.result_cut) if ending.result else None
    return None
