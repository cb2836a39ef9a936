"""Which todos can be worked on, and what holds back the rest."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from operator import attrgetter
from typing import Literal

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.kernel.workspace.state import TRUNK

_EVERYTHING = "*"  # no id can be this


class Asker(Value, frozen=True):
    """Who wants work: Goalkeeper's runner, someone else's, or nobody in particular."""

    kind: Literal["runner", "custom", "anyone"] = "anyone"
    can: tuple[str, ...] = ()
    host: str | None = None  # of an attached session
    lacks: tuple[str, ...] = ()  # hosts that todos name, and that this worker cannot start


class Agenda:
    def __init__(self, goal: Goal) -> None:
        self._goal = goal
        self._todos = list(goal.todos.values())  # as they are now; most commands never look through them
        self._gated = _blocked_by(gate.blocks for gate in goal.gates.values() if gate.holds_work)
        self._watched = _blocked_by(monitor.blocks for monitor in goal.monitors.values() if monitor.holds)
        landing = (lane for lane, work in goal.lanes.items() if work.merge and work.merge.offered)
        self._taken = {*landing, *(goal.todos[turn.todo].root for turn in goal.held_turns())}

    @cached_property
    def open(self) -> list[Todo]:
        return [todo for todo in self._todos if todo.state == "open"]

    @cached_property
    def _unfinished_parents(self) -> set[str]:
        return {todo.parent for todo in self._todos if todo.parent and not todo.is_settled}

    @cached_property
    def _planning(self) -> bool:
        return any(todo.state == "open" for todo in self._todos if todo.duty == "plan")

    def lineage(self, todo: Todo) -> Iterator[Todo]:
        return self._goal.lineage(todo)

    def is_due(self, todo: Todo) -> bool:
        """Whether all the work before it is closed."""
        if self._planning and todo.duty != "plan":
            return False
        earlier = (name for each in self.lineage(todo) for name in each.after)
        return todo.state == "open" and all(self._goal.todos[name].is_settled for name in earlier)

    def has_open_children(self, todo: Todo) -> bool:
        return todo.id in self._unfinished_parents

    def is_gated(self, todo: Todo) -> bool:
        return self._is_in(self._gated, todo)

    def gated(self) -> Iterator[Todo]:
        """The open todos behind a gate. Few todos have a parent, and only theirs need be followed."""
        named, is_all = self._gated, _EVERYTHING in self._gated
        maybe = self._todos if is_all else [todo for todo in self._todos if todo.parent or todo.id in named]
        return (todo for todo in maybe if todo.state == "open" and self.is_gated(todo))

    def is_watched(self, todo: Todo) -> bool:
        return self._is_in(self._watched, todo)

    def awaits_checks(self, todo: Todo) -> bool:
        waits = todo.action is not None and todo.action.wait_for_checks and todo.is_to_act
        return waits and not (all(map(self._goal.passes, self._goal.checks)) and not self._goal.awaits_confirmation)

    def awaits_approval(self, todo: Todo) -> bool:
        """An action waits for the owner's word on every test. Work does only if the owner asked to confirm drafts."""
        goal = self._goal
        if todo.action is not None:
            return todo.is_to_act and goal.awaits_approval
        return goal.spec.confirm and not todo.duty and any(each.todo == todo.root for each in goal.unapproved_drafts)

    def is_ready(self, todo: Todo) -> bool:
        held_back = (self.has_open_children(todo) and not todo.duty) or self.is_gated(todo) or self.is_watched(todo)
        return not held_back and self.is_due(todo) and not (self.awaits_checks(todo) or self.awaits_approval(todo))

    def is_free(self, todo: Todo) -> bool:
        """Whether an agent could be given it now."""
        in_review = todo.duty is None and self._goal.todos[todo.root].duty is not None  # a step of such a todo
        return todo.action is None and todo.root not in self._taken and not in_review and self.is_ready(todo)

    def obstacle(self, todo: Todo) -> str:
        """Why an open todo is not for whoever was refused it."""
        root = self._goal.todos[todo.root]
        holders = [turn.lease.holder for turn in self._goal.turns.values() if turn.lease and turn.todo == todo.id]
        obstacles = {
            f"is held by {', '.join(holders) or 'another'}": todo.root in self._taken,
            "comes after work that is unfinished": not self.is_due(todo),
            "has unfinished todos under it": self.has_open_children(todo),
            "waits for a monitor": self.is_watched(todo),
            "waits for the checks to pass": self.awaits_checks(todo),
            "waits for the owner to approve tests": self.awaits_approval(todo),
            "is behind a gate": self.is_gated(todo),
            "is an action, which Goalkeeper does itself": todo.action is not None,
            f"waits for its {todo.duty} turn, which `goalkeeper run` or the daemon starts": todo.duty is not None,
            f"needs a runner that can: {', '.join(root.needs)}": bool(root.needs),
            f"is for the {root.host} host": bool(root.host),
        }
        return next((text for text, applies in obstacles.items() if applies), "waits for a custom runner's claim")

    def suits(self, todo: Todo, asker: Asker) -> bool:
        root, host = self._goal.todos[todo.root], self._goal.spec.host
        if asker.kind == "anyone":
            return True
        if todo.duty:  # never a custom runner's, or the executor could review its own work
            return asker.kind == "runner" and self._goal.spec.host_for(None, todo.duty).name is not None
        if asker.kind == "custom":
            return root.host is None and set(root.needs) <= set(asker.can)
        has_host = bool(root.host or host.name) and root.host not in asker.lacks
        return has_host and set(root.needs) <= {*asker.can, *host.capabilities}

    def free_todos(self) -> Iterator[Todo]:
        """The todos that an agent could be given, by priority. Within one, begun work goes first, then the oldest."""
        retried = [self._goal.todos[turn.todo] for turn in self._goal.turns.values()]
        steps = [todo for todo in self.open if todo.origin == "agent"]
        ranked = sorted([*retried, *steps, *self.open], key=attrgetter("priority"), reverse=True)
        # These come first, while the tree is as it was handed in. A draft waits until its todo is next.
        duties = [todo for todo in self.open if todo.duty and todo.duty != "draft"]
        awaited = {lane for lane, work in self._goal.lanes.items() if work.merge and work.merge.resolving}
        resolving = [todo for todo in ranked if todo.root in awaited] if awaited else []  # others wait to land
        return filter(self.is_free, [*duties, *resolving, *ranked])

    def ready_actions(self) -> list[Todo]:
        return [todo for todo in self.open if todo.action and self.is_ready(todo)]

    def is_quiet(self) -> bool:
        """Whether no agent works or is about to, so that the tree will stay as it is."""
        return not self._taken and not any(self.free_todos())

    def stranded_turn(self) -> Turn | None:
        """A lapsed turn that would hold up the checks for ever, because no claim can come before they have run."""
        lapsed = (turn for turn in self._goal.turns.values() if turn.lane == TRUNK and turn.released)
        return next(lapsed, None) if not self._goal.open_gates and self.is_quiet() else None

    def _is_in(self, blocked: set[str], todo: Todo) -> bool:
        if todo.id in blocked or _EVERYTHING in blocked:
            return True
        return bool(blocked and todo.parent and self._is_in(blocked, self._goal.todos[todo.parent]))


def _blocked_by(scopes: Iterable[tuple[str, ...]]) -> set[str]:
    return {name for scope in scopes for name in scope or [_EVERYTHING]}
