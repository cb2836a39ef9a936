"""The report, and the issue for a cause. Names, logs and the agent's words all stay text."""

from collections.abc import Iterable, Iterator, Sequence

from goalkeeper.capabilities.ci_report.state import Cause, CiFailure, Day, FailedJob, ReportMemory
from goalkeeper.views.words import counted, escaped, fenced, quiet

LINKS_IN_AN_ISSUE = 20
FAILURES_IN_AN_ISSUE = 5
_PROSE_WIDTH = 2_000


def causes_of_the_day(memory: ReportMemory) -> tuple[list[Cause], list[Cause]]:
    """Give the new causes, and those that were reported before. In each list, the most runs come first."""
    seen = sorted(filter(memory.failures_of, memory.causes.values()), key=lambda one: -_runs(memory.failures_of(one)))
    return [cause for cause in seen if not cause.report], [cause for cause in seen if cause.report]


def summary(memory: ReportMemory, day: Day) -> str:
    new, old = causes_of_the_day(memory)
    return f"{counted(len(day.runs), 'failed run')}: {counted(len(new), 'new cause')}, {len(old)} reported before"


def report(memory: ReportMemory, day: Day, repositories: Iterable[str]) -> str:
    new, old = causes_of_the_day(memory)
    parts = [
        f"# CI report, {day.until:%Y-%m-%d}",
        f"{summary(memory, day)}.",
        f"It covers the runs of {', '.join(map(_name, repositories))} that began from {day.since:%Y-%m-%d %H:%M} to "
        f"{day.until:%Y-%m-%d %H:%M} UTC and are in no earlier report. Links and excerpts are GitHub's. "
        "Causes, reasons and suggestions are the agent's, and have not been tried.",
    ]
    for cause in new:
        parts += [f"## {quiet(cause.title)}", *_account(cause, memory.failures_of(cause))]
    parts += ["## Reported before"] * bool(old)
    for cause in old:
        where = f"See {escaped(cause.report)}" + (f" and <{cause.issue}>." if cause.issue else ".")
        parts += [f"### {quiet(cause.title)}", where, *_further_reasons(cause)]
        parts += [_links(failure) for failure in memory.failures_of(cause)]
    return "\n\n".join(parts) + "\n"


def issue(cause: Cause, failures: Sequence[CiFailure]) -> str:
    opening = f"Goalkeeper found this in {counted(_runs(failures), 'failed run')}. The explanation is an agent's."
    return "\n\n".join([opening, *_account(cause, failures[:FAILURES_IN_AN_ISSUE], LINKS_IN_AN_ISSUE)])


def _account(cause: Cause, failures: Sequence[CiFailure], most_links: int | None = None) -> Iterator[str]:
    yield f"**Reason:** {quiet(cause.reason, _PROSE_WIDTH)}"
    yield from _further_reasons(cause)
    if cause.evidence:
        yield f"**Evidence:** {quiet(cause.evidence, _PROSE_WIDTH)}"
    yield f"**Suggestion:** {quiet(cause.suggestion, _PROSE_WIDTH)}"
    for failure in failures:
        yield f"### {_name(failure.repository)}: {quiet(failure.workflow, 200)}, {quiet(failure.step, 200)}"
        yield _links(failure, most_links)
        yield fenced(failure.excerpt) if failure.excerpt else "GitHub has no log of it."


def _further_reasons(cause: Cause) -> Iterator[str]:
    return (f"**Put with it because:** {quiet(reason, _PROSE_WIDTH)}" for reason in cause.also)


def _links(failure: CiFailure, most: int | None = None) -> str:
    return "\n".join(map(_link, failure.sightings[:most]))


def _link(sighting: FailedJob) -> str:
    attempt = f", attempt {sighting.attempt}" if sighting.attempt > 1 else ""
    about = ", ".join(quiet(text, 200) for text in (sighting.job, sighting.branch) if text)
    return f"- [Run {sighting.run}{attempt}]({sighting.url}): {about}"


def _name(repository: str) -> str:
    return escaped("/".join(repository.split("/")[-2:]))


def _runs(failures: Iterable[CiFailure]) -> int:
    return len({(sighting.run, sighting.attempt) for failure in failures for sighting in failure.sightings})
