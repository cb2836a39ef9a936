"""The goal's branch and the remote's: where the work starts, others' pushes, and our own."""

from itertools import count

from goalkeeper.capabilities.base import Incoming, Plan, Step, Task
from goalkeeper.capabilities.shipping.planner import ShipmentPlanner
from goalkeeper.capabilities.shipping.state import Shipment
from goalkeeper.kernel.course.state import Question
from goalkeeper.providers.git import Outgoing, Patch, Push
from goalkeeper.providers.github.session import GetRepository
from goalkeeper.providers.github.values import PullRequest
from goalkeeper.sandbox.capture import clip

WORKFLOWS = {"github": ".github", "gitlab": ".gitlab*"}  # the files that say what CI runs
SHOWN_BYTES = 20_000


def begin(planner: ShipmentPlanner, wanted: str) -> Plan[Shipment] | None:
    """The work starts from the remote's base, so nothing else of the owner's checkout can be pushed with it."""
    if planner.state.branch:
        return None
    if planner.head != planner.state.start:
        planner.note(base=planner.route.base or planner.observe(GetRepository(planner.repository)).default_branch)
        planner.note(start=planner.tip_of_base())
    if planner.head != planner.state.start:
        status = f"Starting from {planner.route.remote}/{planner.state.base}."
        return planner.plan(status, incoming=Incoming(planner.state.start, "afresh", is_base=True))
    choose_name(planner, wanted)
    return None


def choose_name(planner: ShipmentPlanner, wanted: str) -> None:
    """Choose a name for the branch that the remote does not have yet."""
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    planner.note(branch=next(each for each in names if planner.tip(each) is None))


def take_in_pushes(planner: ShipmentPlanner, pull: PullRequest | None) -> Plan[Shipment] | None:
    if pull and pull.head_sha == planner.state.pushed == planner.head:  # so days of waiting open no connection for git
        return None
    tip, last = planner.tip(planner.state.branch), planner.state.pushed
    if tip and last and not planner.contains(tip, last) and planner.contains(planner.head, last):
        planner.note(rewritten=True)
        return planner.plan(
            "Someone force-pushed. Their history is taken as it is.", incoming=Incoming(tip, "replay", last)
        )
    if tip and not planner.contains(planner.head, tip):
        return planner.plan(f"Someone else pushed {tip[:10]}.", incoming=Incoming(tip))
    planner.note(pushed=tip)
    return None


def take_in_base(planner: ShipmentPlanner) -> Plan[Shipment]:
    base, tip = planner.state.base, planner.tip_of_base()
    if planner.contains(planner.head, tip):
        return planner.plan("Waiting to learn whether it can be merged.")
    return planner.plan(f"{base} has moved on, and is merged in.", incoming=Incoming(tip, is_base=True))


def resolve_conflicts(planner: ShipmentPlanner) -> Plan[Shipment] | None:
    conflicts, todos = planner.situation.work.conflicts(), planner.situation.todos
    name = f"conflict-{conflicts.commit[:10]}"
    unmarked = [] if name in todos else [path for path in conflicts.paths if path not in conflicts.marked]
    if not (conflicts.marked or unmarked):
        return None
    if "open" in todos.values():
        return planner.plan("There are conflicts to resolve.")
    lists = {
        "These files hold conflict markers:": conflicts.marked,
        "Both sides changed these, or one moved or deleted them, and they may hold only one side's version:": unmarked,
    }
    detail = "\n\n".join("\n".join([heading, *paths]) for heading, paths in lists.items() if paths)
    title = f"Resolve the conflicts with others' work in commit {conflicts.commit[:10]}, keeping what both sides meant"
    in_vain = "Conflict markers are still in the files."
    return planner.insist(Task(name, title, detail), "There are conflicts to resolve.", in_vain)


def ask_nothing(planner: ShipmentPlanner, title: str) -> None:
    return None


def ask_at_first(planner: ShipmentPlanner, title: str) -> Question | None:
    """Ask before the first push, and before one that changes a workflow."""
    state, remote = planner.state, planner.route.remote
    if state.pushed:
        return _about_workflows(planner, state.pushed)
    text = f"Push {planner.head[:10]} to {remote} as {state.branch}, and open a pull request for {state.base}?"
    more = "`goalkeeper review-package` has the diff. Later pushes are asked about only for workflows."
    return Question(text, f"{title}\n{planner.summary()}\n{more}")


def ask_about_the_owners_work(planner: ShipmentPlanner, title: str) -> Question | None:
    """The owner asked for a pull request, so ask only before their own work would leave, or a workflow change."""
    state = planner.state
    base, owners = planner.tip_of_base(), planner.situation.work.owners_share()
    known = (base, state.pushed or base)
    paths = owners.paths & planner.observe(Outgoing(planner.head, known)).paths
    paths -= planner.observe(Outgoing(state.pushed, (base,))).paths if state.pushed else frozenset()
    commits = planner.observe(Outgoing(owners.commit, known)).subjects if not state.pushed else ()
    own = [*(f"Your changes to {p}" for p in sorted(paths)), *(f"Your commit {c}" for c in commits)]
    workflows = _about_workflows(planner, state.pushed or base)
    if not own:
        return workflows
    text = f"The branch holds work of yours that {state.base} lacks. Push it to {planner.pushes_to} with the agent's?"
    more = [workflows.text, workflows.context] if workflows else []
    return Question(text, "\n".join([clip("\n".join(own), SHOWN_BYTES), *more]))


def push(planner: ShipmentPlanner, question: Question | None) -> Plan[Shipment]:
    state, head = planner.state, planner.head
    key, effect = f"push-{head[:12]}-{len(state.closed)}", Push(planner.pushes_to, state.branch, head)
    step = Step(key, f"Push {head[:10]} to {state.branch}", effect, question)
    return planner.plan("The work is ready to be pushed.", step)


def _about_workflows(planner: ShipmentPlanner, pushed: str) -> Question | None:
    """Ask about the agent's unpushed change to CI's own files. What came in with the base is not its doing."""
    under = WORKFLOWS[planner.repository.forge]
    if not planner.observe(Patch(pushed, planner.head, under)):
        return None
    base = planner.tip_of_base()
    before, now = (planner.observe(Patch(base, commit, under)) for commit in (pushed, planner.head))
    text = f"{planner.head[:10]} changes {under}, which CI runs with its secrets. Push it?"
    return Question(text, clip(now, SHOWN_BYTES)) if now and now != before else None
