"""A new version of a goal. It and the changes to the todos are one write, so they commit together or not at all."""

from collections.abc import Collection, Mapping
from datetime import datetime

from msgspec.structs import asdict, replace

from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.base import BlobId, Value
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.gates.commands import declare_gate, gates_of, withdraw_gates
from goalkeeper.kernel.gates.events import MonitorDeclared
from goalkeeper.kernel.gates.monitor import Monitor
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.events import GoalReopened, PeriodScheduled
from goalkeeper.kernel.spec import GoalSpec, TodoSpec
from goalkeeper.kernel.validate import (
    OBJECTIVE_BYTES,
    resolve,
    validate_goal,
    validate_graph,
    validate_text,
    validate_todo_count,
)
from goalkeeper.kernel.versions.events import GoalRevised
from goalkeeper.kernel.versions.reconciliation import Impact, Reconciliation
from goalkeeper.kernel.versions.reconciling import reconcile
from goalkeeper.kernel.versions.revision import Source, in_force, less_orphans, merged


class Revision(Value, frozen=True):
    """Only what differs between `before` and `after` is changed. Todos that neither names stay."""

    before: GoalSpec
    after: GoalSpec
    source: Source
    reason: str
    checks: dict[str, Check] = {}  # each that is new or changed, after its first run
    scripts: dict[str, BlobId] | None = None
    repinned: dict[str, tuple[str, ...]] = {}
    incoming: tuple[str, str] | None = None


class Revise(Command, frozen=True):
    role = "owner"
    base: int  # the version that it was made from
    revision: Revision
    next_period_at: datetime | None = None

    def decide(self, write: PendingWrite) -> None:
        require_latest(write.goal, self.base)
        revise(write, self.revision, str(write.actor))
        if self.next_period_at:
            write.emit(PeriodScheduled(self.next_period_at))


def require_latest(goal: Goal, base: int) -> None:
    if base != goal.version:
        raise Refused(
            "conflict",
            f"This revision was made from version {base}, and the goal is at version {goal.version}.",
            f"Read `goalkeeper goal log`. Then start from `goalkeeper goal show`, or add --base {goal.version}.",
        )


class Effects:
    """All that a revision would change, validated. Raises if it cannot be made."""

    def __init__(self, goal: Goal, before: GoalSpec, after: GoalSpec, repinned: Collection[str] = ()) -> None:
        self.impact = Impact(goal, after, repinned)
        known = {todo.id: todo for todo in before.todos}
        changed = {todo.id: todo for todo in after.todos if known.get(todo.id) != todo}
        removed = known.keys() - {todo.id for todo in after.todos}
        plan = Reconciliation(goal, self.impact, changed, removed, new=changed.keys() - known.keys())
        self.reconciliation = plan
        self.declared = replace(
            after,
            todos=tuple(plan.tidied(todo) for todo in after.todos if todo.id not in plan.orphans),
            gates=less_orphans(after.gates, plan.orphans),
            monitors=less_orphans(after.monitors, plan.orphans),
        )
        self.todos = {todo.id: todo for todo in self.declared.todos if todo.id in changed}
        for name in self.todos.keys() & known.keys() & goal.todos.keys():
            budget = merged(goal.todos[name].budget, known[name].budget, self.todos[name].budget)
            self.todos[name] = replace(self.todos[name], budget=budget)
        self._require_no_slip(after)
        self._validate(goal, before)
        self.fates = plan.fates()

    def _require_no_slip(self, after: GoalSpec) -> None:
        """Where one requirement goes and another comes, a todo that still names the first may be a missed rename."""
        for todo in after.todos if self.impact.added else ():
            resolve(f"Todo {todo.id!r}", "requirement", self.impact.gone.intersection(todo.serves), self.impact.added)

    def _validate(self, goal: Goal, before: GoalSpec) -> None:
        validate_goal(
            self.declared, also_known=[name for name in goal.todos if name not in self.reconciliation.orphans]
        )
        merged: Mapping[str, TodoSpec] = {**goal.todos, **self.todos}
        validate_todo_count(len(merged))
        validate_graph(merged.values())
        for name in self.todos.keys() & goal.todos.keys():
            if not goal.todos[name].is_binding:
                raise BadInput(
                    "duplicate_id", f"There is already a todo {name!r}, which is not yours.", "Choose another id."
                )
        for gate in self.declared.gates:
            if gate.id in goal.gates and goal.gates[gate.id].kind != "declared":
                raise BadInput("duplicate_id", f"There is already a gate {gate.id!r}.", "Choose another id.")
        if before.parent != self.declared.parent:
            raise BadInput("bad_revision", "A revision cannot change a goal's parent.", "Start a new goal for that.")
        if len({spec.capability and spec.capability.name for spec in (before, self.declared)}) > 1:
            raise BadInput("bad_revision", "A revision cannot swap the capability.", "Start a new goal for that.")
        if (before.schedule is None) != (self.declared.schedule is None):
            raise BadInput("bad_revision", "A revision cannot add or remove a schedule.", "Start a new goal for that.")


def revise(write: PendingWrite, revision: Revision, author: str, approved_by: str | None = None) -> None:
    goal, before = write.goal, revision.before
    if goal.lifecycle == "cancelled":
        write.require_unfinished()
    validate_text("The reason", revision.reason, OBJECTIVE_BYTES)
    effects = Effects(goal, before, revision.after, revision.checks)
    impact, after = effects.impact, effects.declared
    if impact.checks != revision.checks.keys():
        raise Refused("stale_evidence", "A new or changed check has not had its first run.", "Revise the goal again.")
    if goal.lifecycle == "complete":
        write.emit(GoalReopened())
    gates = [gate for gate in after.gates if gate not in before.gates]
    monitors = [monitor for monitor in after.monitors if monitor not in before.monitors]
    outdated = {monitor.id for monitor in before.monitors if monitor not in after.monitors}
    withdraw_gates(write, [g for g in goal.gates.values() if g.kind == "monitor" and g.subject in outdated], "revised")
    if revision.scripts is not None:
        withdraw_gates(write, gates_of(write, "repin"), "the revision pinned the files again")
    changed = impact.reworded | impact.rechecked | impact.vanished
    still_unconfirmed = {name for name in goal.revision.unconfirmed if not _has_new_check(impact, name)}
    write.emit(
        GoalRevised(
            number=goal.version + 1,
            source=revision.source,
            author=author,
            reason=revision.reason,
            spec=in_force(goal.spec, before, after),
            declared=after if revision.source in ("file", "revert") else None,
            approved_by=approved_by,
            checks={
                name: replace(check, author=author, adopted_by=approved_by) for name, check in revision.checks.items()
            },
            repinned=revision.repinned,
            scripts=revision.scripts,
            incoming=revision.incoming,
            fates=tuple(effects.fates.values()),
            changed_requirements=tuple(sorted(changed)),
            unconfirmed=tuple(sorted(still_unconfirmed | impact.unconfirmed)),
            removed_gates=tuple(sorted({gate.id for gate in before.gates} - {gate.id for gate in after.gates})),
            removed_monitors=tuple(sorted(outdated)),
        )
    )
    reconcile(write, effects.impact, effects.reconciliation, effects.fates, effects.todos, by_owner=approved_by is None)
    for gate in gates:
        declare_gate(write, gate)
    for monitor in monitors:
        write.emit(MonitorDeclared(Monitor(**asdict(monitor))))


def _has_new_check(impact: Impact, requirement: str) -> bool:
    """Whether the requirement has a new check, or is gone, which settles the question too."""
    now = impact.requirements.get(requirement)
    return now is None or not now.checks or bool(impact.checks.intersection(now.checks))
