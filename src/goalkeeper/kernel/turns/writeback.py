"""The phase in which a turn takes effect. What it may do follows from its kind, and so from its role."""

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel.acceptance.drafting import take_draft, take_update
from goalkeeper.kernel.acceptance.events import ProofAdvanced
from goalkeeper.kernel.acceptance.standing import owes_notes
from goalkeeper.kernel.base import Assurance
from goalkeeper.kernel.command import PendingWrite
from goalkeeper.kernel.drift.commands import take_reading
from goalkeeper.kernel.evidence.authority import offer_check, offer_edit, withdraw_amended_edits
from goalkeeper.kernel.evidence.events import EvidenceAttached
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.ideas.commands import keep_ideas
from goalkeeper.kernel.lanes.events import LaneOffered
from goalkeeper.kernel.plans.commands import take_plan
from goalkeeper.kernel.roles.events import DutyChanged
from goalkeeper.kernel.roles.judging import take_rulings
from goalkeeper.kernel.roles.opinion import Opinion
from goalkeeper.kernel.roles.review import take_review
from goalkeeper.kernel.todos.agenda import Agenda
from goalkeeper.kernel.todos.commands import checks_of_others, closes_as, deliver, unmet_checks
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns import stalls
from goalkeeper.kernel.turns.attempts import PhaseCommand
from goalkeeper.kernel.turns.events import ClaimRefused, WrittenBack
from goalkeeper.kernel.turns.state import Turn, Validation
from goalkeeper.kernel.versions.replanning import change_plan, is_empty, refusal_of
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.events import by_check
from goalkeeper.kernel.workspace.state import LaneState, Regression

NO_REPLAN = "A replan turn must change the plan, make progress or ask. It did none of these, so it was not accepted."
NOT_LANDED = "Its change to {} did not land: it conflicts with what the owner has there, and theirs stays."
EMPTY_REPAIR = "It changed no file that lands, and on the branch these still fail: {}. Ignored files do not land."
NO_NOTES = "Its work cannot be reviewed without progress notes. Write one, or give a `summary`."


class WriteBack(PhaseCommand, frozen=True):
    follows = "validation"

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        if turn.validation is None:
            raise Refused("wrong_phase", f"Turn {turn.number} has no validation.", "Run `goalkeeper store check`.")
        (_take_answer if turn.reads_only else _take_work)(write, turn, turn.validation)


def _take_answer(write: PendingWrite, turn: Turn, found: Validation) -> None:
    if found.proposal:
        reason = (
            f"It may only read, and it changed {listed(found.proposal.paths)}. That was undone, and its answer is void."
        )
        write.emit(ClaimRefused(turn.number, reason))
        turn = replace(write.goal.turns[turn.number], result=None, opinion=None)
    write.emit(WrittenBack(turn.number, "answered" if turn.opinion or turn.result else "idle"))
    todo, opinion = write.goal.todos[turn.todo], turn.opinion or Opinion()
    outdated = turn.kind != "plan" and turn.attempt.goal_version != write.goal.version  # so it is asked again
    answered = turn.opinion is not None or turn.had_its_chance
    if (todo.state, todo.duty) != ("open", turn.kind) or write.goal.finished or not answered or outdated:
        return
    if turn.kind == "plan":
        take_plan(write, turn, turn.result.plan_delta if turn.result else None)
    elif turn.kind == "draft":
        take_draft(write, turn, found)
    elif turn.kind == "review":
        take_review(write, turn, opinion.review)
    elif turn.kind == "drift":
        take_reading(write, turn, opinion.reading)
    else:
        take_rulings(write, turn, opinion.rulings)


def _take_work(write: PendingWrite, turn: Turn, found: Validation) -> None:
    goal, work = write.goal, write.goal.lanes[turn.lane]
    regressed = stalls.regressed(found)
    draft_gained = _take_draft_run(write, found)
    if not regressed:
        _note_what_is_proved(write, goal.root_of(turn.todo), found)
    todo = goal.todos[turn.todo]
    reviewed = goal.spec.reviewer is not None and todo.origin != "agent"
    failing_on_branch = _fails_only_on_the_branch(goal, todo, work, found)
    assurance = None if regressed or work.conflict or failing_on_branch else _closes_as(goal, todo, turn, found)
    if work.conflict:
        write.emit(ClaimRefused(turn.number, NOT_LANDED.format(listed(work.conflict.paths))))
    elif failing_on_branch:
        write.emit(ClaimRefused(turn.number, EMPTY_REPAIR.format(listed(failing_on_branch))))
    elif assurance and reviewed and owes_notes(goal):
        write.emit(ClaimRefused(turn.number, NO_NOTES))
        assurance = None
    elif assurance is None and turn.outcome == "complete" and (why := _why_not_complete(goal, todo, found)):
        write.emit(ClaimRefused(turn.number, f"Its `complete` was refused: {why}."))
    # Work that was sent back has had its progress, and must change to earn more.
    sent_back = bool(todo.sent_back or (work.merge and work.merge.problem))
    grade = stalls.grade(work, found, todo if assurance and not sent_back else None, draft_gained=draft_gained)
    grade = "idle" if failing_on_branch and not regressed else grade
    if turn.kind == "replan" and grade != "progress" and turn.had_its_chance and not _replans(goal, turn, found):
        write.emit(ClaimRefused(turn.number, NO_REPLAN))
        grade = grade if regressed else "idle"
    write.emit(WrittenBack(turn.number, grade, _regression(work, turn) if regressed else None))
    _take_proposals(write, turn, found)
    if assurance and reviewed:
        write.emit(DutyChanged(todo.id, "review"))
    elif assurance:
        deliver(write, todo, assurance)
    root, whole = goal.root_of(todo.id), assurance and todo.origin != "agent"
    if (
        work.merge
        and not whole
        and root.origin == "goal"
        and grade in ("progress", "activity")
        and not goal.spec.reviewer
    ):
        # The whole goal in one lane would otherwise show nothing on the branch until its very end.
        write.emit(LaneOffered(turn.lane, replace(work.merge, offered=turn.number)))
    if turn.result:
        change_plan(write, turn, turn.result, found)
        keep_ideas(write, turn, turn.result)


def _fails_only_on_the_branch(goal: Goal, todo: Todo, work: LaneState, found: Validation) -> list[str]:
    """The checks that pass in a lane whose files are those of the branch, where they fail."""
    if work.merge is None or found.kept.tree != goal.work.checkpoint.tree:
        return []
    passing = (verdict.check for verdict in found.verdicts if verdict.passed and verdict.check in todo.checks)
    return [name for name in passing if goal.is_current(name) and not goal.passes(name)]


def _take_draft_run(write: PendingWrite, found: Validation) -> bool:
    """True if more of the drafted tests pass than ever before."""
    if (update := found.draft) is None:
        return False
    gained = update.draft.most_passing > write.goal.drafts[update.draft.todo].most_passing
    take_update(write, "judged", update)
    return gained


def _note_what_is_proved(write: PendingWrite, root: Todo, found: Validation) -> None:
    proved = (verdict.check for verdict in found.verdicts if verdict.proved and verdict.check in root.checks)
    if (checks := tuple(dict.fromkeys([*root.proved, *proved]))) != root.proved:
        write.emit(ProofAdvanced(root.id, checks))


def _replans(goal: Goal, turn: Turn, found: Validation) -> bool:
    delta = turn.result.plan_delta if turn.result else None
    if found.draft and found.draft.draft.requests:  # it has disputed a drafted test
        return True
    return delta is not None and not is_empty(goal, delta) and refusal_of(goal, turn, found) is None


def _closes_as(goal: Goal, todo: Todo, turn: Turn, found: Validation) -> Assurance | None:
    # Cancelling withdraws the gates, and that approves nothing.
    if todo.state != "open" or Agenda(goal).is_gated(todo) or goal.lifecycle == "cancelled" or found.is_shortened:
        return None
    current = (v for v in found.verdicts if v.goal_version == goal.version)
    lanes = goal.lanes | {turn.lane: replace(goal.lanes[turn.lane], verdicts=by_check(found.verdicts))}
    evidence = replace(goal.evidence, self_checks={check.spec.id: check for check in found.self_checks})
    as_found = replace(goal, lanes=lanes, evidence=evidence)
    assurance = closes_as(as_found, todo, goal.word_of(turn), {verdict.check for verdict in current if verdict.passed})
    # The agent's word is worth nothing if it points at what is not there. The owner's check does not need it.
    return None if found.dangling and assurance != "verified" else assurance


def _why_not_complete(goal: Goal, todo: Todo, found: Validation) -> str | None:
    drafted, lost = goal.drafts.get(todo.id), [name for verdict in found.verdicts for name in verdict.lost]
    failing = unmet_checks(goal, todo, {verdict.check for verdict in found.verdicts if verdict.passed})
    if found.strays:
        return f"it changed files outside the scope: {listed(found.strays)}"
    if lost:
        return f"it broke what passed before: {listed(lost)}"
    if drafted and drafted.is_open and drafted.run and drafted.run.shortfall:
        return f"of the drafted tests, {drafted.run.shortfall}"
    if shared := [name for name in failing if name in checks_of_others(goal, todo) and goal.checks[name].proof]:
        return f"no test that failed in {listed(shared)} newly passes"
    shortfalls = [f"{each.check} fails ({each.shortfall})" for each in found.verdicts if each.check in failing]
    return "; ".join(shortfalls) or ("its todo waits at a gate" if Agenda(goal).is_gated(todo) else None)


def _take_proposals(write: PendingWrite, turn: Turn, found: Validation) -> None:
    for reason in (*found.dangling, *found.unfit_checks):
        write.emit(ClaimRefused(turn.number, reason))
    if found.references:
        write.emit(EvidenceAttached(turn.todo, found.references))
    if found.proposal and found.proposal.exhibit:
        offer_edit(write, found.proposal)
    elif found.proposal is None and turn.result and turn.result.amendments:
        withdraw_amended_edits(write, found.verdicts)
    for check in found.self_checks:
        if check.turn == turn.number and check.spec.id in write.goal.evidence.self_checks:
            offer_check(write, check)


def _regression(work: LaneState, turn: Turn) -> Regression:
    standing = work.regression
    if standing is None:
        return Regression(since=turn.number)
    return replace(standing, mend_turns=standing.mend_turns + turn.had_its_chance)
