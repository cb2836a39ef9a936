"""Which turn a regression is rolled back to, where the checks of the turns before it were shortened."""

from msgspec.structs import replace

from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.turns.events import Validated
from goalkeeper.runner.held_lane import HeldLane


def best_turn(lane: HeldLane) -> int:
    """The latest turn whose tree is seen to lose nothing when the whole of every check runs on it."""
    goal, work = lane.goal, lane.work
    versions = {(name, check.version) for name, check in goal.checks.items()}
    for turn in reversed(work.suspects[:-1]):
        *_, found = (e.validation for e in lane.store.events(lane.journal.ref, turn=turn) if isinstance(e, Validated))
        then = {v.check: v for v in found.verdicts if (v.check, v.check_version) in versions}
        against = replace(work, verdicts=work.verdicts | then)
        if not any(v.lost for v in lane.verifier.judge_all(goal, against, found.kept.tree, known_tests.after_turn)):
            return turn
    return work.best_turn
