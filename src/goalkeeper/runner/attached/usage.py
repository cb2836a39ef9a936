"""What an attached session has used, from its host's own records."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from goalkeeper.hosts import registry
from goalkeeper.hosts.base import Assignment, Itemising
from goalkeeper.hosts.metering import SpendTotals
from goalkeeper.kernel.turns.state import Meter
from goalkeeper.runner.attached.attachment import Binding, OpenTurn
from goalkeeper.sandbox.confinement import INSIDE
from goalkeeper.store.home import Home

METERED_HOSTS = ("claude", "codex")  # whose own records of an interactive session can be read as it goes


def meter_of(binding: Binding, turn: OpenTurn, home: Home, env: Mapping[str, str], seconds: float) -> Meter:
    if binding.host not in METERED_HOSTS:
        return Meter(seconds=seconds)
    assignment = assignment_of(binding, {**env, INSIDE: str(home.path)}, turn.since)
    host = registry.load(binding.host)
    if isinstance(host, Itemising):
        tally = SpendTotals(host.spends_on_disk(assignment, binding.session))
        return Meter(None, tally.usage, seconds, spends=tally.spends)
    return Meter(None, host.usage_on_disk(assignment, binding.session), seconds)


def assignment_of(binding: Binding, env: Mapping[str, str], since: datetime) -> Assignment:
    """The session as a host's adapter knows an attempt."""
    return Assignment(
        goal=binding.goal,
        todo=binding.turn.todo if binding.turn else "",
        turn=binding.turn.number if binding.turn else 0,
        attempt=1,
        kind="work",
        prompt="",
        workspace=Path(binding.workspace),
        exchange=Path(binding.exchange),
        marker="",
        started_at=since,
        env=env,
        level=binding.wall,
        session=binding.session,
    )
