"""Asking a goal's capability for its plan, and carrying out what the kernel accepts of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from msgspec.structs import replace

from goalkeeper.capabilities import registry
from goalkeeper.capabilities.base import Plan, Step, Task
from goalkeeper.errors import GoalkeeperError, NeedsOwner, Refused
from goalkeeper.kernel.course.commands import RecordTrouble, SetCourse
from goalkeeper.kernel.course.state import StepSpec
from goalkeeper.kernel.course.steps import IntendStep, RecordStepRefused, RecordStepSeen
from goalkeeper.kernel.gates.monitor import Observation
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.providers.base import Effect, ProviderError
from goalkeeper.providers.registry import Outside
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.outside.commands import lasting_outside, redacted
from goalkeeper.runner.outside.incoming import take_in
from goalkeeper.runner.outside.once import do_once
from goalkeeper.runner.outside.situation import situation_of
from goalkeeper.runner.prompts.tags import plain
from goalkeeper.sandbox.capture import clip
from goalkeeper.store import codec

DETAIL_BYTES = 60_000
STATUS_BYTES = 1_000
T = TypeVar("T")


def steer(trunk: HeldLane) -> None:
    goal, outside = trunk.goal, lasting_outside(trunk)
    if (spec := goal.spec.capability) is None:
        return
    capability, settings = registry.load(spec)
    try:
        with _blamed_on(spec.name):
            plan = capability.propose(situation_of(trunk, goal, capability, settings), outside.observe)
            _readable(plan.memory, capability.memory)
            command = _readable(_command_for(trunk, goal, plan), SetCourse)
        trunk.journal.write(command)
        if plan.incoming:
            take_in(trunk, plan.incoming)
        for step in plan.steps:
            if step.effect and not trunk.stopped:
                do_once(_CapabilityStep(trunk, outside, step, step.effect))
    except ProviderError as error:
        trouble = error.message if error.retry_at else str(error)
        trunk.journal.write(RecordTrouble(trunk.redact(trouble), error.retry_at))
    except Refused as refusal:
        if refusal.code != "stale_plan":
            raise


class _CapabilityStep:
    def __init__(self, trunk: HeldLane, outside: Outside, step: Step, effect: Effect) -> None:
        self._trunk = trunk
        self._outside = outside
        self._step = step
        self._effect = effect
        self._digest = _digest(effect)
        self._marker = codec.digest(codec.encode([*trunk.journal.ref, step.key]).encode())[:32]

    def may_have_happened(self) -> bool:
        """True even before the first try, since a person may have done it by hand."""
        return self._trunk.goal.course.steps[self._step.key].tried_at is not None or self._is_cleared()

    def read_back(self) -> None:
        with _blamed_on(self._effect.provider):
            seen = _readable(self._outside.read_back(self._effect, self._marker), Observation)
        self._trunk.journal.write(RecordStepSeen(self._step.key, self._digest, redacted(self._trunk, seen)))

    def record_intent(self) -> bool:
        if is_cleared := self._is_cleared():
            self._trunk.journal.write(IntendStep(self._step.key, self._digest))
        return is_cleared

    def make(self) -> None:
        try:
            with _blamed_on(self._effect.provider):
                self._outside.act(self._effect, self._marker)
        except ProviderError as error:
            if not error.may_have_acted:
                self._trunk.journal.write(RecordStepRefused(self._step.key, self._digest))
            raise

    def _is_cleared(self) -> bool:
        return self._trunk.goal.course.steps[self._step.key].state == "cleared" and self._step.ready


def _command_for(trunk: HeldLane, goal: Goal, plan: Plan[Any]) -> SetCourse:
    return SetCourse(
        goal.version,
        goal.work.checkpoint.tree,
        status=trunk.redact(clip(plan.status, STATUS_BYTES)),
        memory=trunk.store.put_value(plan.memory),
        tasks=tuple(_todo(trunk, task) for task in plan.tasks if task.id not in goal.todos),
        moot=plan.moot,
        steps=tuple(_step_spec(trunk, step) for step in plan.steps),
        finding=plan.finding,
        pull_request=plan.pull_request,
    )


def _todo(trunk: HeldLane, task: Task) -> Todo:
    detail = trunk.store.put_text(clip(trunk.redact(plain(task.detail)), DETAIL_BYTES)) if task.detail else None
    checks = tuple(trunk.goal.checks)
    return Todo(
        task.id, task.title, checks=checks, scope=task.scope, origin="capability", detail=detail, wants_draft=task.draft
    )


def _step_spec(trunk: HeldLane, step: Step) -> StepSpec:
    question = step.question and replace(step.question, context=trunk.redact(step.question.context))
    if step.effect is None:
        return StepSpec(step.key, step.title, question=question)
    return StepSpec(step.key, step.title, _digest(step.effect), step.effect.repeatable, question)


def _readable(value: T, kind: type[T]) -> T:
    """Checks a plugin's value against its type. A wrong one in the log would leave the goal unreadable."""
    return codec.decode(codec.encode(value), kind)


def _digest(effect: Effect) -> str:
    return codec.digest(codec.encode([effect.provider, type(effect).__name__, effect]).encode())


@contextmanager
def _blamed_on(name: str) -> Iterator[None]:
    try:
        yield
    except GoalkeeperError:
        raise
    except Exception as error:  # another package's code may fail in any way
        hint = "The goal is kept. Update the package that provides it, and run again."
        raise NeedsOwner("plugin_failed", f"`{name}` failed with {type(error).__name__}: {error}.", hint) from error
