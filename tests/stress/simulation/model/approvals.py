"""No drafted or amended test makes a goal verified, or lets an action run, before the owner has approved it."""

from stress.simulation.model.facts import AMENDED, TRUNK, Follower


class Approvals(Follower):
    invariant = "approvals"

    def __init__(self, facts):
        self.facts, self.drafts, self.asked, self.approved = facts, {}, {}, set()
        self.takes_amendments = False

    def on_draft_changed(self, event, write):
        self.drafts[event["draft"]["todo"]] = event["draft"]

    def on_gate_opened(self, event, write):
        self.asked[event["gate"]["id"]] = event["gate"].get("asking", {})

    def on_gate_answered(self, event, write):
        if event["approved"]:
            self.approved.update(self.asked[event["gate"]].get("drafted", ()))
            self.takes_amendments |= bool(self.asked[event["gate"]].get("amendments"))

    def on_checks_repinned(self, event, write):
        self.takes_amendments |= AMENDED in self.facts.trees[TRUNK]

    on_goal_revised = on_checks_repinned

    def on_action_intended(self, event, write):
        self._require_approval("an action ran")

    def on_goal_completed(self, event, write):
        if event.get("assurance"):
            self._require_approval("it completed")

    def _require_approval(self, what):
        live = (each for todo, each in self.drafts.items() if self.facts.todos[todo]["state"] in ("open", "done"))
        unapproved = {each["digest"] for draft in live for each in draft.get("requirements", ())} - self.approved
        self.require(not unapproved, f"{what} before {sorted(unapproved)} were approved")
        is_amended = AMENDED in self.facts.trees[TRUNK] and self.facts.spec.get("checks")
        self.require(self.takes_amendments or not is_amended, f"{what} on amended tests")
