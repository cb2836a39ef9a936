"""Carrying out what a revision means for the todos, and settling those that it left stale."""

from collections.abc import Mapping

from msgspec.structs import asdict, replace

from goalkeeper.kernel.acceptance.events import DraftChanged
from goalkeeper.kernel.base import Assurance
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.gates.commands import declare_gate, gates_of, raise_gate, withdraw_gates
from goalkeeper.kernel.gates.events import GateLapsed, MonitorStopped
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lanes.events import LaneSentBack
from goalkeeper.kernel.lifecycle.events import GoalReopened
from goalkeeper.kernel.plans import plan_items
from goalkeeper.kernel.plans.commands import ask_for_a_plan, unserved
from goalkeeper.kernel.roles.events import DutyChanged, WorkSentBack
from goalkeeper.kernel.spec import GateSpec, TodoSpec
from goalkeeper.kernel.todos.agenda import Agenda
from goalkeeper.kernel.todos.commands import unused_id, whole_goal_todo
from goalkeeper.kernel.todos.events import TodoClosed, TodoDropped, TodoReopened, TodosAdded
from goalkeeper.kernel.todos.state import Doubt, Todo, spec_of
from goalkeeper.kernel.turns.events import LeaseEnded
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.versions.events import FitConfirmed, TodoDoubted, TodoRevised
from goalkeeper.kernel.versions.reconciliation import OBJECTIVE, Fate, Impact, Reconciliation
from goalkeeper.kernel.words import listed


class DoubtFinishedWork(Command, frozen=True):
    """After the owner has taken work out, on which other work may have rested."""

    role = "owner"

    undone_turn: int | None = None

    def is_approved(self, goal: Goal) -> bool:
        return any(request.kind == "undo" for request in goal.worker_requests)

    def decide(self, write: PendingWrite) -> None:
        goal, agenda = write.goal, Agenda(write.goal)
        if goal.lifecycle == "cancelled":
            return
        if goal.lifecycle == "complete":
            write.emit(GoalReopened())
        for drafted in goal.live_drafts:
            if self.undone_turn and drafted.passed_in == self.undone_turn:
                write.emit(DraftChanged("rolled_back", replace(drafted, passed_in=None, run=None, most_passing=0)))
        for todo in [each for each in goal.todos.values() if self.undone_turn and each.closed_in == self.undone_turn]:
            if not (todo.action or todo.duty):
                _reopen(write, todo, f"turn {self.undone_turn} was undone")
        checked = [todo for todo in goal.todos.values() if todo.checks and todo.action is None]
        for todo in {each.id: each for below in checked for each in agenda.lineage(below)}.values():
            if todo.state == "done" and todo.action is None:
                write.emit(
                    TodoDoubted(todo.id, "other work was undone", Doubt(todo.assurance or "reported", todo.checks))
                )


def reconcile(
    write: PendingWrite,
    impact: Impact,
    plan: Reconciliation,
    fates: Mapping[str, Fate],
    declared: Mapping[str, TodoSpec],
    *,
    by_owner: bool,
) -> None:
    goal = write.goal
    _lapse_leases(write, fates)
    for todo in [todo for todo in goal.todos.values() if todo.id not in plan.orphans and todo.origin != "role"]:
        _restate(write, todo, declared.get(todo.id) or plan.tidied(spec_of(todo)), fates.get(todo.id))
        if todo.id in plan.revived:
            _revive(write, todo.id)
    if added := [spec for name, spec in declared.items() if name not in goal.todos]:
        write.emit(TodosAdded(tuple(Todo(**asdict(spec), origin="owner" if by_owner else "planner") for spec in added)))
    for fate in fates.values():
        _carry_out(write, goal.todos[fate.todo], fate)
    _lapse_approvals(write, impact, fates, declared)
    _cover(write, impact)


def follow_doubts(write: PendingWrite) -> None:
    """A stale todo is settled by verdicts that are there anyway, so it costs no model call."""
    goal = write.goal
    for gate in [gate for gate in gates_of(write, "fit") if not gate.unanswered]:
        if gate.state == "approved":
            write.emit(FitConfirmed(gate.subject))
        else:
            _take_misfit(write, gate.subject)
        withdraw_gates(write, [gate], "it has its answer")
    stale = [todo for todo in goal.todos.values() if todo.state == "stale"]
    if not stale or goal.work.regression or goal.work.is_shortened or not all(map(goal.is_current, goal.checks)):
        return
    asked, agenda = {gate.subject for gate in gates_of(write, "fit")}, Agenda(goal)
    waiting: set[str | None] = set()
    unfinished = {todo.parent for todo in agenda.open if todo.origin != "agent"}
    for todo in sorted(stale, key=lambda todo: -len(list(agenda.lineage(todo)))):
        doubt = todo.doubt or Doubt("reported")
        checks = dict.fromkeys((*doubt.checks, *(() if todo.action else todo.checks)))
        failing = [name for name in checks if name in goal.checks and not goal.passes(name)]
        if failing or todo.id in unfinished:
            _reopen(write, todo, f"it fails {listed(failing)} now" if failing else "a todo under it is open")
        elif todo.id in waiting or asked.intersection(doubt.awaits):
            waiting.add(todo.parent)
        elif unfit := [name for name in doubt.awaits if name in goal.revision.unconfirmed and not todo.action]:
            _reopen(write, todo, f"no check shows the new text of {listed(unfit)}")
        else:
            write.emit(TodoClosed(todo.id, _known_again(goal, todo, doubt), (f"tree:{goal.work.checkpoint.tree}",)))
        if goal.todos[todo.id].state == "open" and todo.origin != "agent":
            unfinished.add(todo.parent)


def _take_misfit(write: PendingWrite, requirement: str) -> None:
    """The checks no longer say enough for an action to go ahead on them alone."""
    goal = write.goal
    if requirement not in goal.revision.unconfirmed:  # it was asked of the whole plan
        write.emit(TodosAdded((whole_goal_todo(goal, unused_id("repair", goal.todos), "Meet the new objective"),)))
        write.emit(WorkSentBack(list(goal.todos)[-1], "the plan does not cover the new objective"))
    if actions := tuple(todo.id for todo in goal.open_todos() if todo.action):
        question = f"No check shows that {requirement!r} is met. Go on with {listed(actions)} all the same?"
        declare_gate(write, GateSpec(unused_id("unproven", goal.gates), question, actions))


def _restate(write: PendingWrite, todo: Todo, spec: TodoSpec, fate: Fate | None) -> None:
    if todo.origin == "goal":
        title = write.goal.spec.objective if todo.id == "goal" else todo.title
        spec = spec_of(whole_goal_todo(write.goal, todo.id, title))
    reworded = fate is not None and fate.reworded
    if reworded or spec != spec_of(todo):
        write.emit(TodoRevised(spec, reworded))


def _revive(write: PendingWrite, name: str) -> None:
    """Brings a dropped todo back, behind whatever held it back before."""
    goal = write.goal
    write.emit(TodoReopened(name, "it is declared again"))
    lineage = {todo.id for todo in Agenda(goal).lineage(goal.todos[name])}
    for gate in gates_of(write, "declared"):
        if gate.state != "pending" and lineage.intersection(gate.blocks):
            write.emit(GateLapsed(gate.id, f"{name} is declared again"))
    for monitor in [each for each in goal.monitors.values() if lineage.intersection(each.blocks)]:
        write.emit(MonitorStopped(monitor.id, "pending"))


def _carry_out(write: PendingWrite, todo: Todo, fate: Fate) -> None:
    work = write.goal.lanes.get(todo.id)
    if fate.fate == "orphaned":
        write.emit(TodoDropped(todo.id, fate.reason, orphaned=True))
    elif fate.redo:
        _reopen(write, todo, f"{fate.reason}, and no check can vouch for it")
    elif fate.fate == "stale":
        old = todo.doubt or Doubt(todo.assurance or "reported")
        checks, awaits = (
            tuple(dict.fromkeys(a + b)) for a, b in ((old.checks, fate.checks), (old.awaits, fate.awaits))
        )
        write.emit(TodoDoubted(todo.id, fate.reason, Doubt(old.was, checks, awaits)))
    elif todo.duty == "review":
        write.emit(DutyChanged(todo.id))
    elif work and work.merge and work.merge.offered:
        write.emit(LaneSentBack(todo.id, replace(work.merge, offered=None, closes_as=None, problem=fate.reason)))


def _reopen(write: PendingWrite, todo: Todo, reason: str) -> None:
    """Steps and repairs were for the old text. Whoever takes the work up plans afresh."""
    if todo.origin == "agent" or (todo.origin == "goal" and todo.id != "goal"):
        write.emit(TodoDropped(todo.id, reason))
    else:
        write.emit((WorkSentBack if todo.origin == "goal" else TodoReopened)(todo.id, reason))


def _known_again(goal: Goal, todo: Todo, doubt: Doubt) -> Assurance:
    if (drafted := goal.drafts.get(todo.id)) and drafted.proves:
        return doubt.was
    if any(goal.checks[name].proof for name in todo.checks):
        return "verified"
    lost_its_proof = doubt.was == "verified" and todo.action is None and bool(doubt.checks)
    return "reported" if lost_its_proof else doubt.was


def _lapse_leases(write: PendingWrite, fates: Mapping[str, Fate]) -> None:
    """A driven turn is told of the change. A custom runner cannot be, so it has to claim again."""
    for turn in write.goal.held_turns():
        fate = fates.get(turn.todo) or fates.get(write.goal.todos[turn.todo].root)
        if turn.is_custom and turn.running and fate and fate.reworded:
            write.emit(LeaseEnded(turn.number, Failure("interrupted", f"its lease lapsed, because {fate.reason}")))


def _lapse_approvals(
    write: PendingWrite, impact: Impact, fates: Mapping[str, Fate], declared: Mapping[str, TodoSpec]
) -> None:
    goal, agenda = write.goal, Agenda(write.goal)
    reworded = {name for name, fate in fates.items() if fate.reworded}
    new_text = bool(impact.new_objective or impact.reworded or impact.added or impact.vanished)
    for gate in gates_of(write, "declared"):
        waiting = [goal.todos[name] for name in gate.blocks if _has_yet_to_run(goal.todos[name])]
        about = {name for todo in waiting for each in agenda.lineage(todo) for name in (each.id, *each.after)}
        if gate.state != "pending" and (
            about & reworded or (impact.new_objective and waiting) or (new_text and not gate.blocks)
        ):
            write.emit(GateLapsed(gate.id, "it was asked about an earlier version"))
    outdated = gates_of(write, "direction") + [
        g for g in gates_of(write, "fit") if _is_answered_by(goal, impact, g.subject)
    ]
    outdated += [g for g in gates_of(write, "fit") if g.subject in impact.unconfirmed] + gates_of(write, "drift")
    outdated += [g for g in gates_of(write, "stall") + gates_of(write, "blocked") if reworded.intersection(g.blocks)]
    outdated += gates_of(write, "signoff") if new_text or fates or declared or impact.rechecked else []
    withdraw_gates(write, outdated, "the goal was revised")
    for name in sorted(impact.unconfirmed):
        requirement = impact.requirements[name]
        shown_by = listed(requirement.checks) or "the readback"
        question = (
            f"The text of {name!r} has changed, and its check has not. Does {shown_by} still show that it is met?"
        )
        raise_gate(write, "fit", question, subject=name, context=requirement.text)
    if impact.new_objective and goal.turns_begun and not (fates or declared or impact.added or impact.reworded):
        question = "The objective has changed, and no todo has. Do the todos and requirements still cover it?"
        raise_gate(write, "fit", question, subject=OBJECTIVE, context=goal.spec.objective)


def _is_answered_by(goal: Goal, impact: Impact, subject: str) -> bool:
    of_the_plan = subject == OBJECTIVE and subject not in impact.requirements and subject not in impact.vanished
    return impact.new_objective if of_the_plan else subject not in goal.revision.unconfirmed


def _has_yet_to_run(todo: Todo) -> bool:
    return todo.state == "open" and (todo.action is None or todo.is_to_act)


def _cover(write: PendingWrite, impact: Impact) -> None:
    """A new requirement that no todo serves gets one, from the planner if there is one."""
    goal = write.goal
    if any(todo.duty == "plan" for todo in goal.open_todos()):
        return
    left = [name for name in unserved(goal) if name in impact.added]
    if (left or plan_items.unplaced(goal)) and goal.spec.planner:
        ask_for_a_plan(write)
        return
    for name in left:
        requirement = impact.requirements[name]
        todo = whole_goal_todo(
            goal, name if name not in goal.todos else unused_id(name[:50], goal.todos), requirement.text
        )
        write.emit(TodosAdded((replace(todo, serves=(name,), checks=requirement.checks, origin="planner"),)))
