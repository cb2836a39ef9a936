"""The turns that a runner has under way: one in place, or several in lanes, each in a thread."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from typing import Self

from goalkeeper.errors import Refused
from goalkeeper.kernel.turns.attempts import turn_held_with
from goalkeeper.runner import merge_queue, refresh, turn
from goalkeeper.runner.job import Job
from goalkeeper.store.opening import open_store

GLANCE_S = 0.1


class Crew:
    def __init__(self, trunk: Job, most: int | None = None) -> None:
        self._trunk = trunk
        self._size = most or max(trunk.goal.spec.agents, 1)
        self._threads = ThreadPoolExecutor(self._size, thread_name_prefix="lane")
        self._turns: dict[Future[None], Job] = {}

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
        return len(self._turns) < self._size

    @property
    def lanes(self) -> set[str]:
        return {job.lane for job in self._turns.values()}

    @property
    def is_winding_up(self) -> bool:
        """A thread's turn is over or has gone to another worker, and until it ends its tree is still its own."""
        return any(turn_held_with(self._trunk.goal, job.journal.token) is None for job in self._turns.values())

    def start(self, todo: str, can: tuple[str, ...]) -> bool:
        """The todo is claimed by the time this returns, so it cannot be handed out twice. False if it was refused."""
        try:
            self._start(todo, can)
        except Refused as refusal:
            if refusal.code not in ("not_runnable", "todo_closed"):  # the owner stepped in since the decision
                raise
            return False
        return True

    def _start(self, todo: str, can: tuple[str, ...]) -> None:
        trunk = self._trunk
        if trunk.goal.branch is None:
            turn.take(trunk, turn.claim(trunk, todo, can))
            return
        lane = trunk.goal.lane_of(todo)
        merge_queue.open_lane(trunk, lane)
        trunk.borrow(trunk.site)
        with ExitStack() as cleanup:
            store = cleanup.enter_context(closing(open_store(trunk.sites.home)))
            job = trunk.in_lane(lane, trunk.journal.on(store))
            merge_queue.catch_up(job)
            refresh.bring_up_to_date(job)
            claim = turn.claim(job, todo, can)
            self._turns[self._threads.submit(_take_turn_and_close, job, claim, cleanup.pop_all())] = job

    def wait(self) -> bool:
        """For a moment. True if a turn ended, and raises what it raised."""
        done, _ = wait(self._turns, GLANCE_S, FIRST_COMPLETED)
        for ended in done:
            del self._turns[ended]
            ended.result()
        return bool(done)


def _take_turn_and_close(job: Job, claim: turn.Claim, cleanup: ExitStack) -> None:
    with cleanup:
        try:
            turn.take(job, claim)
        except Refused as refusal:
            if refusal.code != "lease_lost" or not job.goal.shared:
                raise
            job.observer.notice(f"The turn on {job.lane} has gone to another worker, so it was ended here.")
