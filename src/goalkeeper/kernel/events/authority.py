"""Checks that are proposed, adopted and removed, and the notes and evidence that are put on record."""

from msgspec.structs import replace

from goalkeeper.kernel.events.base import Event
from goalkeeper.kernel.events.todos import TodoEvent
from goalkeeper.kernel.events.turns import TurnEvent
from goalkeeper.kernel.evidence import Check
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.reference import Reference
from goalkeeper.kernel.spec import CheckSpec, Requirement

NOTES_KEPT = 15
EVIDENCE_KEPT = 20


class CheckDeclined(Event, frozen=True):
    type = "check_declined"

    check: str

    def apply(self, goal: Goal) -> None:
        del goal.self_checks[self.check]


class CheckAdopted(Event, frozen=True):
    type = "check_adopted"

    spec: CheckSpec
    check: Check
    serves: tuple[str, ...]

    def apply(self, goal: Goal) -> None:
        name = self.spec.id
        requirements = (
            replace(r, checks=(*r.checks, name)) if r.id in self.serves else r for r in goal.spec.requirements
        )
        set_checks(goal, (*goal.spec.checks, self.spec), tuple(requirements), {name: self.check})


class CheckRemoved(Event, frozen=True):
    type = "check_removed"

    check: str
    reason: str

    def apply(self, goal: Goal) -> None:
        def others(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(name for name in names if name != self.check)

        requirements = tuple(replace(each, checks=others(each.checks)) for each in goal.spec.requirements)
        set_checks(goal, tuple(spec for spec in goal.spec.checks if spec.id != self.check), requirements, {})
        goal.todos.update(
            {t.id: replace(t, checks=others(t.checks)) for t in goal.todos.values() if self.check in t.checks}
        )


class ProgressNoted(TurnEvent, frozen=True):
    type = "progress_noted"

    notes: tuple[str, ...]

    def apply(self, goal: Goal) -> None:
        earlier = goal.root_of(goal.turns[self.turn].todo).progress
        self.change_root(goal, progress=(*earlier, *self.notes)[-NOTES_KEPT:])
        goal.has_notes = True


class EvidenceAttached(TodoEvent, frozen=True):
    type = "evidence_attached"

    references: tuple[Reference, ...]

    def apply(self, goal: Goal) -> None:
        known = dict.fromkeys([*goal.todos[self.todo].evidence, *map(str, self.references)])
        self.change(goal, evidence=tuple(known)[-EVIDENCE_KEPT:])


class RequirementSupported(Event, frozen=True):
    type = "requirement_supported"

    requirement: str
    reference: Reference
    tree: str

    def apply(self, goal: Goal) -> None:
        if self.reference.kind == "owner":
            goal.confirmed[self.requirement] = self.tree


def set_checks(
    goal: Goal, specs: tuple[CheckSpec, ...], requirements: tuple[Requirement, ...], new: dict[str, Check]
) -> None:
    """Every lane keeps one verdict for each check, so a new check starts from its baseline everywhere."""
    goal.spec = replace(goal.spec, checks=specs, requirements=requirements)
    goal.checks = {spec.id: new.get(spec.id) or goal.checks[spec.id] for spec in specs}
    goal.self_checks = {name: each for name, each in goal.self_checks.items() if name not in goal.checks}
    for lane, work in goal.lanes.items():
        verdicts = {name: new[name].baseline if name in new else work.verdicts[name] for name in goal.checks}
        work = replace(work, verdicts=verdicts)
        goal.lanes[lane] = work if work.is_regressed() else replace(work, regression=None)
