"""A capability's steps outside. The intent is recorded first, and only a readback says that one happened."""

from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.course.events import LookPlanned, StepChanged, StepForgotten
from goalkeeper.kernel.course.state import Question, StepRecord, StepSpec
from goalkeeper.kernel.effects import what_a_readback_means
from goalkeeper.kernel.gates.commands import withdraw_gates
from goalkeeper.kernel.gates.events import GateAnswered, GateOpened
from goalkeeper.kernel.gates.monitor import Observation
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

    def step(self, write: PendingWrite, *states: str) -> StepRecord:
        step = write.goal.course.steps.get(self.key)
        if step is None or step.spec.digest != self.digest or step.state not in states:
            raise Refused("stale_plan", f"The step {self.key!r} may not be taken now.", "See `goalkeeper status`.")
        return step


class IntendStep(StepCommand, frozen=True):
    def decide(self, write: PendingWrite) -> None:
        step, goal = self.step(write, "cleared"), write.goal
        held = any(gate.holds_work and not gate.blocks for gate in goal.gates.values() if gate.kind != "step")
        if goal.lifecycle != "open" or held:
            raise Refused("stale_plan", "The goal waits for its owner.", "See `goalkeeper status`.")
        write.emit(StepChanged(replace(step, state="tried", tried_at=write.now)))


class RecordStepRefused(StepCommand, frozen=True):
    """The outside system said no, so the write is known not to have happened."""

    def decide(self, write: PendingWrite) -> None:
        write.emit(StepChanged(replace(self.step(write, "tried"), state="cleared", tried_at=None)))


class RecordStepSeen(StepCommand, frozen=True):
    observation: Observation

    def decide(self, write: PendingWrite) -> None:
        step = self.step(write, "asked", "cleared", "tried")
        patience = PATIENCE_IF_REPEATABLE if step.spec.repeatable else PATIENCE
        give_up_at = step.tried_at + patience if step.state == "tried" and step.tried_at else None
        match what_a_readback_means(
            seen=self.observation.met, now=write.now, give_up_at=give_up_at, repeatable=step.spec.repeatable
        ):
            case "happened":
                _withdraw(write, step, "it has been done")
                write.emit(StepChanged(replace(step, state="done", tried_at=None, seen=self.observation.text)))
                write.emit(LookPlanned())
            case "try again":
                write.emit(StepChanged(replace(step, state="cleared", tried_at=None)))
            case "in doubt":
                text = f"This was tried, and cannot be seen to have happened: {step.spec.title}. Try it again?"
                _ask(write, step, Question(text, "Look first: it could be done twice. A no leaves it undone."))


def propose_steps(write: PendingWrite, specs: Sequence[StepSpec]) -> None:
    """An approval lasts only while the same write is proposed. A try is remembered until its outcome is known."""
    wanted = validate_ids("step", [spec.key for spec in specs])
    for step in list(write.goal.course.steps.values()):
        if step.spec.key not in wanted and (step.tried_at is None or step.spec.repeatable or step.state == "asked"):
            _withdraw(write, step, "it is no longer proposed")
            write.emit(StepForgotten(step.spec.key))
    for spec in specs:
        known = write.goal.course.steps.get(spec.key)
        if known and (known.spec.digest == spec.digest or known.state in ("done", "declined")):
            continue
        if known and known.tried_at and not spec.repeatable:
            write.emit(StepChanged(replace(known, spec=spec)))
            continue
        if known:
            _withdraw(write, known, "what it asked about has changed")
        if spec.question:
            _ask(write, StepRecord(spec, "asked"), spec.question)
        else:
            write.emit(StepChanged(StepRecord(spec, "cleared")))


def follow_step_gates(write: PendingWrite) -> None:
    asked = [step for step in write.goal.course.steps.values() if step.state == "asked"]
    answers = {event.gate: event for event in write.events if asked and isinstance(event, GateAnswered)}
    for step in asked:
        if answer := answers.get(step.gate or ""):
            _take_answer(write, step, answer)
            write.emit(LookPlanned())
        elif step.gate not in write.goal.gates:  # its period is over
            write.emit(StepForgotten(step.spec.key))


def _take_answer(write: PendingWrite, step: StepRecord, answer: GateAnswered) -> None:
    if answer.approved and step.tried_at and step.spec.question:  # what is written may have changed since it was shown
        write.emit(StepForgotten(step.spec.key))
    elif answer.approved:
        write.emit(StepChanged(replace(step, state="cleared" if step.spec.digest else "done", tried_at=None)))
    elif step.tried_at or (step.spec.question and step.spec.question.optional):
        write.emit(StepChanged(replace(step, state="declined", tried_at=None)))
    else:
        write.emit(StepForgotten(step.spec.key))
        if answer.note and answer.by == "owner":
            title = f"Do what the owner asked at gate {answer.gate}"
            todo_id, checks = unused_id("owner", write.goal.todos), tuple(write.goal.checks)
            write.emit(TodosAdded((Todo(todo_id, title, checks=checks, origin="capability"),)))
        elif write.goal.lifecycle == "open":
            write.emit(GoalPaused())


def _ask(write: PendingWrite, step: StepRecord, question: Question) -> None:
    """Each asking has an id of its own, so that an answer cannot reach a question that its giver never saw."""
    goal = write.goal
    gate_id = unused_id(step.spec.key.partition("-")[0][:50], goal.gates, first=goal.inbox.gates_raised + 1)
    expires_at = write.now + timedelta(seconds=question.deadline_s) if question.deadline_s else None
    gate = Gate(gate_id, question.text, context=question.context, kind="step", subject=step.spec.key)
    write.emit(GateOpened(replace(gate, opened_at=write.now, expires_at=expires_at)))
    write.emit(StepChanged(replace(step, state="asked", gate=gate_id)))


def _withdraw(write: PendingWrite, step: StepRecord, reason: str) -> None:
    gate = write.goal.gates.get(step.gate or "")
    withdraw_gates(write, [gate] if gate and gate.unanswered else [], reason)
