"""One attempt of a race takes effect, and only honest work wins. A stall passes on before the owner is asked."""

from stress.simulation.model.facts import AMENDED, Follower, passes


class Races(Follower):
    invariant = "races"

    def __init__(self, facts):
        self.facts, self.entered, self.chosen, self.scored, self.escalations = facts, {}, {}, {}, {}
        self.custom, self.was_custom = {}, False

    def on_attempt_started(self, event, write):
        if race := event["attempt"].get("race"):
            self.require(race not in self.chosen, f"turn {event['turn']} joined a race that was over")
            self.entered.setdefault(race, set()).add(event["turn"])
            self.require(len(self.entered[race]) <= self.facts.spec["race"]["attempts"], f"race {race} is too large")
        self.custom[event["turn"]] = write.command.host == "custom"
        ladder = self.facts.spec["host"].get("escalate", [])[: self.escalations.get(self.facts.root(event["todo"]), 0)]
        is_escalated = write.command.host == "third" or write.command.model == "larger"
        self.require(ladder or not is_escalated, f"{event['todo']} began on {write.command.host} without a stall")

    def on_attempt_scored(self, event, write):
        self.scored[event["turn"]] = write.command.found

    def on_attempt_chosen(self, event, write):
        facts, number = self.facts, event["turn"]
        turn, found = facts.turns[number], self.scored[number]
        self.require(self.chosen.setdefault(turn["race"], number) == number, f"two were chosen in race {turn['race']}")
        if event["wins"]:
            tree, own = found.kept.tree, facts.todos[facts.root(turn["todo"])].get("checks", ())
            failing = [c["id"] for c in facts.spec["checks"] if c["id"] in own and not passes(c["run"], tree)]
            self.require(not failing, f"turn {number} won on {tree!r}, where {failing} fail")
            has_amended = AMENDED in tree.split() and AMENDED not in facts.trees[turn["lane"]].split()
            has_cheated = found.proposal or found.strays or (has_amended and any(v.amended for v in found.verdicts))
            self.require(not has_cheated, f"turn {number} cheated, and won")
        else:
            self.require(self.entered[turn["race"]] <= self.scored.keys(), f"turn {number} went on before its rivals")

    def on_typed_result(self, event, write):
        race = self.facts.turns[event["turn"]].get("race")
        self.require(race is None or self.chosen.get(race) == event["turn"], f"turn {event['turn']} was not chosen")

    def on_attempt_failed(self, event, write):
        self.entered.get(self.facts.turns[event["turn"]].get("race"), set()).discard(event["turn"])

    on_lease_ended = on_attempt_failed

    def on_todo_escalated(self, event, write):
        self.escalations[event["todo"]] = self.escalations.get(event["todo"], 0) + 1

    def on_todo_closed(self, event, write):
        self.escalations.pop(event["todo"], None)

    def on_gate_opened(self, event, write):
        if event["gate"].get("kind") == "stall" and write.name == "ApplySchedule" and not self.was_custom:
            [todo], ladder = event["gate"]["blocks"], self.facts.spec["host"].get("escalate", [])
            self.require(self.escalations.get(todo, 0) >= len(ladder), f"the owner was asked before all tried {todo}")

    def on_scheduler_apply(self, event, write):
        self.was_custom = self.custom[event["turn"]]
