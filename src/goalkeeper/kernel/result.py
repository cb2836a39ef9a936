"""What an agent says about its turn. All of it is a claim."""

from typing import Literal

from goalkeeper.kernel.base import Value

Outcome = Literal["progress", "complete", "blocked", "ask"]


class PlannedTodo(Value, frozen=True):
    id: str
    title: str
    serves: tuple[str, ...] = ()
    after: tuple[str, ...] = ()  # only a planner's todos have an order and checks
    checks: tuple[str, ...] = ()


class ProposedCheck(Value, frozen=True):
    id: str
    run: str
    serves: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # what it would pin; none: the usual files


class PlanDelta(Value, frozen=True):
    objective: str | None = None
    add: tuple[PlannedTodo, ...] = ()
    drop: tuple[str, ...] = ()


class Result(Value, frozen=True):
    outcome: Outcome
    summary: str = ""
    reason: str = ""
    evidence_refs: tuple[str, ...] = ()
    question: str = ""
    options: tuple[str, ...] = ()  # possible answers to the question
    plan_delta: PlanDelta | None = None
    checks: tuple[ProposedCheck, ...] = ()
