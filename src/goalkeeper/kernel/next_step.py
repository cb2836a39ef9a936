"""The next step that a goal's runner has to take: a pure function of the goal's state and the time."""

from collections.abc import Container, Iterator
from datetime import datetime

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.should_run import Decision, next_look, period_is_over, ready_to_land, should_run
from goalkeeper.kernel.team.request import WorkerRequest
from goalkeeper.kernel.todos.agenda import Agenda, Asker
from goalkeeper.kernel.workspace.state import TRUNK


class ServeRequest(Value, frozen=True):
    """Do what a member of the team has asked of a worker."""

    request: WorkerRequest


class OpenPeriod(Value, frozen=True):
    """Begin the next period of a recurring goal."""


class RunProbes(Value, frozen=True):
    """Run the probes that are due, of monitors and of outside approvals."""


class TakeUpTurn(Value, frozen=True):
    """Settle a turn whose lease has lapsed, and which nobody can claim again."""

    turn: int


class CheckFiles(Value, frozen=True):
    """Take in what the owner has changed, run the checks that are out of date, and complete the goal if it is met."""


class LandOffers(Value, frozen=True):
    """Merge the lanes whose work is ready into the goal's branch."""


class AskCapability(Value, frozen=True):
    """Have the goal's capability look at the outside world, and carry out what the kernel accepts of its plan."""


class RunAction(Value, frozen=True):
    """Run a todo's action, or read its effect back."""

    todo: str


class StartTurn(Value, frozen=True):
    """Give a todo to an agent. It is the only step that calls a model."""

    todo: str


class StandBy(Value, frozen=True):
    """There is nothing to do now. The decision says why, and when to look again."""

    decision: Decision


Chore = ServeRequest | OpenPeriod | RunProbes | TakeUpTurn | CheckFiles | LandOffers | AskCapability | RunAction
NextStep = Chore | StartTurn | StandBy


def next_step(
    goal: Goal, now: datetime, asker: Asker, done: Container[Chore] = (), *, thorough: bool = True
) -> NextStep:
    """The first chore that is due and not `done`, or else a turn.

    Unless `thorough`, the files are left alone while the goal only waits, so that waiting runs no checks.
    """
    for chore in _chores(goal, now, thorough=thorough):
        if chore not in done:
            return chore
    decision = should_run(goal, now, asker)
    return StartTurn(decision.todo) if decision.decision == "run" and decision.todo else StandBy(decision)


def done_after(chore: Chore, done: frozenset[Chore], *, changed_the_goal: bool) -> frozenset[Chore]:
    """The chores that need not be done again for now. Any change but an observation makes all of them due again."""
    match chore:
        case RunProbes():
            return done - {CheckFiles()} | {chore}
        case CheckFiles():
            return done | {chore}
        case _:
            return frozenset() if changed_the_goal else done | {chore}


def _chores(goal: Goal, now: datetime, *, thorough: bool) -> Iterator[Chore]:
    """In order: the goal learns how things stand before anything is landed or done outside."""
    yield from map(ServeRequest, goal.worker_requests)
    if goal.lifecycle != "open":
        return
    if period_is_over(goal):
        if goal.period and goal.period.next_at <= now:
            yield OpenPeriod()
        return
    if any(m.is_to_probe(now) for m in goal.monitors.values()) or any(g.is_to_probe(now) for g in goal.gates.values()):
        yield RunProbes()
    agenda, is_unjudged = Agenda(goal), goal.is_unjudged(TRUNK)
    if is_unjudged and (turn := agenda.stranded_turn()):
        yield TakeUpTurn(turn.number)
    if not thorough and should_run(goal, now).decision not in ("run", "monitor"):
        return
    yield CheckFiles()
    if ready_to_land(goal, now):
        yield LandOffers()
    if is_unjudged:
        return
    if (look_at := next_look(goal, now)) and look_at <= now:
        yield AskCapability()
    yield from (RunAction(todo.id) for todo in agenda.ready_actions() if todo.act is None or todo.act.read_at <= now)
