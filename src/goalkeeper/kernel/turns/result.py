"""What an agent says about its turn. All of it is a claim."""

from typing import Literal

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.plans.state import Placement
from goalkeeper.kernel.spec import Budget

Outcome = Literal["progress", "complete", "blocked", "ask"]


class Claims(Value, frozen=True):
    """Files and commits are claimed in a result's `evidence_refs`."""

    passing: tuple[str, ...] = ()  # checks by id, and tests or their files as the runner names them
    done: tuple[str, ...] = ()  # todos by id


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


class ProposedRequirement(Value, frozen=True):
    id: str
    text: str | None = None  # none: as it is
    checks: tuple[str, ...] | None = None


class PlanDelta(Value, frozen=True):
    """An agent's own steps are its to `add` and `drop`. All else here takes the owner's approval."""

    objective: str | None = None
    add: tuple[PlannedTodo, ...] = ()
    drop: tuple[str, ...] = ()
    requirements: tuple[ProposedRequirement, ...] = ()  # added or changed
    drop_requirements: tuple[str, ...] = ()
    scope: tuple[str, ...] | None = None
    budget: Budget | None = None
    checks: tuple[ProposedCheck, ...] = ()  # another command for a check of the owner's
    drop_checks: tuple[str, ...] = ()


class Explanation(Value, frozen=True):
    """Why the agent changed a test, or holds it to be wrong."""

    test: str  # a file, or a test as its runner reports it
    reason: str


class Result(Value, frozen=True):
    outcome: Outcome
    summary: str = ""
    reason: str = ""
    evidence_refs: tuple[str, ...] = ()
    question: str = ""
    options: tuple[str, ...] = ()  # possible answers to the question
    plan_delta: PlanDelta | None = None
    checks: tuple[ProposedCheck, ...] = ()
    proposals: tuple[str, ...] = ()  # side ideas
    lessons: tuple[str, ...] = ()
    amendments: tuple[Explanation, ...] = ()
    claims: Claims = Claims()
    placements: tuple[Placement, ...] = ()  # a planner's, of the items in the owner's plan
