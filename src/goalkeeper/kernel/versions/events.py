"""New versions of a goal, and what they do to its todos."""

from msgspec.structs import asdict, replace

from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.drift.state import Drift
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import GoalSpec, TodoSpec
from goalkeeper.kernel.todos.events import TodoEvent
from goalkeeper.kernel.todos.state import Doubt, Stall
from goalkeeper.kernel.versions.reconciliation import Fate
from goalkeeper.kernel.versions.revision import Source
from goalkeeper.kernel.workspace.state import TRUNK


class GoalRevised(Event, frozen=True):
    type = "goal_revised"
    number: int
    source: Source
    author: str
    reason: str
    spec: GoalSpec  # as it is in force, without todos, gates and monitors
    declared: GoalSpec | None = None  # all of it, where the owner wrote it
    approved_by: str | None = None  # where the author is an agent
    checks: dict[str, Check] = {}  # those that are new or changed
    repinned: dict[str, tuple[str, ...]] = {}  # for each of them, some of the files that differ
    scripts: dict[str, BlobId] | None = None
    incoming: tuple[str, str] | None = None
    fates: tuple[Fate, ...] = ()
    changed_requirements: tuple[str, ...] = ()
    unconfirmed: tuple[str, ...] = ()
    removed_gates: tuple[str, ...] = ()
    removed_monitors: tuple[str, ...] = ()

    def apply(self, goal: Goal) -> None:
        goal.version, goal.spec, goal.revision.reason = self.number, self.spec, self.reason
        goal.scripts = goal.scripts if self.scripts is None else self.scripts
        goal.revision.incoming = self.incoming or goal.revision.incoming
        goal.revision.unconfirmed = self.unconfirmed
        goal.evidence.confirmed = {
            name: tree for name, tree in goal.evidence.confirmed.items() if name not in self.changed_requirements
        }
        goal.gates = {name: gate for name, gate in goal.gates.items() if name not in self.removed_gates}
        goal.monitors = {name: each for name, each in goal.monitors.items() if name not in self.removed_monitors}
        goal.drift = Drift(since_turn=goal.turns_begun)
        if goal.reports.claim == "complete" and any(fate.reworded and fate.fate != "orphaned" for fate in self.fates):
            goal.reports.claim = None  # it was said of another text
        if self.declared:  # it pinned what the owner had changed
            goal.lanes[TRUNK] = replace(goal.work, owner_touched=())
        self._set_checks(goal)
        if self.checks:
            goal.await_a_workers_verdicts()

    def _set_checks(self, goal: Goal) -> None:
        """Every lane keeps one verdict for each check, so a new check starts from its baseline everywhere."""
        new = self.checks
        goal.checks = {spec.id: new.get(spec.id) or goal.checks[spec.id] for spec in self.spec.checks}
        goal.evidence.self_checks = {
            name: each for name, each in goal.evidence.self_checks.items() if name not in goal.checks
        }
        for lane, work in goal.lanes.items():
            verdicts = {name: new[name].baseline if name in new else work.verdicts[name] for name in goal.checks}
            revised = replace(work, verdicts=verdicts)
            goal.lanes[lane] = revised if revised.is_regressed() else replace(revised, regression=None)


class TodoRevised(Event, frozen=True):
    type = "todo_revised"
    spec: TodoSpec
    reworded: bool = False

    def apply(self, goal: Goal) -> None:
        todo = replace(goal.todos[self.spec.id], **asdict(self.spec))
        if todo.act and todo.action != goal.todos[todo.id].action:  # another readback gets its own time
            todo = replace(todo, act=replace(todo.act, give_up_at=None, seen_before=False))
        goal.todos[todo.id] = (
            replace(todo, reworded_in=goal.version, stall=Stall(), rounds=0) if self.reworded else todo
        )


class TodoDoubted(TodoEvent, frozen=True):
    type = "todo_stale"
    reason: str
    doubt: Doubt
    closed_in: int | None = None  # for a todo that was open, the turn whose work has been brought back

    def apply(self, goal: Goal) -> None:
        closed_in = self.closed_in or goal.todos[self.todo].closed_in
        self.change(goal, state="stale", assurance=None, doubt=self.doubt, closed_in=closed_in)
        if self.closed_in:
            self.forget_retry(goal)


class FitConfirmed(Event, frozen=True):
    type = "fit_confirmed"
    requirement: str

    def apply(self, goal: Goal) -> None:
        goal.revision.unconfirmed = tuple(name for name in goal.revision.unconfirmed if name != self.requirement)
