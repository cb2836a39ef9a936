"""An agent's change of plan. Its own steps are its to reshape, and all else goes to the owner as a diff."""

from msgspec.structs import asdict, replace

from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.gates.commands import gates_of, raise_gate, withdraw_gates
from goalkeeper.kernel.gates.state import Direction
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.plans.commands import unserved
from goalkeeper.kernel.spec import Budget, GoalSpec, Requirement, TodoSpec
from goalkeeper.kernel.todos.commands import known_todo, validate_new
from goalkeeper.kernel.todos.events import TodoDropped, TodosAdded
from goalkeeper.kernel.todos.state import Todo, spec_of
from goalkeeper.kernel.turns.events import ClaimRefused, PlanChanged
from goalkeeper.kernel.turns.result import PlanDelta, Result
from goalkeeper.kernel.turns.state import Turn, Validation
from goalkeeper.kernel.validate import resolve
from goalkeeper.kernel.versions.revising import Effects, Revision, revise
from goalkeeper.kernel.versions.revision import changes
from goalkeeper.kernel.words import listed


class ChangeDirection(Command, frozen=True):
    """Carries out an approval. With a `problem` it could not be, and the gate closes."""

    role = "runner"
    gate: str
    checks: dict[str, Check] = {}
    problem: str | None = None

    def decide(self, write: PendingWrite) -> None:
        gate = write.goal.gates.get(self.gate)
        if gate is None or gate.state != "approved" or gate.direction is None:
            raise Refused("no_authority", "The owner has not approved this change.", "See `goalkeeper gate list`.")
        if self.problem:
            withdraw_gates(write, [gate], self.problem)
            return
        before, after = proposed_versions(write.goal, gate.direction.delta)
        revision = Revision(before, after, "proposal", gate.direction.reason, self.checks)
        revise(write, revision, gate.direction.author, approved_by=gate.answered_by)


def refusal_of(goal: Goal, turn: Turn, found: Validation) -> str | None:
    """Why the turn's change of plan cannot be taken, if it cannot."""
    delta = turn.result.plan_delta if turn.result else None
    if delta is None or is_empty(goal, delta):
        return None
    try:
        if found.dangling:
            raise BadInput(
                "dangling_reference", "Its references must all resolve.", "Give it again with those that do."
            )
        if turn.attempt.goal_version != goal.version:
            raise BadInput("conflict", "It was made for an earlier version of the goal.", "Plan from the present one.")
        if _is_its_own(goal, goal.root_of(turn.todo), delta):
            validate_new(goal, [TodoSpec(step.id, step.title, step.serves) for step in delta.add])
        else:
            _effects(goal, delta)
    except BadInput as refusal:
        return f"Its plan change was refused. {refusal}"
    return None


def is_empty(goal: Goal, delta: PlanDelta) -> bool:
    """Whether a change of plan changes nothing. Models repeat what they do not mean to change."""
    return not (delta.add or delta.drop) and not _touches_the_goal(goal, delta)


def change_plan(write: PendingWrite, turn: Turn, result: Result, found: Validation) -> None:
    goal, delta, root = write.goal, result.plan_delta or PlanDelta(), write.goal.root_of(turn.todo)
    if refusal := refusal_of(goal, turn, found):
        write.emit(ClaimRefused(turn.number, refusal))
        return
    if is_empty(goal, delta):
        return
    reason = result.reason or result.summary or "It gave no reason."
    if not _is_its_own(goal, root, delta):
        _ask_the_owner(write, root, Direction(delta, reason, f"agent:{turn.attempt.by}"), found)
    elif root.state == "open" and not _is_handed_in(goal, root):
        write.emit(PlanChanged(turn.number, reason, found.references))
        for step in [step for step in dict.fromkeys(delta.drop) if goal.todos[step].state == "open"]:
            write.emit(TodoDropped(step, "the agent changed its plan"))
        steps = (
            Todo(s.id, s.title, s.serves, parent=root.id, priority=root.priority, origin="agent") for s in delta.add
        )
        if delta.add:
            write.emit(TodosAdded(tuple(steps)))


def proposed_versions(goal: Goal, delta: PlanDelta) -> tuple[GoalSpec, GoalSpec]:
    """The goal before and after, each with only the todos that the change concerns."""
    dropped = tuple(spec_of(known_todo(goal, name)) for name in dict.fromkeys(delta.drop))
    added = tuple(TodoSpec(each.id, each.title, each.serves, each.checks, each.after) for each in delta.add)
    return replace(goal.spec, todos=dropped), replace(_amended(goal.spec, delta), todos=added)


def _amended(spec: GoalSpec, delta: PlanDelta) -> GoalSpec:
    if unknown := {each.id for each in delta.checks} - {each.id for each in spec.checks}:
        raise BadInput("bad_plan", f"{listed(unknown)} is a new check.", "Propose it in the result's own `checks`.")
    resolve("It", "check", delta.drop_checks, [each.id for each in spec.checks])
    resolve("It", "requirement", delta.drop_requirements, [each.id for each in spec.requirements])
    if any(limit is not None and not 0 < limit < 1e15 for limit in asdict(delta.budget or Budget()).values()):
        raise BadInput("bad_budget", "A limit must be above 0.", "Give the total that you ask for.")
    requirements = {each.id: each for each in spec.requirements if each.id not in delta.drop_requirements}
    for new in delta.requirements:
        old = requirements.get(new.id, Requirement(new.id, ""))
        requirements[new.id] = replace(
            old, text=new.text or old.text, checks=old.checks if new.checks is None else new.checks
        )
    commands = {each.id: each.run for each in delta.checks}
    return replace(
        without_checks(replace(spec, requirements=tuple(requirements.values())), delta.drop_checks),
        objective=delta.objective
        if delta.objective and delta.objective.strip() != spec.objective.strip()
        else spec.objective,
        scope=spec.scope if delta.scope is None else delta.scope,
        budget=spec.budget.overridden_by(delta.budget or Budget()),
        checks=tuple(replace(c, run=commands.get(c.id, c.run)) for c in spec.checks if c.id not in delta.drop_checks),
    )


def without_checks(spec: GoalSpec, names: tuple[str, ...]) -> GoalSpec:
    requirements = (replace(each, checks=tuple(c for c in each.checks if c not in names)) for each in spec.requirements)
    return replace(spec, requirements=tuple(requirements), checks=tuple(c for c in spec.checks if c.id not in names))


def _touches_the_goal(goal: Goal, delta: PlanDelta) -> bool:
    try:
        return _amended(goal.spec, delta) != goal.spec
    except BadInput:
        return True


def _is_its_own(goal: Goal, root: Todo, delta: PlanDelta) -> bool:
    dropped = [known_todo(goal, name) for name in delta.drop]
    return not _touches_the_goal(goal, delta) and all((t.origin, t.parent) == ("agent", root.id) for t in dropped)


def _effects(goal: Goal, delta: PlanDelta) -> Effects:
    before, after = proposed_versions(goal, delta)
    if after.objective != before.objective and not (delta.add or delta.drop):
        raise BadInput(
            "bad_plan", "A new objective needs a change to the todos.", "Say what to `add` or `drop` for it."
        )
    for todo in delta.add:
        if todo.id in goal.todos:
            raise BadInput("duplicate_id", f"There is already a todo {todo.id!r}.", "Choose another id.")
    effects = Effects(goal, before, after)
    orphans, impact = effects.reconciliation.orphans, effects.impact
    left = [todo for todo in goal.todos.values() if todo.state != "dropped" and todo.id not in orphans]
    covered = {name for todo in (*left, *after.todos) for name in todo.serves}
    whole = any(todo.origin == "goal" for todo in left) or (not after.requirements and bool(left or after.todos))
    was_bare = set(unserved(goal))
    if bare := [name for name in impact.requirements if not (whole or name in covered or name in was_bare)]:
        raise BadInput("bad_plan", f"No todo would serve {listed(bare, 10)}.", "Every requirement must stay covered.")
    return effects


def _ask_the_owner(write: PendingWrite, root: Todo, direction: Direction, found: Validation) -> None:
    """Opens a gate for a change of direction, which blocks only the work that it would change."""
    goal = write.goal
    differences = changes(*proposed_versions(goal, direction.delta))
    only_budget = all(change.part == "budget" for change in differences)
    touched = [*_effects(goal, direction.delta).fates, *([] if only_budget else [root.id])]
    blocks = tuple(name for name in dict.fromkeys(touched) if goal.todos[name].state == "open")
    shown = [text for change in differences for text in change.lines()]
    shown += [f"Its reason: {direction.reason}", *(f"Its evidence: {each}" for each in found.references)]
    what = listed([f"{change.part} {change.id or ''}".strip() for change in differences])
    withdraw_gates(
        write, [g for g in gates_of(write, "direction") if g.subject == root.id and g.unanswered], "replaced"
    )
    question = f"The agent proposes to change the goal ({what}). Make that its next version?"
    raise_gate(
        write, "direction", question, blocks=blocks, subject=root.id, context="\n".join(shown), direction=direction
    )


def _is_handed_in(goal: Goal, todo: Todo) -> bool:
    work = goal.lanes.get(todo.id)
    return todo.duty == "review" or bool(work and work.merge and work.merge.closes_as)
