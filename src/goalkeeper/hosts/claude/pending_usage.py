"""The requests that Claude Code's stream has told of, and whose counts its transcripts, which lag, do not yet hold."""

import time

from goalkeeper.hosts.claude.meter import Meter

_FLUSH_S = 2.0  # a last request that is not there by then will not come


class PendingUsage:
    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._latest: dict[str, str] = {}  # the message id of each running sub-agent's latest request
        self._reports: dict[str, float] = {}  # the entry ids of finished sub-agents' last requests, and when they ended
        self._compactions_before: int | None = None  # set while it compacts

    @property
    def is_recorded(self) -> bool:
        self._reports = {entry: at_s for entry, at_s in self._reports.items() if time.monotonic() - at_s < _FLUSH_S}
        awaited = {*self._latest.values(), *self._reports}
        return awaited <= self._meter.ended and self._compactions_before != self._meter.compactions_charged

    def sub_agent_spoke(self, agent: str, message_id: str) -> None:
        self._latest[agent] = message_id

    def sub_agent_ended(self, agent: str, report_entries: list[str]) -> None:
        self._latest.pop(agent, None)
        self._reports |= dict.fromkeys(report_entries, time.monotonic())

    def status_changed(self, compacting: bool) -> None:
        if not compacting:
            self._compactions_before = None
        elif self._compactions_before is None:
            self._compactions_before = self._meter.compactions_charged
