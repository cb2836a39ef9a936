"""Nothing gets past a gate or a monitor, and only who may answer a gate lifts it."""

from stress.simulation.model.facts import TRUNK, Follower

PROPOSALS = ("check", "edit", "wall")
HOLD_ONLY_COMPLETION = ("direction", "fit", "acceptance")
MOOT_ONCE_DONE = ("host", "stall", "unpriced", "drift", "direction", "signoff", *PROPOSALS)


class Gates(Follower):
    invariant = "gates"

    def __init__(self, facts):
        self.facts, self.gates, self.monitors = facts, {}, {}
        self.acted = set()

    @property
    def asking(self):
        return [name for name, gate in self.gates.items() if gate["state"] == "asked" and gate["kind"] not in PROPOSALS]

    def _covers(self, hold, todo):
        return not hold.get("blocks") or not set(hold["blocks"]).isdisjoint(self.facts.lineage(todo))

    def _require_no_gate(self, todo, what):
        for name, gate in self.gates.items():
            aside = gate["kind"] in PROPOSALS or (gate["kind"] in HOLD_ONLY_COMPLETION and not gate.get("blocks"))
            in_the_way = gate["state"] != "approved" and not aside and self._covers(gate, todo)
            self.require(not in_the_way, f"{todo} was {what} behind gate {name}, which is {gate['state']}")

    def _require_free_way(self, todo, what):
        facts = self.facts
        self.require(facts.lifecycle == "open", f"{todo} was {what} while the goal is {facts.lifecycle}")
        self._require_no_gate(todo, what)
        for name, monitor in self.monitors.items():
            in_the_way = monitor["holds"] and not monitor.get("standing") and self._covers(monitor, todo)
            self.require(not in_the_way, f"{todo} was {what} behind monitor {name}")
        earlier = [name for each in facts.lineage(todo) for name in facts.todos[each].get("after", ())]
        unfinished = [name for name in earlier if facts.todos[name]["state"] in ("open", "stale")]
        self.require(not unfinished, f"{todo} was {what} before {unfinished}")

    def on_attempt_started(self, event, write):
        self._require_free_way(event["todo"], "claimed")

    def on_todo_closed(self, event, write):
        todo = self.facts.todos[event["todo"]]
        on_record = todo["state"] == "stale" or todo.get("action") or todo.get("origin") == "role"
        if not (on_record or write.name == "ImportGoal"):  # those were done before, and are only being recorded
            self._require_no_gate(todo["id"], "closed")

    def on_action_intended(self, event, write):
        todo, tree = event["todo"], self.facts.trees[TRUNK]
        self._require_free_way(todo, "run")
        self.require(todo not in self.acted, f"the action {todo} was run again without the owner's word")
        self.acted.add(todo)
        if self.facts.todos[todo]["action"].get("wait_for_checks", True):
            self.require(not self.facts.failing(), f"the action {todo} was run on {tree!r}, where a check fails")
        for name, gate in self.gates.items():
            if gate["kind"] == "declared" and gate.get("blocks") and self._covers(gate, todo):
                self.require(gate["tree"] == tree, f"{todo} was run on {tree!r}, and {name} approved {gate['tree']!r}")

    def on_gate_declared(self, event, write):
        self.gates[event["gate"]["id"]] = {"kind": "declared"} | event["gate"] | {"state": "closed"}

    def on_gate_opened(self, event, write):
        earlier = self.gates.get(name := event["gate"]["id"], {})
        was_deferred = earlier.get("state") == "asked"
        shown = earlier["tree"] if was_deferred else self.facts.trees[TRUNK]  # an approval is of what was shown
        self.gates[name] = {"kind": "declared"} | event["gate"] | {"state": "asked", "tree": shown}

    def on_gate_lapsed(self, event, write):
        self.gates[event["gate"]]["state"] = "closed"

    def on_gate_answered(self, event, write):
        name, command = event["gate"], write.command
        gate = self.gates[name]
        self.require(gate["state"] == "asked", f"gate {name} was answered while it is {gate['state']}")
        if event["approved"]:
            if gate.get("probe"):
                entitled = write.name == "RecordApproval" and command.observation.met
            else:
                named = write.who in gate.get("approvers", [write.who])
                entitled = write.name == "AnswerGate" and command.approve and write.role == "owner" and named
            is_set_aside = (write.name, write.role, gate["kind"]) == ("SetAside", "owner", "stall")
            self.require(
                is_set_aside or (entitled and command.gate == name),
                f"gate {name} was lifted by {write.who}'s {write.name}",
            )
        if gate["kind"] == "action" and (event["approved"] or event.get("todos")):
            self.acted.discard(gate["subject"])
        if gate["kind"] == "declared":
            gate |= {"state": "approved" if event["approved"] else "rejected"}
        else:
            gate |= {"state": "approved"}  # a question that Goalkeeper raised is settled by either answer

    def on_gate_withdrawn(self, event, write):
        name = event["gate"]
        gate = self.gates[name]
        if event["reason"] == "the work is done":
            self.require(gate["kind"] in MOOT_ONCE_DONE, f"the goal completed over gate {name}")
        if gate["kind"] == "declared":
            gate["state"] = "withdrawn"  # which approves nothing
        else:
            del self.gates[name]

    def on_goal_completed(self, event, write):
        gates = [name for name, gate in self.gates.items() if gate["state"] in ("asked", "closed")]
        held_by = gates + [name for name, monitor in self.monitors.items() if monitor["holds"]]
        self.require(not held_by, f"the goal completed behind {held_by}")

    def on_monitor_declared(self, event, write):
        self.monitors[event["monitor"]["id"]] = event["monitor"] | {"holds": True}

    def on_monitor_started(self, event, write):
        self.monitors[event["monitor"]]["holds"] = True

    def on_monitor_stopped(self, event, write):
        monitor = self.monitors[event["monitor"]]
        monitor["holds"] = event["state"] in ("pending", "overdue")
        if event["state"] == "met":
            seen = write.name == "RecordObservation" and (write.command.observation.met or monitor.get("on_change"))
            self.require(seen, f"monitor {monitor['id']} is met, and no probe saw that")

    def on_goal_revised(self, event, write):
        self.gates = {name: each for name, each in self.gates.items() if name not in event.get("removed_gates", ())}
        self.monitors = {name: m for name, m in self.monitors.items() if name not in event.get("removed_monitors", ())}

    def on_period_begun(self, event, write):
        self.gates = {name: g | {"state": "closed"} for name, g in self.gates.items() if g["kind"] == "declared"}
        self.monitors = {name: monitor | {"holds": True} for name, monitor in self.monitors.items()}
        self.acted = set()
