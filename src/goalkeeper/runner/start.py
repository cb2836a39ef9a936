"""Starting a goal, or finding the one that the same words started before."""

import re
from contextlib import AbstractContextManager

from msgspec.structs import asdict, replace

from goalkeeper.capabilities import registry as capabilities
from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.lifecycle.importing import ImportGoal, Past
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.kernel.todos.commands import unused_id
from goalkeeper.kernel.validate import resolve, validate_goal
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.providers import calendar, http
from goalkeeper.runner import readiness
from goalkeeper.runner.declaring import first_runs, plans
from goalkeeper.runner.declaring.found_check import folder_of
from goalkeeper.runner.declaring.same_goal import declared_budget, same_goal, still_stands
from goalkeeper.runner.files import branch
from goalkeeper.runner.session import Session
from goalkeeper.runner.settings import Settings
from goalkeeper.runner.workspaces import Workspaces, confine, locked
from goalkeeper.sandbox.level import level_for_checks
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.verify.pins.globs import validated
from goalkeeper.workspace.git.commits import head_of, repository_of

ID_CHARACTERS = 32


def start(session: Session, spec: GoalSpec, key_name: str | None) -> GoalRef:
    """`goalkeeper start-goal`: pins the goal's checks and runs them once. No agent is started."""
    session.require_owner()
    spec = plans.fitted(session, spec)
    _validate(session, spec)
    key, project = Key.of(key_name, "start", spec), session.known_project()
    if project and (receipt := session.store.recall(project, key)):
        return GoalRef(project, receipt.goal)
    plans.require_work(spec.plan)
    with _workspace_held(session):
        return _declare(session, spec, key)


def start_with_past(session: Session, spec: GoalSpec, past: Past, key: Key, *, dry_run: bool) -> None:
    _validate(session, spec)
    if not dry_run:
        with _workspace_held(session):
            _declare(session, spec, key, past)


def find_or_start(session: Session, asked: GoalSpec, settings: Settings) -> tuple[GoalRef, Settings]:
    """`goalkeeper run`: the goal that the same words started before, or a new one, with the settings still to apply."""
    spec = plans.fitted(session, settings.applied_to(asked))
    session.require_owner()
    _validate(session, spec)
    ref = same_goal(session, spec)
    if ref and still_stands(session, ref):
        return ref, settings.without_limits_of(declared_budget(session, ref))
    plans.require_work(spec.plan)
    if not (session.home.servers and spec.host.name):  # a team's host need only be on its workers
        spec = readiness.with_host(spec, session.env, session.place.workspace, session.observer)
    if not session.home.servers:
        spec, _ = readiness.isolate(spec, session.env, session.place.workspace, session.home, session.observer)
    with _workspace_held(session):
        latest = same_goal(session, spec)
        started_meanwhile = latest if latest != ref else None
        return started_meanwhile or _declare(session, spec, None), Settings(can=settings.can)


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
        resolve("The goal", "goal", [spec.parent], session.lifecycles())
    if spec.race.size > 1 and session.home.servers:
        raise BadInput("usage", "A team's workers cannot race.", "Leave out `--race` and `[race]`.")
    for host in spec.executors[1:]:
        readiness.require_meterable(replace(spec, host=host))
    if spec.agents or spec.pr or session.home.servers:
        head_of(Checkpoint("", repository_of(session.place.workspace).head()), session.place.workspace)
    confine(session.place, session.home, session.env, spec)


def _workspace_held(session: Session) -> AbstractContextManager[None]:
    return locked(session.place.workspace, session.home, "a goal that is being started")


def _declare(session: Session, spec: GoalSpec, key: Key | None, past: Past | None = None) -> GoalRef:
    place, taken = session.place, session.lifecycles()
    if spec.id in taken:
        raise Refused("conflict", f"There is already a goal {spec.id!r}.", "Give the new one another id.")
    stem = spec.id or _id_from(spec.plan.title if spec.plan else spec.objective)
    goal_id = unused_id(stem, taken, first=2) if stem in taken else stem

    if spec.capability and spec.pr:
        from goalkeeper.runner.outside import pull_request  # a plain run loads no forge

        pull_request.require_a_way(session, spec.capability)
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
    handover = session.hand_over(workspaces, goal_id, command.work)
    session.journal(ref).write_as_owner(ImportGoal(**asdict(command), past=past) if past else command, key)
    if handover and not session.store.goal(ref).finished:
        session.journal(ref).write_as_owner(handover)
    return ref


def _id_from(objective: str) -> str:
    words = re.findall(r"[^\W_]+", objective.strip().splitlines()[0].lower())
    slug = "-".join(words)[: ID_CHARACTERS + 1]
    return (slug.rpartition("-")[0] or slug[:ID_CHARACTERS] if len(slug) > ID_CHARACTERS else slug) or "goal"
