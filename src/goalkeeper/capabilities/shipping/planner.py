"""What one look at a pull request's progress knows, and the plans that it can answer with."""

from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple

from msgspec.structs import replace

from goalkeeper.capabilities.base import Incoming, Observe, Plan, Situation, Step, Task
from goalkeeper.capabilities.shipping.state import Route, Shipment
from goalkeeper.kernel.course.state import Question
from goalkeeper.providers.base import ProviderError
from goalkeeper.providers.git import Compare, Contains, Tip
from goalkeeper.providers.github.address import Address


class PullRequestText(NamedTuple):
    """What the pull request says before its account of the work."""

    title: str
    opening: str


class ShipmentPlanner:
    def __init__(self, situation: Situation[Any, Any], observe: Observe, repository: Address, state: Shipment) -> None:
        self.situation = situation
        self.observe = observe
        self.repository = repository
        self.route: Route = situation.settings
        self.state = state
        self.head = situation.head
        self.url: str | None = None  # of the pull request, once it has been seen

    def note(self, **seen: Any) -> None:
        """Change what will be remembered with the plan."""
        self.state = replace(self.state, **seen)

    def plan(
        self, status: str, *steps: Step, tasks: Iterable[Task] = (), incoming: Incoming | None = None
    ) -> Plan[Shipment]:
        return Plan(status, self.state, tuple(tasks), steps=steps, incoming=incoming, pull_request=self.url)

    def insist(self, task: Task, status: str, in_vain: str) -> Plan[Shipment]:
        """Plan the task for as long as its cause lasts. If the agent has finished it in vain, ask the owner first."""
        names = (task.id if attempt == 1 else f"{task.id}.{attempt}" for attempt in count(1))
        name = next(name for name in names if self.situation.todos.get(name, "open") == "open")
        if name in self.situation.todos:
            return self.plan(status)
        if name == task.id or self.situation.state_of(f"retry-{name}") == "done":
            return self.plan(status, tasks=[Task(name, task.title, task.detail, task.scope)])
        return self.plan(status, question(f"retry-{name}", f"{in_vain} Let the agent try again?"))

    def is_settled(self, step: str) -> bool:
        return self.situation.state_of(step) in ("done", "declined")

    @property
    def pushes_to(self) -> str:
        return self.state.fork_url or self.route.remote

    def tip(self, branch: str) -> str | None:
        return self.observe(Tip(self.pushes_to, branch))

    def tip_of_base(self) -> str:
        if tip := self.observe(Tip(self.route.remote, self.state.base)):
            return tip
        hint = "Name the branch with --base, or with `goalkeeper goal revise` once the goal is started."
        raise ProviderError("no_base", f"{self.route.remote} has no branch {self.state.base}.", hint)

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.observe(Contains(commit, ancestor))

    def summary(self) -> str:
        """Give a line for each changed file, as the pull request shows them."""
        return self.observe(Compare(self.tip_of_base(), self.head)).summary

    def body(self, pr_text: PullRequestText) -> str:
        files = self.observe(Compare(self.tip_of_base(), self.head)).files
        return f"{pr_text.opening}\n\n{self.situation.work.description(files)}".lstrip()


def question(key: str, text: str, context: str = "") -> Step:
    return Step(key, text, question=Question(text, context))
