"""The daemon drives every goal of every project. It keeps nothing of its own, so a restart loses nothing."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from goalkeeper.errors import GoalkeeperError, Refused, StoreError
from goalkeeper.kernel.gates.commands import ReportTrouble
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.should_run import share_used, should_run
from goalkeeper.kernel.todos.agenda import Asker
from goalkeeper.runner import loop, preparing
from goalkeeper.runner.notifying import notify_owner, owes_notice
from goalkeeper.runner.session import Session
from goalkeeper.runner.settings import Settings
from goalkeeper.store.records import GoalRef
from goalkeeper.workspace import lock

REST = timedelta(seconds=30)  # after a step that got nowhere
LONGEST_SLEEP = timedelta(seconds=60)  # a runner that died, or a new destination, leaves no trace in the store
GLANCE_S = 0.05


class Daemon:
    def __init__(self, session: Session, jobs: int, can: tuple[str, ...] = ()) -> None:
        """At most `jobs` goals have turns running at once. Probes and actions never wait for one of them."""
        self._session = session
        self._jobs = jobs
        self._can = can
        self._steps: dict[GoalRef, threading.Thread] = {}
        self._with_turns: set[GoalRef] = set()
        self._resting: dict[GoalRef, tuple[datetime, int | None]] = {}  # until then, or until the log moves
        self._others_wait = False

    def run(self) -> None:
        session = self._session
        driven = self._sign_on()
        session.store.rows.changes()
        if running := lock.holder(session.home.lock(session.home.path)):
            raise Refused("daemon_running", f"This store already has {running}.", "See `goalkeeper status --all`.")
        with lock.exclusive(session.home.lock(session.home.path), "the daemon"):
            session.observer.notice(f"{driven} Ctrl-C stops, and loses nothing.")
            try:
                while not session.observer.stop.is_set():
                    with self._outlasting_outages():
                        seen = session.store.rows.changes()
                        self._sleep(self._dispatch(), seen)
            finally:
                session.observer.stop.set()
                for step in self._steps.values():
                    step.join()

    def _sign_on(self) -> str:
        self._session.require_owner()
        return f"Driving the goals in {self._session.home.path}."

    def _own_among(self, open_goals: list[GoalRef]) -> list[GoalRef]:
        return [ref for ref in open_goals if not self._session.store.goal(ref).shared]

    @contextmanager
    def _outlasting_outages(self) -> Iterator[None]:
        """Waits out a database server's outage. A file that cannot be reached needs its owner, and ends the daemon."""
        try:
            yield
        except StoreError as error:
            if not (self._session.home.store_url and error.code in ("store_unreachable", "store_busy")):
                raise
            self._session.observer.notice(f"{error.message} The daemon keeps trying.")
            self._session.clock.sleep(1)

    def _dispatch(self) -> datetime:
        """Start what is due, and say when to look again."""
        store, now = self._session.store, self._session.clock.now()
        self._steps = {ref: step for ref, step in self._steps.items() if step.is_alive()}
        self._with_turns &= self._steps.keys()
        refs = [ref for ref in self._own_among(store.rows.open_goals()) if ref not in self._steps]
        wakes, queued = [now + LONGEST_SLEEP], False
        for ref in sorted(refs, key=lambda ref: share_used(store.goal(ref), now)):
            goal = store.goal(ref)
            until, seq = self._resting.get(ref, (now, 0))
            if until > now and seq in (None, store.rows.head(ref).seq):
                wakes.append(until)
                continue
            decision = should_run(goal, now, _asker(goal, self._can))
            may_turn = decision.decision == "run" and len(self._with_turns) < self._jobs
            if (
                may_turn
                or decision.decision == "monitor"
                or self._has_turn_to_take_up(goal)
                or owes_notice(goal, self._session.home, now)
            ):
                self._start(ref, store.rows.projects()[ref.project], may_turn)
            elif decision.next_check_at:
                wakes.append(decision.next_check_at)
            queued |= decision.decision == "run" and not may_turn
        self._others_wait = queued
        return min(wakes)

    def _sleep(self, until: datetime, seen: int) -> None:
        session = self._session
        while not session.observer.stop.is_set() and session.store.rows.changes() == seen:
            left_s = (until - session.clock.now()).total_seconds()
            if left_s <= 0 or not all(step.is_alive() for step in self._steps.values()):
                return
            if self._steps:
                session.observer.stop.wait(GLANCE_S)
            else:
                self._idle(left_s, seen)

    def _idle(self, left_s: float, seen: int) -> None:
        self._session.clock.sleep(min(left_s, self._session.clock.nap_s))

    def _start(self, ref: GoalRef, root: Path, may_turn: bool) -> None:
        if may_turn:
            self._with_turns.add(ref)
        self._steps[ref] = threading.Thread(target=self._step, args=(ref, root, may_turn), name=ref.goal)
        self._steps[ref].start()

    def _step(self, ref: GoalRef, root: Path, may_turn: bool) -> None:
        with closing(self._session.at(root, self._session.observer.of_goal(ref.goal))) as session:
            try:
                began = session.store.rows.head(ref).seq
                rest = self._work(session, ref, may_turn)
                delivered = notify_owner(session.journal(ref), session.home)
                ended = session.store.rows.head(ref).seq
                if rest:
                    self._resting[ref] = session.clock.now() + rest, None
                elif ended == began or not delivered:
                    self._resting[ref] = session.clock.now() + REST, ended
            except GoalkeeperError as error:  # the daemon's own connection meets it next
                session.observer.notice(str(error))

    def _work(self, session: Session, ref: GoalRef, may_turn: bool) -> timedelta | None:
        """Drives one goal as far as it can go now. A team's worker may answer with a time to stay away from it."""
        goal = session.store.goal(ref)
        is_due = self._has_turn_to_take_up(goal) or should_run(goal, session.clock.now()).decision == "monitor"
        if not (may_turn or is_due):
            return None

        def may_start(started: int) -> bool:
            return may_turn and not (started and self._others_wait)

        try:
            with loop.as_runner(session, ref, "the daemon, as the runner"):
                return self._drive(session, ref, may_start, is_due=is_due)
        except Refused as refusal:
            if refusal.code != "workspace_busy":  # whoever holds it is getting on with the goal
                _report(session, ref, str(refusal))
        except GoalkeeperError as error:
            _report(session, ref, str(error))
        except Exception as error:  # a bug in one goal must not stop the others, nor go unseen
            _report(session, ref, f"Goalkeeper itself failed: {error!r}. `goalkeeper run` shows where.")
        return None

    def _drive(
        self, session: Session, ref: GoalRef, may_start: Callable[[int], bool], *, is_due: bool
    ) -> timedelta | None:
        level = preparing.prepare(session, ref, Settings(), choose_host=_may_choose_host(session.store.goal(ref)))
        loop.drive(session, ref, loop.Orders(self._can, may_start, thorough=False), level)
        return None

    def _has_turn_to_take_up(self, goal: Goal) -> bool:
        """Whether a turn may have lost its runner. If the runner is alive, its lock turns the daemon away."""
        machine = self._session.home.machine() if goal.shared else ""
        return bool(goal.turns_to_take_up(machine, self._session.clock.now()))


def _may_choose_host(goal: Goal) -> bool:
    """A goal that has had turns and has no host belongs to a custom runner, and must not get a model unasked."""
    return goal.spec.host.name is None and goal.turns_begun == 0 and not goal.shared


def _asker(goal: Goal, can: tuple[str, ...]) -> Asker:
    return Asker("runner", can) if not _may_choose_host(goal) else Asker("custom", (*can, *goal.spec.host.capabilities))


def _report(session: Session, ref: GoalRef, trouble: str) -> None:
    session.observer.notice(trouble)
    where = f"On the worker {session.caller.name}: " if session.is_worker else ""
    session.journal(ref).write(ReportTrouble(where + trouble))
