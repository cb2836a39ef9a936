"""What every invariant needs to know of a goal: its todos, turns, checks and files."""

from datetime import datetime
from typing import NamedTuple

TRUNK = ""
AMENDED = "amended"  # the word in a tree whose tests an agent has changed


class Violation(AssertionError):
    def __init__(self, invariant, problem):
        super().__init__(f"{invariant}: {problem}")
        self.invariant = invariant


class Write(NamedTuple):
    """A command that has reached the store."""

    goal: str
    command: object
    role: str
    who: str
    now: datetime

    @property
    def name(self):
        return type(self.command).__name__


class Follower:
    """Hears each event of one goal, as the JSON in the log, by a method `on_TYPE`."""

    invariant = ""

    def hear(self, kind, event, write):
        if handler := getattr(self, f"on_{kind}", None):
            handler(event, write)

    def require(self, holds, problem):
        if not holds:
            raise Violation(self.invariant, problem)


def passes(command, tree):
    """The truth. A tree is a list of words, and a check's command is the words that it needs."""
    return set(command.split()) <= set(tree.split())


class Facts(Follower):
    def __init__(self):
        self.lifecycle, self.spec, self.todos, self.turns, self.trees = "open", {}, {}, {}, {}

    def lineage(self, name):
        while name:
            yield name
            name = self.todos[name].get("parent")

    def root(self, name):
        todo = self.todos[name]
        return todo["parent"] if todo.get("origin") == "agent" else name

    def failing(self, lane=TRUNK):
        return {check["id"] for check in self.spec.get("checks", ()) if not passes(check["run"], self.trees[lane])}

    def on_goal_started(self, event, write):
        self.spec, self.trees[TRUNK] = event["spec"], event["work"]["start"]["tree"]

    def on_goal_revised(self, event, write):
        self.spec = event["spec"]

    def on_drafter_appointed(self, event, write):
        self.spec["drafter"] = {}

    def on_pull_request_asked(self, event, write):
        self.spec["capability"] = event["capability"]

    def on_budget_changed(self, event, write):
        self.spec["budget"] = event["budget"]

    def on_quota_changed(self, event, write):
        self.spec["quota"] = event["quota"]

    def on_agent_budget_changed(self, event, write):
        self.spec.setdefault("agent_budgets", {})[event["agent"]] = event["budget"]

    def on_todo_budget_changed(self, event, write):
        self.todos[event["todo"]]["budget"] = event["budget"]

    def on_todos_added(self, event, write):
        self.todos |= {todo["id"]: todo | {"state": "open"} for todo in event["todos"]}

    def on_todo_revised(self, event, write):
        old = self.todos[event["spec"]["id"]]
        self.todos[old["id"]] = event["spec"] | {"state": old["state"], "origin": old.get("origin", "owner")}

    def on_todo_edited(self, event, write):
        self.todos[event["todo"]]["after"] = event["after"]

    def on_period_begun(self, event, write):
        for todo in self.todos.values():
            if (is_binding(todo) or todo["id"] == "goal") and todo["state"] != "orphaned":
                todo["state"] = "open"

    def on_attempt_started(self, event, write):
        self.turns[event["turn"]] = {"todo": event["todo"], "kind": event["kind"], "lane": event.get("lane", TRUNK)}
        if race := event["attempt"].get("race"):
            self.turns[event["turn"]]["race"] = race
            self.trees[event["lane"]] = self.trees[home_of(event["lane"])]

    def on_attempt_chosen(self, event, write):
        turn = self.turns[event["turn"]]
        del self.trees[turn["lane"]]
        turn["lane"] = home_of(turn["lane"])

    def on_host_changed(self, event, write):
        self.spec |= {"host": event["host"], "race": event.get("race", {})}

    def are_rivals(self, one, other):
        return self.turns[one].get("race", "none") == self.turns[other].get("race")

    def on_typed_result(self, event, write):
        self.turns[event["turn"]]["outcome"] = event.get("result", {}).get("outcome")

    def on_validation(self, event, write):
        self.turns[event["turn"]]["tree"] = write.command.validation.kept.tree

    def on_writeback(self, event, write):
        if (turn := self.turns[event["turn"]])["kind"] in ("work", "replan"):
            self.trees[turn["lane"]] = turn["tree"]

    def on_owner_edited(self, event, write):
        self.trees[event["lane"]] = write.command.checkpoint.tree

    def on_commit_taken_in(self, event, write):
        self.trees[TRUNK] = write.command.taken.checkpoint.tree

    def on_rolled_back(self, event, write):
        self.trees[event["lane"]] = event["rollback"]["target"]["tree"]

    def on_moved_to_worktrees(self, event, write):
        if write.name == "ShareGoal":  # it takes the checkout as it is
            self.trees[TRUNK] = write.command.checkpoint.tree

    def on_lane_opened(self, event, write):
        self.trees[event["lane"]] = self.trees[TRUNK]

    def on_lane_rebased(self, event, write):
        self.trees[event["lane"]] = write.command.tree

    def on_lane_landed(self, event, write):
        self.trees[TRUNK] = self.trees[event["lane"]]

    def on_lane_closed(self, event, write):
        del self.trees[event["lane"]]

    def hear(self, kind, event, write):
        self.lifecycle = _LIFECYCLES.get(kind, self.lifecycle)
        if kind in _TODO_STATES:
            self.todos[event["todo"]]["state"] = "orphaned" if event.get("orphaned") else _TODO_STATES[kind]
        super().hear(kind, event, write)


def home_of(lane):
    return lane.partition("+")[0]


def is_binding(todo):
    return todo.get("origin", "owner") in ("owner", "planner")


_LIFECYCLES = {
    "goal_paused": "paused",
    "goal_resumed": "open",
    "goal_reopened": "open",
    "goal_completed": "complete",
    "goal_cancelled": "cancelled",
}
_TODO_STATES = {
    "todo_closed": "done",
    "todo_stale": "stale",
    "todo_dropped": "dropped",
    "todo_reopened": "open",
    "work_sent_back": "open",
}
