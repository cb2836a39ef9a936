"""Following an issue to a merged pull request."""

from goalkeeper.capabilities.base import Observe, Plan, Situation, Task
from goalkeeper.capabilities.shipping import branch, feedback, flow
from goalkeeper.capabilities.shipping.planner import PullRequestText, ShipmentPlanner, question
from goalkeeper.capabilities.shipping.state import Route, Shipment
from goalkeeper.providers.github.address import parse_issue
from goalkeeper.providers.github.issues import GetIssue
from goalkeeper.providers.github.values import Issue
from goalkeeper.sandbox.capture import clip
from goalkeeper.views.pull_request import title_for

ISSUE_BYTES = 30_000


class FollowSettings(Route, frozen=True, kw_only=True):
    issue: str

    def __post_init__(self) -> None:
        parse_issue(self.issue)


class Followed(Shipment, frozen=True):
    despite_closing: bool = False  # the owner said to go on with a closed issue


class Follow:
    settings = FollowSettings
    memory = Followed
    drafts = True  # so an issue is reproduced before it is fixed

    def propose(self, situation: Situation[FollowSettings, Followed], observe: Observe) -> Plan[Shipment]:
        repository, number = parse_issue(situation.settings.issue)
        planner = ShipmentPlanner(situation, observe, repository, situation.memory)
        issue = observe(GetIssue(repository, number))  # first, so that a merge that closed it is not missed
        pull = flow.pull_request(planner)
        if pull and pull.state == "merged":
            return flow.after_merge(planner, pull)
        if plan := branch.begin(planner, f"goalkeeper/{situation.goal}"):
            return plan
        if plan := flow.if_on_what_was_merged(planner):
            return plan
        if plan := _if_issue_closed(planner, issue, situation.memory) or flow.if_closed(planner, pull):
            return plan

        said = list(feedback.in_conversation(observe, repository, number))
        if "fix" not in situation.todos:
            first = feedback.unheard(said, (), feedback.ROOM_BYTES - ISSUE_BYTES)
            planner.note(heard=tuple(comment.id for comment in first))
            return planner.plan(f"Working on {issue.url}.", tasks=[_fix(issue, first)])

        def shortfall() -> Plan[Shipment] | None:
            if planner.summary():
                return None
            return planner.insist(
                _fix(issue, said), "Nothing has been changed.", "The agent finished and changed nothing."
            )

        pr_text = PullRequestText(title_for(issue.title), f"Closes #{number}.")
        return flow.advance(planner, pull if planner.state.pull else None, pr_text, shortfall, elsewhere=said)


def _fix(issue: Issue, said: list[feedback.Feedback]) -> Task:
    report = clip(f"{issue.author} opened the issue: {issue.title}\n\n{issue.body}", ISSUE_BYTES)
    detail = "\n\n".join([report, *(comment.text for comment in said)])
    return Task("fix", f"Resolve issue {issue.number}, with a test that shows it", detail, draft=True)


def _if_issue_closed(planner: ShipmentPlanner, issue: Issue, memory: Followed) -> Plan[Shipment] | None:
    merges = (step for key, step in planner.situation.steps.items() if key.startswith("merge-"))
    waived = not issue.open and (memory.despite_closing or planner.is_settled("issue-closed"))
    planner.note(despite_closing=waived)
    if issue.open or waived or any(step.state in ("tried", "done") for step in merges):
        return None
    text = f"{issue.url} is closed. Go on with it all the same?"
    return planner.plan("The issue is closed.", question("issue-closed", text, "To give it up: goalkeeper goal cancel"))
