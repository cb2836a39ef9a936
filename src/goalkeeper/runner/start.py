"""Starting a goal, or finding the one that the same words started before."""

import os
import re
from contextlib import AbstractContextManager

from msgspec.structs import asdict, replace

from goalkeeper.capabilities import registry as capabilities
from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.events import GoalStarted
from goalkeeper.kernel.lifecycle.importing import ImportGoal, Past
from goalkeeper.kernel.spec import Budget, GoalSpec
from goalkeeper.kernel.todos.commands import unused_id
from goalkeeper.kernel.validate import resolve, validate_goal
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.providers import calendar, http
from goalkeeper.runner import readiness, refresh
from goalkeeper.runner.declaring import first_runs, plans
from goalkeeper.runner.files import branch
from goalkeeper.runner.recovery import take_workspace
from goalkeeper.runner.session import Session
from goalkeeper.runner.settings import Settings
from goalkeeper.runner.workspaces import Workspaces, confine, locked
from goalkeeper.sandbox.level import level_for_checks
from goalkeeper.shell import commands_in
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.team import sharing
from goalkeeper.verify.finding.folder import Folder
from goalkeeper.verify.pins.globs import validated
from goalkeeper.workspace.git.commits import head_of, repository_of

ID_CHARACTERS = 32


def start(session: Session, spec: GoalSpec, key_name: str | None) -> GoalRef:
    session.require_owner()
    spec = plans.fitted(session, spec)
    _validate(session, spec)
    key, project = Key.of(key_name, "start", spec), session.known_project()
    if project and (receipt := session.store.recall(project, key)):
        return GoalRef(project, receipt.goal)
    plans.require_work(spec.plan)
    with _workspace_held(session):
        return _declare(session, spec, key)


def start_with_past(session: Session, spec: GoalSpec, past: Past, key: Key) -> GoalRef:
    session.require_owner()
    _validate(session, spec)
    with _workspace_held(session):
        return _declare(session, spec, key, past)


def find_or_start(session: Session, asked: GoalSpec, settings: Settings) -> tuple[GoalRef, Settings]:
    """The goal, and the settings that are still to be applied to it."""
    spec = plans.fitted(session, settings.applied_to(asked))
    session.require_owner()
    _validate(session, spec)
    ref = _same_goal(session, spec)
    if ref and _still_stands(session, ref):
        return ref, settings.without_limits_of(_declared_budget(session, ref))
    plans.require_work(spec.plan)
    if not (session.home.servers and spec.host.name):  # a team's host need only be on its workers
        spec = readiness.with_host(spec, session.env, session.place.workspace, session.observer)
    if not session.home.servers:
        spec, _ = readiness.isolate(spec, session.env, session.place.workspace, session.home, session.observer)
    with _workspace_held(session):
        latest = _same_goal(session, spec)
        started_meanwhile = latest if latest != ref else None
        return started_meanwhile or _declare(session, spec, None), Settings(can=settings.can)


def folder_of(session: Session) -> Folder:
    """Where in the project the owner is."""
    root, here = session.place.workspace, session.folder.resolve()
    return Folder(root, here if here.is_relative_to(root) else root, session.env.get("PATH", os.defpath))


def _validate(session: Session, spec: GoalSpec) -> None:
    validate_goal(replace(spec, checks=tuple(check for check in spec.checks if not check.is_sought)))
    require_usable(session, spec)


def require_usable(session: Session, spec: GoalSpec) -> None:
    readiness.require_meterable(spec)
    for pattern in (*spec.scope, *(pattern for check in spec.checks for pattern in check.protect or ())):
        validated(pattern)
    for todo in spec.todos:
        readiness.require_usable(todo)
    for url in filter(None, (monitor.url for monitor in spec.monitors)):
        http.validate_url(url)
    if spec.schedule:
        calendar.validate_schedule(spec.schedule.cron, spec.schedule.timezone)
    if spec.capability:
        capabilities.load(spec.capability)
    if spec.parent:
        project = session.known_project()
        resolve("The goal", "goal", [spec.parent], session.store.rows.goals(project) if project else ())
    for host in spec.executors[1:]:
        readiness.require_meterable(replace(spec, host=host))
    if spec.agents or session.home.servers:
        head_of(Checkpoint("", repository_of(session.place.workspace).head()), session.place.workspace)
    confine(session.place, session.home, session.env, spec)


def _workspace_held(session: Session) -> AbstractContextManager[None]:
    return locked(session.place.workspace, session.home, "a goal that is being started")


def _declare(session: Session, spec: GoalSpec, key: Key | None, past: Past | None = None) -> GoalRef:
    place, project = session.place, session.known_project()
    taken = session.store.rows.goals(project) if project else {}
    if spec.id in taken:
        raise Refused("conflict", f"There is already a goal {spec.id!r}.", "Give the new one another id.")
    stem = spec.id or _id_from(spec.plan.title if spec.plan else spec.objective)
    goal_id = unused_id(stem, taken, first=2) if stem in taken else stem

    if (folder := folder_of(session)).name:
        session.observer.notice(f"The agent works from the project's root, {place.workspace}.")
    level = level_for_checks(spec.wall)
    confinement = confine(place, session.home, session.env, spec)
    spec, live = first_runs.try_checks(spec, folder, confinement, level, session.observer)
    ref = GoalRef(session.connect(), goal_id)
    workspaces = Workspaces(place, session.home, session.env, ref.project)
    if private := branch.private_files(session.store, workspaces, spec) if session.home.servers else ():
        session.observer.notice(f"These untracked files stay here, and the team works without them: {listed(private)}.")
    workspace = workspaces.checkout(spec, private)
    command = first_runs.declare(goal_id, spec, live, workspace, session.store, level, session.observer)
    command = replace(command, work=replace(command.work, lent=(*command.work.lent, *private)))
    if schedule := spec.schedule:
        now = session.clock.now()
        first_at = now if schedule.at_once else calendar.next_time(schedule.cron, schedule.timezone, now)
        command = replace(command, first_period_at=first_at)
    handover = None
    if session.home.servers:
        files = workspace.checkpoints.files(command.work.start.tree)
        handover = sharing.handover(session, workspaces, goal_id, command.work, files)
    session.journal(ref).write_as_owner(ImportGoal(**asdict(command), past=past) if past else command, key)
    if handover and not session.store.goal(ref).finished:
        session.journal(ref).write_as_owner(handover)
    return ref


def _same_goal(session: Session, spec: GoalSpec) -> GoalRef | None:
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
    """Or a reviewer that was asked for would be silently left out."""
    plain = GoalSpec("")
    for name in ("judged_by", "drafter", "confirm", "planner", "reviewer", "judge"):
        if getattr(spec, name) not in (getattr(plain, name), getattr(goal.spec, name)):
            raise BadInput(
                "roles_differ",
                f"Goal {goal.id!r} was started with another --{name.replace('_', '-')}, or none.",
                f"Leave it out to resume, or change it with `goalkeeper goal show` and `goal revise -g {goal.id}`.",
            )


def _still_stands(session: Session, ref: GoalRef) -> bool:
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


def _declared_budget(session: Session, ref: GoalRef) -> Budget:
    first = next(session.store.events(ref))
    return first.spec.budget if isinstance(first, GoalStarted) else Budget()


def _id_from(objective: str) -> str:
    words = re.findall(r"[^\W_]+", objective.strip().splitlines()[0].lower())
    slug = "-".join(words)[: ID_CHARACTERS + 1]
    return (slug.rpartition("-")[0] or slug[:ID_CHARACTERS] if len(slug) > ID_CHARACTERS else slug) or "goal"
