"""From a branch to a merged pull request. Each look starts at the top, and the first thing amiss is the plan."""

from collections.abc import Callable, Iterable

from goalkeeper.capabilities.base import Plan, Step, Task
from goalkeeper.capabilities.shipping import branch, feedback, merging
from goalkeeper.capabilities.shipping.feedback import Feedback
from goalkeeper.capabilities.shipping.planner import PullRequestText, ShipmentPlanner, question
from goalkeeper.capabilities.shipping.state import Shipment
from goalkeeper.kernel.course.state import Question
from goalkeeper.providers.github.issues import PostComment
from goalkeeper.providers.github.pulls import (
    DescribePullRequest,
    GetPullRequest,
    GetPullRequests,
    GetReviews,
    OpenPullRequest,
)
from goalkeeper.providers.github.values import PullRequest


def pull_request(planner: ShipmentPlanner) -> PullRequest | None:
    state = planner.state
    if state.pull is None and state.pushed:
        found = (pull.number for pull in planner.observe(GetPullRequests(planner.repository, state.branch, state.fork)))
        planner.note(pull=next((number for number in found if number not in state.closed), None))
    pull = planner.observe(GetPullRequest(planner.repository, planner.state.pull)) if planner.state.pull else None
    planner.url = pull.url if pull else None
    return pull


def after_merge(planner: ShipmentPlanner, pull: PullRequest) -> Plan[Shipment]:
    """The goal closes on the files that were merged. If those are not ours, it goes to the base and checks that."""
    status, moot = f"{pull.url} was merged.", tuple(planner.situation.todos)
    if pull.head_sha == planner.head:
        return Plan(status, planner.state, moot=moot, finding="approved")
    if "open" in planner.situation.todos.values():
        return Plan(status, planner.state, moot=moot)
    anew = type(planner.state)(heard=planner.state.heard, merged=pull.url)
    return Plan(f"{pull.url} was merged with other work.", anew)


def if_on_what_was_merged(planner: ShipmentPlanner) -> Plan[Shipment] | None:
    if planner.state.merged and planner.situation.at_rest and planner.head == planner.state.start:
        return Plan(f"{planner.state.merged} was merged.", planner.state, finding="approved")
    return None


def if_closed(planner: ShipmentPlanner, pull: PullRequest | None) -> Plan[Shipment] | None:
    if pull is None or pull.state != "closed":
        return None
    key = f"closed-{pull.number}"
    if planner.is_settled(key):
        planner.note(pull=None, described=None, closed=(*planner.state.closed, pull.number))
        return None
    text = f"{pull.url} was closed without a merge. Open a new pull request?"
    context = "If you reopen it, the goal goes on by itself. To give it up: goalkeeper goal cancel"
    return planner.plan("The pull request is closed.", question(key, text, context))


def advance(
    planner: ShipmentPlanner,
    pull: PullRequest | None,
    pr_text: PullRequestText,
    shortfall: Callable[[], Plan[Shipment] | None],
    *,
    elsewhere: Iterable[Feedback] = (),
    before_a_push: Callable[[ShipmentPlanner, str], Question | None] = branch.ask_at_first,
) -> Plan[Shipment]:
    """Plan the next step towards a merge.

    `pull` is the open pull request, if there is one. `shortfall` says what keeps finished work from its first push.
    """
    reviews = planner.observe(GetReviews(planner.repository, pull.number)) if pull else ()
    said = [*elsewhere]
    if pull:
        planner.note(base=pull.base)
        said += feedback.in_conversation(planner.observe, planner.repository, pull.number)
        said += feedback.in_review(planner.observe, planner.repository, pull.number, reviews)
    theirs = branch.take_in_pushes(planner, pull)
    # Conflicts come first, since only those of the last commit that was taken in are remembered.
    if plan := branch.resolve_conflicts(planner) or theirs or _hear(planner, said, on_pull=bool(pull)):
        return plan
    if not planner.situation.at_rest:
        return planner.plan("There is work for the agent.")
    if not planner.state.pushed and (plan := shortfall()):
        return plan
    if planner.state.pushed != planner.head:
        return branch.push(planner, before_a_push(planner, pr_text.title))
    if pull is None:
        return _open(planner, pr_text)
    if pull.head_sha != planner.head:
        return planner.plan(f"Waiting for {pull.url} to show {planner.head[:10]}.")
    if plan := _describe(planner, pull, pr_text) or _answer(planner, pull):
        return plan
    if pull.mergeable is False or pull.mergeable_state == "behind":
        return branch.take_in_base(planner)
    return merging.toward_merge(planner, pull, reviews)


def _hear(planner: ShipmentPlanner, said: list[Feedback], *, on_pull: bool) -> Plan[Shipment] | None:
    if not (new := feedback.unheard(said, planner.state.heard)):
        return None
    urls = [comment.url for comment in new if on_pull]
    planner.note(
        heard=(*planner.state.heard, *(comment.id for comment in new)), unanswered=(*planner.state.unanswered, *urls)
    )
    title = "Address the maintainers' comments, where they serve the goal"
    task = Task(new[0].id, title, "\n\n".join(comment.text for comment in new))
    return planner.plan("Maintainers have commented.", tasks=[task])


def _open(planner: ShipmentPlanner, pr_text: PullRequestText) -> Plan[Shipment]:
    state = planner.state
    planner.note(described=state.described or planner.head)
    effect = OpenPullRequest(
        planner.repository, state.branch, state.base, pr_text.title, planner.body(pr_text), fork=state.fork
    )
    step = Step(f"open-{state.start[:12]}-{len(state.closed)}", f"Open a pull request from {state.branch}", effect)
    return planner.plan("The pull request is to be opened.", step)


def _describe(planner: ShipmentPlanner, pull: PullRequest, pr_text: PullRequestText) -> Plan[Shipment] | None:
    key = f"describe-{pull.number}-{planner.head[:12]}"
    if planner.is_settled(key):
        planner.note(described=planner.head)
    if planner.state.described == planner.head or not pull.marked:  # one that a person opened keeps their words
        return None
    effect = DescribePullRequest(planner.repository, pull.number, planner.body(pr_text))
    return planner.plan("The pull request's body is out of date.", Step(key, f"Update the body of {pull.url}", effect))


def _answer(planner: ShipmentPlanner, pull: PullRequest) -> Plan[Shipment] | None:
    key = f"reply-{pull.number}-{len(planner.state.heard)}"
    if planner.is_settled(key):
        planner.note(unanswered=())
    if not planner.state.unanswered:
        return None
    opening = f"The agent has been through these, and the local checks pass on {planner.head}:"
    effect = PostComment(planner.repository, pull.number, "\n- ".join([opening, *planner.state.unanswered[-100:]]))
    return planner.plan("The comments are to be answered.", Step(key, f"Comment on {pull.url}", effect))
