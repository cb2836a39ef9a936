"""Finishing any goal as a pull request. Its todos are its own, until a review or CI brings more."""

from dataclasses import replace

import msgspec

from goalkeeper.capabilities.base import Observe, Plan, Situation, Step
from goalkeeper.capabilities.shipping import branch, flow
from goalkeeper.capabilities.shipping.planner import PullRequestText, ShipmentPlanner, question
from goalkeeper.capabilities.shipping.state import Route, Shipment
from goalkeeper.providers.git import Destination, Locate
from goalkeeper.providers.github.forks import Fork, GetFork
from goalkeeper.providers.github.session import GetRepository
from goalkeeper.providers.github.values import PullRequest
from goalkeeper.views.pull_request import title_for


class PullRequestSettings(Route, frozen=True, kw_only=True):
    remote: str = ""  # empty: `upstream` if the clone has it, or else `origin`
    repository: str = ""  # empty: as the remote's URL says


def destination(observe: Observe, settings: PullRequestSettings) -> Destination:
    return observe(Locate(settings.remote, settings.repository))


class AsPullRequest:
    settings = PullRequestSettings
    memory = Shipment
    drafts = True

    def propose(self, situation: Situation[PullRequestSettings, Shipment], observe: Observe) -> Plan[Shipment]:
        memory = situation.memory
        if not (memory.branch or memory.merged or (situation.at_rest and situation.has_branch)):
            return Plan("A pull request is opened once the work is done.", memory)
        found = destination(observe, situation.settings)
        settings = msgspec.structs.replace(situation.settings, remote=found.remote)
        planner = ShipmentPlanner(replace(situation, settings=settings), observe, found.repository, memory)
        pull, wanted = flow.pull_request(planner), f"goalkeeper/{situation.goal}"
        if pull and pull.state == "merged":
            return _after_merge(planner, pull)
        if memory.merged and (plan := branch.begin(planner, wanted) or flow.if_on_what_was_merged(planner)):
            return plan
        if plan := flow.if_closed(planner, pull) or _find_a_place(planner, wanted, over_ssh=found.over_ssh):
            return plan
        text, pull = PullRequestText(title_for(situation.title), ""), pull if planner.state.pull else None
        ask = branch.ask_about_the_owners_work
        return flow.advance(planner, pull, text, lambda: _if_unchanged(planner), before_a_push=ask)


def _find_a_place(planner: ShipmentPlanner, wanted: str, *, over_ssh: bool) -> Plan[Shipment] | None:
    """Settle where the branch goes: to the repository, or to the owner's fork of it, which is made if need be."""
    if planner.state.branch and not (planner.state.merged and planner.situation.at_rest):
        return None
    repository = planner.observe(GetRepository(planner.repository))
    planner.note(base=planner.route.base or repository.default_branch)
    if repository.can_push is False:
        if (fork := planner.observe(GetFork(planner.repository))) is None:
            step = Step("fork", f"Fork {repository.url}", Fork(planner.repository), ready=planner.situation.at_rest)
            return planner.plan(f"You may not push to {repository.url}, so it is forked.", step)
        planner.note(fork=fork.address, fork_url=fork.ssh_url if over_ssh else fork.clone_url)
    planner.note(start=planner.tip_of_base(), merged=None)
    branch.choose_name(planner, wanted)
    return None


def _if_unchanged(planner: ShipmentPlanner) -> Plan[Shipment] | None:
    if planner.summary():
        return None
    status = f"The work changes nothing that {planner.state.base} lacks."
    step = question(f"unchanged-{planner.head[:12]}", f"{status} Close the goal without a pull request?")
    return replace(planner.plan(status, step), finding="approved")


def _after_merge(planner: ShipmentPlanner, pull: PullRequest) -> Plan[Shipment]:
    """Work that was done after the last push is not lost: it gets a pull request of its own."""
    state = planner.state
    if pull.head_sha != state.pushed or planner.head == state.pushed:
        return flow.after_merge(planner, pull)
    return Plan(
        f"{pull.url} was merged, and there is more.", Shipment(heard=state.heard, closed=(*state.closed, pull.number))
    )
