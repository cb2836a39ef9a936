"""The tools of an agent that nobody drives. It claims a todo as a custom runner does, and its lease is kept here."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from goalkeeper.api import agent_tools
from goalkeeper.api.custom_runner import CustomRunner, goal_of_lease
from goalkeeper.api.sessions import open_session
from goalkeeper.errors import GoalkeeperError, Refused
from goalkeeper.kernel.turns.result import Result
from goalkeeper.runner.attached.attachment import attached_turn
from goalkeeper.runner.observer import Clock, Observer
from goalkeeper.runner.session import Session
from goalkeeper.runner.tools import calls

RENEWALS_PER_TTL = 3


class Claimant:
    def __init__(
        self, folder: Path, env: Mapping[str, str], goal: str | None, agent_id: str, can: tuple[str, ...], ttl_s: float
    ) -> None:
        self._folder = folder
        self._env = env
        self._goal = goal
        self._agent_id = agent_id
        self._can = can
        self._ttl_s = ttl_s
        self._lease: str | None = None
        self._one_change = threading.Lock()  # of the lease. Other calls may run side by side
        self._closed = threading.Event()
        self._observer = Observer()
        self._renewer = threading.Thread(target=self._keep_renewing, name="lease", daemon=True)
        self._renewer.start()

    def __call__(self, request: Mapping[str, object], stopped: Callable[[], bool]) -> str:
        with self._session() as session:
            if not session.goals_in_question() or (self._lease is None and attached_turn(session)):
                return agent_tools.handle(session, request, stopped)
            call = calls.parse(request)
            if isinstance(call, calls.Claim | calls.Release | Result):
                with self._one_change:
                    return self._change(session, call)
            if isinstance(call, calls.ShowGoal) and call.id:
                self._goal = session.store.goal(session.ref_of(call.id)).id
            ref = agent_tools.chosen_goal(session, self._goal_in_hand())
            if isinstance(call, calls.ShowGoal) and call.id not in (None, ref.goal):
                raise Refused("turn_open", f"You hold a todo of goal {ref.goal}.", "Call `report` or `release` first.")
            return agent_tools.toolbox(session, ref, self._lease, None, stopped).answer(request)

    def close(self) -> None:
        """Gives the todo back. Work that is being checked stays on record, and the next runner settles it."""
        self._closed.set()
        self._observer.stop.set()
        self._renewer.join()
        with self._one_change:
            self._with_lease(lambda runner, lease: runner.release(lease))
            self._lease = None

    def _change(self, session: Session, call: calls.Claim | calls.Release | Result) -> str:
        lease = self._lease
        ref = agent_tools.chosen_goal(session, self._goal_in_hand())
        tools = agent_tools.toolbox(session, ref, lease, None, self._closed.is_set)
        if tools.turn is None:
            self._lease = None
        runner = CustomRunner(session, ref, self._agent_id, self._can)
        if isinstance(call, calls.Claim):
            if tools.turn and call.todo in (None, tools.turn.todo):
                return tools.answer({"tool": "goal"})
            if tools.turn:
                raise Refused("turn_open", f"You hold {tools.turn.todo!r}.", "Call `report` or `release` first.")
            claim = runner.claim(call.todo, ttl_s=self._ttl_s)
            self._lease = claim.lease
            return f"{claim.brief}\nYou hold {claim.todo!r}. When you have worked on it, call `report` or `ask`."
        turn = tools.held_turn()
        if isinstance(call, calls.Release):
            runner.release(lease or "", note=call.note)
            self._lease = None
            return "The todo is free again."
        calls.vet(call, session.store.goal(ref), turn)
        delivery = runner.update(lease or "", call)
        self._lease = None
        state = f"done ({delivery.assurance})" if delivery.assurance else "not done"
        advice = runner.should_run()
        onwards = "Call `claim` to go on." if advice.decision == "run" else advice.reason
        return f"Todo {delivery.todo} is {state}: {delivery.reason}\nYour claim has ended. {onwards}"

    def _goal_in_hand(self) -> str | None:
        return goal_of_lease(lease) if (lease := self._lease) else self._goal

    def _keep_renewing(self) -> None:
        while not self._closed.wait(self._ttl_s / RENEWALS_PER_TTL):
            self._with_lease(lambda runner, lease: runner.renew(lease))

    def _with_lease(self, act: Callable[[CustomRunner, str], object]) -> None:
        """Nobody is there to hear of a failure. If the lease is lost, the next call says so."""
        if lease := self._lease:
            with suppress(GoalkeeperError, OSError), self._session() as session:
                act(CustomRunner(session, session.ref_of(goal_of_lease(lease)), self._agent_id), lease)

    @contextmanager
    def _session(self) -> Iterator[Session]:
        """Each call gets its own session, since calls come in several threads and a goal may be started at any time."""
        with closing(open_session(self._folder, self._env, Clock(), self._observer)) as session:
            yield session
