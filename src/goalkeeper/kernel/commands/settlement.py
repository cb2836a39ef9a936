"""The six phases that follow a host's run, in their order."""

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel import stalls
from goalkeeper.kernel.agenda import Agenda
from goalkeeper.kernel.commands.attempts import PhaseCommand, respond_to_failure
from goalkeeper.kernel.commands.base import Draft
from goalkeeper.kernel.commands.gates import gates_of, raise_gate
from goalkeeper.kernel.commands.todos import change_plan, close_todo, closes_as
from goalkeeper.kernel.commands.workspace import require_verdicts_for
from goalkeeper.kernel.events.lanes import LaneOffered
from goalkeeper.kernel.events.turns import QuotaSpent, ResultTyped, ScheduleApplied, TurnSettled, Validated, WrittenBack
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.result import Result
from goalkeeper.kernel.todo import Stall, StallLimit
from goalkeeper.kernel.turn import Recap, Turn, Validation
from goalkeeper.kernel.work import Regression, Work


class RecordResult(PhaseCommand, frozen=True):
    follows = "host_execute"
    result: Result | None = None
    complaint: str | None = None

    def advance(self, draft: Draft, turn: Turn) -> None:
        draft.emit(ResultTyped(turn.number, self.result, self.complaint))


class RecordValidation(PhaseCommand, frozen=True):
    follows = "typed_result"
    validation: Validation

    def advance(self, draft: Draft, turn: Turn) -> None:
        require_verdicts_for(draft.goal, self.validation.kept.tree, self.validation.verdicts)
        draft.emit(Validated(turn.number, self.validation, turn.lane))


class WriteBack(PhaseCommand, frozen=True):
    follows = "validation"

    def advance(self, draft: Draft, turn: Turn) -> None:
        goal, validation = draft.goal, turn.validation
        if validation is None:
            raise Refused("wrong_phase", f"Turn {turn.number} has no validation.", "Run `goalkeeper store check`.")
        todo, regressed = goal.todos[turn.todo], stalls.regressed(validation)
        passing = {verdict.check for verdict in validation.verdicts if verdict.passed}
        may_close = not regressed and todo.state == "open" and not Agenda(goal).is_gated(todo)
        assurance = closes_as(goal, todo, turn.outcome, passing) if may_close else None

        work = goal.lanes[turn.lane]
        # Work that the merge queue sent back has had its progress, and must change to earn more.
        closing = todo if assurance and not (work.merge and work.merge.problem) else None
        grade = stalls.grade(work, validation, closing)
        draft.emit(WrittenBack(turn.number, grade, _regression(work, turn) if regressed else None))
        if work.merge and todo.id == turn.lane and assurance:
            draft.emit(LaneOffered(turn.lane, replace(work.merge, offered=turn.number, closes_as=assurance)))
            return
        if assurance:
            close_todo(draft, todo, assurance, (f"tree:{validation.kept.tree}", *_claimed_evidence(turn)))
        root = goal.root_of(todo.id)
        if work.merge and root.origin == "goal" and grade in ("progress", "activity"):
            # The whole goal in one lane would otherwise show nothing on the branch until its very end.
            draft.emit(LaneOffered(turn.lane, replace(work.merge, offered=turn.number)))
        if turn.result and turn.result.plan_delta and root.state == "open":
            change_plan(draft, turn, turn.result.plan_delta)


class SpendSlot(PhaseCommand, frozen=True):
    follows = "writeback"

    def advance(self, draft: Draft, turn: Turn) -> None:
        draft.emit(QuotaSpent(turn.number, slots=int(turn.accepted)))


class ApplySchedule(PhaseCommand, frozen=True):
    """Decides what the next turn is: more work, a replan, a wait, or none until the owner has spoken."""

    follows = "quota_spend"

    def advance(self, draft: Draft, turn: Turn) -> None:
        goal = draft.goal
        stall = stalls.count(goal, turn)
        limit = stalls.limit_reached(goal, stall)
        if limit and limit not in stall.replanned:
            stall = replace(stall, replan_due=limit)
        draft.emit(ScheduleApplied(turn.number, stall))
        _ask_about_work(draft, turn, stall, limit)
        if turn.failure:
            respond_to_failure(draft, turn.attempt.host, turn.failure)
        elif goal.spec.budget.usd and turn.meter.usage.unpriced and not gates_of(draft, "unpriced"):
            question = "The host used tokens and named no price, so the dollar limit cannot hold. Go on all the same?"
            raise_gate(draft, "unpriced", question)


class AcknowledgeTurn(PhaseCommand, frozen=True):
    follows = "scheduler_apply"

    def advance(self, draft: Draft, turn: Turn) -> None:
        summary = turn.result.summary if turn.result else ""
        recap = Recap(turn.number, turn.todo, turn.grade or "idle", turn.outcome, summary, turn.failure, turn.complaint)
        draft.emit(TurnSettled(turn.number, replace(recap, closed=_finished_its_todo(draft.goal, turn))))


def _finished_its_todo(goal: Goal, turn: Turn) -> bool:
    merge = goal.lanes[turn.lane].merge
    return goal.todos[turn.todo].state == "done" or (merge is not None and merge.closes_as is not None)


def _claimed_evidence(turn: Turn) -> list[str]:
    return [f"claimed:{ref}" for ref in turn.result.evidence_refs[:10]] if turn.result else []


def _regression(work: Work, turn: Turn) -> Regression:
    standing = work.regression
    if standing is None:
        return Regression(since=turn.number)
    return replace(standing, mend_turns=standing.mend_turns + turn.had_its_chance)


def _ask_about_work(draft: Draft, turn: Turn, stall: Stall, limit: StallLimit | None) -> None:
    blocks = (draft.goal.root_of(turn.todo).id,)
    result = turn.result
    if result and result.outcome == "ask":
        asked = result.question or result.reason or result.summary or "(it gave no question)"
        raise_gate(draft, "ask", f"The agent asks: {asked}", blocks=blocks, options=result.options)
    elif result and stall.blocked >= draft.goal.spec.stall.blocked_turns:
        why = (result.reason or result.summary or "it gave no reason").rstrip(".")
        question = f"The agent has been blocked for {stall.blocked} turns: {why}. Go on?"
        raise_gate(draft, "blocked", question, blocks=blocks)
    elif limit in stall.replanned:
        how = (
            f"{stall.idle} more turns moved nothing"
            if limit == "idle"
            else f"{stall.no_progress} more turns passed no test"
        )
        raise_gate(draft, "stall", f"The work has stalled: after a replan, {how}. Go on?", blocks=blocks)
