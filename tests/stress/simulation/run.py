"""One run from one seed: goals under faults, and then a calm in which each must finish or say what it waits for."""

import os
import tempfile
from collections import Counter
from contextlib import closing
from datetime import timedelta
from functools import partial
from pathlib import Path

from goalkeeper.kernel.budget.commands import LimitAgent, LimitTodo
from goalkeeper.kernel.gates.commands import AnswerGate
from goalkeeper.kernel.lifecycle.commands import ChangeBudget, Resume
from goalkeeper.kernel.spec import Budget
from stress.simulation.model.facts import Violation
from stress.simulation.people import BOSS, Owner
from stress.simulation.world import Request, World

STORM_STEPS = 400
CALM_ROUNDS = 300
PLENTY = Budget(10**6, 10**9)
CAST = ["coordinate", "work_as_runner", "work_as_runner", "work_as_custom", "work_as_custom"]
CAST += ["answer_a_gate", "meddle", "misbehave"]


class Failed(AssertionError):
    def __init__(self, seed, world, cause):
        self.invariant = getattr(cause, "invariant", "no crash")
        steps = (
            f"{step:>5} {write.now:%d %H:%M:%S} {write.goal} {write.role}:{write.who} {key} "
            f"{repr(write.command)[:110]} {crash or ''} → {outcome}"
            for step, write, key, crash, outcome in world.trace
        )
        again = f"SEED={seed} make simulate"
        super().__init__("\n".join([f"seed {seed}: {cause!r}", *steps, f"To run it again: {again}"]))


def simulate(seed, copy_to=None):
    """Gives the world as it ended, or raises `Failed`. `copy_to` is a file for its store."""
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=in_memory) as folder, closing(World(seed, Path(folder))) as world:
        try:
            _storm(world)
            world.calm()
            for name in world.model.goals:
                world.run_alone(_finish(Owner(world, name, honest=True)))
            world.require_replay()
        except Exception as cause:
            raise Failed(seed, world, cause) from cause
        if copy_to:
            world.store.rows.connection.execute("VACUUM INTO ?", [str(copy_to)])
    return world


def outcome_of(seed):
    """In a form that another process can be sent."""
    try:
        world = simulate(seed)
    except Failed as failure:
        return str(failure), 0, Counter()
    return None, world.steps, world.reached


def _storm(world):
    family = world.chance(0.25)
    for name, kind in {"a": {"may_recur": not family}, "b": {"parent": "a"} if family else None}.items():
        while kind and name not in world.model.goals:
            world.run_alone(Owner(world, name).start(**kind))
    for name in world.model.goals:
        for script in CAST:
            if script == "coordinate" or world.chance(0.85):
                person = Owner(world, name)
                world.spawn(partial(person.round, getattr(person, script)))
    for steps in range(50, STORM_STEPS + 1, 50):
        world.run(steps)
        if all(goal.finished for goal in world.goals.values()) and world.chance(0.5):  # else it may be opened again
            return


def _finish(owner):
    """The owner gives only what the goal says that it waits for, and then it has to finish."""
    world, model = owner.world, owner.world.model.goals[owner.id]
    periods, waits = world.reached["event", "period_ended"], Counter()
    for _ in range(CALM_ROUNDS):
        yield from owner.round(owner.coordinate)
        yield from owner.round(owner.work_as_runner)
        goal, decision = owner.goal, owner.decision()
        if decision.decision in ("run", "monitor"):
            continue
        if not model.bears_out(decision, world.time):
            raise Violation("liveness", f"goal {goal.id} says what is not so: {decision}")
        world.reached["stated", decision.state] += 1
        endless = any(monitor.standing for monitor in goal.monitors.values()) and not any(goal.open_todos())
        if goal.finished or endless or world.reached["event", "period_ended"] > periods:
            return
        yield from _give(owner, goal, decision)
        if decision.decision == "wait":
            waits[decision.reason] += 1
            _oversleep(world, goal, min(2 ** waits[decision.reason], 10**5))
    raise Violation("liveness", f"goal {owner.id} got all that it waited for, and does not finish: {owner.decision()}")


def _oversleep(world, goal, seconds):
    """Ever longer, or a monitor's short pauses would use up the rounds. Never through a gate's deadline."""
    deadlines = [
        gate.expires_at for gate in goal.gates.values() if gate.state in ("open", "deferred") and gate.expires_at
    ]
    until = min([world.time + timedelta(seconds=seconds), *(each - timedelta(seconds=1) for each in deadlines)])
    world.time = max(world.time, until)


def _give(owner, goal, decision):
    if decision.state == "paused":
        yield owner.ask(Resume(), BOSS)
    elif decision.state == "out_of_budget":
        if goal.books.held_by:
            yield Request(goal.books.held_by, ChangeBudget(PLENTY), BOSS)
        todos = [LimitTodo(todo.id, PLENTY) for todo in goal.todos.values() if todo.budget != Budget()]
        for command in (ChangeBudget(PLENTY), *todos, *(LimitAgent(name, PLENTY) for name in goal.spec.agent_budgets)):
            yield owner.ask(command, BOSS)
    elif goal.open_gates:
        gate = goal.open_gates[0]
        yield owner.ask(AnswerGate(gate.id, True, choice=gate.options[-1] if gate.options else None), BOSS)
    elif decision.todo and not goal.held_turns():
        owner.can = ("gpu",)
    else:
        owner.world.time = decision.next_check_at
