"""What is on record in a goal's log: its history, its progress notes and its evidence."""

from collections.abc import Iterable, Iterator

import msgspec

from goalkeeper.kernel.base import DUTIES
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.evidence.events import EvidenceAttached, ProgressNoted, RequirementSupported
from goalkeeper.kernel.evidence.state import ReferenceKind
from goalkeeper.kernel.turns.events import AttemptStarted, TurnSettled
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store
from goalkeeper.views.base import View
from goalkeeper.views.narration import narrate
from goalkeeper.views.words import marked


class NoteView(View, frozen=True):
    turn: int
    todo: str
    text: str
    distortions: tuple[str, ...] = ()  # where a summary does not match the record

    @property
    def marked(self) -> str:
        return marked(self.text, self.distortions)


class EvidenceView(View, frozen=True):
    kind: ReferenceKind
    target: str
    sha256: str
    detail: str
    todo: str | None
    requirement: str | None
    attached_by: str
    at: str


def notes_in(events: Iterable[Event]) -> list[NoteView]:
    """An executor's summary is its last note of a turn."""
    todos, notes = {}, []
    for event in events:
        if isinstance(event, AttemptStarted) and event.kind not in DUTIES:
            todos[event.turn] = event.todo
        elif isinstance(event, ProgressNoted):
            notes += [NoteView(event.turn, todos[event.turn], text) for text in event.notes]
        elif isinstance(event, TurnSettled) and event.turn in todos and event.recap.summary:
            notes.append(NoteView(event.turn, todos[event.turn], event.recap.summary, event.recap.distortions))
    return notes


def evidence_of(store: Store, ref: GoalRef) -> list[EvidenceView]:
    views = []
    for entry in store.rows.entries(ref, types=(EvidenceAttached.type, RequirementSupported.type)):
        by = entry.actor if entry.actor.startswith("owner:") else "agent"
        match store.decoded(entry):
            case EvidenceAttached(todo=todo, references=references):
                views += [
                    EvidenceView(r.kind, r.target, r.digest, r.detail, todo, None, by, entry.at) for r in references
                ]
            case RequirementSupported(requirement=name, reference=r):
                views.append(EvidenceView(r.kind, r.target, r.digest, r.detail, None, name, by, entry.at))
    return views


class HistoryEntry(View, frozen=True):
    seq: int
    type: str
    at: str
    actor: str
    turn: int | None
    text: list[str]
    data: dict[str, object]  # the event as it is stored; its keys may change with the event's version


def history_of(store: Store, ref: GoalRef, after: int = 0) -> Iterator[HistoryEntry]:
    for entry in store.rows.entries(ref, after=after):
        event = store.decoded(entry)
        data = msgspec.to_builtins(event)
        yield HistoryEntry(entry.seq, entry.type, entry.at, entry.actor, entry.turn, narrate(event), data)
