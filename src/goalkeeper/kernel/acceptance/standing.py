"""How each requirement is known to be met, and what is still owed before the goal can complete."""

from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft
from goalkeeper.kernel.base import Assurance, Duty
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.roles.opinion import Judgement
from goalkeeper.kernel.spec import Requirement
from goalkeeper.kernel.workspace.state import TRUNK

JUDGES: tuple[Duty, ...] = ("judge", "inspect", "drift")


def standings(goal: Goal) -> dict[str, Assurance | None]:
    """How each requirement is known to be met, or None where nothing shows that it is."""
    actions = [todo for todo in goal.todos.values() if todo.action and todo.state == "done"]
    read_back = {name for todo in actions for name in todo.serves} | ({"objective"} if actions else set())
    read_back |= {"objective"} if goal.finding == "verified" else set()
    has_proof = (goal.has_proof and not rests_on_ignored_files(goal)) or bool(actions)

    def proven_as(requirement: Requirement) -> Assurance | None:
        drafts = [each for each in goal.live_drafts if _counts_for(goal, each, requirement.id)]
        if any(each.requirements for each in drafts):
            is_undrafted = any(todo.duty == "draft" and requirement.id in todo.serves for todo in goal.open_todos())
            return None if is_undrafted else _shown_by(goal, drafts)
        if requirement.id in goal.revision.unconfirmed or not (
            requirement.id in read_back or (has_proof and requirement.checks)
        ):
            return None
        return "self-checked" if goal.is_amended else "verified"

    return {each.id: _standing(goal, each, proven_as(each)) for each in goal.spec.all_requirements}


def is_outdated(goal: Goal, draft: AcceptanceDraft) -> bool:
    """Whether the draft was written for an earlier text of its todo."""
    return goal.todos[draft.todo].reworded_in > draft.goal_version


def _counts_for(goal: Goal, draft: AcceptanceDraft, requirement: str) -> bool:
    """A draft shows nothing of a requirement that came after it."""
    return all(requirement in names for names in (goal.todos[draft.todo].serves, draft.covers) if names)


def _shown_by(goal: Goal, drafts: list[AcceptanceDraft]) -> Assurance | None:
    if not all(each.proves and not is_outdated(goal, each) for each in drafts):
        return None
    return "self-checked" if goal.is_amended or any(each.unapproved for each in drafts) else "verified"


def rests_on_ignored_files(goal: Goal) -> bool:
    """Whether only ignored files have changed, so that there is no work for a proof to be about."""
    return bool(goal.evidence.ignored_changed) and goal.work.checkpoint.tree == goal.work.start.tree


def judgement_of(goal: Goal, requirement: str) -> Judgement | None:
    """The judge's ruling on a requirement, if it is about the work as it stands."""
    found = goal.evidence.judgements.get(requirement)
    return found if found and (found.tree, found.goal_version) == (goal.work.checkpoint.tree, goal.version) else None


def judges_due(goal: Goal, *, finished: bool) -> list[Duty]:
    """The fast judge follows each turn, and the inspector comes at the end. Neither is asked while a check fails."""
    if finished:
        due = [duty for duty in JUDGES if any(_needs_a_ruling(goal, each.id) for each in goal.spec.judged_in(duty))]
        return [] if refused_by_a_judge(goal) else due[:1]
    if goal.reports.claim in ("ask", "blocked"):
        return []
    every, drift = goal.spec.drift.judge_every, goal.drift
    unseen = goal.work.at_turn > goal.evidence.judged_turn
    is_due: dict[Duty, object] = {
        "judge": unseen and goal.spec.judged_in("judge") and all(map(goal.passes, goal.checks)),
        "drift": every and drift.totals.turns - drift.read_after >= every,
    }
    return [duty for duty, holds in is_due.items() if holds]


def refused_by_a_judge(goal: Goal) -> list[str]:
    """The requirements that go back to the executor. After a judge's rounds on one tree, the owner decides."""
    found = (judgement_of(goal, each.id) for duty in JUDGES for each in goal.spec.judged_in(duty))
    return [
        each.ruling.requirement
        for each in found
        if each
        and (each.ruling.verdict, each.after_turn) == ("unmet", goal.work.at_turn)
        and each.tries < goal.spec.judge.rounds
        and not _is_approved(goal, each.ruling.requirement)
    ]


def owes_review(goal: Goal) -> bool:
    return goal.spec.reviewer is not None and goal.work.unreviewed


def owes_notes(goal: Goal) -> bool:
    return goal.spec.reviewer is not None and not goal.reports.has_notes


def review_base(goal: Goal, lane: str) -> str:
    """The tree from which a review's diff starts, so that no work is left out of every review."""
    trunk, merge = goal.work, goal.lanes[lane].merge
    if lane != TRUNK and merge and not trunk.unreviewed:
        return merge.base
    return trunk.reviewed or trunk.start.tree


def _standing(goal: Goal, requirement: Requirement, proven: Assurance | None) -> Assurance | None:
    if not all(map(goal.passes, requirement.checks)):
        return None
    way, judged = goal.spec.way_of(requirement), judgement_of(goal, requirement.id)
    asks_a_judge = way in ("model", "inspector")
    upheld = asks_a_judge and judged is not None and judged.ruling.verdict == "met"
    if proven and (upheld or not asks_a_judge):
        return proven
    if _is_approved(goal, requirement.id):
        return "approved"
    if upheld:
        return "judged"
    return "reported" if way == "agent" and goal.reports.claim == "complete" else None


def _is_approved(goal: Goal, requirement: str) -> bool:
    signoff, tree = goal.gate_of("signoff"), goal.work.checkpoint.tree
    signed_off = signoff is not None and (signoff.state, signoff.subject) == ("approved", tree)
    return signed_off or goal.finding == "approved" or goal.evidence.confirmed.get(requirement) == tree


def _needs_a_ruling(goal: Goal, requirement: str) -> bool:
    found = judgement_of(goal, requirement)
    if _is_approved(goal, requirement):
        return False
    return found is None or (found.ruling.verdict != "met" and found.tries < goal.spec.judge.rounds)
