"""One period: collect, have what is new explained, publish, remember."""

from contextlib import suppress
from datetime import UTC, timedelta

from msgspec.structs import replace

from goalkeeper.capabilities.base import Incoming, Observe, Plan, Situation, Step, Task
from goalkeeper.capabilities.ci_report import analysis, publishing, writing
from goalkeeper.capabilities.ci_report.collecting import collect
from goalkeeper.capabilities.ci_report.state import Cause, CiFailure, Day, ReportMemory, ReportSettings
from goalkeeper.kernel.course.state import Question
from goalkeeper.providers.base import ProviderError
from goalkeeper.providers.git import Tip
from goalkeeper.providers.github.address import parse_repository
from goalkeeper.providers.github.session import GetRepository
from goalkeeper.views.words import counted

OVERLAP = timedelta(days=3)  # GitHub lists runs by when they began, and one may end, or be run again, much later
REMEMBERED = timedelta(days=14)  # a cause that comes back after longer is news again
REFUSALS = 3  # of the agent's answer, before the owner is asked
_Situation = Situation[ReportSettings, ReportMemory]


class CiReport:
    settings = ReportSettings
    memory = ReportMemory

    def propose(self, situation: _Situation, observe: Observe) -> Plan[ReportMemory]:
        memory = situation.memory
        day = memory.day if memory.day and memory.day.period == situation.period else _begin(situation)
        if day.outcome:
            return Plan(day.outcome, memory, finding="verified")
        return _collect(situation, day, observe) or _explain(situation, day, observe) or _publish(situation, day)


def _begin(situation: _Situation) -> Day:
    """The window reaches back to the last report that was finished, so no run falls between two."""
    memory, now = situation.memory, situation.now.astimezone(UTC)
    since = now - timedelta(seconds=situation.settings.window_s)
    memory.began_at = memory.began_at or since
    since = min(since, max((memory.covered_until or memory.began_at) - OVERLAP, memory.began_at))
    memory.reported = {run: began for run, began in memory.reported.items() if began >= since - OVERLAP}
    memory.causes = {name: cause for name, cause in memory.causes.items() if cause.seen_at > now - REMEMBERED}
    memory.day = Day(situation.period, since, now)
    return memory.day


def _collect(situation: _Situation, day: Day, observe: Observe) -> Plan[ReportMemory] | None:
    """What was read before a rate limit is kept, or a day with very many failures would never be read to its end."""
    if not day.collected and situation.now >= (day.resume_at or situation.now):
        read = len(day.runs)
        try:
            collect(situation.memory, day, situation.settings, observe)
        except ProviderError as error:
            if error.retry_at is None or len(day.runs) == read:
                raise
            day.resume_at = error.retry_at
    if day.collected:
        return None
    return Plan(f"Waiting for GitHub, with {counted(len(day.runs), 'failed run')} read.", situation.memory)


def _explain(situation: _Situation, day: Day, observe: Observe) -> Plan[ReportMemory] | None:
    """Have the agent explain the new failures. Returns None once every failure has a cause."""
    memory = situation.memory
    if day.asked and situation.todos.get(_task_id(day)) in ("done", "dropped"):
        _take_answer(memory, day, situation.work.read(analysis.PATH))
    explained = {name for cause in memory.causes.values() for name in cause.failures}
    if not (waiting := [failure for name, failure in day.failures.items() if name not in explained]):
        return None
    status = f"The agent is to explain {counted(len(waiting), 'new failure')}."
    if day.asked:
        return Plan(status, memory)
    if not day.tasks and (code := _latest_code(situation.settings, day, observe)) and code != situation.head:
        return Plan("Taking the latest code for the agent to read.", memory, incoming=Incoming(code, "afresh"))
    if day.refusals >= REFUSALS and situation.state_of(key := f"retry-{day.period}-{day.tasks}") != "done":
        text = f"The agent's analysis has failed its check {day.refusals} times. Let it try again?"
        ask = Step(key, "Try again", question=Question(text, "\n".join(day.problems)))
        return Plan("The agent's analysis does not pass its check.", memory, steps=(ask,))
    return Plan(status, memory, tasks=(_task(memory, day, waiting[: analysis.FAILURES_AT_ONCE]),))


def _latest_code(settings: ReportSettings, day: Day, observe: Observe) -> str | None:
    if settings.origin and day.code is None:
        with suppress(ProviderError):  # older code is no reason to hold up the report
            branch = settings.branch or observe(GetRepository(parse_repository(settings.origin))).default_branch
            day.code = observe(Tip("origin", branch))
    return day.code


def _task(memory: ReportMemory, day: Day, failures: list[CiFailure]) -> Task:
    day.tasks, day.refusals, day.asked = day.tasks + 1, day.refusals % REFUSALS, tuple(one.id for one in failures)
    title = analysis.INSTRUCTION.format(count=counted(len(failures), "CI failure"), path=analysis.PATH)
    return Task(
        _task_id(day), title, analysis.brief(failures, memory.causes.values(), day.problems), (f"/{analysis.PATH}",)
    )


def _task_id(day: Day) -> str:
    return f"explain-{day.period}-{day.tasks}"


def _take_answer(memory: ReportMemory, day: Day, content: bytes | None) -> None:
    groups, day.problems = analysis.checked(content, [day.failures[name] for name in day.asked], memory.causes)
    day.asked, day.refusals = (), day.refusals + 1 if day.problems else 0
    for group in () if day.problems else groups:
        if known := memory.causes.get(group.same_as or ""):
            cause = replace(known, failures=known.failures + group.failures, also=(*known.also, group.reason))
        else:
            memory.causes_made += 1
            words = (group.title, group.reason, group.evidence, group.suggestion)
            cause = Cause(f"c{memory.causes_made}", *words, group.failures, day.until)
        memory.causes[cause.id] = cause


def _publish(situation: _Situation, day: Day) -> Plan[ReportMemory]:
    memory, path = situation.memory, publishing.report_path(situation.settings, day)
    outcome = f"{writing.summary(memory, day)}. See {path}" if day.runs else "No run has failed since the last report."
    steps = publishing.steps_for(situation, day) if day.runs else ()
    if any(situation.state_of(step.key) not in ("done", "declined") for step in steps):
        return Plan(outcome if len(steps) > 1 else "The report is being written.", memory, steps=steps)
    for cause in list(filter(memory.failures_of, memory.causes.values())):
        filing = situation.steps.get(publishing.issue_key(day, cause))
        told = {"report": cause.report or path, "issue": filing.seen if filing else cause.issue}
        memory.causes[cause.id] = replace(cause, seen_at=day.until, also=(), **told)
    memory.reported |= day.runs
    memory.covered_until, memory.day = day.until, Day(day.period, day.since, day.until, outcome=outcome)
    return Plan(outcome, memory, finding="verified")
