"""Checks of a commit, and the runs, jobs and logs of GitHub Actions."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from goalkeeper.providers.github import logs, rules, wire
from goalkeeper.providers.github.failures import NoPermission, NotFound
from goalkeeper.providers.github.session import Read, RepositorySession
from goalkeeper.providers.github.values import Check, Checks, CheckState, WorkflowJob, WorkflowRun

MAX_RUNS_LISTED = 1000  # GitHub cuts a filtered list off there, without a word
_SECOND = timedelta(seconds=1)
_CONCLUSIONS: dict[str | None, CheckState] = {
    "success": "passed",
    "neutral": "skipped",
    "skipped": "skipped",
    "action_required": "pending",  # somebody must approve the run
    "cancelled": "stopped",
    "stale": "stopped",
    None: "pending",
}
_STATUSES: dict[str, CheckState] = {"success": "passed", "pending": "pending"}


class GetChecks(Read[Checks], frozen=True):
    """The latest attempt of everything on exactly this commit.

    Where the base requires some checks, the others are optional. Where it requires none, all of them count.
    """

    sha: str
    base: str | None = None  # the branch whose required checks must be there too
    trial_merge: str | None = None  # what reports on this commit takes the place of its namesake on `sha`
    number: int | None = None  # of the pull request

    def ask(self, session: RepositorySession) -> Checks:
        found = _on_commit(session, self.trial_merge) if self.trial_merge else []
        on_the_merge = {check.name for check in found}
        found += [check for check in _on_commit(session, self.sha) if check.name not in on_the_merge]
        required = rules.required_checks(session, self.base) if self.base else set()
        missing = required - {check.name for check in found}

        def gates(check: Check) -> bool:
            """A workflow that ended before it had a job may be why a required check is missing."""
            is_broken_run = check.key.startswith("run-") and check.state != "pending"
            return not required or check.name in required or (bool(missing) and is_broken_run)

        optional = tuple(check for check in found if not gates(check))
        return Checks(self.sha, tuple(filter(gates, found)), tuple(sorted(missing)), optional)


class GetRuns(Read[tuple[WorkflowRun, ...]], frozen=True):
    """The finished workflow runs that were created in this window, the oldest first."""

    since: datetime
    until: datetime
    branch: str | None = None

    def ask(self, session: RepositorySession) -> tuple[WorkflowRun, ...]:
        query = {"branch": self.branch} if self.branch else {}
        found = {run.id: run for run in _finished(session, self.since, self.until, query)}
        return tuple(_run(found[number]) for number in sorted(found))


class GetJobs(Read[tuple[WorkflowJob, ...]], frozen=True):
    run: WorkflowRun

    def ask(self, session: RepositorySession) -> tuple[WorkflowJob, ...]:
        path = f"{session.root}/actions/runs/{self.run.id}/attempts/{self.run.attempt}/jobs"
        return tuple(_job(job, self.run) for job in session.api.each(path, wire.WorkflowJob, "jobs"))


class GetLog(Read[str | None], frozen=True):
    """The lines that lead up to a job's last error, without secrets. None if the log has expired."""

    job: int
    project: int | None = None

    def ask(self, session: RepositorySession) -> str | None:
        try:
            url = session.api.location(f"{session.root}/actions/jobs/{self.job}/logs")
            return logs.excerpt(logs.download(url, session.api), session.api.redact)
        except NotFound:
            return None


def _finished(
    session: RepositorySession, since: datetime, until: datetime, query: dict[str, str]
) -> Iterator[wire.WorkflowRun]:
    window = "..".join(f"{when.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" for when in (since, until))
    path, query = f"{session.root}/actions/runs", {**query, "status": "completed", "created": window}
    total = session.api.get(path, wire.Counted, per_page=1, **query).total_count
    if total >= MAX_RUNS_LISTED and until - since > 2 * _SECOND:
        middle = since + (until - since) / 2
        yield from _finished(session, since, middle, query)
        yield from _finished(session, middle, until, query)
    elif total:
        yield from session.api.each(path, wire.WorkflowRun, "workflow_runs", **query)


def _on_commit(session: RepositorySession, sha: str) -> list[Check]:
    return [*_check_runs(session, sha), *_statuses(session, sha)]


def _check_runs(session: RepositorySession, sha: str) -> Iterator[Check]:
    """Two workflows may each have a job of one name, and both count. An earlier run of one workflow does not."""
    runs = _runs_of(session, sha)  # first, so that a run that ends meanwhile is still seen as pending
    current = {(run.workflow_id, run.event, run.head_branch): run for run in runs}.values()
    replaced = {run.check_suite_id for run in runs} - {run.check_suite_id for run in current}
    found = session.api.each(f"{session.root}/commits/{quote(sha)}/check-runs", wire.CheckRun, "check_runs")
    latest: dict[tuple[int, str], Check] = {}
    for one in sorted(found, key=lambda one: one.id):
        suite = one.check_suite.id if one.check_suite else 0
        if one.head_sha == sha and suite not in replaced:
            latest[suite, one.name] = _check(one)
    yield from latest.values()
    for run in current:  # a job that waits for another has no check run yet, and a broken workflow never has
        state = _state(run.status, run.conclusion)
        shown = {check.state for (suite, _), check in latest.items() if suite == run.check_suite_id}
        if state in ("pending", "failed", "stopped") and state not in shown:
            yield Check(f"run-{run.id}-{run.run_attempt}", run.name or "", state, run.html_url, run.conclusion or "")


def _runs_of(session: RepositorySession, sha: str) -> list[wire.WorkflowRun]:
    try:
        found = session.api.each(f"{session.root}/actions/runs", wire.WorkflowRun, "workflow_runs", head_sha=sha)
        return sorted((run for run in found if run.head_sha == sha), key=lambda run: run.id)
    except (NoPermission, NotFound):  # the site may have no Actions
        return []


def _statuses(session: RepositorySession, sha: str) -> Iterator[Check]:
    """The combined status lists each context's latest. Its own `state` is no use: with none, it is `pending`."""
    for one in session.api.each(f"{session.root}/commits/{quote(sha)}/status", wire.Status, "statuses"):
        state = _STATUSES.get(one.state, "failed")
        yield Check(f"status-{one.id}", one.context, state, one.target_url or "", one.description or "")


def _state(status: str | None, conclusion: str | None) -> CheckState:
    return _CONCLUSIONS.get(conclusion, "failed") if status == "completed" else "pending"


def _check(run: wire.CheckRun) -> Check:
    summary = "\n".join(filter(None, [run.output.title, run.output.summary])) or run.conclusion or ""
    job = run.id if run.app and run.app.slug == "github-actions" else None
    return Check(f"check-{run.id}", run.name, _state(run.status, run.conclusion), run.html_url or "", summary, job)


def _run(run: wire.WorkflowRun) -> WorkflowRun:
    where = (run.html_url, run.name or "", run.head_branch or "")
    return WorkflowRun(run.id, run.run_attempt, *where, run.conclusion or "", run.created_at)


def _job(job: wire.WorkflowJob, run: WorkflowRun) -> WorkflowJob:
    step = next((step.name for step in job.steps if _state("completed", step.conclusion) in ("failed", "stopped")), "")
    return WorkflowJob(
        job.id, job.html_url or run.url, job.name, _state(job.status, job.conclusion), job.conclusion or "", step
    )
