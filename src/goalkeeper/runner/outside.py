"""Running the owner's pinned commands outside the wall."""

from collections.abc import Mapping

from msgspec.structs import replace

from goalkeeper.errors import NeedsOwner
from goalkeeper.kernel.observation import Observation
from goalkeeper.kernel.roster import listed
from goalkeeper.providers.command import run_command
from goalkeeper.runner.job import Job
from goalkeeper.runner.site import Site
from goalkeeper.sandbox.confinement import INSIDE

PROBE_TIMEOUT_S = 120


def checkout_of(job: Job) -> Site:
    return job.sites.checkout(job.goal.spec, job.goal.work.lent) if job.site.worktree else job.site


def require_pinned(job: Job, site: Site, command: str) -> None:
    pinning, pins = job.acceptance.pinning, job.goal.scripts[command]
    if pinning.load(pins).files and (changed := pinning.tampering([pins], site.checkpoints.scan().tree)):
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
    env = site.worktree.environment(job.sites.env) if site.worktree else job.sites.env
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

    return run_command(
        command, site.root, {**env, **about, **variables}, marker or job.site.confinement.marker, timeout_s, should_stop
    )


def redacted(job: Job, seen: Observation) -> Observation:
    return replace(seen, text=job.site.redact(seen.text))
