"""The report's file, and then, each behind a gate, an issue for every new cause and a notice."""

from collections import Counter
from datetime import timedelta
from pathlib import PurePosixPath

from goalkeeper.capabilities.base import Situation, Step
from goalkeeper.capabilities.ci_report import writing
from goalkeeper.capabilities.ci_report.state import Cause, Day, ReportMemory, ReportSettings
from goalkeeper.kernel.course.state import Question
from goalkeeper.providers.files import WriteFile
from goalkeeper.providers.github.address import parse_repository
from goalkeeper.providers.github.issues import FileIssue
from goalkeeper.providers.notices import SendNotice
from goalkeeper.views.words import line

LEAST_TIME_TO_ANSWER = timedelta(hours=1)
CAUSES_IN_A_NOTICE = 10
_CLOCK_SKEW = timedelta(days=1)


def report_path(settings: ReportSettings, day: Day) -> str:
    return str(PurePosixPath(settings.folder, f"{day.until:%Y-%m-%d-%H%M%S}.md"))


def issue_key(day: Day, cause: Cause) -> str:
    return f"issue-{day.period}-{cause.id}"


def steps_for(situation: Situation[ReportSettings, ReportMemory], day: Day) -> tuple[Step, ...]:
    settings, memory = situation.settings, situation.memory
    path, text = report_path(settings, day), writing.report(memory, day, settings.repositories)
    steps = [Step(f"report-{day.period}", f"Write {path}", WriteFile(path, text))]
    new, _ = writing.causes_of_the_day(memory)
    if new and situation.state_of(steps[0].key) == "done":
        steps += [_issue(situation, day, cause) for cause in new if settings.file_issues]
        steps += [_notice(situation, day, new)] if settings.notify else []
    return tuple(steps)


def _issue(situation: Situation[ReportSettings, ReportMemory], day: Day, cause: Cause) -> Step:
    """Plan the issue for a cause. It holds only one repository's logs, since another's may be private."""
    failures = situation.memory.failures_of(cause)
    ((url, _),) = Counter(failure.repository for failure in failures for _ in failure.sightings).most_common(1)
    repository, title = parse_repository(url), f"CI: {line(cause.title, 200)}"
    body = writing.issue(cause, [failure for failure in failures if failure.repository == url])
    question = _question(situation, f"File this issue in {repository.full_name}?", f"{title}\n\n{body}")
    effect = FileIssue(repository, title, body, day.until - _CLOCK_SKEW)
    return Step(issue_key(day, cause), f"File an issue in {repository.full_name}", effect, question)


def _notice(situation: Situation[ReportSettings, ReportMemory], day: Day, new: list[Cause]) -> Step:
    title = f"CI report: {writing.summary(situation.memory, day)}"
    causes = [f"- {line(cause.title, 200)}" for cause in new[:CAUSES_IN_A_NOTICE]]
    body = "\n".join([*causes, f"The report is {report_path(situation.settings, day)}."])
    question = _question(situation, "Send this notice to your destinations?", f"{title}\n\n{body}")
    return Step(f"notice-{day.period}", "Send the notice", SendNotice(title, body), question)


def _question(situation: Situation[ReportSettings, ReportMemory], text: str, context: str) -> Question:
    """Make a question that expires, since one that is left unanswered must not hold up the next report."""
    left = max((situation.next_period_at or situation.now) - situation.now, LEAST_TIME_TO_ANSWER)
    return Question(text, context, optional=True, deadline_s=left.total_seconds())
