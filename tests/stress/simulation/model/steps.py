"""A capability's write outside needs the approval that it asks for, and is not tried twice on a guess."""

from stress.simulation.model.facts import Follower


class Steps(Follower):
    invariant = "gates"

    def __init__(self, facts):
        self.facts, self.asked, self.approved, self.in_doubt, self.settled = facts, {}, set(), set(), set()

    def on_step_changed(self, event, write):
        state, spec = event["step"]["state"], event["step"]["spec"]
        key, what = spec["key"], (spec["key"], spec["digest"])
        if state == "asked":
            self.asked[event["step"]["gate"]] = what
        if write.name == "IntendStep" and state == "tried":
            self.require(self.facts.lifecycle == "open", f"{key} was tried while the goal is {self.facts.lifecycle}")
            self.require("question" not in spec or what in self.approved, f"{what} was tried without its approval")
            self.require(spec.get("repeatable") or key not in self.in_doubt, f"{key} was tried twice, unasked")
            self.in_doubt.add(key)
        if write.name == "RecordStepRefused":
            self.in_doubt.discard(key)
        if state == "done":
            self.require(write.name == "RecordStepSeen" and write.command.observation.met, f"nobody saw {key} done")
        if state in ("done", "declined"):
            self.settled.add(key)

    def on_step_forgotten(self, event, write):
        if event["key"] in self.settled:
            self.settled.remove(event["key"])
            self.in_doubt.discard(event["key"])

    def on_gate_answered(self, event, write):
        if event["approved"] and (what := self.asked.get(event["gate"])):
            self.approved.add(what)
            self.in_doubt.discard(what[0])
