"""A goal that comes from a plan: fitting it to its project, finding it again, and revising it to a new text."""

import shlex
from pathlib import Path

from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.goalfile.document import LIMIT_BYTES
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.plans.state import PlanSpec
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.kernel.todos.commands import unused_id
from goalkeeper.kernel.versions.events import GoalRevised
from goalkeeper.kernel.workspace.events import OwnerEdited
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.runner.results.parsing import read_plain
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef


def fitted(session: Session, spec: GoalSpec) -> GoalSpec:
    """The goal with plan paths that survive a move of the project, and without the todos that a planner replaces."""
    if (plan := spec.plan) is None:
        return spec
    root, sections = session.place.workspace, {item.todo for item in plan.items} if spec.planner else set()
    files = (path.relative_to(root) if path.is_relative_to(root) else path for path in map(Path, plan.files))
    todos = tuple(todo for todo in spec.todos if todo.id not in sections)
    return replace(spec, todos=todos, plan=replace(plan, files=tuple(map(str, files))))


def require_work(plan: PlanSpec | None) -> None:
    if plan and not plan.in_prose and all(item.optional for item in plan.items):
        why = "only optional items are not ticked" if plan.items else "it has no item that is not ticked"
        name = plan.files[0] if plan.files else "The plan"
        raise BadInput("nothing_to_do", f"{name} has nothing left to do: {why}.", "Add an item, or untick one.")


def is_the_plan_of(session: Session, ref: GoalRef, goal: Goal, plan: PlanSpec) -> bool:
    """Whether the goal was started from this plan. Raises if it is unfinished and the owner has edited the plan."""
    if (pinned := goal.spec.plan) is None or (pinned.files[:1], pinned.tag) != (plan.files[:1], plan.tag):
        return False
    if pinned.digest == plan.digest or (plan.files and not _owner_has_edited(session, ref, goal, plan)):
        return True
    if goal.finished or not plan.files:
        return False
    first = session.place.workspace / plan.files[0]
    path = shlex.quote(str(first.parent if len(plan.files) > 1 else first))
    raise BadInput(
        "plan_changed",
        f"The plan has changed since goal {goal.id!r} was started from it.",
        f'To take the new text: goalkeeper goal revise -g {goal.id} --file {path} --reason "…". To go on with the old:'
        f" goalkeeper run -g {goal.id}. To start anew, first: goalkeeper goal cancel -g {goal.id}",
    )


def revised(goal: Goal, declared: GoalSpec, read: GoalSpec) -> GoalSpec:
    """The goal with a new text of its plan. A todo stays only if it has the same items, so none is ticked undone."""
    if declared.plan is None or read.plan is None:
        raise BadInput("bad_revision", f"Goal {goal.id!r} did not come from a plan.", "Give a goal file in TOML.")
    before = _contents(declared.plan)
    ids, taken = {}, set(goal.todos)
    for content, name in _contents(read.plan).items():
        ids[name] = before.get(content) or (unused_id(name, taken, first=2) if name in taken else name)
        taken.add(ids[name])
    todos = [replace(todo, id=ids[todo.id], after=tuple(ids[name] for name in todo.after)) for todo in read.todos]
    others = [todo for todo in declared.todos if todo.id not in before.values()]
    plan = replace(read.plan, items=tuple(replace(item, todo=ids[item.todo]) for item in read.plan.items))
    return replace(declared, objective=read.objective, todos=(*others, *todos), plan=plan)


def _contents(plan: PlanSpec) -> dict[tuple[object, ...], str]:
    """Each todo's id, keyed by all the items that it holds."""
    held: dict[str, list[object]] = {}
    for item in plan.items:
        held.setdefault(item.todo, []).append(replace(item, todo=""))
    return {tuple(items): name for name, items in held.items()}


def _owner_has_edited(session: Session, ref: GoalRef, goal: Goal, plan: PlanSpec) -> bool:
    """Whether the owner has changed the plan's text. An agent's notes in it change nothing for the goal."""
    if goal.is_unjudged(TRUNK) and not goal.branch:
        return False
    edited = False
    for event in session.store.events(ref, only=(OwnerEdited, GoalRevised)):
        edited = isinstance(event, OwnerEdited) and (edited or not event.replaced.keys().isdisjoint(plan.files))
    if edited or goal.sealed or goal.shared:
        return True
    checkpoints = session.workspaces(ref).checkpoints(goal.work.lent)
    known = checkpoints.files((goal.work.start if goal.branch else goal.work.checkpoint).tree)
    if not known.keys() >= set(plan.files):
        return True
    contents = checkpoints.read(known[path].oid for path in plan.files)
    return any(contents[known[path].oid] != read_plain(checkpoints.root / path, LIMIT_BYTES) for path in plan.files)
