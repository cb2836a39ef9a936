"""Notes and evidence that are put on record, and an agent's check that is taken off it."""

from goalkeeper.kernel.event import Event
from goalkeeper.kernel.evidence.state import Reference
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.todos.events import TodoEvent
from goalkeeper.kernel.turns.events import TurnEvent

NOTES_KEPT = 15
EVIDENCE_KEPT = 20


class CheckDeclined(Event, frozen=True):
    type = "check_declined"
    check: str

    def apply(self, goal: Goal) -> None:
        del goal.evidence.self_checks[self.check]


class ProgressNoted(TurnEvent, frozen=True):
    type = "progress_noted"
    notes: tuple[str, ...]

    def apply(self, goal: Goal) -> None:
        turn = goal.turns[self.turn]
        if turn.is_racing:
            self.change(goal, notes=(*turn.notes, *self.notes)[-NOTES_KEPT:])
        else:
            self.change_root(goal, progress=(*goal.root_of(turn.todo).progress, *self.notes)[-NOTES_KEPT:])
        goal.reports.has_notes = True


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
            goal.evidence.confirmed[self.requirement] = self.tree
