"""One goal, as its owner steers it.

Calls that take the workspace import the runner when they are made, so that reading a status stays quick.
"""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from goalkeeper.api import reading
from goalkeeper.api.goal_reader import GoalReader
from goalkeeper.api.settings import Settings
from goalkeeper.errors import BadInput
from goalkeeper.kernel.acceptance.approval import ChangeRequirement
from goalkeeper.kernel.budget.commands import LimitAgent, LimitTodo
from goalkeeper.kernel.command import Command
from goalkeeper.kernel.evidence.authority import RemoveCheck
from goalkeeper.kernel.gates.commands import AddGate, AnswerGate, DeferGate, SendNote
from goalkeeper.kernel.gates.events import GateDeclared
from goalkeeper.kernel.ideas.commands import AddLesson, Admit, Dismiss
from goalkeeper.kernel.lifecycle.commands import Cancel, ChangeBudget, ChangeQuota, Pause, Resume
from goalkeeper.kernel.spec import Budget, GateSpec, GoalSpec, OnReject, Quota, TodoSpec
from goalkeeper.kernel.todos.commands import AddTodo, DropTodo, EditTodo
from goalkeeper.kernel.todos.events import TodosAdded
from goalkeeper.kernel.workspace.state import Rollback
from goalkeeper.store.records import Key
from goalkeeper.store.store import Receipt
from goalkeeper.views.checks import Verification
from goalkeeper.views.status import Status
from goalkeeper.views.todos import GateView, TodoView, gate_view, todo_views
from goalkeeper.views.versions import RevisionView

if TYPE_CHECKING:
    from goalkeeper.api.custom_runner import CustomRunner
    from goalkeeper.views.audit import Audit


class GoalHandle(GoalReader):
    """Every write takes a `key`: the same key and request again does nothing more, and another request is refused."""

    def refresh_state(self) -> Path:
        """Write ACTIVE_GOAL_STATE.md in the goal's workspace."""
        return reading.write_projection(self._session, self._ref)

    def run(
        self, settings: Settings | None = None, *, once: bool = False, wait: bool = False, key: str | None = None
    ) -> Status:
        """Drive the goal until it is complete or something stops it. With `wait`, it also waits for the owner."""
        from goalkeeper.api import driving, following

        is_teams = self._session.home.servers or self._session.store.goal(self._ref).shared
        run = following.run if is_teams else driving.run
        run(self._session, self._ref, settings or Settings(), Key.of(key, "run", self.id, once), once=once, wait=wait)
        reading.refresh_projection(self._session, self._ref)
        return self.status()

    def verify(self, *, key: str | None = None) -> Verification:
        from goalkeeper.api import handling

        self._guard_hidden_checks()
        return handling.verify(self._session, self._ref, Key.of(key, "verify", self.id))

    def audit_checks(
        self, checks: Sequence[str] = (), *, files: Sequence[str] = (), limit: int | None = None
    ) -> "Audit":
        """Run the checks on spoiled copies of the work, to see what they miss. It changes nothing."""
        from goalkeeper.api import auditing

        return auditing.audit(self._session, self._ref, checks, files, limit)

    def rollback(self, to_turn: int, *, key: str | None = None) -> Rollback:
        """Put the workspace as it was after that turn; 0 is the start. The owner's own changes stay."""
        from goalkeeper.api import handling

        return handling.rollback(self._session, self._ref, to_turn, Key.of(key, "rollback", self.id, to_turn))

    def take(self) -> list[str]:
        """Bring the branch's work into the checkout. Returns the files that stay as the owner has them."""
        from goalkeeper.api import handling

        return handling.take(self._session, self._ref)

    def repin(self, *, key: str | None = None) -> None:
        """Pin the protected files that the owner has changed."""
        from goalkeeper.api import handling, revising

        repin = revising.repin if self._session.store.goal(self._ref).shared else handling.repin
        repin(self._session, self._ref, Key.of(key, "repin", self.id))

    def remove_check(self, check: str, reason: str, *, key: str | None = None) -> None:
        self._write(RemoveCheck(check, reason), key)
        self._catch_up()

    def set_aside(self, tests: Sequence[str] = (), *, key: str | None = None) -> list[str]:
        """Those tests count neither way from now on. With none named: all that were red at the start and still are."""
        from goalkeeper.api import setting_aside

        names = setting_aside.set_aside(self._session, self._ref, tests, key)
        self._catch_up()
        return names

    def revise(
        self, spec: GoalSpec, reason: str, *, base: int | None = None, dry_run: bool = False, key: str | None = None
    ) -> RevisionView:
        """`base` is the version that `spec` was made from. If it is not the latest, that is a conflict."""
        from goalkeeper.api import revising

        request = Key.of(key, "revise", self.id, spec, reason)
        return revising.revise(self._session, self._ref, spec, "file", reason, base, dry_run=dry_run, key=request)

    def revise_plan(
        self, read: GoalSpec, reason: str, *, dry_run: bool = False, key: str | None = None
    ) -> RevisionView:
        """Take a new text of the goal's plan, as `read_plan` gives it. The checks and the settings stay."""
        from goalkeeper.api import plans, revising

        goal = self._session.store.goal(self._ref)
        spec = plans.fitted(self._session, plans.revised(goal, self.spec(goal.version), read))
        request = Key.of(key, "revise", self.id, read, reason)
        return revising.revise(
            self._session, self._ref, spec, "file", reason, goal.version, dry_run=dry_run, key=request
        )

    def revert(self, version: int, reason: str, *, dry_run: bool = False, key: str | None = None) -> RevisionView:
        """Makes a new version that reads as that one did."""
        from goalkeeper.api import revising

        request, latest = Key.of(key, "revert", self.id, version, reason), self._session.store.goal(self._ref).version
        spec = self.spec(version)
        return revising.revise(self._session, self._ref, spec, "revert", reason, latest, dry_run=dry_run, key=request)

    def undo_todo(self, todo: str, *, key: str | None = None) -> list[str]:
        """Takes a dropped todo's changes out of the files, and lists those files."""
        from goalkeeper.api import revising

        return revising.undo_todo(self._session, self._ref, todo, Key.of(key, "undo", self.id, todo))

    def admit(self, proposal: str, *, serves: tuple[str, ...] = (), key: str | None = None) -> None:
        self._write(Admit(proposal, serves), key)

    def dismiss(self, proposal: str, *, key: str | None = None) -> None:
        """Of an admitted lesson, this retires it."""
        self._write(Dismiss(proposal), key)

    def add_lesson(self, text: str, *, key: str | None = None) -> None:
        self._write(AddLesson(text), key)

    def attach_evidence(
        self, reference: str, *, todo: str | None = None, requirement: str | None = None, key: str | None = None
    ) -> None:
        """`owner:WORDS` is the owner's confirmation, which makes a requirement `approved` for these files."""
        from goalkeeper.api.attaching import attachment

        request = Key.of(key, "attach", self.id, reference, todo, requirement)
        if not self._session.store.recall(self._ref.project, request):
            command = attachment(self._session, self._ref, reference, todo, requirement)
            self._session.journal(self._ref).write_as_owner(command, request)
            if command.reference.kind == "owner":
                self._catch_up()

    def pause(self, *, key: str | None = None) -> None:
        self._write(Pause(), key)

    def resume(self, *, key: str | None = None) -> None:
        self._write(Resume(), key)

    def cancel(self, *, key: str | None = None) -> None:
        self._write(Cancel(), key)
        if self._session.store.goal(self._ref).branch:
            from goalkeeper.api import handling

            handling.clear_away(self._session, self._ref)

    def set_budget(
        self, limits: Budget, *, todo: str | None = None, agent: str | None = None, key: str | None = None
    ) -> None:
        """Limits are totals, for the goal or for one todo or agent. Those that are None stay as they are."""
        from goalkeeper.runner.readiness import require_meterable

        require_meterable(Settings(budget=limits).applied_to(self._session.store.goal(self._ref).spec))
        if todo is not None:
            self._write(LimitTodo(todo, limits), key)
        else:
            self._write(ChangeBudget(limits) if agent is None else LimitAgent(agent, limits), key)

    def set_quota(
        self, *, turns: int | None, per_s: float | None, share: float | None, key: str | None = None
    ) -> Quota:
        """None leaves a setting as it is, and 0 turns lifts the quota."""
        old = self._session.store.goal(self._ref).spec.quota
        quota = Quota(old.turns if turns is None else turns or None, per_s or old.per_s, share or old.share)
        self._write(ChangeQuota(quota), key)
        return quota

    def add_todo(self, todo: TodoSpec, *, key: str | None = None) -> TodoView:
        """With an empty id it is given one."""
        _require_usable(todo)
        events = self._write(AddTodo(todo), key).events
        [added] = [todo for event in events if isinstance(event, TodosAdded) for todo in event.todos]
        return self._todo(added.id)

    def edit_todo(
        self,
        todo: str,
        *,
        priority: int | None = None,
        after: tuple[str, ...] | None = None,
        needs: tuple[str, ...] | None = None,
        host: str | None = None,
        key: str | None = None,
    ) -> TodoView:
        _require_usable(TodoSpec(todo, "", host=host))
        self._write(EditTodo(todo, priority, after, needs, host), key)
        return self._todo(todo)

    def drop_todo(self, todo: str, *, key: str | None = None) -> None:
        """The todos under it and after it go too."""
        self._write(DropTodo(todo), key)

    def add_gate(self, gate: GateSpec, *, key: str | None = None) -> GateView:
        """With an empty id it is given one."""
        if gate.probe:
            raise BadInput("bad_gate", "A gate's probe has to be pinned with its goal.", "Declare it in the goal file.")
        [added] = [event.gate for event in self._write(AddGate(gate), key).events if isinstance(event, GateDeclared)]
        return gate_view(self._session.store.goal(self._ref).gates.get(added.id, added))

    def answer(
        self,
        gate: str,
        *,
        approve: bool,
        note: str = "",
        option: str | None = None,
        on_reject: OnReject | None = None,
        opened_at: datetime | None = None,
        key: str | None = None,
    ) -> None:
        """A sign-off, new pins or a proposal take effect at once, unless a runner is there and will see to it.

        With the `opened_at` of the gate as you read it, the answer is refused if the gate has changed since.
        """
        asked = self._session.store.goal(self._ref).gates.get(gate)
        self._write(AnswerGate(gate, approve, note, option, on_reject, opened_at), key)
        if asked and asked.kind in ("signoff", "repin", "review", "check", "edit", "direction", "fit", "acceptance"):
            self._catch_up()

    def strike(self, gate: str, requirement: str, *, opened_at: datetime | None = None, key: str | None = None) -> None:
        """Takes one drafted requirement out, with its tests. The rest is asked about again."""
        self._write(ChangeRequirement(gate, requirement, None, opened_at), key)
        self._catch_up()

    def correct(
        self, gate: str, requirement: str, note: str, *, opened_at: datetime | None = None, key: str | None = None
    ) -> None:
        """Has one drafted requirement, and only its tests, drafted again as the note says."""
        self._write(ChangeRequirement(gate, requirement, note, opened_at), key)

    def defer(
        self, gate: str, for_s: float, *, note: str = "", opened_at: datetime | None = None, key: str | None = None
    ) -> None:
        self._write(DeferGate(gate, for_s, note, opened_at), key)

    def send_note(self, text: str, *, todo: str | None = None, key: str | None = None) -> None:
        self._write(SendNote(text, todo), key)

    def custom_runner(self, agent_id: str, *, can: tuple[str, ...] = ()) -> "CustomRunner":
        from goalkeeper.api.custom_runner import CustomRunner

        return CustomRunner(self._session, self._ref, agent_id, can)

    def _catch_up(self) -> None:
        from goalkeeper.api import handling

        handling.catch_up_if_free(self._session, self._ref)

    def _todo(self, todo_id: str) -> TodoView:
        goal = self._session.store.goal(self._ref)
        return todo_views(goal, self._session.clock.now(), [goal.todos[todo_id]])[0]

    def _write(self, command: Command, key: str | None) -> Receipt:
        request = Key.of(key, type(command).__name__, self.id, command)
        return self._session.journal(self._ref).write_as_owner(command, request)


def _require_usable(todo: TodoSpec) -> None:
    if todo.action:
        raise BadInput("bad_todo", "An action has to be pinned with its goal.", "Declare it in the goal file.")
    if todo.scope or todo.host:
        from goalkeeper.runner.readiness import require_usable

        require_usable(todo)
