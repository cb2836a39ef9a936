"""CI's verdict on exactly the head commit, and the merge."""

from collections.abc import Sequence
from datetime import timedelta
from hashlib import sha256

from goalkeeper.capabilities.base import Plan, Step, Task
from goalkeeper.capabilities.shipping import remarks
from goalkeeper.capabilities.shipping.asking import question
from goalkeeper.capabilities.shipping.leg import Leg
from goalkeeper.capabilities.shipping.state import Shipment
from goalkeeper.kernel.course.state import Question
from goalkeeper.kernel.words import listed
from goalkeeper.providers.github.effects import MergePullRequest
from goalkeeper.providers.github.queries import GetChecks, GetLog, GetRepository
from goalkeeper.providers.github.values import Check, Checks, PullRequest, Review
from goalkeeper.sandbox.capture import clip

LOGS_SHOWN = 5
LOG_BYTES = 10_000
SILENCE = {"none": timedelta(hours=1), "pending": timedelta(hours=24)}  # of CI, before the owner is told


def toward_merge(leg: Leg, pull: PullRequest, reviews: Sequence[Review]) -> Plan[Shipment]:
    checks, now = leg.observe(GetChecks(leg.repository, leg.head, pull.base)), leg.situation.now
    if (digest := _digest(_essentials(checks))) != leg.state.ci:
        leg.note(ci=digest, ci_since=now)
    unchanged_for = now - (leg.state.ci_since or now)
    if checks.state == "failed":
        return _mend(leg, checks)
    if checks.state != "passed":
        return _wait_for_ci(leg, pull, checks, overdue=unchanged_for >= SILENCE[checks.state])
    if unchanged_for < timedelta(seconds=leg.route.settle_s):
        return leg.plan(f"CI is green on {leg.head[:10]}. Waiting to see that it stays so.")
    if objectors := remarks.objectors(reviews):
        return leg.plan(f"Waiting for {listed(objectors)} to review {pull.url} again.")
    if pull.draft or pull.mergeable_state == "blocked":
        return leg.plan(f"Waiting for {pull.url} to be {'made ready' if pull.draft else 'approved'} on GitHub.")
    return leg.plan(f"{pull.url} is ready to be merged.", *_merge(leg, pull, checks))


def _merge(leg: Leg, pull: PullRequest, checks: Checks) -> list[Step]:
    """While GitHub works out whether it can be merged, an approval is kept and none is asked for."""
    key = f"merge-{pull.number}-{leg.head[:12]}-{_digest(pull.base)}"
    if pull.mergeable is None and key not in leg.situation.steps:
        return []
    method = leg.route.merge_method or (*leg.observe(GetRepository(leg.repository)).merge_methods, "merge")[0]
    passed = listed([check.name for check in checks.checks if check.state == "passed"], 10)
    context = [f"CI passed on this commit: {passed}.", leg.summary()]
    context += ["Someone force-pushed this branch, so it may not hold all the agent's work."] * leg.state.rewritten
    asked = Question(f"Merge {pull.url} at {leg.head[:10]} into {pull.base}, by {method}?", "\n".join(context))
    effect = MergePullRequest(leg.repository, pull.number, leg.head, method)
    return [Step(key, f"Merge {pull.url}", effect, asked, ready=pull.mergeable is True)]


def _mend(leg: Leg, checks: Checks) -> Plan[Shipment]:
    name, short = f"ci-{leg.head[:10]}", leg.head[:10]
    if name in leg.situation.todos and not any(step.state == "done" for step in leg.situation.steps.values()):
        detail = ""  # no task follows from this look, so no log is fetched
    else:
        detail = "\n\n".join(_account(leg, check, place) for place, check in enumerate(checks.failed))
    task = Task(name, "Find out why CI fails, and mend the cause", detail)
    in_vain = f"CI fails on {short}, and the agent changed nothing. A re-run that passes would settle it."
    return leg.insist(task, f"CI fails on {short}: {listed([check.name for check in checks.failed])}.", in_vain)


def _account(leg: Leg, check: Check, place: int) -> str:
    log = leg.observe(GetLog(leg.repository, check.job)) if check.job and place < LOGS_SHOWN else None
    return f"{check.name} failed on {leg.head}: {check.url}\n{clip(log or check.summary, LOG_BYTES)}"


def _wait_for_ci(leg: Leg, pull: PullRequest, checks: Checks, *, overdue: bool) -> Plan[Shipment]:
    awaited = [*(check.name for check in checks.checks if check.state == "pending"), *checks.missing]
    status = f"Waiting for CI on {leg.head[:10]} of {pull.url}: {listed(awaited) or 'no check has run yet'}."
    if not overdue:
        return leg.plan(status)
    text = f"CI has long had no result for {leg.head[:10]} of {pull.url}. Keep waiting?"
    context = "Goalkeeper merges only on green. If you merge it yourself, the goal sees that."
    return leg.plan(status, question(f"wait-{leg.state.ci}", text, context))


def _digest(value: object) -> str:
    return sha256(repr(value).encode()).hexdigest()[:12]


def _essentials(checks: Checks) -> object:
    return checks.sha, sorted((check.key, check.state) for check in checks.checks), checks.missing
