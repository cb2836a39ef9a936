"""A maintenance loop: each period mends one of a sensor's findings, through one small pull request."""

from collections import Counter
from dataclasses import replace

from goalkeeper.capabilities.base import Observe, Plan, Situation, Task
from goalkeeper.capabilities.findings import SENSOR, Finding, crash_in, findings_in, silencers_in
from goalkeeper.capabilities.shipping import branch, flow
from goalkeeper.capabilities.shipping.asking import question
from goalkeeper.capabilities.shipping.leg import Cover, Leg
from goalkeeper.capabilities.shipping.state import Route, Shipment
from goalkeeper.providers.base import ProviderError
from goalkeeper.providers.git import Compare, Patch
from goalkeeper.providers.github.address import parse_repository
from goalkeeper.providers.github.values import PullRequest
from goalkeeper.sandbox.capture import clip

CRASH_BYTES = 2_000


class MaintainSettings(Route, frozen=True, kw_only=True):
    repository: str
    max_lines: int = 100
    push_unasked: bool = False

    def __post_init__(self) -> None:
        parse_repository(self.repository)


class Maintained(Shipment, frozen=True):
    period: int = 0  # in which this change was begun
    ended_in: int | None = None  # the period in which it was merged or given up
    target: Finding | None = None
    before: dict[str, int] = {}  # how often each finding was there
    tried: tuple[str, ...] = ()  # findings that a period left unmended, which go last
    declined: tuple[str, ...] = ()  # those whose pull request the owner gave up


class Maintain:
    settings = MaintainSettings
    memory = Maintained

    def propose(self, situation: Situation[MaintainSettings, Maintained], observe: Observe) -> Plan[Shipment]:
        settings, memory = situation.settings, _for_this_period(situation)
        leg = Leg(situation, observe, parse_repository(settings.repository), memory)
        pull = flow.pull_request(leg)
        if pull and pull.state != "open":
            return _end(leg, pull, memory)
        if plan := branch.begin(leg, f"goalkeeper/{situation.goal}-{memory.period}"):
            return plan
        if (target := memory.target) is None:
            return _choose(leg, memory)
        cover = Cover(f"Mend a finding in {target.path}", "This mends one finding of the project's sensor.")
        ask = not settings.push_unasked
        return flow.advance(leg, pull, cover, lambda: _shortfall(leg, memory, target, settings), ask_to_push=ask)


def _for_this_period(situation: Situation[MaintainSettings, Maintained]) -> Maintained:
    """A change that has been pushed is seen through, however many periods that takes."""
    last = situation.memory
    if situation.period in (last.period, last.ended_in) or (last.pushed and last.ended_in is None):
        return last
    unmended = [last.target.key] if last.target and last.ended_in is None else []
    tried = (*(key for key in last.tried if key not in unmended), *unmended)
    return Maintained(period=situation.period, tried=tried, declined=last.declined)


def _choose(leg: Leg, memory: Maintained) -> Plan[Shipment]:
    if not leg.situation.checks_pass and not leg.is_settled(key := f"broken-{memory.period}"):
        if leg.tip_of_base() != leg.state.start:
            leg.note(branch="", start="")
            return leg.plan(f"{leg.state.base} has moved on.")
        text = f"The checks or the sensor fail on {leg.state.base} as it is. Let the agent mend that too?"
        context = clip(crash_in(leg.situation.work.output(SENSOR)) or "To see how: goalkeeper verify", CRASH_BYTES)
        return leg.plan("The checks fail before any change.", question(key, text, context))
    if not leg.situation.checks_pass:
        return leg.plan("The checks are to be mended first.", question(f"broken-{memory.period}", "Mend them?"))
    found = _findings(leg)
    order = {key: place for place, key in enumerate(memory.tried, 1)}
    wanted = [finding for finding in found if finding.key not in memory.declined]
    if not wanted:
        return replace(leg.plan("The sensor finds nothing to mend."), finding="verified")
    target = min(wanted, key=lambda finding: (order.get(finding.key, 0), leg.situation.work.is_pinned(finding.path)))
    leg.note(target=target, before=dict(Counter(finding.key for finding in found)))
    return leg.plan(f"Mending one finding of {len(found):,}: {target.line}", tasks=[_task(memory, target.line)])


def _shortfall(leg: Leg, memory: Maintained, target: Finding, settings: MaintainSettings) -> Plan[Shipment] | None:
    found = _findings(leg, memory.before)
    counts, lines = Counter(each.key for each in found), leg.observe(Compare(memory.start, leg.head)).lines
    new = [each.line for each in found if counts[each.key] > memory.before.get(each.key, 0)]
    is_there = counts[target.key] >= memory.before[target.key]
    patch = leg.observe(Patch(memory.start, leg.head)) if lines <= settings.max_lines else ""
    silencers = silencers_in(patch, target)
    problems = {
        "The finding is still there.": is_there,
        "The change silences a rule.": silencers,
        "There are new findings.": new,
        f"The change has {lines:,} lines, and may have {settings.max_lines:,}.": lines > settings.max_lines,
    }
    if not (problem := " ".join(text for text, holds in problems.items() if holds)):
        return None
    task = _task(memory, "\n".join([target.line, "", f"Of the change so far: {problem}", *silencers, *new[:50]]))
    return leg.insist(replace(task, id=f"{task.id}-again"), problem, problem)


def _end(leg: Leg, pull: PullRequest, memory: Maintained) -> Plan[Shipment]:
    key, moot = f"closed-{pull.number}", tuple(leg.situation.todos)
    if pull.state == "closed" and memory.ended_in is None:
        if not leg.is_settled(key):
            text = f"{pull.url} was closed without a merge. Leave that finding alone, and go on to others?"
            return leg.plan(
                "The pull request is closed.", question(key, text, "If you reopen it, it is taken up again.")
            )
        leg.note(declined=(*memory.declined, memory.target.key if memory.target else ""))
    leg.note(ended_in=leg.situation.period)
    ours = (pull.state, pull.head_sha) == ("merged", leg.head) and _is_mended(leg, memory)
    return Plan(f"{pull.url} was {pull.state}.", leg.state, moot=moot, finding="verified" if ours else "approved")


def _is_mended(leg: Leg, memory: Maintained) -> bool:
    key = memory.target.key if memory.target else ""
    return sum(each.key == key for each in _findings(leg, memory.before)) < memory.before.get(key, 0)


def _findings(leg: Leg, before: dict[str, int] | None = None) -> list[Finding]:
    work = leg.situation.work
    if (found := findings_in(work.output(SENSOR), work.paths(), before)) is None:
        hint = "It must print one finding a line, as PATH:LINE: MESSAGE. For ruff, add --output-format concise."
        raise ProviderError("bad_sensor", "The sensor complains, and names no file of the project.", hint)
    return found


def _task(memory: Maintained, detail: str) -> Task:
    return Task(f"mend-{memory.period}", "Mend one finding with a small change, without silencing it", detail)
