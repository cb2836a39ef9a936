"""Finding the goal that the same words, or the same plan, started before."""

from goalkeeper.errors import BadInput
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.events import GoalStarted
from goalkeeper.kernel.spec import Budget, GoalSpec
from goalkeeper.runner import refresh
from goalkeeper.runner.declaring import plans
from goalkeeper.runner.declaring.found_check import folder_of
from goalkeeper.runner.recovery import take_workspace
from goalkeeper.runner.session import Session
from goalkeeper.shell import commands_in
from goalkeeper.store.records import GoalRef
from goalkeeper.verify.finding.folder import Folder


def same_goal(session: Session, spec: GoalSpec) -> GoalRef | None:
    if (project := session.known_project()) is None:
        return None
    for goal_id, lifecycle in reversed(session.store.rows.goals(project).items()):
        if lifecycle == "cancelled" or spec.id not in (None, goal_id):
            continue
        ref = GoalRef(project, goal_id)
        goal = session.store.goal(ref)
        is_here = goal.shared or goal.work.worktree == session.place.worktree
        if is_here and not _is_another_packages(goal, folder_of(session)) and _asks_the_same(session, ref, goal, spec):
            _require_same_pins(goal, spec)
            _require_same_roles(goal, spec)
            return ref
    return None


def _asks_the_same(session: Session, ref: GoalRef, goal: Goal, spec: GoalSpec) -> bool:
    """A found command is not compared, since the agent may have changed the files that it was found from."""
    given = {check.run for check in spec.checks if not check.found}
    same_checks = given in (set(), {check.run for check in goal.spec.checks})
    if spec.plan:
        return same_checks and plans.is_the_plan_of(session, ref, goal, spec.plan)
    return same_checks and goal.spec.objective.strip() == spec.objective.strip()


def _is_another_packages(goal: Goal, here: Folder) -> bool:
    """The same words in two packages of a monorepo are two goals."""
    found = (
        here.root / step.folder for each in goal.spec.checks if each.found for step in commands_in(each.run, "")[:1]
    )
    return any(not (here.path.is_relative_to(folder) or folder.is_relative_to(here.path)) for folder in found)


def _require_same_pins(goal: Goal, spec: GoalSpec) -> None:
    asked = {check.protect for check in spec.checks} - {None}
    if goal.spec.checks and not goal.finished and not asked <= {check.protect for check in goal.spec.checks}:
        raise BadInput(
            "pins_differ",
            f"Goal {goal.id!r} was started with other --protect patterns.",
            f"Leave them out to resume it, or cancel it first: goalkeeper goal cancel -g {goal.id}",
        )


def _require_same_roles(goal: Goal, spec: GoalSpec) -> None:
    """Refuses to resume with other roles, since a reviewer that was asked for would be silently left out."""
    plain = GoalSpec("")
    for name in ("judged_by", "drafter", "confirm", "planner", "reviewer", "judge"):
        if getattr(spec, name) not in (getattr(plain, name), getattr(goal.spec, name)):
            raise BadInput(
                "roles_differ",
                f"Goal {goal.id!r} was started with another --{name.replace('_', '-')}, or none.",
                f"Leave it out to resume, or change it with `goalkeeper goal show` and `goal revise -g {goal.id}`.",
            )


def still_stands(session: Session, ref: GoalRef) -> bool:
    """A finished goal answers for the same words only while its checks pass on the files as they are."""
    if not session.store.goal(ref).finished:
        return True
    if (goal := session.store.goal(ref)).shared:  # its files change only as the log does
        return all(map(goal.passes, goal.checks))
    with take_workspace(session, ref, "a check of") as trunk:
        refresh.require_owner_edits_in(trunk)
        goal = trunk.goal
        if not goal.has_proof:
            return goal.work.checkpoint.tree == goal.closing.tree
        if not all(map(goal.is_current, goal.checks)):
            refresh.run_checks(trunk)
        return all(map(trunk.goal.passes, goal.checks))


def declared_budget(session: Session, ref: GoalRef) -> Budget:
    first = next(session.store.events(ref))
    return first.spec.budget if isinstance(first, GoalStarted) else Budget()
