"""Checks of a commit, and the runs, jobs and logs of GitHub Actions."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from goalkeeper.providers.github import logs, wire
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
    None: "pending",
}
_STATUSES: dict[str, CheckState] = {"success": "passed", "pending": "pending"}


class GetChecks(Read[Checks], frozen=True):
    """The latest attempt of everything on exactly this commit."""

    sha: str
    base: str | None = None  # the branch whose required checks must be there too

    def ask(self, session: RepositorySession) -> Checks:
        checks = (*_check_runs(session, self.sha), *_statuses(session, self.sha))
        missing = set(_required(session, self.base) if self.base else ()) - {check.name for check in checks}
        return Checks(self.sha, checks, tuple(sorted(missing)))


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

    def ask(self, session: RepositorySession) -> str | None:
        try:
            url = session.api.location(f"{session.root}/actions/jobs/{self.job}/logs")
            return logs.excerpt(logs.download(url, session.api), session.api.redact)
        except NotFound:
            return None


def _required(session: RepositorySession, branch: str) -> tuple[str, ...]:
    """Give the checks that a branch's protection and rulesets require, as far as the token may read them."""
    names: list[str] = []
    with suppress(NoPermission, NotFound):
        protection = session.api.get(f"{session.root}/branches/{quote(branch)}", wire.Branch).protection
        if protection and (required := protection.required_status_checks) and required.enforcement_level != "off":
            names += required.contexts
    with suppress(NoPermission, NotFound):
        for rule in session.api.each(f"{session.root}/rules/branches/{quote(branch)}", wire.Rule):
            names += [check.context for check in rule.parameters.required_status_checks] if rule.parameters else []
    return tuple(dict.fromkeys(names))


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
        if state in ("pending", "failed") and state not in shown:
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
    where = (run.html_url, run.name or "", run.head_branch or "", run.head_sha, run.event)
    state = _state(run.status, run.conclusion)
    return WorkflowRun(run.id, run.run_attempt, *where, state, run.conclusion or "", run.created_at)


def _job(job: wire.WorkflowJob, run: WorkflowRun) -> WorkflowJob:
    step = next((step.name for step in job.steps if _state("completed", step.conclusion) == "failed"), "")
    return WorkflowJob(
        job.id, job.html_url or run.url, job.name, _state(job.status, job.conclusion), job.conclusion or "", step
    )
