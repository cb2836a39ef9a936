"""All the invariants, held against each write and against the state that the store then gives."""

import json

from stress.simulation.model.approvals import Approvals
from stress.simulation.model.books import Budgets, Spends
from stress.simulation.model.evidence import Evidence
from stress.simulation.model.facts import Facts, Violation
from stress.simulation.model.gates import Gates
from stress.simulation.model.holders import Holders
from stress.simulation.model.races import Races
from stress.simulation.model.steps import Steps

MAY_RAISE_A_LIMIT = {"budget_changed", "todo_budget_changed", "agent_budget_changed", "goal_revised"}
MAY_RAISE_A_LIMIT |= {"goal_completed", "goal_cancelled"}  # of a parent


class GoalModel:
    def __init__(self):
        self.facts = facts = Facts()
        self.holders, self.evidence, self.gates = Holders(facts), Evidence(facts), Gates(facts)
        self.steps, self.spends, self.budgets = Steps(facts), Spends(facts), Budgets(facts)
        self.approvals, self.races = Approvals(facts), Races(facts)

    def hear(self, kind, event, write):
        """The invariants judge an event by the facts before it."""
        judges = self.holders, self.gates, self.steps, self.evidence, self.approvals, self.spends, self.budgets
        for follower in (*judges, self.races, self.facts):
            follower.hear(kind, event, write)

    def compare(self, goal):
        facts, starts = self.facts, self.budgets.all_starts
        _same("one spend", "slots", self.spends.slots, goal.books.ledger.slots)
        _same("budgets", "turns", len(starts), goal.spent.turns)
        _same("budgets", "tokens", sum(start.tokens for start in starts), goal.spent.usage.input)
        _same("one holder", "held turns", set(self.holders.holds), {n for n, t in goal.turns.items() if t.lease})
        _same("replay", "lifecycle", facts.lifecycle, goal.lifecycle)
        _same("replay", "trees", facts.trees, {lane: work.checkpoint.tree for lane, work in goal.lanes.items()})
        states = {name: "dropped" if t["state"] == "orphaned" else t["state"] for name, t in facts.todos.items()}
        _same("replay", "todos", states, {name: todo.state for name, todo in goal.todos.items()})

    def bears_out(self, decision, now):
        """Whether what an unfinished goal says that it waits for is so."""
        facts, budgets = self.facts, self.budgets
        if decision.state == "out_of_budget":
            todo = decision.todo and facts.root(decision.todo)
            return bool(budgets.reached(todo, facts.spec.get("agent_budgets", {}) if todo else ()))
        if decision.state == "needs_owner":
            return any(self.gates.gates[name]["question"] == decision.reason for name in self.gates.asking)
        if decision.decision == "wait" and decision.next_check_at:
            return decision.next_check_at > now
        if decision.decision == "wait":
            return bool(decision.todo and facts.todos[facts.root(decision.todo)].get("needs"))
        return decision.state == facts.lifecycle


class Model:
    def __init__(self):
        self.goals, self.replies = {}, {}

    def hear(self, write, key, logged, reply, refusal):
        """`logged` is what the log gained, and `reply` the JSON of the events that the store says it wrote."""
        if key in self.replies:
            first, again = (list(map(json.loads, each)) for each in (self.replies[key], reply))
            _same("one spend", f"the effect of {write.name} sent again", ([], first), (logged, again))
            return
        if goal := self.goals.get(write.goal):
            goal.holders.before(write, refusal)
        _same("replay", "the reply", [body for name, _, body in logged if name == write.goal][: len(reply)], reply)
        if refusal:
            _same("replay", f"what a refused {write.name} wrote", [], logged)
            return
        self.replies[key] = reply
        for name, kind, body in logged:
            self._hear_event(name, kind, json.loads(body), write)
        if logged:
            self.goals[write.goal].evidence.after()

    def _hear_event(self, name, kind, event, write):
        if kind == "goal_started":
            self.goals[name] = GoalModel()
            if parent := event["spec"].get("parent"):
                self.goals[name].budgets.parent = self.goals[parent].budgets
                self.goals[parent].budgets.children.append(self.goals[name].budgets)
        self.goals[name].hear(kind, event, write)
        for goal in self.goals.values() if kind in MAY_RAISE_A_LIMIT else ():
            goal.budgets.excuse()


def _same(invariant, what, expected, found):
    if expected != found:
        raise Violation(invariant, f"{what} should be {expected}, and the store has {found}")
