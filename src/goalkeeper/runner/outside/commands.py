"""Reaching outside the wall: the owner's pinned commands, and the providers."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from goalkeeper.errors import NeedsOwner
from goalkeeper.kernel.gates.observation import Observation
from goalkeeper.kernel.words import listed
from goalkeeper.providers.base import Surroundings
from goalkeeper.providers.command import RunCommand
from goalkeeper.providers.registry import Outside
from goalkeeper.runner.job import Job
from goalkeeper.runner.observer import Clock
from goalkeeper.runner.site import Site
from goalkeeper.sandbox.confinement import INSIDE

PROBE_TIMEOUT_S = 120


def checkout_of(job: Job) -> Site:
    return job.sites.checkout(job.goal.spec, job.goal.work.lent) if job.site.tree else job.site


def unpinned(job: Job, site: Site, command: str) -> list[str]:
    """The command's files that are not there as they were pinned."""
    pinning, pins = job.acceptance.pinning, job.goal.scripts[command]
    return list(pinning.tampering([pins], site.checkpoints.scan().tree)) if pinning.load(pins).files else []


def require_pinned(job: Job, site: Site, command: str) -> None:
    if changed := unpinned(job, site, command):
        raise NeedsOwner(
            "script_changed",
            f"`{command}` was not run, because {listed(changed)} is not as it was pinned.",
            "Put it back, or pin it again with `goalkeeper goal repin`.",
        )


def run_outside(
    job: Job, site: Site, command: str, variables: Mapping[str, str], timeout_s: float | None, marker: str = ""
) -> Observation:
    """It has the owner's whole environment, credentials included, but none of the owner's rights over goals."""
    goal = job.goal
    env = site.tree.environment(job.sites.env) if site.tree else job.sites.env
    about = {
        "GOALKEEPER_GOAL": goal.id,
        "GOALKEEPER_BRANCH": goal.branch or goal.work.checkpoint.branch or "",
        "GOALKEEPER_COMMIT": goal.work.checkpoint.head or "",
        INSIDE: str(job.sites.home.path),
        "PWD": str(site.root),
    }

    def should_stop() -> bool:
        job.observer.working(job.goal, f"running: {command.splitlines()[-1]}", job.lane)
        return job.stopped

    marker = marker or job.site.confinement.marker
    around = Surroundings(site.root, {**env, **about, **variables}, job.journal.clock.now, should_stop, marker)
    return Outside(around).observe(RunCommand(command, timeout_s))


def lasting_outside(job: Job) -> Outside:
    """The same providers for each look that this process takes, so that what they remember saves requests."""
    env = tuple({**job.sites.env, INSIDE: str(job.sites.home.path)}.items())
    return _outside(job.sites.place.workspace, env, job.journal.clock, job.observer.stop, job.site.confinement.marker)


@lru_cache(maxsize=64)
def _outside(folder: Path, env: tuple[tuple[str, str], ...], clock: Clock, stop: Event, marker: str) -> Outside:
    return Outside(Surroundings(folder, dict(env), clock.now, stop.is_set, marker))


def redacted(job: Job, seen: Observation) -> Observation:
    return replace(seen, text=job.site.redact(seen.text))
