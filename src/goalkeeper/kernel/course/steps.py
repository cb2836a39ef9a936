"""A capability's steps outside. The intent is recorded first, and only a readback says that one happened."""

from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel.command import Command, Draft
from goalkeeper.kernel.course.events import LookPlanned, StepChanged, StepForgotten
from goalkeeper.kernel.course.state import Question, StepRecord, StepSpec
from goalkeeper.kernel.gates.commands import withdraw_gates
from goalkeeper.kernel.gates.events import GateAnswered, GateOpened
from goalkeeper.kernel.gates.observation import Observation
from goalkeeper.kernel.gates.state import Gate
from goalkeeper.kernel.lifecycle.events import GoalPaused
from goalkeeper.kernel.todos.commands import unused_id
from goalkeeper.kernel.todos.events import TodosAdded
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.validate import validate_ids

# How long a write whose outcome is unknown is only read back, since the outside may be slow to show it.
PATIENCE = timedelta(minutes=10)
PATIENCE_IF_REPEATABLE = timedelta(minutes=1)


class StepCommand(Command, frozen=True):
    role = "runner"
    key: str
    digest: str

    def step(self, draft: Draft, *states: str) -> StepRecord:
        step = draft.goal.course.steps.get(self.key)
        if step is None or step.spec.digest != self.digest or step.state not in states:
            raise Refused("stale_plan", f"The step {self.key!r} may not be taken now.", "See `goalkeeper status`.")
        return step


class IntendStep(StepCommand, frozen=True):
    def decide(self, draft: Draft) -> None:
        step, goal = self.step(draft, "cleared"), draft.goal
        held = any(gate.holds_work and not gate.blocks for gate in goal.gates.values() if gate.kind != "step")
        if goal.lifecycle != "open" or held:
            raise Refused("stale_plan", "The goal waits for its owner.", "See `goalkeeper status`.")
        draft.emit(StepChanged(replace(step, state="tried", tried_at=draft.now)))


class RecordStepRefused(StepCommand, frozen=True):
    """The outside system said no, so the write is known not to have happened."""

    def decide(self, draft: Draft) -> None:
        draft.emit(StepChanged(replace(self.step(draft, "tried"), state="cleared", tried_at=None)))


class RecordStepSeen(StepCommand, frozen=True):
    observation: Observation

    def decide(self, draft: Draft) -> None:
        step = self.step(draft, "asked", "cleared", "tried")
        patience = PATIENCE_IF_REPEATABLE if step.spec.repeatable else PATIENCE
        if self.observation.met:
            _withdraw(draft, step, "it has been done")
            draft.emit(StepChanged(replace(step, state="done", tried_at=None, seen=self.observation.text)))
            draft.emit(LookPlanned())
        elif step.state == "tried" and step.tried_at and step.tried_at + patience <= draft.now:
            if step.spec.repeatable:
                draft.emit(StepChanged(replace(step, state="cleared", tried_at=None)))
            else:
                text = f"This was tried, and cannot be seen to have happened: {step.spec.title}. Try it again?"
                _ask(draft, step, Question(text, "Look first: it could be done twice. A no leaves it undone."))


def propose_steps(draft: Draft, specs: Sequence[StepSpec]) -> None:
    """An approval lasts only while the same write is proposed. A try is remembered until its outcome is known."""
    wanted = validate_ids("step", [spec.key for spec in specs])
    for step in list(draft.goal.course.steps.values()):
        if step.spec.key not in wanted and (step.tried_at is None or step.spec.repeatable or step.state == "asked"):
            _withdraw(draft, step, "it is no longer proposed")
            draft.emit(StepForgotten(step.spec.key))
    for spec in specs:
        known = draft.goal.course.steps.get(spec.key)
        if known and (known.spec.digest == spec.digest or known.state in ("done", "declined")):
            continue
        if known and known.tried_at and not spec.repeatable:
            draft.emit(StepChanged(replace(known, spec=spec)))
            continue
        if known:
            _withdraw(draft, known, "what it asked about has changed")
        if spec.question:
            _ask(draft, StepRecord(spec, "asked"), spec.question)
        else:
            draft.emit(StepChanged(StepRecord(spec, "cleared")))


def follow_step_gates(draft: Draft) -> None:
    asked = [step for step in draft.goal.course.steps.values() if step.state == "asked"]
    answers = {event.gate: event for event in draft.events if asked and isinstance(event, GateAnswered)}
    for step in asked:
        if answer := answers.get(step.gate or ""):
            _take_answer(draft, step, answer)
            draft.emit(LookPlanned())
        elif step.gate not in draft.goal.gates:  # its period is over
            draft.emit(StepForgotten(step.spec.key))


def _take_answer(draft: Draft, step: StepRecord, answer: GateAnswered) -> None:
    if answer.approved and step.tried_at and step.spec.question:  # what is written may have changed since it was shown
        draft.emit(StepForgotten(step.spec.key))
    elif answer.approved:
        draft.emit(StepChanged(replace(step, state="cleared" if step.spec.digest else "done", tried_at=None)))
    elif step.tried_at or (step.spec.question and step.spec.question.optional):
        draft.emit(StepChanged(replace(step, state="declined", tried_at=None)))
    else:
        draft.emit(StepForgotten(step.spec.key))
        if answer.note and answer.by == "owner":
            title = f"Do what the owner asked at gate {answer.gate}"
            todo_id, checks = unused_id("owner", draft.goal.todos), tuple(draft.goal.checks)
            draft.emit(TodosAdded((Todo(todo_id, title, checks=checks, origin="capability"),)))
        elif draft.goal.lifecycle == "open":
            draft.emit(GoalPaused())


def _ask(draft: Draft, step: StepRecord, question: Question) -> None:
    """Each asking has an id of its own, so that an answer cannot reach a question that its giver never saw."""
    goal = draft.goal
    gate_id = unused_id(step.spec.key.partition("-")[0][:50], goal.gates, first=goal.gates_raised + 1)
    expires_at = draft.now + timedelta(seconds=question.deadline_s) if question.deadline_s else None
    gate = Gate(gate_id, question.text, context=question.context, kind="step", subject=step.spec.key)
    draft.emit(GateOpened(replace(gate, opened_at=draft.now, expires_at=expires_at)))
    draft.emit(StepChanged(replace(step, state="asked", gate=gate_id)))


def _withdraw(draft: Draft, step: StepRecord, reason: str) -> None:
    gate = draft.goal.gates.get(step.gate or "")
    withdraw_gates(draft, [gate] if gate and gate.unanswered else [], reason)
