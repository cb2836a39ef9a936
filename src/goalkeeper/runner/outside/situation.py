"""What a capability is shown of its goal."""

from collections.abc import Sequence
from typing import Any

from goalkeeper.capabilities.base import Capability, Conflicts, OwnersShare, Situation
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.completion import is_at_rest
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.runner.files.history import edits_between_turns
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.verify.pinning import GitTree
from goalkeeper.views.package import ReviewPackage, package_of
from goalkeeper.views.package_markdown import markdown
from goalkeeper.views.pull_request import body_of
from goalkeeper.workspace.git.commits import FileSize, checked_out, repository_of, uncommitted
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
        title=goal.spec.title,
        has_branch=goal.branch is not None,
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
        return self._trunk.redact(markdown(self._package()))

    def description(self, files: Sequence[FileSize]) -> str:
        lent = self._uncommitted(self._goal.work.checkpoint)
        return self._trunk.redact(body_of(self._goal, self._package(), files, len(lent)))

    def owners_share(self) -> OwnersShare:
        trunk, start = self._trunk, self._goal.work.start
        edits = edits_between_turns(trunk.store, trunk.journal.ref, by_goalkeeper=False)
        paths = self._uncommitted(start).union(*(trunk.checkpoints.changes(*edit) for edit in edits))
        return OwnersShare(frozenset(paths), start.head or "")

    def _package(self) -> ReviewPackage:
        return package_of(self._trunk.store, self._trunk.journal.ref, self._trunk.checkpoints, workspace_changed=False)

    def _uncommitted(self, checkpoint: Checkpoint) -> set[str]:
        """The files that differ from the checkpoint's commit, as git would check that out."""
        checkpoints, repository = self._trunk.checkpoints, repository_of(self._trunk.workspaces.checkout_root)
        paths = uncommitted(repository, checkpoint.head, checkpoints.files(checkpoint.tree))
        if not (paths and checkpoint.head):
            return paths
        without = repository.objects.edit(repository.tree_of(checkpoint.head), dict.fromkeys(paths))
        committed = checked_out(repository, without, checkpoint.head)
        clean = checkpoints.edit(checkpoint.tree, dict.fromkeys(paths) | committed)
        return set(checkpoints.changes(clean, checkpoint.tree))
