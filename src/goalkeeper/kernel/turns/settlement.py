"""The six phases that follow a host's run, in their order. The fourth is in `writeback`."""

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.drafting import require_same_edition
from goalkeeper.kernel.acceptance.proofs import take_verdicts
from goalkeeper.kernel.acceptance.shortening import may_shorten
from goalkeeper.kernel.budget.books import escapes_a_dollar_limit
from goalkeeper.kernel.command import PendingWrite
from goalkeeper.kernel.drift.commands import measure_drift
from goalkeeper.kernel.gates.commands import raise_gate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.roles.opinion import Opinion
from goalkeeper.kernel.todos.commands import closes_as
from goalkeeper.kernel.todos.events import TodoEscalated
from goalkeeper.kernel.todos.state import Stall, StallLimit
from goalkeeper.kernel.turns import stalls
from goalkeeper.kernel.turns.attempts import PhaseCommand, respond_to_failure
from goalkeeper.kernel.turns.events import QuotaSpent, ResultTyped, ScheduleApplied, TurnSettled, Validated
from goalkeeper.kernel.turns.result import Result
from goalkeeper.kernel.turns.retries import SPENT_TRIES
from goalkeeper.kernel.turns.staffing import next_to_take_over
from goalkeeper.kernel.turns.state import Conflict, Recap, Turn, Validation
from goalkeeper.kernel.words import listed


class RecordResult(PhaseCommand, frozen=True):
    follows = "host_execute"
    result: Result | None = None
    complaint: str | None = None
    opinion: Opinion | None = None
    conflict: Conflict | None = None

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        write.emit(ResultTyped(turn.number, self.result, self.complaint, self.opinion, self.conflict))


class RecordValidation(PhaseCommand, frozen=True):
    follows = "typed_result"
    validation: Validation

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        require_same_edition(write.goal, self.validation.draft)
        if not turn.reads_only:
            found = self.validation
            take_verdicts(write, found.kept.tree, found.verdicts, may_shorten=may_shorten(write.goal, turn))
        write.emit(Validated(turn.number, self.validation, turn.lane))


class SpendSlot(PhaseCommand, frozen=True):
    follows = "writeback"

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        write.emit(QuotaSpent(turn.number, slots=int(turn.accepted)))


class ApplySchedule(PhaseCommand, frozen=True):
    """Decides what comes next: more work, another host, a replan, a wait, or a question for the owner."""

    follows = "quota_spend"

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        goal = write.goal
        stall = stalls.count(goal, turn)
        limit = None if turn.reads_only else stalls.limit_reached(goal, stall)
        todo = goal.root_of(turn.todo)
        if limit and not turn.is_custom and (stronger := next_to_take_over(goal, todo)):
            write.emit(TodoEscalated(todo.id, stronger))
            stall, limit = Stall(), None
        elif limit and limit not in stall.replanned:
            stall = replace(stall, replan_due=limit)
        write.emit(ScheduleApplied(turn.number, stall))
        _ask_about_work(write, turn, stall, limit)
        measure_drift(write, turn)
        if turn.failure and not (turn.reads_only and turn.failure.kind in SPENT_TRIES):
            respond_to_failure(write, turn, turn.failure)
        ask_about_prices(write, turn)


def ask_about_prices(write: PendingWrite, turn: Turn) -> None:
    if escapes_a_dollar_limit(write.goal, turn):
        models = sorted({spend.model for spend in turn.meter.spends if spend.usage.unpriced and spend.model})
        question = (
            f"There is no price for {listed(models) if models else 'the tokens that the host used'}, so the dollar"
            " limit cannot hold. Rates can be added to prices.toml in the state folder. Go on all the same?"
        )
        raise_gate(write, "unpriced", question)


class AcknowledgeTurn(PhaseCommand, frozen=True):
    follows = "scheduler_apply"
    distortions: tuple[str, ...] = ()

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        said = turn.result or (turn.opinion.review if turn.opinion else None)
        summary = said.summary if said else ""
        recap = Recap(turn.number, turn.todo, turn.grade or "idle", turn.outcome, summary, turn.failure, turn.complaint)
        recap = replace(recap, closed=finished_its_todo(write.goal, turn), kind=turn.kind, racer=turn.racer)
        write.emit(TurnSettled(turn.number, replace(recap, distortions=self.distortions)))


def finished_its_todo(goal: Goal, turn: Turn) -> bool:
    merge = goal.lanes[turn.lane].merge
    todo = goal.todos[turn.todo]
    return todo.state == "done" or todo.duty == "review" or (merge is not None and merge.closes_as is not None)


def _ask_about_work(write: PendingWrite, turn: Turn, stall: Stall, limit: StallLimit | None) -> None:
    blocks = (write.goal.root_of(turn.todo).id,)
    result = turn.result
    if result and result.outcome == "ask":
        asked = result.question or result.reason or result.summary or "(it gave no question)"
        raise_gate(write, "ask", f"The agent asks: {asked}", blocks=blocks, options=result.options)
    elif result and not turn.reads_only and stall.blocked >= write.goal.spec.stall.blocked_turns:
        why = (result.reason or result.summary or "it gave no reason").rstrip(".")
        question = f"The agent has been blocked for {stall.blocked} turns: {why}. Go on?"
        raise_gate(write, "blocked", question, blocks=blocks)
    elif limit in stall.replanned:
        how = (
            f"{stall.idle} more turns moved nothing"
            if limit == "idle"
            else f"{stall.no_progress} more turns passed no test"
        )
        todo = write.goal.root_of(turn.todo)
        work = "The work" if todo.origin == "goal" else f"The work on {todo.id!r}"
        question = f"{work} has stalled: after a replan, {how}.{_what_is_left(write.goal, turn)} Go on?"
        raise_gate(write, "stall", question, blocks=blocks)


def _what_is_left(goal: Goal, turn: Turn) -> str:
    todo = goal.root_of(turn.todo)
    verdicts, drafted = goal.lanes[turn.lane].verdicts.values(), goal.drafts.get(todo.id)
    names = [name for verdict in verdicts for name in verdict.failing]
    count = sum(verdict.tests.failed for verdict in verdicts)
    if drafted and drafted.is_open and drafted.run and not names:
        names = list(drafted.run.failing)
    names = names or [f"the check {verdict.check!r}" for verdict in verdicts if verdict.has_failed]
    if names:
        return f" Still failing: {listed(names, 5, of=count)}."
    if turn.outcome != "complete" and closes_as(goal, todo, "complete", goal.passing_in(turn.lane)):
        return " No check fails, but the agent has yet to report the outcome `complete`."
    return ""
