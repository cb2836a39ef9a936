"""Rolling the workspace back to how it was after a turn, with the owner's own changes kept."""

from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.acceptance.events import DraftChanged
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.evolve import evolve
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lanes.events import LaneLanded, LaneOpened, LaneRebased, MovedToWorktrees
from goalkeeper.kernel.lifecycle.events import GoalReopened
from goalkeeper.kernel.todos.events import TodoReopened
from goalkeeper.kernel.turns.events import Validated
from goalkeeper.kernel.upkeep.commands import require_unsealed
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.events import OwnerEdited, RollbackBegun
from goalkeeper.kernel.workspace.rollbacks import Achieved, BeginRollback, FinishRollback
from goalkeeper.kernel.workspace.state import TRUNK, Rollback, RollbackCause
from goalkeeper.runner.files.history import checkpoint_after, moves_of
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.store.records import Key
from goalkeeper.workspace import rollback
from goalkeeper.workspace.git.commits import repository_of
from goalkeeper.workspace.rollback import Step

NAMES_LISTED = 200


def require_turn(goal: Goal, number: int) -> None:
    require_unsealed(goal)
    last = goal.turns_begun
    if not 0 <= number <= last:
        raise BadInput(
            "unknown_id", f"There is no turn {number} to go back to.", f"Choose from 0, the start, to {last}."
        )


def best_turn(lane: HeldLane) -> int:
    """The latest turn that is seen to lose nothing when every check runs whole, as shortened ones did not."""
    goal, work = lane.goal, lane.work
    versions = {(name, check.version) for name, check in goal.checks.items()}
    for turn in reversed(work.suspects[:-1]):
        *_, found = (e.validation for e in lane.store.events(lane.journal.ref, turn=turn) if isinstance(e, Validated))
        then = {v.check: v for v in found.verdicts if (v.check, v.check_version) in versions}
        against = replace(work, verdicts=work.verdicts | then)
        if not any(v.lost for v in lane.verifier.judge_all(goal, against, found.kept.tree, known_tests.after_turn)):
            return turn
    return work.best_turn


def roll_back(lane: HeldLane, to_turn: int, cause: RollbackCause, key: Key | None = None) -> Rollback:
    goal, work = lane.goal, lane.work
    owners = lane.workspace.tree.checkout if lane.workspace.tree else None
    plan = rollback.plan(lane.checkpoints, work.checkpoint, *_since(lane, to_turn), owners)
    record = Rollback(
        to_turn=to_turn,
        from_turn=work.at_turn,
        after_turn=goal.turns_begun,
        cause=cause,
        current=plan.current,
        target=plan.target,
        file_count=len(plan.paths),
        files=plan.paths[:NAMES_LISTED],
        conflicts=plan.conflicts[:NAMES_LISTED],
        dropped=plan.dropped[:NAMES_LISTED],
        reverted=plan.reverted[:NAMES_LISTED],
    )
    write = lane.journal.write_as_owner if cause == "owner" else lane.journal.write  # so that the log names who asked
    write(BeginRollback(lane.name, record), key)
    finish_rollback(lane)
    if plan.not_kept:
        lane.observer.notice(f"{listed(plan.not_kept)} stays as it is: it is large, and that version was not kept.")
    return record


def finish_rollback(lane: HeldLane) -> None:
    if begun := lane.work.rolling_back:
        if tree := lane.workspace.tree:
            rollback.carry_out(lane.checkpoints, begun.current, replace(begun.current, tree=begun.target.tree))
            if begun.dropped:
                repository_of(tree.checkout).keep(begun.dropped[0])
            tree.move(begun.target)
        else:
            rollback.carry_out(lane.checkpoints, begun.current, begun.target)
        is_the_owners = begun.cause == "owner" and lane.name == TRUNK
        lane.journal.write(FinishRollback(lane.name, _achieved(lane, begun.to_turn) if is_the_owners else None))


def _since(lane: HeldLane, turn: int) -> tuple[Checkpoint, list[Step]]:
    """The workspace after that turn, and each step from there to now."""
    base, steps = lane.work.start, list[Step]()
    for before, after, event in moves_of(lane.store, lane.journal.ref, lane.name):
        # What a lane took from the branch stays, as the owner's changes do. Ticks in the plan go back with the work.
        stays = isinstance(event, LaneRebased) or (isinstance(event, OwnerEdited) and not event.by_goalkeeper)
        steps.append(Step(before, after, "owner" if stays else "agent"))
        if (made_in := _turn_of(event)) is not None and made_in <= turn:
            base, steps = after, []
    return base, steps


def _turn_of(event: Event) -> int | None:
    """The turn whose outcome the event's checkpoint is, if any."""
    match event:
        case Validated():
            return event.turn
        case LaneLanded():
            return event.after_turn
        case LaneOpened() | MovedToWorktrees():  # there is no going back into the checkout
            return 0
    return None


def _achieved(lane: HeldLane, turn: int) -> Achieved:
    """Replays the log up to the moment when the workspace left that turn's outcome behind."""
    store, ref, goal = lane.store, lane.journal.ref, None
    outcomes = [_turn_of(event) if checkpoint_after(event, TRUNK) else None for event in store.events(ref)]
    reached = max(
        (place for place, made_in in enumerate(outcomes) if made_in is not None and made_in <= turn), default=0
    )
    for place, (event, made_in) in enumerate(zip(store.events(ref), outcomes, strict=False)):
        if place > reached and (made_in is not None or _takes_work_back(event)):
            break
        goal = evolve(goal, event)
    if goal is None:
        return Achieved()
    passed = (each for each in goal.live_drafts if each.passed_in is not None)
    return Achieved(tuple(todo for todo in goal.todos.values() if todo.is_finished), tuple(passed))


def _takes_work_back(event: Event) -> bool:
    if isinstance(event, RollbackBegun):
        return event.lane == TRUNK
    return isinstance(event, GoalReopened | TodoReopened) or (
        isinstance(event, DraftChanged) and event.change == "rolled_back"
    )
