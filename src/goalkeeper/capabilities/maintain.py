"""A maintenance loop: each period mends one of a sensor's findings, through one small pull request."""

from collections import Counter
from dataclasses import replace

from goalkeeper.capabilities.base import Observe, Plan, Situation, Task
from goalkeeper.capabilities.findings import SENSOR, Finding, crash_in, findings_in, silencers_in
from goalkeeper.capabilities.shipping import branch, flow
from goalkeeper.capabilities.shipping.planner import PullRequestText, ShipmentPlanner, question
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
        planner = ShipmentPlanner(situation, observe, parse_repository(settings.repository), memory)
        pull = flow.pull_request(planner)
        if pull and pull.state != "open":
            return _end(planner, pull, memory)
        if plan := branch.begin(planner, f"goalkeeper/{situation.goal}-{memory.period}"):
            return plan
        if (target := memory.target) is None:
            return _choose(planner, memory)
        pr_text = PullRequestText(f"Mend a finding in {target.path}", "This mends one finding of the project's sensor.")
        ask = branch.ask_nothing if settings.push_unasked else branch.ask_at_first
        return flow.advance(
            planner, pull, pr_text, lambda: _shortfall(planner, memory, target, settings), before_a_push=ask
        )


def _for_this_period(situation: Situation[MaintainSettings, Maintained]) -> Maintained:
    """A change that has been pushed is seen through, however many periods that takes."""
    last = situation.memory
    if situation.period in (last.period, last.ended_in) or (last.pushed and last.ended_in is None):
        return last
    unmended = [last.target.key] if last.target and last.ended_in is None else []
    tried = (*(key for key in last.tried if key not in unmended), *unmended)
    return Maintained(period=situation.period, tried=tried, declined=last.declined)


def _choose(planner: ShipmentPlanner, memory: Maintained) -> Plan[Shipment]:
    if not planner.situation.checks_pass and not planner.is_settled(key := f"broken-{memory.period}"):
        if planner.tip_of_base() != planner.state.start:
            planner.note(branch="", start="")
            return planner.plan(f"{planner.state.base} has moved on.")
        text = f"The checks or the sensor fail on {planner.state.base} as it is. Let the agent mend that too?"
        context = clip(crash_in(planner.situation.work.output(SENSOR)) or "To see how: goalkeeper verify", CRASH_BYTES)
        return planner.plan("The checks fail before any change.", question(key, text, context))
    if not planner.situation.checks_pass:
        return planner.plan("The checks are to be mended first.", question(f"broken-{memory.period}", "Mend them?"))
    found = _findings(planner)
    order = {key: place for place, key in enumerate(memory.tried, 1)}
    wanted = [finding for finding in found if finding.key not in memory.declined]
    if not wanted:
        return replace(planner.plan("The sensor finds nothing to mend."), finding="verified")
    target = min(
        wanted, key=lambda finding: (order.get(finding.key, 0), planner.situation.work.is_pinned(finding.path))
    )
    planner.note(target=target, before=dict(Counter(finding.key for finding in found)))
    return planner.plan(f"Mending one finding of {len(found):,}: {target.line}", tasks=[_task(memory, target.line)])


def _shortfall(
    planner: ShipmentPlanner, memory: Maintained, target: Finding, settings: MaintainSettings
) -> Plan[Shipment] | None:
    found = _findings(planner, memory.before)
    counts, lines = Counter(each.key for each in found), planner.observe(Compare(memory.start, planner.head)).lines
    new = [each.line for each in found if counts[each.key] > memory.before.get(each.key, 0)]
    is_there = counts[target.key] >= memory.before[target.key]
    patch = planner.observe(Patch(memory.start, planner.head)) if lines <= settings.max_lines else ""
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
    return planner.insist(replace(task, id=f"{task.id}-again"), problem, problem)


def _end(planner: ShipmentPlanner, pull: PullRequest, memory: Maintained) -> Plan[Shipment]:
    key, moot = f"closed-{pull.number}", tuple(planner.situation.todos)
    if pull.state == "closed" and memory.ended_in is None:
        if not planner.is_settled(key):
            text = f"{pull.url} was closed without a merge. Leave that finding alone, and go on to others?"
            return planner.plan(
                "The pull request is closed.", question(key, text, "If you reopen it, it is taken up again.")
            )
        planner.note(declined=(*memory.declined, memory.target.key if memory.target else ""))
    planner.note(ended_in=planner.situation.period)
    ours = (pull.state, pull.head_sha) == ("merged", planner.head) and _is_mended(planner, memory)
    return Plan(f"{pull.url} was {pull.state}.", planner.state, moot=moot, finding="verified" if ours else "approved")


def _is_mended(planner: ShipmentPlanner, memory: Maintained) -> bool:
    key = memory.target.key if memory.target else ""
    return sum(each.key == key for each in _findings(planner, memory.before)) < memory.before.get(key, 0)


def _findings(planner: ShipmentPlanner, before: dict[str, int] | None = None) -> list[Finding]:
    work = planner.situation.work
    if (found := findings_in(work.output(SENSOR), work.paths(), before)) is None:
        hint = "It must print one finding a line, as PATH:LINE: MESSAGE. For ruff, add --output-format concise."
        raise ProviderError("bad_sensor", "The sensor complains, and names no file of the project.", hint)
    return found


def _task(memory: Maintained, detail: str) -> Task:
    return Task(f"mend-{memory.period}", "Mend one finding with a small change, without silencing it", detail)
