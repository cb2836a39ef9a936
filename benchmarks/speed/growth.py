"""What a write costs, and what becomes of commands as a goal gets more history, todos or turns."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import count

import apsw
from long_history import lengthen

from goalkeeper import GateSpec, GoalHandle, Result, TodoSpec
from speed.bench import Bench, Cost, Row, in_turns, slower, tenfold

EVENTS = 1_000_000
WRITES = 20  # in a round
TURNS = 10
# The agent's work is recorded, and then the runner is killed.
_CRASH = """
import os
from goalkeeper import Project
from goalkeeper.runner.observer import Observer

class Crash(Observer):
    def recorded(self, event, goal):
        if event.type == "host_execute":
            os._exit(0)

Project(observer=Crash()).goal().run()
"""
_EDITS = '[host]\nname = "shell"\ncommand = "echo VALUE = $GOALKEEPER_TURN > app.py"\n'


def long_history(bench: Bench) -> Iterator[Row]:
    old, new = bench.another(), bench.another()
    for each in (old, new):
        each.start_goal(f'objective = "Ship the thing"\n{_EDITS}')
    with old.store() as (store, ref):
        lengthen(store, ref, EVENTS)
    commands: dict[str, tuple[int, Callable[[Bench], Cost]]] = {
        "`should-run`": (15, Bench.should_run),
        "`status`": (15, lambda each: each.goalkeeper("status")),
        "A write": (15, lambda each: each.goalkeeper("todo", "add", "One more")),
        "Recovery": (5, _recover),
    }
    for name, (rounds, command) in commands.items():
        costs = in_turns(rounds, partial(command, old), partial(command, new))
        yield slower(f"{name} after {EVENTS:,} events", *costs, at_most=1.5, unit="× a new store")


def _recover(bench: Bench) -> Cost:
    bench.run(sys.executable, "-c", _CRASH)
    cost = bench.goalkeeper("tend")
    with bench.store() as (store, ref):
        if store.goal(ref).turns:
            sys.exit("The turn was not recovered.")
    return cost


def durable_write(bench: Bench) -> Iterator[Row]:
    """The figure is that of the slowest command. The goal has a gate, whose rules then run around each."""
    for todos in (10, 1_000):
        each = bench.with_todos(todos)
        with each.in_process() as project, closing(apsw.Connection(f"{each.folder}/bare.db")) as bare:
            bare.execute("PRAGMA journal_mode = wal; PRAGMA synchronous = full; CREATE TABLE log (body)").fetchall()
            commit = partial(bare.execute, "BEGIN IMMEDIATE; INSERT INTO log VALUES ('Another step.'); COMMIT")
            commands = _durable_commands(project.goal())
            base, *costs = in_turns(7, *(partial(_cpu_of, call) for call in (commit, *commands.values())))
        costs_ms = {name: cost.seconds * 1000 for name, cost in zip(commands, costs, strict=True)}
        measured = ", ".join(f"`{name}` {ms:.2f}" for name, ms in costs_ms.items())
        yield Row(
            f"A durable command through the Python API, {todos:,} todos",
            f"{measured} and a bare commit {base.seconds * 1000:.2f} ms of CPU",
            max(costs_ms.values()) - base.seconds * 1000,
            " ms more",
            at_most=1,
        )


def _durable_commands(goal: GoalHandle) -> dict[str, Callable[[], object]]:
    goal.add_gate(GateSpec("go", "Go on?", blocks=("t9",)))
    runner, numbers = goal.custom_runner("a1"), count()
    lease = runner.claim().lease
    return {
        "add_todo": lambda: goal.add_todo(TodoSpec("", "One more")),
        "edit_todo": lambda: goal.edit_todo("t5", priority=next(numbers), key=f"edit {next(numbers)}"),
        "note": lambda: runner.note(lease, "Another step."),
        "renew": lambda: runner.renew(lease),
    }


def _cpu_of(call: Callable[[], object]) -> Cost:
    began = time.process_time()
    for _ in range(WRITES):
        call()
    return Cost((time.process_time() - began) / WRITES)


def many_todos(bench: Bench) -> Iterator[Row]:
    few, some, many = map(bench.with_todos, (10, 1_000, 10_000))
    bare, asked, asked_of_many = in_turns(25, bench.bare_python, few.should_run, many.should_run)
    yield slower("`should-run`, 10 todos", asked, bare, at_most=6, unit="× bare Python")
    yield slower("`should-run`, 10,000 todos", asked_of_many, asked, at_most=1.5, unit="× 10 todos")
    yield Row("What `should-run` prints", "with 10,000 todos", len(asked_of_many.output.encode()), " bytes", 999)
    yield from tenfold("A control cycle, 10,000 todos against 1,000", *in_turns(3, many.cycle, some.cycle))
    with few.in_process() as project:
        runner = project.goal().custom_runner("a1")

        def through_the_api() -> None:
            lease = runner.claim(runner.should_run().todo).lease
            few.write("app.py", f"VALUE = {lease!r}\n")
            runner.update(lease, Result("complete", "Done."))
            runner.spend_slot(lease)

        costs = in_turns(3, partial(few.timed, through_the_api), few.cycle)
    yield slower("A control cycle through the Python API", *costs, at_most=None, unit="× the four commands")


def many_turns(bench: Bench) -> Iterator[Row]:
    def run(turns: int) -> Cost:
        each = bench.another()
        each.start_goal(f'objective = "Ship the thing"\n[budget]\nturns = {turns}\n{_EDITS}')
        cost = each.goalkeeper("run", code=4)
        if cost.json()["spent"]["turns"] != turns:
            sys.exit(f"The run stopped early: {cost.json()['reason']}")
        return cost

    costs = in_turns(3, partial(run, 10 * TURNS), partial(run, TURNS))
    yield from tenfold(f"A run of {10 * TURNS} turns against {TURNS}", *costs)
