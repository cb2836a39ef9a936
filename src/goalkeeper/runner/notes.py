"""Moving the executor's progress notes from its file into the store, where nothing can change them."""

from functools import partial
from pathlib import Path

from goalkeeper.kernel.evidence.events import ProgressNoted
from goalkeeper.kernel.evidence.records import NOTE_BYTES, NoteProgress
from goalkeeper.runner.job import Job
from goalkeeper.runner.results import read_plain
from goalkeeper.sandbox.capture import clip

FILE_BYTES = 256_000
NOTES_PER_TURN = 1_000


class NoteTaker:
    """It goes by the lines and not by an offset, since some tools append to a file by writing it anew."""

    def __init__(self, job: Job, file: Path) -> None:
        self._job = job
        self._file = file
        self._turn = job.journal.turn
        events = job.store.events(job.journal.ref, turn=self._turn.number, only=(ProgressNoted,))
        self._taken = {note for event in events if isinstance(event, ProgressNoted) for note in event.notes}

    def take(self, *, ended: bool) -> None:
        content = b"" if self._turn.reads_only else read_plain(self._file, FILE_BYTES)
        lines = content.decode(errors="replace").replace("\0", "").split("\n")
        notes = (clip(self._job.site.redact(line.strip()), NOTE_BYTES) for line in (lines if ended else lines[:-1]))
        new = [note for note in dict.fromkeys(notes) if note and note not in self._taken]
        if new := new[: max(NOTES_PER_TURN - len(self._taken), 0)]:
            self._job.journal.write_leased(partial(NoteProgress, notes=tuple(new)))
            self._taken.update(new)
