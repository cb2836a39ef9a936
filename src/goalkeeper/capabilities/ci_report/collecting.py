"""Reading the failed runs, and putting together the jobs that failed in the same words."""

import re
from hashlib import sha256

from msgspec.structs import replace

from goalkeeper.capabilities.base import Observe
from goalkeeper.capabilities.ci_report.state import CiFailure, Day, FailedJob, ReportMemory, ReportSettings
from goalkeeper.providers.github.address import Address, parse_repository
from goalkeeper.providers.github.ci import GetJobs, GetLog, GetRuns
from goalkeeper.providers.github.values import WorkflowJob, WorkflowRun

FAILED = ("failure", "timed_out", "startup_failure")  # a cancelled run has usually just been replaced
LAST_LINES = 5
_TELLING = re.compile(r"error|fail|fatal|panic|exception|assert|denied|refused|not found|^E\s|[✗✕●]", re.IGNORECASE)
_CHANGING = re.compile(
    r"/tmp/\S+|\b0x[0-9a-f]+|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{7,}\b"  # names and ids
    r"|\d{4}-\d\d-\d\d|\d\d?:\d\d:\d\d[.\d]*|\b\d+(?:\.\d+)? ?(?:[mµn]?s|secs?|seconds|m|min|%)(?!\w)"  # times
    r"|\b\d+ (?:passed|passing|skipped|total|tests?|warnings?)\b|[=_.-]{3,}"  # the size of the suite, and rules
)


def collect(memory: ReportMemory, day: Day, settings: ReportSettings, observe: Observe) -> None:
    """Read the failed runs into `day`, a whole run at a time, so that it can go on where it was stopped."""
    for repository in map(parse_repository, settings.repositories):
        for run in observe(GetRuns(repository, day.since, day.until, settings.branch)):
            key = f"{repository.host}/{run.id}/{run.attempt}"
            if run.conclusion in FAILED and key not in memory.reported and key not in day.runs:
                for failure in _failures_of(repository, run, observe):
                    known = day.failures.get(failure.id, replace(failure, sightings=()))
                    day.failures[failure.id] = replace(known, sightings=known.sightings + failure.sightings)
                day.runs[key] = run.created_at
    day.collected = True


def gist(excerpt: str) -> str:
    """What two logs of one failure have in common. In doubt they differ: that costs a turn, and hides nothing."""
    lines = [line for line in excerpt.splitlines() if line.strip()]
    telling = [line for line in lines[:-LAST_LINES] if _TELLING.search(line)] + lines[-LAST_LINES:]
    return "\n".join(" ".join(_CHANGING.sub("", line).split()) for line in telling)


def _failures_of(repository: Address, run: WorkflowRun, observe: Observe) -> list[CiFailure]:
    failed = [job for job in observe(GetJobs(repository, run)) if job.state in ("failed", "stopped")]
    # One job's failure cancels the rest of its matrix. A job that ran out of time is shown as cancelled too.
    jobs = [job for job in failed if job.conclusion != "cancelled"] or failed
    if not jobs:
        return [_failure(repository, run, WorkflowJob(run.id, run.url, "", "failed", run.conclusion), "")]
    return [_failure(repository, run, job, observe(GetLog(repository, job.id)) or "") for job in jobs]


def _failure(repository: Address, run: WorkflowRun, job: WorkflowJob, excerpt: str) -> CiFailure:
    words = gist(excerpt) or f"{job.id}/{run.attempt}"  # with no log, nothing says that it is like another
    name = sha256("\0".join([repository.url, run.workflow, job.failed_step, words]).encode()).hexdigest()[:10]
    sighting = FailedJob(run.id, run.attempt, run.branch, job.name, job.url)
    return CiFailure(f"f-{name}", repository.url, run.workflow, job.failed_step or job.conclusion, excerpt, (sighting,))
