"""Making a new version of a goal: pinning its checks, and working out what becomes of its todos."""

from contextlib import suppress

from msgspec.structs import replace

from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.decide import decide
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.kernel.validate import OBJECTIVE_BYTES, validate_text
from goalkeeper.kernel.versions.events import GoalRevised
from goalkeeper.kernel.versions.revising import Effects, Revise, Revision, require_latest
from goalkeeper.kernel.versions.revision import Source, completed, in_force
from goalkeeper.providers import calendar
from goalkeeper.runner import refresh, start
from goalkeeper.runner.declaring import openings
from goalkeeper.runner.declaring.first_runs import reporting_to
from goalkeeper.runner.declaring.revision import Pinned, pin_revision
from goalkeeper.runner.files.history import TodoChange, changes_by_todos
from goalkeeper.runner.recovery import take_workspace
from goalkeeper.runner.session import Session
from goalkeeper.runner.workspaces import locked
from goalkeeper.sandbox.level import level_for_checks
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.team.own_edits import OwnEdits
from goalkeeper.views import versions
from goalkeeper.views.versions import FateView, RevisionView
from goalkeeper.workspace.git.repository import Repository

_REVERT_KEEPS_FILES = "A revert changes no file. Put back those that `goalkeeper goal diff` names, then revert again."


def revise(
    session: Session,
    ref: GoalRef,
    spec: GoalSpec,
    source: Source,
    reason: str,
    base: int | None,
    *,
    dry_run: bool,
    key: Key | None,
) -> RevisionView:
    session.require_owner()
    goal, known = session.store.goal(ref), versions.versions_of(session.store, ref)
    if receipt := session.store.recall(ref.project, key):
        made = next(event for event in receipt.events if isinstance(event, GoalRevised))
        return RevisionView(goal.id, made.number, False, known[made.number - 1].view.changes, [], [], [], [])
    # A file that names no version is taken to know those that came from a file, and no other.
    base = base or max(version.view.version for version in known if version.view.source in ("start", "file"))
    require_latest(goal, base)
    before = known[-1].spec
    after = completed(spec, before)
    _validate(session, ref, spec, before, after, reason)
    if not (dry_run or goal.shared):
        _take_in_edits(session, ref)
    goal = session.store.goal(ref)
    edits = _edits_in_the_clone(session, goal, ref) if goal.shared else None
    pinned = _pin(session, ref, goal, Effects(goal, before, after).declared, edits.since if edits else None)
    if after == before and not pinned.checks and pinned.scripts == goal.scripts:
        hint = "Edit the goal, then revise it." if source == "file" else _REVERT_KEEPS_FILES
        raise BadInput("no_change", f"This reads the same as version {goal.version}.", hint)
    schedule, now = after.schedule, session.clock.now()
    next_at = (
        calendar.next_time(schedule.cron, schedule.timezone, now) if schedule and schedule != before.schedule else None
    )
    revision = Revision(before, after, source, reason, pinned.checks, pinned.scripts, pinned.repinned, pinned.incoming)
    command, goal = Revise(base, revision, next_at), session.store.goal(ref)
    if edits and not dry_run:
        session.workspaces(ref).git_sync(goal.id, goal.branch).send(command)
    journal = session.journal(ref)
    events = decide(goal, command, session.caller, now) if dry_run else journal.write_as_owner(command, key).events
    if edits and not dry_run:
        edits.note_taken(pinned.taken)
    [revised] = [event for event in events if isinstance(event, GoalRevised)]
    return RevisionView(
        goal=goal.id,
        version=revised.number,
        dry_run=dry_run,
        changes=versions.changes_with(revised, before, revised.declared or before),
        todos=_with_orphans_work(session, ref, versions.fate_views(goal, events, revised)),
        lapsed=versions.lapses_in(goal, events),
        gates=versions.questions_in(events),
        warnings=pinned.warnings + versions.uncovering(before, revised.spec),
    )


def _validate(session: Session, ref: GoalRef, asked: GoalSpec, before: GoalSpec, after: GoalSpec, reason: str) -> None:
    goal = session.store.goal(ref)
    validate_text("The reason", reason, OBJECTIVE_BYTES)
    if goal.lifecycle == "cancelled":
        raise Refused(
            "goal_finished", f"Goal {goal.id!r} is cancelled.", "Start a new one with `goalkeeper start-goal`."
        )
    if asked.id not in (None, goal.id, before.id):
        raise BadInput("bad_revision", f"This is the goal {asked.id!r}, not {goal.id!r}.", "A revision keeps the id.")
    start.require_usable(session, Effects(goal, before, after).declared)
    spec = in_force(goal.spec, before, after)
    runner = session.runner_of(ref) if goal.held_turns() else None
    if runner and (spec.host.name, spec.wall, spec.agents) != (goal.spec.host.name, goal.spec.wall, goal.spec.agents):
        hint = "Pause the goal first, or leave those as they are."
        raise Refused("turn_open", "The host, the wall and `agents` cannot change while a turn runs.", hint)


def _edits_in_the_clone(session: Session, goal: Goal, ref: GoalRef) -> OwnEdits:
    workspaces = session.workspaces(ref)
    workspaces.receive(goal)
    return OwnEdits(workspaces, goal.id, goal.work.checkpoint)


def _take_in_edits(session: Session, ref: GoalRef) -> None:
    """Records the owner's edits as theirs. A runner that holds the workspace sees to that itself."""
    if not session.store.goal(ref).held_turns():
        with suppress(Refused), take_workspace(session, ref, "a revision of") as trunk:
            if not trunk.goal.is_unjudged(trunk.name):
                refresh.require_owner_edits_in(trunk)


def _pin(session: Session, ref: GoalRef, goal: Goal, after: GoalSpec, since: str | None) -> Pinned:
    checkout = session.workspaces(ref).checkout(after, goal.work.lent)
    workspace, keep_going = checkout.aside(checkout.folder / "aside"), reporting_to(session.observer, "checking")
    with locked(workspace.folder, session.home, f"a revision of goal {goal.id}", patience_s=600):
        verifier = workspace.verifier(session.store, level_for_checks(goal.spec.wall), keep_going)
        pinned = pin_revision(verifier, goal, after, since)
    if any(check.proof for check in pinned.checks.values()):
        openings.require_nothing_refused(workspace.confinement)
    return pinned


def _with_orphans_work(session: Session, ref: GoalRef, fates: list[FateView]) -> list[FateView]:
    steps = changes_by_todos(session.store, ref) if any(each.fate == "orphaned" for each in fates) else []
    return [_with_its_work(session, ref, each, steps) if each.fate == "orphaned" else each for each in fates]


def _with_its_work(session: Session, ref: GoalRef, orphan: FateView, steps: list[TodoChange]) -> FateView:
    checkpoints = session.checkpoints(ref)
    own, repository = [step for step in steps if step.todo == orphan.id], Repository.at(checkpoints.root)
    commits = [c for s in own if repository for c in reversed(repository.commits(s.after.head, [s.before.head]))]
    files = {path for step in own for path in checkpoints.changes(step.before.tree, step.after.tree)}
    return replace(orphan, commits=commits, files=sorted(files))
