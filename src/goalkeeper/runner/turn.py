"""A driven turn, from top to bottom: claim, execute, submit, settle.

A custom runner and an attached session claim and execute for themselves, and join at `settle.submit`.
"""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from goalkeeper.hosts import prices, registry
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.spec import HostSpec
from goalkeeper.kernel.turns.attempts import StartAttempt
from goalkeeper.kernel.turns.staffing import next_host
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.runner import racing, readiness
from goalkeeper.runner.executing import execute
from goalkeeper.runner.files import in_place
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.prompts import briefs, drafter, prompt
from goalkeeper.runner.settle import settle, submit
from goalkeeper.workspace.attempts import AttemptFolder


class ClaimedTurn(NamedTuple):
    host: HostSpec
    level: WallLevel
    prompt: str
    folder: AttemptFolder


def claim(lane: HeldLane, todo: str, can: tuple[str, ...], *, races: bool = False) -> ClaimedTurn:
    """Record and charge the attempt, before its host starts."""
    lane.follow_revision()
    goal = lane.goal
    duty = goal.todos[todo].duty
    host, level = next_host(goal, todo, lane.journal.clock.now()), lane.level
    if host.name != goal.spec.host.name:
        spec = replace(goal.spec, host=host)
        readiness.require_meterable(spec)
        registry.load(host.name or "").require(lane.workspaces.env, lane.workspace.root, host.command)
        _, level = readiness.isolate(
            spec, lane.workspaces.env, lane.workspace.root, lane.workspaces.home, lane.observer
        )
    began = _starting_point(lane)
    lane.prepare_tree(began)
    folder = AttemptFolder(lane.workspaces.folder, goal.id, goal.books.ledger.turns + 1)
    folder.prepare()
    prices.require_readable(lane.workspaces.env)
    if duty == "draft":
        text = drafter.build(lane, goal.todos[todo], folder.result)
    elif duty:
        text = briefs.build(lane, goal.todos[todo], duty, folder.exchange)
    else:
        text = prompt.build(goal, goal.todos[todo], folder.result, lane.store, lane.journal.ref.project)
    stored = lane.store.put_text(text)
    start = partial(StartAttempt, todo=todo, host=host.name or "", wall=level, prompt=stored, can=can, model=host.model)
    lock = lane.journal.lock
    lane.journal.lease(partial(start, ttl_s=lock.lease_s, machine=lock.machine, began=began, races=races))
    return ClaimedTurn(host, level, text, folder)


def take(lane: HeldLane, claimed: ClaimedTurn) -> None:
    submit(lane, execute(lane, claimed.host, claimed.level, claimed.prompt, claimed.folder))
    # After a stop the checks are left to the next run, since they may take long.
    if (turn := lane.journal.held) is None or not turn.is_racing:
        settle(lane, until="typed_result" if lane.stopped else None)
    elif not lane.stopped:
        racing.score(lane)


def _starting_point(lane: HeldLane) -> Checkpoint:
    """The recorded checkpoint, or the checkout if an agent has left work there for this one to go on with."""
    if lane.workspace.tree:
        return lane.work.checkpoint
    in_place.require_at_rest(lane, "no turn was started")
    left = next((turn.attempt for turn in lane.goal.turns.values() if turn.released), None)
    return (left.began or lane.checkpoints.take()) if left else lane.work.checkpoint
