"""Holding an executor's claims against the record, before anyone else is given its summary."""

from itertools import chain, islice

from msgspec.structs import replace

from goalkeeper.kernel.turns.claims import Facts, contradictions
from goalkeeper.kernel.turns.settlement import finished_its_todo
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.runner.held_lane import HeldLane

MAX_DISTORTIONS = 5


def distortions_in(lane: HeldLane, turn: Turn) -> tuple[str, ...]:
    if turn.reads_only or not (turn.result and turn.result.summary):
        return ()
    goal, verdicts, claims = lane.goal, lane.work.verdicts, turn.result.claims
    visible = {spec.id: verdicts[spec.id] for spec in goal.spec.checks if not spec.hidden}
    todos = {todo.id: todo.is_finished for todo in goal.todos.values()} | {turn.todo: finished_its_todo(goal, turn)}
    if turn.result.outcome == "complete" and not todos[turn.todo]:
        # The outcome itself claims that the todo's checks pass, as far as the agent can see them.
        own = (name for name in goal.todos[turn.todo].checks if name in visible)
        claims = replace(claims, passing=(*claims.passing, *own))
    tests: dict[str, bool] = {}
    for verdict in visible.values() if claims.passing else ():
        known_tests = lane.verifier.known_tests_of(verdict)
        tests |= dict.fromkeys(known_tests.held, False) | dict.fromkeys(known_tests.passing, True)
        tests |= dict.fromkeys([*known_tests.lost, *verdict.failing], False)
    facts = Facts({name: not verdict.has_failed for name, verdict in verdicts.items()}, tests, todos)
    found = chain(contradictions(claims, facts), turn.validation.dangling if turn.validation else ())
    return tuple(map(lane.redact, islice(found, MAX_DISTORTIONS)))
