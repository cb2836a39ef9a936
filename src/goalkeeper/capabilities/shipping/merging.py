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
from goalkeeper.providers.github.session import GetRepository
from goalkeeper.providers.github.values import Check, Checks, PullRequest, Review
from goalkeeper.sandbox.capture import clip

LOGS_SHOWN = 5
LOG_BYTES = 10_000
SILENCE = {"none": timedelta(hours=1), "pending": timedelta(hours=24)}  # of CI, before the owner is told


def toward_merge(planner: ShipmentPlanner, pull: PullRequest, reviews: Sequence[Review]) -> Plan[Shipment]:
    checks, now = planner.observe(GetChecks(planner.repository, planner.head, pull.base)), planner.situation.now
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
    if pull.draft or pull.mergeable_state == "blocked":
        return planner.plan(f"Waiting for {pull.url} to be {'made ready' if pull.draft else 'approved'} on GitHub.")
    if planner.state.fork:
        return planner.plan(f"Waiting for a maintainer to merge {pull.url}.")
    return planner.plan(f"{pull.url} is ready to be merged.", *_merge(planner, pull, checks))


def _merge(planner: ShipmentPlanner, pull: PullRequest, checks: Checks) -> list[Step]:
    """While GitHub works out whether it can be merged, an approval is kept and none is asked for."""
    key = f"merge-{pull.number}-{planner.head[:12]}-{_digest(pull.base)}"
    if pull.mergeable is None and key not in planner.situation.steps:
        return []
    method = (
        planner.route.merge_method or (*planner.observe(GetRepository(planner.repository)).merge_methods, "merge")[0]
    )
    passed = listed([check.name for check in checks.checks if check.state == "passed"], 10)
    context = [f"CI passed on this commit: {passed}.", planner.summary()]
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
    log = planner.observe(GetLog(planner.repository, check.job)) if check.job and place < LOGS_SHOWN else None
    return f"{check.name} failed on {planner.head}: {check.url}\n{clip(log or check.summary, LOG_BYTES)}"


def _wait_for_ci(planner: ShipmentPlanner, pull: PullRequest, checks: Checks, *, overdue: bool) -> Plan[Shipment]:
    awaited = [*(check.name for check in checks.checks if check.state == "pending"), *checks.missing]
    status = f"Waiting for CI on {planner.head[:10]} of {pull.url}: {listed(awaited) or 'no check has run yet'}."
    if not overdue:
        return planner.plan(status)
    text = f"CI has long had no result for {planner.head[:10]} of {pull.url}. Keep waiting?"
    context = "Goalkeeper merges only on green. If you merge it yourself, the goal sees that."
    return planner.plan(status, question(f"wait-{planner.state.ci}", text, context))


def _digest(value: object) -> str:
    return sha256(repr(value).encode()).hexdigest()[:12]


def _essentials(checks: Checks) -> object:
    return checks.sha, sorted((check.key, check.state) for check in checks.checks), checks.missing
