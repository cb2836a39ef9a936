"""The goal's branch and the remote's: where the work starts, others' pushes, and our own."""

from itertools import count

from goalkeeper.capabilities.base import Incoming, Plan, Step, Task
from goalkeeper.capabilities.shipping.leg import Leg
from goalkeeper.capabilities.shipping.state import Shipment
from goalkeeper.kernel.course.state import Question
from goalkeeper.providers.git import Patch, Push
from goalkeeper.providers.github.queries import GetRepository
from goalkeeper.providers.github.values import PullRequest
from goalkeeper.sandbox.capture import clip

WORKFLOWS = ".github"
SHOWN_BYTES = 20_000


def begin(leg: Leg, wanted: str) -> Plan[Shipment] | None:
    """The work starts from the remote's base, so nothing else of the owner's checkout can be pushed with it."""
    if leg.state.branch:
        return None
    if leg.head != leg.state.start:
        leg.note(base=leg.route.base or leg.observe(GetRepository(leg.repository)).default_branch)
        leg.note(start=leg.tip_of_base())
    if leg.head != leg.state.start:
        status = f"Starting from {leg.route.remote}/{leg.state.base}."
        return leg.plan(status, incoming=Incoming(leg.state.start, "afresh", is_base=True))
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    leg.note(branch=next(name for name in names if leg.tip(name) is None))
    return None


def take_in_pushes(leg: Leg, pull: PullRequest | None) -> Plan[Shipment] | None:
    if pull and pull.head_sha == leg.state.pushed == leg.head:  # so days of waiting open no connection for git
        return None
    tip, last = leg.tip(leg.state.branch), leg.state.pushed
    if tip and last and not leg.contains(tip, last) and leg.contains(leg.head, last):
        leg.note(rewritten=True)
        return leg.plan(
            "Someone force-pushed. Their history is taken as it is.", incoming=Incoming(tip, "replay", last)
        )
    if tip and not leg.contains(leg.head, tip):
        return leg.plan(f"Someone else pushed {tip[:10]}.", incoming=Incoming(tip))
    leg.note(pushed=tip)
    return None


def take_in_base(leg: Leg) -> Plan[Shipment]:
    base, tip = leg.state.base, leg.tip_of_base()
    if leg.contains(leg.head, tip):
        return leg.plan("Waiting for GitHub to work out whether it can be merged.")
    return leg.plan(f"{base} has moved on, and is merged in.", incoming=Incoming(tip, is_base=True))


def resolve_conflicts(leg: Leg) -> Plan[Shipment] | None:
    conflicts, todos = leg.situation.work.conflicts(), leg.situation.todos
    name = f"conflict-{conflicts.commit[:10]}"
    unmarked = [] if name in todos else [path for path in conflicts.paths if path not in conflicts.marked]
    if not (conflicts.marked or unmarked):
        return None
    if "open" in todos.values():
        return leg.plan("There are conflicts to resolve.")
    lists = {
        "These files hold conflict markers:": conflicts.marked,
        "Both sides changed these, or one moved or deleted them, and they may hold only one side's version:": unmarked,
    }
    detail = "\n\n".join("\n".join([heading, *paths]) for heading, paths in lists.items() if paths)
    title = f"Resolve the conflicts with others' work in commit {conflicts.commit[:10]}, keeping what both sides meant"
    in_vain = "Conflict markers are still in the files."
    return leg.insist(Task(name, title, detail), "There are conflicts to resolve.", in_vain)


def push(leg: Leg, title: str, *, ask: bool) -> Plan[Shipment] | None:
    state, remote = leg.state, leg.route.remote
    if state.pushed == leg.head:
        return None
    question = None
    if ask and state.pushed is None:
        text = f"Push {leg.head[:10]} to {remote} as {state.branch}, and open a pull request for {state.base}?"
        more = "Its body is what `goalkeeper review-package` prints. Later pushes are asked about only for workflows."
        question = Question(text, f"{title}\n{leg.summary()}\n{more}")
    elif ask and state.pushed and (change := _new_in_workflows(leg, state.pushed)):
        question = Question(f"{leg.head[:10]} changes {WORKFLOWS}, which CI runs with its secrets. Push it?", change)
    effect = Push(remote, state.branch, leg.head)
    step = Step(
        f"push-{leg.head[:12]}-{len(state.closed)}", f"Push {leg.head[:10]} to {state.branch}", effect, question
    )
    return leg.plan("The work is ready to be pushed.", step)


def _new_in_workflows(leg: Leg, pushed: str) -> str:
    """What came in with the base is not the agent's doing."""
    if not leg.observe(Patch(pushed, leg.head, WORKFLOWS)):
        return ""
    base = leg.tip_of_base()
    before, now = (leg.observe(Patch(base, commit, WORKFLOWS)) for commit in (pushed, leg.head))
    return "" if now == before else clip(now, SHOWN_BYTES)
