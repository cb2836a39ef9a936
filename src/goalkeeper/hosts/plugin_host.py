"""Hosts into which Goalkeeper loads a plugin, from `plugins/`, that reports each request and hands over messages."""

from pathlib import Path

from msgspec.structs import replace

from goalkeeper.hosts.base import Abilities, Assignment, Progress
from goalkeeper.hosts.metering import Request, UsageMeter
from goalkeeper.hosts.records import Tail
from goalkeeper.hosts.streaming import Event, StreamFollower, StreamHost
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.sandbox.capture import MIB, Capture

PLUGINS = Path(__file__).parent / "plugins"
_LOG_BYTES = 32 * MIB


class PluginHost(StreamHost):
    abilities = Abilities(resumes=True, meters_mid_turn=True, hooks=True, steering=True)
    meters_usd = True

    def replay(self, assignment: Assignment, session: str | None, meter: UsageMeter) -> None:
        Tail(assignment.usage_file, Request, meter.add, _LOG_BYTES).finish()


class PluginFollower(StreamFollower[Event]):
    """Charges what the plugin reports, and never less than the host's own stream shows.

    The plugin may not have loaded, and the agent can write its file.
    """

    def __init__(self, assignment: Assignment, log: Capture) -> None:
        super().__init__(assignment, log)
        self._reports = Tail(assignment.usage_file, Request, self._on_report, _LOG_BYTES)
        self._plugin_has_loaded = False
        self._streamed = Usage()

    def streamed(self, request: Request) -> None:
        """Take in a request that the host's stream shows."""
        self._reports.read()
        self._streamed += request.usage
        if not self._plugin_has_loaded:
            self.meter.add(replace(request, model=self.assignment.model or ""))

    def poll(self) -> Progress:
        self._reports.read()
        return super().poll()

    def settle(self) -> None:
        self._reports.finish()
        self.meter.top_up(self._streamed, self.meter.usage, model=self.assignment.model or "")

    def _on_report(self, request: Request) -> None:
        self._plugin_has_loaded = True
        self.meter.add(request)


def prepare_plugin(assignment: Assignment) -> dict[str, str]:
    """Leave the goal where the plugin finds it after a compaction, and return the variables that it needs."""
    (assignment.exchange / "reminder.txt").write_text(assignment.reminder, encoding="utf-8", errors="replace")
    return {"GOALKEEPER_USAGE": str(assignment.usage_file)}
