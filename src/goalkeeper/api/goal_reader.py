"""One goal, as it is read. What only some calls need is imported when they are made."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from goalkeeper.api import reading
from goalkeeper.errors import Refused
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef
from goalkeeper.views.checks import CheckView
from goalkeeper.views.drift import DriftView, drift_of
from goalkeeper.views.history import HistoryEntry, history_of
from goalkeeper.views.ideas import IdeaView, waiting_ideas
from goalkeeper.views.metrics import Metrics, metrics_of
from goalkeeper.views.records import EvidenceView, NoteView, evidence_of, notes_in
from goalkeeper.views.status import Status
from goalkeeper.views.todos import GateView, MonitorView, TodoView, monitor_view, todo_views
from goalkeeper.views.versions import VersionView, version_in, versions_of

if TYPE_CHECKING:
    from goalkeeper.views.cost import Cost, Dimension
    from goalkeeper.views.package import Package
    from goalkeeper.views.turn import TurnView


class GoalReader:
    def __init__(self, session: Session, ref: GoalRef) -> None:
        self.id = ref.goal
        self._session = session
        self._ref = ref

    def status(self) -> Status:
        return reading.status(self._session, self._ref)

    def history(self, *, after: int = 0) -> Iterator[HistoryEntry]:
        self._guard_hidden_checks()
        return history_of(self._session.store, self._ref, after)

    def todos(self) -> list[TodoView]:
        return todo_views(self._session.store.goal(self._ref), self._session.clock.now())

    def gates(self) -> list[GateView]:
        """Those that have not been answered."""
        goal = self._session.store.goal(self._ref)
        return [reading.gate(self._session, goal, gate) for gate in goal.gates.values() if gate.unanswered]

    def checks(self) -> list[CheckView]:
        return self.status().checks

    def notes(self) -> list[NoteView]:
        """The executor's progress notes, oldest first."""
        return notes_in(self._session.store.events(self._ref))

    def evidence(self) -> list[EvidenceView]:
        return evidence_of(self._session.store, self._ref)

    def review_package(self) -> "Package":
        self._guard_held_out_tests()
        return reading.review_package(self._session, self._ref)

    def monitors(self) -> list[MonitorView]:
        return [monitor_view(monitor) for monitor in self._session.store.goal(self._ref).monitors.values()]

    def metrics(self) -> Metrics:
        return metrics_of(self._session.store.goal(self._ref), self._session.store.events(self._ref))

    def cost(self, by: Sequence["Dimension"] = (), *, since: datetime | None = None) -> "Cost":
        """Of its own turns and its children's."""
        from goalkeeper.views.cost import cost_of

        return cost_of(self._session.store, self._ref, by, since)

    def drift(self) -> DriftView:
        return drift_of(self._session.store.goal(self._ref))

    def pins(self) -> dict[str, list[str]]:
        """The pinned files of each check."""
        return reading.pins(self._session, self._ref)

    def turn(self, number: int | None = None) -> "TurnView":
        """The latest, without a number."""
        self._guard_hidden_checks()
        self._guard_held_out_tests()
        return reading.turn(self._session, self._ref, number)

    def versions(self) -> list[VersionView]:
        self._guard_hidden_checks()
        return [version.view for version in versions_of(self._session.store, self._ref)]

    def spec(self, version: int | None = None) -> GoalSpec:
        """As it was declared in that version, or the latest."""
        self._guard_hidden_checks()
        known = versions_of(self._session.store, self._ref)
        return version_in(known, len(known) if version is None else version).spec

    def proposals(self) -> list[IdeaView]:
        return waiting_ideas(self._session.store.goal(self._ref))

    def _guard_hidden_checks(self) -> None:
        if any(check.hidden for check in self._session.store.goal(self._ref).spec.checks):
            self._require_owner("hidden checks")

    def _guard_held_out_tests(self) -> None:
        if self._session.store.goal(self._ref).holds_tests_out:
            self._require_owner("held-out tests")

    def _require_owner(self, secret: str) -> None:
        try:
            self._session.require_owner()
        except Refused as refusal:
            message = f"This would show the goal's {secret}. {refusal.message}"
            raise Refused(refusal.code, message, refusal.hint) from None
