"""The two books: a writeback is spent once, and no budget is passed by more than the requests under way."""

from dataclasses import dataclass
from datetime import timedelta

from stress.simulation.model.facts import Follower

PHASES = ["host_execute", "typed_result", "validation", "writeback", "quota_spend", "scheduler_apply", "scheduler_ack"]
ACCOUNTS = {"work": "executor", "replan": "executor", "plan": "planner", "review": "reviewer", "draft": "drafter"}


class Spends(Follower):
    invariant = "one spend"

    def __init__(self, facts):
        self.facts, self.phases, self.earned, self.slots = facts, {}, {}, 0

    def hear(self, kind, event, write):
        if kind in PHASES and event.get("recap", {}).get("grade") != "lost":
            done = self.phases.setdefault(event["turn"], [])
            done.append(kind)
            self.require(done == PHASES[: len(done)], f"turn {event['turn']} went through {done}")
        super().hear(kind, event, write)

    def on_attempt_started(self, event, write):
        self.require(event["turn"] not in self.phases, f"turn {event['turn']} was recorded, and is run again")

    def on_validation(self, event, write):
        found, works = write.command.validation, self.facts.turns[event["turn"]]["kind"] in ("work", "replan")
        self.earned[event["turn"]] = works and not (found.strays or any(verdict.lost for verdict in found.verdicts))

    def on_writeback(self, event, write):
        accepted = event["grade"] in ("progress", "activity")
        self.require(self.earned[event["turn"]] or not accepted, f"turn {event['turn']} regressed, and was accepted")
        self.earned[event["turn"]] = accepted

    def on_quota_spend(self, event, write):
        due = int(self.earned.pop(event["turn"]))
        self.require(event["slots"] == due, f"turn {event['turn']} spent {event['slots']} slots, and not {due}")
        self.slots += due


@dataclass
class Start:
    """One start of a host."""

    todos: set
    accounts: set
    tokens: int = 0
    must_stop: str = ""
    is_free: bool = False


class Budgets(Follower):
    invariant = "budgets"

    def __init__(self, facts):
        self.facts, self.parent, self.children = facts, None, []
        self.starts, self.period_from, self.latest, self.times = [], 0, {}, []

    @property
    def all_starts(self):
        return self.starts + [start for child in self.children for start in child.all_starts]

    def reached(self, todo=None, accounts=(), limits=("turns", "tokens")):
        """The first budget that is used up, in words."""
        spec, own = self.facts.spec, self.starts[self.period_from :]
        books = {"the goal": (spec.get("budget", {}), self.all_starts[self.period_from :])}
        if self.parent and self.parent.facts.lifecycle in ("open", "paused"):
            books["its parent"] = self.parent.facts.spec.get("budget", {}), self.parent.all_starts
        for name in self.facts.lineage(todo):
            books[f"todo {name}"] = self.facts.todos[name].get("budget", {}), [s for s in own if name in s.todos]
        for name in sorted(accounts):
            books[name] = spec.get("agent_budgets", {}).get(name, {}), [s for s in own if name in s.accounts]
        for whose, (budget, starts) in books.items():
            spent = {
                "turns": sum(not start.is_free for start in starts),
                "tokens": sum(start.tokens for start in starts),
            }
            if limit := next((each for each in limits if each in budget and spent[each] >= budget[each]), None):
                return f"{whose} had spent {spent[limit]} of {budget[limit]} {limit}"
        return ""

    def on_attempt_started(self, event, write):
        spec, todo = self.facts.spec, self.facts.root(event["todo"])
        accounts = {ACCOUNTS.get(event["kind"], "judge"), write.command.host}
        accounts |= {write.who} & spec.get("agent_budgets", {}).keys()
        reached = self.reached(todo, accounts)
        self.require(not reached, f"{todo} was started after {reached}")

        quota = spec.get("quota", {})
        if turns := quota.get("turns"):
            inside = [time for time in self.times[-turns:] if write.now < time + timedelta(seconds=quota["per_s"])]
            self.require(len(inside) < turns, f"{todo} was started with {turns} starts in the quota's window")
        self.times.append(write.now)
        self.starts.append(Start(set(self.facts.lineage(todo)), accounts))
        self.latest[event["turn"]] = self.starts[-1]

    def on_metered(self, event, write):
        start, todo = self.latest[event["turn"]], self.facts.root(self.facts.turns[event["turn"]]["todo"])
        tokens = write.command.meter.usage.input
        self.require(not (start.must_stop and tokens > start.tokens), f"a host went on after {start.must_stop}")
        start.tokens = tokens
        start.must_stop = self.reached(todo, start.accounts, ["tokens"])

    def on_host_execute(self, event, write):
        start = self.latest[event["turn"]]
        if write.name != "TakeUpLapsedTurn":
            start.tokens = write.command.meter.usage.input

    on_attempt_failed = on_host_execute

    def on_turn_waived(self, event, write):
        failure = write.command.ending.failure
        was_not_served = failure.kind in ("overloaded", "usage_limit") and write.command.ending.result is None
        self.require(was_not_served or "paused" in failure.detail, f"a turn that ended in {failure.kind} was free")
        self.latest[event["turn"]].is_free = True

    def on_period_begun(self, event, write):
        self.period_from = len(self.starts)

    def on_quota_changed(self, event, write):
        self.times = []

    def excuse(self):
        """A limit may have been raised before the host looked at it."""
        for start in self.latest.values():
            start.must_stop = ""
