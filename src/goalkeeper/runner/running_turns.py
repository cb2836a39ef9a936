"""The turns that a runner has under way: one in place, or several in lanes and races, each in a thread."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from typing import Self

from goalkeeper.errors import Refused
from goalkeeper.kernel.races.entry import race_size
from goalkeeper.kernel.races.state import home_lane
from goalkeeper.kernel.turns.attempts import turn_held_with
from goalkeeper.kernel.validate import MAX_RACE
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.runner import merge_queue, racing, refresh, turn
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.store.opening import open_store

GLANCE_S = 0.1


class RunningTurns:
    def __init__(self, trunk: HeldLane, most: int | None = None) -> None:
        self._trunk = trunk
        self._size = most or max(trunk.goal.spec.agents, 1)
        self._threads = ThreadPoolExecutor(self._size * MAX_RACE, thread_name_prefix="lane")
        self._turns: dict[Future[None], HeldLane] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        """What stops one lane stops all, and each records how far it got."""
        if error:
            self._trunk.halt.set()
        self._threads.shutdown()

    @property
    def busy(self) -> bool:
        return bool(self._turns)

    @property
    def has_room(self) -> bool:
        return len(set(map(home_lane, self.lanes))) < self._size

    @property
    def lanes(self) -> set[str]:
        return {lane.name for lane in self._turns.values()}

    @property
    def is_winding_up(self) -> bool:
        """Whether a thread still has the tree of a turn that is over, or that has gone to another worker."""
        return any(turn_held_with(self._trunk.goal, lane.journal.token) is None for lane in self._turns.values())

    def start(self, todo: str, can: tuple[str, ...]) -> bool:
        """Claims the todo before it returns, so that none is handed out twice. False if the claim was refused."""
        trunk, claims = self._trunk, list[tuple[HeldLane, turn.ClaimedTurn]]()
        try:
            size = self._prepare_lane(todo)
            if trunk.goal.branch is None and size == 1:
                turn.take(trunk, turn.claim(trunk, todo, can))
                return True
            for _ in range(size):
                claims.append(self._claim(todo, can, races=size > 1))
        except Refused as refusal:
            if refusal.code not in ("not_runnable", "todo_closed"):  # the owner stepped in since the decision
                raise
        finally:
            for lane, claim in claims:  # together, since none can join a race in which an attempt has ended
                self._turns[self._threads.submit(_take_turn_and_close, lane, claim)] = lane
        return bool(claims)

    def _prepare_lane(self, todo: str) -> int:
        """Brings the todo's lane up to date, and says how many attempts are to start from it."""
        trunk = self._trunk
        if (name := trunk.goal.lane_of(todo)) != TRUNK:
            merge_queue.open_lane(trunk, name)
            trunk.borrow(trunk.workspace)
            lane = trunk.in_lane(name)
            merge_queue.catch_up(lane)
            refresh.bring_up_to_date(lane)
        return race_size(trunk.goal, trunk.goal.todos[todo])

    def _claim(self, todo: str, can: tuple[str, ...], *, races: bool) -> tuple[HeldLane, turn.ClaimedTurn]:
        """The turn's thread gets a connection of its own to the store, and closes it."""
        trunk = self._trunk
        with ExitStack() as cleanup:
            store = cleanup.enter_context(closing(open_store(trunk.workspaces.home)))
            lane = trunk.in_lane(trunk.goal.lane_of(todo), trunk.journal.on(store))
            claim = turn.claim(lane, todo, can, races=races)
            lane = racing.step_aside(lane) if races else lane
            cleanup.pop_all()
        return lane, claim

    def wait(self) -> bool:
        """Waits for a moment. True if a turn has ended, and if that turn raised an error, it is raised here."""
        done, _ = wait(self._turns, GLANCE_S, FIRST_COMPLETED)
        for ended in done:
            del self._turns[ended]
            ended.result()
        return bool(done)


def _take_turn_and_close(lane: HeldLane, claim: turn.ClaimedTurn) -> None:
    with closing(lane.store):
        try:
            turn.take(lane, claim)
        except Refused as refusal:
            if refusal.code != "lease_lost" or not lane.goal.shared:
                raise
            lane.observer.notice(f"The turn on {lane.name} has gone to another worker, so it was ended here.")
