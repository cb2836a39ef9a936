"""What a capability is shown of its goal."""

from typing import Any

from goalkeeper.capabilities.base import Capability, Conflicts, Situation
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.completion import is_at_rest
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.verify.pinning import GitTree
from goalkeeper.views.package import package_of
from goalkeeper.views.package_markdown import markdown
from goalkeeper.workspace.git.merge import unresolved


def situation_of(
    trunk: HeldLane, goal: Goal, capability: Capability[Any, Any], settings: object
) -> Situation[Any, Any]:
    course, period = goal.course, goal.period
    return Situation(
        goal=goal.id,
        settings=settings,
        memory=trunk.store.get_value(course.memory, capability.memory) if course.memory else capability.memory(),
        now=trunk.journal.clock.now(),
        period=period.number if period else 0,
        next_period_at=period.next_at if period else None,
        head=goal.work.checkpoint.head or "",
        tree=goal.work.checkpoint.tree,
        at_rest=is_at_rest(goal),
        checks_pass=all(map(goal.passes, goal.checks)),
        todos={todo.id: todo.state for todo in goal.todos.values()},
        steps=dict(course.steps),
        work=_CheckedWork(trunk, goal),
    )


class _CheckedWork:
    def __init__(self, trunk: HeldLane, goal: Goal) -> None:
        self._trunk = trunk
        self._goal = goal
        self._files = GitTree(trunk.checkpoints, goal.work.checkpoint.tree)

    def paths(self) -> frozenset[str]:
        return frozenset(self._files.entries())

    def read(self, path: str) -> bytes | None:
        return self._files.read([path])[path] if path in self._files.entries() else None

    def output(self, check: str) -> str:
        return self._trunk.store.get_text(self._goal.work.verdicts[check].output)

    def is_pinned(self, path: str) -> bool:
        pins = (self._trunk.pinning.load(check.pins).files.get(path) for check in self._goal.checks.values())
        return any(pin and not pin.settings_only for pin in pins)

    def conflicts(self) -> Conflicts:
        course, tree = self._goal.course, self._goal.work.checkpoint.tree
        marked = unresolved(self._trunk.checkpoints.objects, tree, course.conflicts) if course.conflicts else []
        return Conflicts(course.joined, course.conflicts, tuple(marked))

    def review_package(self) -> str:
        trunk = self._trunk
        package = package_of(trunk.store, trunk.journal.ref, trunk.checkpoints, workspace_changed=False)
        return trunk.redact(markdown(package))
