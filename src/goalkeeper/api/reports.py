"""The operations that read a goal's log."""

from collections.abc import Iterator

from goalkeeper.api.operation import operation
from goalkeeper.api.reading import StateReading
from goalkeeper.views.drift import DriftView, drift_of
from goalkeeper.views.metrics import Metrics, metrics_of
from goalkeeper.views.records import EvidenceView, HistoryEntry, NoteView, evidence_of, history_of, notes_in


class LogReading(StateReading):
    def history(self, *, after: int = 0) -> Iterator[HistoryEntry]:
        """Everything that happened, in order."""
        self._guard_hidden_checks()
        return history_of(self._session.store, self._ref, after)

    @operation("GET /progress", "viewer")
    def notes(self) -> list[NoteView]:
        """List the agent's progress notes, oldest first."""
        return notes_in(self._session.store.events(self._ref))

    @operation("GET /evidence", "viewer")
    def evidence(self) -> list[EvidenceView]:
        """List the evidence that is attached, with its hash."""
        return evidence_of(self._session.store, self._ref)

    @operation("GET /pins", "viewer")
    def pins(self) -> dict[str, list[str]]:
        """List the pinned files of each check."""
        from goalkeeper.verify.pins.model import Pins  # the other readers of the log load nothing that checks

        blobs = {name: check.pins for name, check in self._goal.checks.items()} | self._goal.scripts
        return {name: sorted(self._session.store.get_value(blob, Pins).files) for name, blob in blobs.items()}

    @operation("GET /drift", "viewer")
    def drift(self) -> DriftView:
        """Show how far the work has moved from the goal."""
        return drift_of(self._goal)

    @operation("GET /metrics", "viewer")
    def metrics(self) -> Metrics:
        """Count empty wakes, repeated work, interventions, recoveries and the cost of each delivery."""
        return metrics_of(self._goal, self._session.store.events(self._ref))
