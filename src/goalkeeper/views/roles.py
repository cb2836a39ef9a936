"""Who does what in a goal, and how each requirement is known to be met."""

from goalkeeper.kernel.acceptance.standing import judgement_of, standings
from goalkeeper.kernel.base import Assurance
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.roles.families import family_of
from goalkeeper.kernel.spec import GoalSpec, JudgedBy
from goalkeeper.views.base import View

ROLE_NAMES = {
    "plan": "planner",
    "draft": "drafter",
    "review": "reviewer",
    "judge": "judge",
    "inspect": "inspector",
    "drift": "judge of drift",
}


class RulingView(View, frozen=True):
    verdict: str
    reason: str
    evidence: list[str]
    by: str


class RequirementView(View, frozen=True):
    id: str
    text: str
    judged_by: JudgedBy
    assurance: Assurance | None  # none: nothing shows it to be met
    checks: tuple[str, ...]
    ruling: RulingView | None


def requirement_views(goal: Goal) -> list[RequirementView]:
    known = goal.closing.standings if goal.lifecycle == "complete" else standings(goal)
    return [
        RequirementView(r.id, r.text, goal.spec.way_of(r), known[r.id], r.checks, _ruling(goal, r.id))
        for r in goal.spec.all_requirements
    ]


def roles_of(spec: GoalSpec) -> dict[str, str]:
    hosts = {ROLE_NAMES[duty]: spec.host_for(None, duty) for duty in spec.duties}
    return {
        role: " ".join(filter(None, [host.name or "the executor's host", host.model])) for role, host in hosts.items()
    }


def family_warnings(spec: GoalSpec) -> list[str]:
    executors = family_of(spec.host.name or "", spec.host.model)
    hosts = {ROLE_NAMES[duty]: spec.host_for(None, duty) for duty in spec.duties if duty not in ("plan", "draft")}
    return [
        f"The {role} and the executor are both {executors} models, and may share blind spots."
        for role, host in hosts.items()
        if executors and family_of(host.name or "", host.model) == executors
    ]


def _ruling(goal: Goal, requirement: str) -> RulingView | None:
    judged = (
        goal.evidence.judgements.get(requirement) if goal.lifecycle == "complete" else judgement_of(goal, requirement)
    )
    if judged is None or judged.tree != (goal.closing.tree or judged.tree):
        return None
    return RulingView(judged.ruling.verdict, judged.ruling.reason, list(map(str, judged.ruling.evidence)), judged.by)
