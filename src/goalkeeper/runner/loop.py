"""The one loop: it asks the kernel for a goal's next step, and takes it.

`run` keeps it going for one goal, and the daemon for many. Waiting is done with the workspace let go.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from goalkeeper.errors import Interrupted
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.consequences import KeepTime
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.completion import BeginPeriod, is_at_rest
from goalkeeper.kernel.next_step import (
    AskCapability,
    CheckFiles,
    Chore,
    LandOffers,
    OpenPeriod,
    RunAction,
    RunProbes,
    ServeRequest,
    StandBy,
    StartTurn,
    TakeUpTurn,
    done_after,
    next_step,
)
from goalkeeper.kernel.should_run import should_run
from goalkeeper.kernel.todos.agenda import Asker
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.providers import calendar
from goalkeeper.runner import merge_queue, refresh, waiting, worker_requests
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.notifying import notify_owner
from goalkeeper.runner.outside import actions, probes
from goalkeeper.runner.preparing import prepare, try_the_host_again
from goalkeeper.runner.recovery import left_turns, recover, take_workspace
from goalkeeper.runner.running_turns import RunningTurns
from goalkeeper.runner.session import Session
from goalkeeper.runner.settings import Settings
from goalkeeper.runner.settle import Submission, settle, submit
from goalkeeper.store.records import GoalRef
from goalkeeper.workspace import lock


class Orders(NamedTuple):
    """What one pass of the loop may do."""

    can: tuple[str, ...] = ()  # this runner's capabilities
    may_start: Callable[[int], bool] = lambda _: True  # asked before each turn, with the number started so far
    thorough: bool = True  # check the files even if the goal only waits
    acts: bool = True  # otherwise nothing is done outside
    agents: int | None = None  # turns at once, if not as many as the goal says
    lacks: Callable[[Goal], tuple[str, ...]] = lambda _: ()  # the hosts that todos name and this machine cannot start
    purpose: str = "the runner of"  # as told to whoever finds the workspace busy
    patience_s: float = 0  # for the workspace


def run(session: Session, ref: GoalRef, settings: Settings, *, once: bool, wait: bool) -> None:
    """`goalkeeper run`: drive the goal until it is complete or needs its owner."""
    with as_runner(session, ref, "the runner"):
        level = prepare(session, ref, settings)
        try_the_host_again(session, ref)
        at_once = max(session.store.goal(ref).spec.agents, 1)
        drive(session, ref, Orders(settings.can, lambda started: not once or started < at_once), level)
        while not once and waiting.until_there_is_work(session, ref, settings.can, for_the_owner=wait):
            with waiting.resting_if_in_vain(session, ref):
                drive(session, ref, Orders(settings.can, thorough=False), level)
        notify_owner(session.journal(ref), session.home)


@contextmanager
def as_runner(session: Session, ref: GoalRef, who: str) -> Iterator[None]:
    """A goal has one runner on a machine, even while it waits."""
    with lock.exclusive(session.home.runner_lock(*ref), f"{who} of goal {ref.goal}"), suppress(Interrupted):
        yield


def drive(session: Session, ref: GoalRef, orders: Orders, level: WallLevel | None) -> None:
    """Do all that can be done now."""
    with take_workspace(session, ref, orders.purpose, level, orders.patience_s) as trunk:
        _Loop(trunk, orders).run()
        goal = trunk.goal
        # Finished work in place gets the branch that is to be pushed. The goal then has another workspace to take.
        is_finished = goal.lifecycle == "open" and is_at_rest(goal) and not goal.is_unjudged(TRUNK)
        moves = orders.acts and goal.spec.pr and goal.branch is None and is_finished
        if moves:
            merge_queue.move_to_worktrees(trunk)
    if moves:
        drive(session, ref, orders._replace(may_start=lambda _: False), level)


def tend(session: Session, ref: GoalRef, patience_s: float, *, act: bool = True) -> None:
    """Do all that needs no model, for a goal whose turns someone else takes."""
    orders = Orders(may_start=lambda _: False, acts=act, purpose="the tending of", patience_s=patience_s)
    drive(session, ref, orders, None)
    notify_owner(session.journal(ref), session.home)


class _Loop:
    """It works in rounds. A round does the chores that are due, and ends by starting a turn or by standing by."""

    def __init__(self, trunk: HeldLane, orders: Orders) -> None:
        self._trunk = trunk
        self._orders = orders
        self._turns = RunningTurns(trunk, orders.agents)
        self._started = 0

    def run(self) -> None:
        with self._turns:
            while not self._trunk.stopped and self._round():
                pass

    def _round(self) -> bool:
        """False if there is nothing more to do now."""
        trunk, orders, done = self._trunk, self._orders, frozenset[Chore]()
        at_first = trunk.goal
        trunk.follow_revision()
        trunk.journal.write(KeepTime())
        while not trunk.stopped:
            goal, thorough = trunk.goal, orders.thorough or self._started > 0
            match step := next_step(goal, trunk.journal.clock.now(), self._asker(), done, thorough=thorough):
                case StartTurn(todo) if self._may_start():
                    self._notify()
                    self._started += self._turns.start(todo, orders.can)
                    return True
                case StartTurn() | StandBy():
                    self._notify()
                    has_more_chores = isinstance(step, StandBy) and step.decision.decision == "monitor"
                    return (has_more_chores and goal is not at_first) or self._wait_for_the_lanes()
                case _:
                    if orders.acts or not isinstance(step, AskCapability | RunAction):
                        _do(trunk, step)
                    done = done_after(step, done, changed_the_goal=trunk.goal is not goal)
        return False

    def _wait_for_the_lanes(self) -> bool:
        """True once there is something to do again. Meanwhile other workers may tend a shared goal."""
        trunk, turns, lock = self._trunk, self._turns, self._trunk.journal.lock
        if turns.busy:
            lock.release()
        while turns.busy:
            is_due = turns.wait() or self._is_needed() or left_turns(trunk, turns.lanes)
            if is_due and not (trunk.stopped or turns.is_winding_up) and lock.try_again():
                recover(trunk, turns.lanes)
                return True
        return False

    def _is_needed(self) -> bool:
        decision = should_run(self._trunk.goal, self._trunk.journal.clock.now(), self._asker()).decision
        return decision == "monitor" or (decision == "run" and self._may_start())

    def _may_start(self) -> bool:
        return self._turns.has_room and self._orders.may_start(self._started) and not self._trunk.stopped

    def _asker(self) -> Asker:
        return Asker("runner", self._orders.can, lacks=self._orders.lacks(self._trunk.goal))

    def _notify(self) -> None:
        if self._trunk.goal.open_gates:  # at once, since other lanes may go on for hours
            notify_owner(self._trunk.journal, self._trunk.workspaces.home)


def _do(trunk: HeldLane, chore: Chore) -> None:
    match chore:
        case ServeRequest(request):
            worker_requests.serve(trunk, request)
        case OpenPeriod():
            _open_period(trunk)
        case RunProbes():
            probes.probe_what_is_due(trunk)
        case TakeUpTurn(number):
            _take_up_lapsed_turn(trunk, number)
        case CheckFiles():
            refresh.bring_up_to_date(trunk)
            if not trunk.goal.finished:
                merge_queue.move_files(trunk)
                trunk.workspaces.clear_away(trunk.goal)
        case LandOffers():
            merge_queue.land_offers(trunk)
        case AskCapability():
            from goalkeeper.runner.outside.steering import steer  # it loads the capabilities, which are plugins

            steer(trunk)
        case RunAction(todo):
            actions.act(trunk, trunk.goal.todos[todo])


def _take_up_lapsed_turn(trunk: HeldLane, number: int) -> None:
    if turn := trunk.goal.turns.get(number):
        after = turn.attempt.began or trunk.workspace.take()  # a private tree lapses only when it is deleted
        submit(trunk, Submission(after, failure=Failure("interrupted", "its lease had ended")), lapsed=turn)
        settle(trunk)


def _open_period(trunk: HeldLane) -> None:
    goal, now = trunk.goal, trunk.journal.clock.now()
    if (schedule := goal.spec.schedule) and goal.period:
        due_at, missed = calendar.latest_time(schedule.cron, schedule.timezone, goal.period.next_at, now)
        trunk.journal.write(BeginPeriod(due_at, calendar.next_time(schedule.cron, schedule.timezone, now), missed))
