"""Running a goal: taking its workspace to work, and letting it go to wait."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from goalkeeper.api.holding import job
from goalkeeper.api.settings import Settings
from goalkeeper.errors import BadInput, Interrupted, Refused
from goalkeeper.kernel.acceptance.drafting import AppointDrafter
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.gates.commands import AnswerGate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.commands import ChangeBudget, ChangeHost
from goalkeeper.kernel.should_run import Decision, should_run
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.kernel.todos.agenda import Asker
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.validate import validate_agents
from goalkeeper.runner import landing, readiness, upkeep
from goalkeeper.runner.loop import Share, drive_goal
from goalkeeper.runner.notifying import notify_owner
from goalkeeper.runner.session import Session
from goalkeeper.sandbox.level import level_for_checks
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.views.roles import family_warnings
from goalkeeper.views.todos import gate_view
from goalkeeper.workspace import lock

BUSY_S = 2  # between tries at a workspace that is in use
RETRY_S = 30  # between tries at a notification


@contextmanager
def as_runner(session: Session, ref: GoalRef, who: str) -> Iterator[None]:
    if not session.is_worker:
        session.require_owner()
    with lock.exclusive(session.home.runner_lock(*ref), f"{who} of goal {ref.goal}"), suppress(Interrupted):
        yield


def run(session: Session, ref: GoalRef, settings: Settings, key: Key | None, *, once: bool, wait: bool) -> None:
    if session.store.recall(ref.project, key) or session.store.goal(ref).finished:
        return
    with as_runner(session, ref, "the runner"):
        level = prepare(session, ref, settings)
        journal = session.journal(ref)
        try_the_host_again(session, ref)
        at_once = max(journal.goal.spec.agents, 1)
        work(session, ref, level, settings.can, lambda started: not once or started < at_once)
        while not once and _wait_for_more(session, ref, settings.can, wait=wait):
            _work_when_free(session, ref, level, settings.can)
        notify_owner(journal, session.home)
        if key and not session.observer.stop.is_set():
            session.store.remember(ref, key)


def try_the_host_again(session: Session, ref: GoalRef) -> None:
    """Running again is the owner's word that the host is worth another try."""
    for gate in session.store.goal(ref).open_gates:
        if gate.kind == "host":
            session.journal(ref).write_as_owner(AnswerGate(gate.id, approve=True))


def prepare(session: Session, ref: GoalRef, settings: Settings, *, choose_host: bool = True) -> WallLevel:
    """Apply the settings, once it is known that the goal can run with them."""
    journal = session.journal(ref)
    goal = journal.goal
    spec, level = ready(session, goal, settings.applied_to(goal.spec), choose_host=choose_host)
    if spec.agents and goal.branch is None:
        with job(session, ref, "the runner of", level) as checkout:
            upkeep.require_owner_edits_in(checkout)
            landing.move_to_worktrees(checkout)
    journal.write_as_owner(ChangeHost(spec.host, spec.wall, spec.agents))
    journal.write_as_owner(ChangeBudget(settings.budget))
    if goal.turns_begun == 0 and readiness.drafts_by_default(spec, goal.checks):
        journal.write_as_owner(AppointDrafter())
    return level


def ready(
    session: Session, goal: Goal, spec: GoalSpec, *, choose_host: bool, workspace: Path | None = None
) -> tuple[GoalSpec, WallLevel]:
    """Raises unless this machine can run the goal's hosts."""
    workspace, level = workspace or session.place.in_worktree(goal.work.worktree).workspace, None
    validate_agents(spec.agents)
    if (spec.host.name or choose_host) and has_work_for_its_host(goal):
        spec = readiness.with_host(spec, session.env, workspace, session.observer)
        for host in spec.executors[1:]:  # not only when it is needed, with nobody there
            try:
                readiness.with_host(replace(spec, host=host), session.env, workspace, session.observer)
            except BadInput as error:
                hint = "Install it, or take it out of `fallback` with `goalkeeper goal revise`."
                raise BadInput(error.code, f"{host.name} is a fall-back host. {error.message}", hint) from None
        spec, level = readiness.isolate(spec, session.env, workspace, session.home, session.observer)
    for warning in family_warnings(spec):
        session.observer.notice(warning)
    return spec, level or level_for_checks(spec.wall)


def work(
    session: Session,
    ref: GoalRef,
    level: WallLevel,
    can: tuple[str, ...],
    may_start: Callable[[int], bool],
    *,
    thorough: bool = True,
    share: Share | None = None,
) -> None:
    """Do all that can be done now."""
    with job(session, ref, "the runner of", level) as trunk:
        drive_goal(trunk, can, may_start, thorough=thorough, share=share)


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


def _work_when_free(session: Session, ref: GoalRef, level: WallLevel, can: tuple[str, ...]) -> None:
    before, reason = session.store.goal(ref), "There is nothing to do just now."
    try:
        work(session, ref, level, can, lambda _: True, thorough=False)
    except Refused as refusal:
        if refusal.code != "workspace_busy":
            raise
        reason = refusal.message
    if session.store.goal(ref) is before:
        _sleep(session, ref, Decision("wait", "waiting", reason), longest_s=BUSY_S)


def _wait_for_more(session: Session, ref: GoalRef, can: tuple[str, ...], *, wait: bool) -> bool:
    """Sleep until there is something to do. False if there will be nothing, or nothing without the owner."""
    journal, asked = session.journal(ref), set[str]()
    while not session.observer.stop.is_set() and not journal.goal.finished:
        delivered = notify_owner(journal, session.home)
        if ask_at_a_gate(session, ref, asked):
            continue
        decision = _decide(session, ref, can)
        if decision.decision in ("run", "monitor"):
            return True
        if not (decision.unattended or wait):
            return False
        _sleep(session, ref, decision, longest_s=None if delivered else RETRY_S)
    return False


def ask_at_a_gate(session: Session, ref: GoalRef, asked: set[str]) -> bool:
    """Each gate once. True if the owner was there, and answered."""
    gate = next((g for g in session.store.goal(ref).open_gates if g.id not in asked and g.kind != "host"), None)
    if gate is None:
        return False
    asked.add(gate.id)
    if (answer := session.observer.answers(gate_view(gate, session.store.get_text))) is None:
        return False
    try:
        session.journal(ref).write_as_owner(answer)
    except (BadInput, Refused) as refusal:  # it may have been answered elsewhere meanwhile
        session.observer.notice(str(refusal))
    return True


def _decide(session: Session, ref: GoalRef, can: tuple[str, ...]) -> Decision:
    return should_run(session.store.goal(ref), session.clock.now(), Asker("runner", can))


def _sleep(session: Session, ref: GoalRef, decision: Decision, longest_s: float | None) -> None:
    """In naps against the clock, since one long sleep would not count the time that the machine is suspended."""
    clock, goal = session.clock, session.store.goal(ref)
    ends = [decision.next_check_at, longest_s and clock.now() + timedelta(seconds=longest_s)]
    until = min((end for end in ends if isinstance(end, datetime) and end > clock.now()), default=None)
    if until is None and decision.next_check_at:
        return
    doing = decision.reason + (f" Next look: {until.astimezone():%a %H:%M:%S}" if until else "")
    while not session.observer.stop.is_set() and session.store.goal(ref) is goal:
        left_s = (until - clock.now()).total_seconds() if until else clock.nap_s
        if left_s <= 0:
            return
        session.observer.working(goal, doing)
        clock.sleep(min(left_s, clock.nap_s))
