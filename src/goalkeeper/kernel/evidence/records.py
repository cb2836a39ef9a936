"""Putting things on record: the executor's progress notes, and the owner's evidence."""

from goalkeeper.errors import Refused
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.evidence.events import EvidenceAttached, ProgressNoted, RequirementSupported
from goalkeeper.kernel.evidence.state import Reference
from goalkeeper.kernel.todos.commands import known_todo
from goalkeeper.kernel.turns.attempts import PhaseCommand
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.kernel.validate import resolve, validate_text

NOTE_BYTES = 2000


class NoteProgress(PhaseCommand, frozen=True):
    """No command changes or removes a note."""

    role = None
    notes: tuple[str, ...]

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        if turn.reads_only:
            raise Refused("no_authority", "Only the executor keeps progress notes.", "Give your answer instead.")
        for note in self.notes:
            validate_text("The note", note, NOTE_BYTES)
        write.emit(ProgressNoted(turn.number, self.notes))


class AttachEvidence(Command, frozen=True):
    """To a todo or to a requirement. The owner's confirmation holds for `tree` only."""

    role = "owner"
    reference: Reference
    tree: str
    todo: str | None = None
    requirement: str | None = None

    def decide(self, write: PendingWrite) -> None:
        goal = write.goal
        if self.todo:
            write.emit(EvidenceAttached(known_todo(goal, self.todo).id, (self.reference,)))
        if self.requirement:
            resolve("The evidence", "requirement", [self.requirement], [r.id for r in goal.spec.all_requirements])
            write.emit(RequirementSupported(self.requirement, self.reference, self.tree))
