"""The operations by which the owner steers a goal: its limits, its todos, its gates and its proposals."""

from datetime import datetime
from typing import Annotated

from goalkeeper.api.operation import (
    Arg,
    Count,
    CountOrZero,
    Dollars,
    MadeBy,
    Moment,
    Name,
    Names,
    Priority,
    Seconds,
    Weight,
    operation,
)
from goalkeeper.api.reading import StateReading
from goalkeeper.errors import BadInput
from goalkeeper.kernel.acceptance.approval import ChangeRequirement
from goalkeeper.kernel.budget.commands import LimitAgent, LimitTodo
from goalkeeper.kernel.gates.commands import AddGate, AnswerGate, DeferGate, SendNote
from goalkeeper.kernel.gates.events import GateDeclared
from goalkeeper.kernel.ideas.commands import AddLesson, Admit, Dismiss
from goalkeeper.kernel.lifecycle.commands import Cancel, ChangeBudget, ChangeQuota, Pause, Resume
from goalkeeper.kernel.spec import Budget, GateSpec, OnReject, Quota, TodoSpec
from goalkeeper.kernel.todos.commands import AddTodo, DropTodo, EditTodo
from goalkeeper.kernel.todos.events import TodosAdded
from goalkeeper.kernel.words import listed
from goalkeeper.runner.settings import Settings
from goalkeeper.views.base import View
from goalkeeper.views.todos import GateView, TodoView, gate_view, todo_views

DEFERRAL_S = 86_400
# The answer to a gate of these kinds may complete the goal or change its checks, with no turn in between.
_ACTED_ON_AT_ONCE = ("signoff", "repin", "review", "check", "edit", "direction", "fit", "acceptance")

TodoId = Annotated[str, Arg("see `goalkeeper todo list`")]
GateId = Annotated[str, Arg("see `goalkeeper gate list`")]
ProposalId = Annotated[str, Arg("see `goalkeeper proposal list`")]
DraftedId = Annotated[str, Arg("one of the drafted requirements that the gate shows")]
NoteText = Annotated[str, Arg("goes into the agent's next prompt", "TEXT")]
OpenedAt = Annotated[
    Moment | None, Arg("the gate's, as you read it: the answer is refused if the gate has changed", has_flag=False)
]
_PRIORITY = Arg("higher goes first (default: 0)")
_AFTER = Arg("a todo that must be done first", "TODO")
_NEEDS = Arg("a capability that its runner must have", "CAPABILITY")
_HOST = Arg("run it on this host, not the goal's", "NAME")


class QuotaView(View, frozen=True):
    turns: int | None
    per_s: float
    share: float


def budget_of(
    *,
    turns: Annotated[Count | None, Arg("starts of the host")] = None,
    tokens: Annotated[Count | None, Arg("such as 2M; cache reads are free")] = None,
    usd: Annotated[Dollars | None, Arg("dollars, by the host's own figure or by known prices")] = None,
    time_s: Annotated[Seconds | None, Arg("working time; waiting is free")] = None,
) -> Budget:
    return Budget(turns, tokens, usd, time_s)


def _new_todo(
    title: Annotated[str, Arg("what is to be done")],
    *,
    id: Annotated[Name, Arg("default: todo-1, todo-2, …")] = "",
    parent: Annotated[Name | None, Arg("the todo that it is part of, which closes with its last child", "TODO")] = None,
    serves: Annotated[Names, Arg("a requirement that it serves", "REQUIREMENT")] = (),
    checks: Annotated[Names, Arg("a check that must pass to close it", "ID", "--check")] = (),
    scope: Annotated[Names, Arg("what its turns may change", "GLOB")] = (),
    priority: Annotated[Priority, _PRIORITY] = 0,
    after: Annotated[Names, _AFTER] = (),
    needs: Annotated[Names, _NEEDS] = (),
    host: Annotated[Name | None, _HOST] = None,
) -> TodoSpec:
    return TodoSpec(id, title, serves, checks, _named(after), parent, priority, scope, _named(needs), host)


def _new_gate(
    question: Annotated[str, Arg("what you will be asked")],
    *,
    id: Annotated[Name, Arg("default: gate-1, gate-2, …")] = "",
    blocks: Annotated[Names, Arg("a todo that waits for the answer (default: the whole goal)", "TODO")] = (),
    context: Annotated[str, Arg("shown with the question", "TEXT")] = "",
    options: Annotated[tuple[str, ...], Arg("a choice, of which an approval picks one", "TEXT", "--option")] = (),
    deadline_s: Annotated[Seconds | None, Arg("after this long it counts as rejected")] = None,
    on_reject: Annotated[OnReject, Arg("what a rejection does to the todos that it blocks", has_flag=False)] = "drop",
    approvers: Annotated[Names, Arg("who may answer (default: any owner)", "USER", "--approver")] = (),
) -> GateSpec:
    return GateSpec(id, question, blocks, context, options, deadline_s, on_reject, approvers)


class Steering(StateReading):
    @operation("POST /pause", "owner")
    def pause(self, *, key: str | None = None) -> None:
        """End the running turn and start no other."""
        self._write(Pause(), key)

    @operation("POST /resume", "owner")
    def resume(self, *, key: str | None = None) -> None:
        """Let a paused goal run again."""
        self._write(Resume(), key)

    @operation("POST /cancel", "owner")
    def cancel(self, *, key: str | None = None) -> None:
        """Give the goal up, and leave the files as they are."""
        self._write(Cancel(), key)
        if self._goal.branch:
            from goalkeeper.runner import recovery

            recovery.clear_away(self._session, self._ref)
        elif self._session.has_checkout:
            self._tell_of_failing_drafts()

    def _tell_of_failing_drafts(self) -> None:
        failing = (each for draft in self._goal.live_drafts if draft.is_open for each in draft.requirements)
        drafted = {path for each in failing for path in each.files}
        if files := sorted(path for path in drafted if (self._session.place.workspace / path).exists()):
            self._session.observer.notice(f"The drafted tests in {listed(files)} fail. Remove them, or keep them.")

    @operation("POST /budget", "owner")
    def set_budget(
        self,
        limits: Annotated[Budget, MadeBy(budget_of)],
        *,
        todo: Annotated[Name | None, Arg("limit this todo and all under it, not the goal", "ID")] = None,
        agent: Annotated[Name | None, Arg("limit this role, host or custom runner, not the goal", "NAME")] = None,
        key: str | None = None,
    ) -> None:
        """Show or change the limits.

        Limits are totals, not additions. Those that are left out stay as they are.
        """
        if todo is not None and agent is not None:
            raise BadInput("usage", "A limit is for a todo or for an agent.", "Name one of them.")
        if limits == Budget():
            return
        from goalkeeper.runner.readiness import require_meterable

        require_meterable(Settings(budget=limits).applied_to(self._goal.spec))
        if todo is not None:
            self._write(LimitTodo(todo, limits), key)
        else:
            self._write(ChangeBudget(limits) if agent is None else LimitAgent(agent, limits), key)

    @operation("POST /quota", "owner")
    def set_quota(
        self,
        *,
        turns: Annotated[CountOrZero | None, Arg("the most turns in any window; 0 lifts the quota")] = None,
        per_s: Annotated[Seconds | None, Arg("the length of the window (at first: 1d)")] = None,
        share: Annotated[Weight | None, Arg("the goal's weight against other goals (at first: 1)")] = None,
        key: str | None = None,
    ) -> QuotaView:
        """Limit the turns in a window of time, or set the goal's fair share."""
        old = self._goal.spec.quota
        quota = Quota(old.turns if turns is None else turns or None, per_s or old.per_s, share or old.share)
        self._write(ChangeQuota(quota), key)
        return QuotaView(quota.turns, quota.per_s, quota.share)

    @operation("POST /notes", "owner")
    def send_note(
        self,
        text: Annotated[str, Arg("what to tell it")],
        *,
        todo: Annotated[Name | None, Arg("keep it for this todo's next turn", "ID")] = None,
        key: str | None = None,
    ) -> None:
        """Send the agent a note, for its next turn only."""
        self._write(SendNote(text, todo), key)

    @operation("POST /todos", "owner")
    def add_todo(self, todo: Annotated[TodoSpec, MadeBy(_new_todo)], *, key: str | None = None) -> TodoView:
        """Add a todo."""
        _require_usable(todo)
        events = self._write(AddTodo(todo), key).events
        [added] = [todo for event in events if isinstance(event, TodosAdded) for todo in event.todos]
        return self._todo(added.id)

    @operation("POST /todos/{todo}/edit", "owner")
    def edit_todo(
        self,
        todo: TodoId,
        *,
        priority: Annotated[Priority | None, _PRIORITY] = None,
        after: Annotated[Names | None, _AFTER] = None,
        needs: Annotated[Names | None, _NEEDS] = None,
        host: Annotated[Name | None, _HOST] = None,
        key: str | None = None,
    ) -> TodoView:
        """Change a todo's priority, order, needs or host.

        What is given replaces what the todo had. An empty value, as in --after "", clears it.
        """
        _require_usable(TodoSpec(todo, "", host=host))
        self._write(EditTodo(todo, priority, after and _named(after), needs and _named(needs), host), key)
        return self._todo(todo)

    @operation("POST /todos/{todo}/drop", "owner")
    def drop_todo(self, todo: TodoId, *, key: str | None = None) -> None:
        """Drop a todo, and those under it and after it."""
        self._write(DropTodo(todo), key)

    @operation("POST /gates", "owner")
    def add_gate(self, gate: Annotated[GateSpec, MadeBy(_new_gate)], *, key: str | None = None) -> GateView:
        """Ask to be asked before some work."""
        if gate.probe:
            raise BadInput("bad_gate", "A gate's probe has to be pinned with its goal.", "Declare it in the goal file.")
        [added] = [event.gate for event in self._write(AddGate(gate), key).events if isinstance(event, GateDeclared)]
        return gate_view(self._goal.gates.get(added.id, added))

    @operation("POST /gates/{gate}/approve", "owner", slow=True)
    def approve(
        self,
        gate: GateId,
        *,
        note: NoteText = "",
        option: Annotated[str | None, Arg("your choice, where the gate has options", "TEXT")] = None,
        opened_at: OpenedAt = None,
        key: str | None = None,
    ) -> None:
        """Say yes, or answer the agent's question."""
        self.answer(gate, approve=True, note=note, option=option, opened_at=opened_at, key=key)

    @operation("POST /gates/{gate}/reject", "owner", slow=True)
    def reject(
        self,
        gate: GateId,
        *,
        note: NoteText = "",
        on_reject: Annotated[OnReject | None, Arg("default: as the gate says", has_flag=False)] = None,
        opened_at: OpenedAt = None,
        key: str | None = None,
    ) -> None:
        """Say no."""
        self.answer(gate, approve=False, note=note, on_reject=on_reject, opened_at=opened_at, key=key)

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
        """Approve or reject a gate."""
        asked = self._goal.gates.get(gate)
        self._write(AnswerGate(gate, approve, note, option, on_reject, opened_at), key)
        if asked and asked.kind in _ACTED_ON_AT_ONCE:
            self._catch_up()

    @operation("POST /gates/{gate}/strike", "owner", slow=True)
    def strike(
        self, gate: GateId, requirement: DraftedId, *, opened_at: OpenedAt = None, key: str | None = None
    ) -> None:
        """Take one drafted requirement out, with its tests. The rest is asked about again."""
        self._write(ChangeRequirement(gate, requirement, None, opened_at), key)
        self._catch_up()

    @operation("POST /gates/{gate}/correct", "owner")
    def correct(
        self,
        gate: GateId,
        requirement: DraftedId,
        note: Annotated[str, Arg("what the requirement should be", "TEXT", "--note")],
        *,
        opened_at: OpenedAt = None,
        key: str | None = None,
    ) -> None:
        """Have one drafted requirement drafted again, as you say."""
        self._write(ChangeRequirement(gate, requirement, note, opened_at), key)

    @operation("POST /gates/{gate}/defer", "owner")
    def defer(
        self,
        gate: GateId,
        for_s: Annotated[Seconds, Arg("how much later (default: 1d)", flag="--for")] = DEFERRAL_S,
        *,
        note: NoteText = "",
        opened_at: OpenedAt = None,
        key: str | None = None,
    ) -> None:
        """Be asked again later."""
        self._write(DeferGate(gate, for_s, note, opened_at), key)

    @operation("POST /proposals/{proposal}/admit", "owner")
    def admit(
        self,
        proposal: ProposalId,
        *,
        serves: Annotated[Names, Arg("a requirement that the idea's todo serves", "REQUIREMENT")] = (),
        key: str | None = None,
    ) -> None:
        """Make an idea a todo, or let a lesson into prompts."""
        self._write(Admit(proposal, serves), key)

    @operation("POST /proposals/{proposal}/dismiss", "owner")
    def dismiss(self, proposal: ProposalId, *, key: str | None = None) -> None:
        """Let a proposal go, or retire a lesson that was admitted."""
        self._write(Dismiss(proposal), key)

    @operation("POST /lessons", "owner")
    def add_lesson(self, text: Annotated[str, Arg("what later prompts are told")], *, key: str | None = None) -> None:
        """Add a lesson of your own to the project's prompts."""
        self._write(AddLesson(text), key)

    def _todo(self, todo_id: str) -> TodoView:
        return todo_views(self._goal, self._session.clock.now(), [self._goal.todos[todo_id]])[0]


def _named(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(filter(None, names))


def _require_usable(todo: TodoSpec) -> None:
    if todo.action:
        raise BadInput("bad_todo", "An action has to be pinned with its goal.", "Declare it in the goal file.")
    if todo.scope or todo.host:
        from goalkeeper.runner.readiness import require_usable

        require_usable(todo)
