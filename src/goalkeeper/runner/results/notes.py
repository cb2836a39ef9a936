"""Moving the executor's progress notes from its file into the store, where nothing can change them."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from goalkeeper.kernel.evidence.events import ProgressNoted
from goalkeeper.kernel.evidence.records import NOTE_BYTES, NoteProgress
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.results.parsing import read_plain
from goalkeeper.sandbox.capture import clip
from goalkeeper.store.redact import Redactor

FILE_BYTES = 256_000
NOTES_PER_TURN = 1_000


class NoteTaker:
    """It goes by the lines and not by an offset, since some tools append to a file by writing it anew."""

    def __init__(self, lane: HeldLane, file: Path) -> None:
        self._lane = lane
        self._file = file
        self._turn = lane.journal.turn
        events = lane.store.events(lane.journal.ref, turn=self._turn.number, only=(ProgressNoted,))
        self._taken = {note for event in events if isinstance(event, ProgressNoted) for note in event.notes}

    def take(self, *, ended: bool) -> None:
        if not self._turn.reads_only and (new := notes_in(self._file, self._lane.redact, self._taken, ended=ended)):
            self._lane.journal.write_leased(partial(NoteProgress, notes=new))
            self._taken.update(new)


def notes_in(file: Path, redact: Redactor, taken: Collection[str] = (), *, ended: bool = True) -> tuple[str, ...]:
    """The notes in a file that are not `taken` yet. Until the turn has `ended`, its last line may be partial."""
    lines = read_plain(file, FILE_BYTES).decode(errors="replace").replace("\0", "").split("\n")
    notes = (clip(redact(line.strip()), NOTE_BYTES) for line in (lines if ended else lines[:-1]))
    new = [note for note in dict.fromkeys(notes) if note and note not in taken]
    return tuple(new[: max(NOTES_PER_TURN - len(taken), 0)])
