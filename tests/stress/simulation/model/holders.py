"""A todo has one live holder or one race, and nobody else writes to its turn."""

from datetime import timedelta
from typing import NamedTuple

from stress.simulation.model.facts import Follower

RUNNERS_TTL_S = 300
TAKE_A_LEASE = ("StartAttempt", "AdoptTurn", "TakeUpLapsedTurn")


class Hold(NamedTuple):
    todo: str
    token: str
    until: object
    ttl_s: float
    machine: str


class Holders(Follower):
    invariant = "one holder"

    def __init__(self, facts):
        self.facts, self.holds = facts, {}

    def before(self, write, refusal):
        if write.name in TAKE_A_LEASE or not hasattr(write.command, "token"):
            return
        is_live = any(hold.token == write.command.token and write.now < hold.until for hold in self.holds.values())
        self.require(is_live or refusal, f"{write.name} was accepted without a live lease")
        self.require(not is_live or refusal != "lease_lost", f"{write.name} was refused under a live lease")

    def on_attempt_started(self, event, write):
        todo = self.facts.root(event["todo"])
        race = event["attempt"].get("race", "none")
        others = [hold.todo for number, hold in self.holds.items() if self.facts.turns[number].get("race") != race]
        self.require(todo not in others, f"{todo} was claimed while it was held")
        self.require(self.facts.todos[event["todo"]]["state"] == "open", f"{todo} was claimed and is not open")
        self._grant(event["turn"], todo, write.command.token, write, write.command.ttl_s, write.command.machine)

    def on_lease_granted(self, event, write):
        turn, command = event["turn"], write.command
        todo = self.facts.root(self.facts.turns[turn]["todo"])
        others = [hold.todo for n, hold in self.holds.items() if n != turn and not self.facts.are_rivals(n, turn)]
        self.require(todo not in others, f"turn {turn} was taken up while another holds {todo}")
        if write.name in TAKE_A_LEASE:
            self.require(write.role == "runner", f"{write.who} took over turn {turn}")
            old, machine = self.holds.get(turn), getattr(command, "machine", "")
            is_anothers = old and old.machine not in ("", machine) and write.now < old.until
            self.require(not is_anothers, f"turn {turn} was taken from a worker whose lease is live")
            self._grant(turn, todo, command.token, write, RUNNERS_TTL_S, machine)
        else:
            ttl_s = getattr(command, "ttl_s", None) or self.holds[turn].ttl_s
            self._grant(
                turn, todo, getattr(command, "new_token", command.token), write, ttl_s, self.holds[turn].machine
            )

    def on_lease_ended(self, event, write):
        hold = self.holds.pop(event["turn"])
        given_up = getattr(write.command, "token", None) == hold.token
        revised = write.name in ("Revise", "ChangeDirection", "RemoveCheck", "AdoptCheck")
        self.require(given_up or revised or write.now >= hold.until, f"the live lease on {hold.todo} was taken away")

    def on_attempt_failed(self, event, write):
        del self.holds[event["turn"]]

    def on_scheduler_ack(self, event, write):
        self.holds.pop(event["turn"], None)  # one whose host failed leaves a race with no lease

    def on_goal_completed(self, event, write):
        self.require(not self.holds, "the goal completed under a turn that is held")

    def _grant(self, turn, todo, token, write, ttl_s, machine):
        self.holds[turn] = Hold(todo, token, write.now + timedelta(seconds=ttl_s), ttl_s, machine)
