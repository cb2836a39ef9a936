"""CI's verdict on exactly the head commit, and the merge."""

from collections.abc import Sequence
from datetime import timedelta
from hashlib import sha256

from goalkeeper.capabilities.base import Plan, Step, Task
from goalkeeper.capabilities.shipping import feedback
from goalkeeper.capabilities.shipping.planner import ShipmentPlanner, question
from goalkeeper.capabilities.shipping.state import Shipment
from goalkeeper.kernel.course.state import Question
from goalkeeper.kernel.words import listed
from goalkeeper.providers.github.ci import GetChecks, GetLog
from goalkeeper.providers.github.pulls import MergePullRequest
from goalkeeper.providers.github.rules import GetMergeMethods, GetObstacles
from goalkeeper.providers.github.values import Check, Checks, MergeMethod, PullRequest, Review
from goalkeeper.sandbox.capture import clip

LOGS_SHOWN = 5
LOG_BYTES = 10_000
# How long CI may stay as it is, before the owner is told. A run that was cancelled is often replaced at once.
SILENCE = {"none": timedelta(hours=1), "pending": timedelta(hours=24), "stopped": timedelta(minutes=10)}


def toward_merge(planner: ShipmentPlanner, pull: PullRequest, reviews: Sequence[Review]) -> Plan[Shipment]:
    checks = planner.observe(GetChecks(planner.repository, planner.head, pull.base, pull.trial_merge, pull.number))
    now = planner.situation.now
    if (digest := _digest(_essentials(checks))) != planner.state.ci:
        planner.note(ci=digest, ci_since=now)
    unchanged_for = now - (planner.state.ci_since or now)
    if checks.state == "failed":
        return _mend(planner, checks)
    if checks.state != "passed":
        return _wait_for_ci(planner, pull, checks, overdue=unchanged_for >= SILENCE[checks.state])
    if unchanged_for < timedelta(seconds=planner.route.settle_s):
        return planner.plan(f"CI is green on {planner.head[:10]}. Waiting to see that it stays so.")
    if objectors := feedback.objectors(reviews):
        return planner.plan(f"Waiting for {listed(objectors)} to review {pull.url} again.")
    if pull.draft:
        return planner.plan(f"Waiting for {pull.url} to be made ready.")
    if pull.mergeable_state == "blocked" and (plan := _blocked(planner, pull)):
        return plan
    if planner.state.fork:
        return planner.plan(f"Waiting for a maintainer to merge {pull.url}.")
    allowed = planner.observe(GetMergeMethods(planner.repository, pull.number, pull.base))
    possible = [way for way in allowed if way != "rebase" or pull.rebaseable is not False]
    if method := next((way for way in possible if planner.route.merge_method in (None, way)), None):
        return planner.plan(f"{pull.url} is ready to be merged.", *_merge(planner, pull, checks, method))
    return _left_to_the_owner(planner, pull, _why_no_method(planner.route.merge_method, allowed))


def _blocked(planner: ShipmentPlanner, pull: PullRequest) -> Plan[Shipment] | None:
    """A review comes by itself. Anything else needs someone to act, so the owner is told."""
    obstacles = planner.observe(GetObstacles(planner.repository, pull.number, pull.base))
    if obstacles.others:
        return _left_to_the_owner(planner, pull, listed(obstacles.others))
    if obstacles.awaits_review:
        return planner.plan(f"Waiting for {pull.url} to be approved.")
    return None if planner.state.fork else _left_to_the_owner(planner, pull, "its page names a rule that is not met")


def _why_no_method(wanted: MergeMethod | None, allowed: Sequence[MergeMethod]) -> str:
    if not allowed:
        return "its base takes no direct merge, as when it has a merge queue"
    if wanted and wanted not in allowed:
        return f"its base allows no {wanted}, but only {listed(allowed)}"
    return "its commits cannot be rebased"


def _left_to_the_owner(planner: ShipmentPlanner, pull: PullRequest, reason: str) -> Plan[Shipment]:
    status = f"{pull.url} is blocked: {reason}."
    context = "Once that is settled, or you have merged it yourself, the goal goes on."
    return planner.plan(status, question(f"blocked-{_digest(status)}", f"{status} Keep waiting?", context))


def _merge(planner: ShipmentPlanner, pull: PullRequest, checks: Checks, method: MergeMethod) -> list[Step]:
    """While GitHub works out whether it can be merged, an approval is kept and none is asked for."""
    key = f"merge-{pull.number}-{planner.head[:12]}-{_digest(pull.base)}"
    if pull.mergeable is None and key not in planner.situation.steps:
        return []
    passed = listed([check.name for check in checks.checks if check.state == "passed"], 10)
    red = listed([check.name for check in checks.optional if check.state == "failed"], 10)
    context = [f"CI passed on this commit: {passed}." if passed else "CI skipped every check.", planner.summary()]
    context += [f"These checks fail, and are not required: {red}."] * bool(red)
    context += ["Someone force-pushed this branch, so it may not hold all the agent's work."] * planner.state.rewritten
    asked = Question(f"Merge {pull.url} at {planner.head[:10]} into {pull.base}, by {method}?", "\n".join(context))
    effect = MergePullRequest(planner.repository, pull.number, planner.head, method)
    return [Step(key, f"Merge {pull.url}", effect, asked, ready=pull.mergeable is True)]


def _mend(planner: ShipmentPlanner, checks: Checks) -> Plan[Shipment]:
    name, short = f"ci-{planner.head[:10]}", planner.head[:10]
    if name in planner.situation.todos and not any(step.state == "done" for step in planner.situation.steps.values()):
        detail = ""  # no task follows from this look, so no log is fetched
    else:
        detail = "\n\n".join(_account(planner, check, place) for place, check in enumerate(checks.failed))
    task = Task(name, "Find out why CI fails, and mend the cause", detail)
    in_vain = f"CI fails on {short}, and the agent changed nothing. A re-run that passes would settle it."
    return planner.insist(task, f"CI fails on {short}: {listed([check.name for check in checks.failed])}.", in_vain)


def _account(planner: ShipmentPlanner, check: Check, place: int) -> str:
    log = (
        planner.observe(GetLog(planner.repository, check.job, check.project))
        if check.job and place < LOGS_SHOWN
        else None
    )
    return f"{check.name} failed on {planner.head}: {check.url}\n{clip(log or check.summary, LOG_BYTES)}"


def _wait_for_ci(planner: ShipmentPlanner, pull: PullRequest, checks: Checks, *, overdue: bool) -> Plan[Shipment]:
    awaited = [*(check.name for check in checks.checks if check.state in ("pending", "stopped")), *checks.missing]
    status = f"Waiting for CI on {planner.head[:10]} of {pull.url}: {listed(awaited) or 'no check has run yet'}."
    if not overdue:
        return planner.plan(status)
    text = f"CI has long had no result for {planner.head[:10]} of {pull.url}. Keep waiting?"
    if checks.state == "stopped":
        text = f"CI was cancelled for {planner.head[:10]} of {pull.url}: {listed(awaited)}. Will you run it again?"
    context = "Goalkeeper merges only on green. If you merge it yourself, the goal sees that."
    return planner.plan(status, question(f"wait-{planner.state.ci}", text, context))


def _digest(value: object) -> str:
    return sha256(repr(value).encode()).hexdigest()[:12]


def _essentials(checks: Checks) -> object:
    return checks.sha, sorted((check.key, check.state) for check in checks.checks), checks.missing
