"""Before a goal is driven: applying the owner's settings, once this machine is known to be able to run it."""

from pathlib import Path

from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.kernel.acceptance.drafting import AppointDrafter
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.gates.commands import AnswerGate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.commands import ChangeBudget, ChangeHost
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.validate import validate_agents, validate_executors
from goalkeeper.runner import merge_queue, readiness, refresh
from goalkeeper.runner.recovery import take_workspace
from goalkeeper.runner.session import Session
from goalkeeper.runner.settings import Settings
from goalkeeper.sandbox.level import level_for_checks
from goalkeeper.store.records import GoalRef
from goalkeeper.views.roles import family_warnings


def try_the_host_again(session: Session, ref: GoalRef) -> None:
    """Closes the gate of a host that failed. Running again is the owner's word that it is worth a try."""
    for gate in session.store.goal(ref).open_gates:
        if gate.kind == "host":
            session.journal(ref).write_as_owner(AnswerGate(gate.id, approve=True))


def prepare(session: Session, ref: GoalRef, settings: Settings, *, choose_host: bool = True) -> WallLevel:
    """Apply the settings, once it is known that the goal can run with them."""
    journal = session.journal(ref)
    goal = journal.goal
    spec, level = ready(session, goal, settings.applied_to(goal.spec), choose_host=choose_host)
    starts_for_a_pull_request = spec.pr and spec.host.name and not goal.turns_begun
    if (spec.agents or starts_for_a_pull_request) and goal.branch is None:
        with take_workspace(session, ref, "the runner of", level) as checkout:
            refresh.require_owner_edits_in(checkout)
            refresh.run_what_was_left_out(checkout)
            merge_queue.move_to_worktrees(checkout)
    journal.write_as_owner(ChangeHost(spec.host, spec.wall, spec.agents, spec.race))
    journal.write_as_owner(ChangeBudget(settings.budget))
    if goal.turns_begun == 0 and readiness.drafts_by_default(spec, goal.checks):
        journal.write_as_owner(AppointDrafter())
    return level


def ready(
    session: Session, goal: Goal, spec: GoalSpec, *, choose_host: bool, workspace: Path | None = None
) -> tuple[GoalSpec, WallLevel]:
    """The goal with its host chosen, and the wall's level. Raises unless this machine can run its hosts."""
    workspace, level = workspace or session.place.in_worktree(goal.work.worktree).workspace, None
    validate_agents(spec.agents)
    validate_executors(spec.host, spec.race, spec.agents)
    if (spec.host.name or choose_host) and has_work_for_its_host(goal):
        spec = readiness.with_host(spec, session.env, workspace, session.observer)
        for host in spec.executors[1:]:  # not only when it is needed, with nobody there
            try:
                readiness.with_host(replace(spec, host=host), session.env, workspace, session.observer)
            except BadInput as error:
                hint = "Install it, or take it out of `fallback`, `escalate` or `[race]` with `goalkeeper goal revise`."
                raise BadInput(error.code, f"The goal may also need {host.name}. {error.message}", hint) from None
        spec, level = readiness.isolate(spec, session.env, workspace, session.home, session.observer)
    for warning in family_warnings(spec):
        session.observer.notice(warning)
    return spec, level or level_for_checks(spec.wall)


def has_work_for_its_host(goal: Goal) -> bool:
    todos = goal.todos.values() if goal.period else goal.open_todos()
    may_get_more = any(monitor.then for monitor in goal.monitors.values()) or not all(map(goal.passes, goal.checks))
    return may_get_more or any(
        todo.action is None and todo.host is None and not _has_own_host(goal, todo) for todo in todos
    )


def _has_own_host(goal: Goal, todo: Todo) -> bool:
    """A goal that a custom runner executes gets no executor of ours just because its review is due."""
    return (
        goal.spec.host.name is None
        and goal.turns_begun > 0
        and bool(todo.duty and goal.spec.host_for(None, todo.duty).name)
    )
