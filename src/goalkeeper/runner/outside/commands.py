"""Reaching outside the wall: the owner's pinned commands, and the providers."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from goalkeeper.errors import NeedsOwner
from goalkeeper.kernel.gates.monitor import Observation
from goalkeeper.kernel.words import listed
from goalkeeper.providers.base import Surroundings
from goalkeeper.providers.command import run_command
from goalkeeper.providers.registry import Outside
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.observer import Clock
from goalkeeper.runner.workspaces import Workspace
from goalkeeper.sandbox.confinement import INSIDE

PROBE_TIMEOUT_S = 120


def checkout_of(lane: HeldLane) -> Workspace:
    return lane.workspaces.checkout(lane.goal.spec, lane.goal.work.lent) if lane.workspace.tree else lane.workspace


def unpinned(lane: HeldLane, workspace: Workspace, command: str) -> list[str]:
    """The command's files that are not there as they were pinned."""
    pinning, pins = lane.pinning, lane.goal.scripts[command]
    return list(pinning.tampering([pins], workspace.checkpoints.scan().tree)) if pinning.load(pins).files else []


def require_pinned(lane: HeldLane, workspace: Workspace, command: str) -> None:
    if changed := unpinned(lane, workspace, command):
        raise NeedsOwner(
            "script_changed",
            f"`{command}` was not run, because {listed(changed)} is not as it was pinned.",
            "Put it back, or pin it again with `goalkeeper goal repin`.",
        )


def run_outside(
    lane: HeldLane,
    workspace: Workspace,
    command: str,
    variables: Mapping[str, str],
    timeout_s: float | None,
    marker: str = "",
) -> Observation:
    """Runs a command with the owner's environment and credentials, but without their rights over goals."""
    goal = lane.goal
    env = workspace.tree.environment(lane.workspaces.env) if workspace.tree else lane.workspaces.env
    about = {
        "GOALKEEPER_GOAL": goal.id,
        "GOALKEEPER_BRANCH": goal.branch or goal.work.checkpoint.branch or "",
        "GOALKEEPER_COMMIT": goal.work.checkpoint.head or "",
        INSIDE: str(lane.workspaces.home.path),
        "PWD": str(workspace.root),
    }

    def should_stop() -> bool:
        lane.observer.working(lane.goal, f"running: {command.splitlines()[-1]}", lane.name)
        return lane.stopped

    marker = marker or lane.workspace.confinement.marker
    return run_command(command, workspace.root, {**env, **about, **variables}, marker, timeout_s, should_stop)


def lasting_outside(lane: HeldLane) -> Outside:
    """The same providers for each look that this process takes, so that what they remember saves requests."""
    env = tuple({**lane.workspaces.env, INSIDE: str(lane.workspaces.home.path)}.items())
    return _outside(lane.workspaces.checkout_root, env, lane.journal.clock)


@lru_cache(maxsize=64)
def _outside(folder: Path, env: tuple[tuple[str, str], ...], clock: Clock) -> Outside:
    return Outside(Surroundings(folder, dict(env), clock.now))


def redacted(lane: HeldLane, seen: Observation) -> Observation:
    return replace(seen, text=lane.redact(seen.text))
