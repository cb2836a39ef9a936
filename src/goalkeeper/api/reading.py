"""The operations that read a goal's current state, and the statuses of many goals at once."""

import os
import shlex
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from goalkeeper.api.operation import OnGoal, operation
from goalkeeper.errors import BadInput, GoalkeeperError, Refused
from goalkeeper.kernel.gates.state import Gate
from goalkeeper.kernel.goal import Goal
from goalkeeper.runner.attached.attachment import attachment_note
from goalkeeper.runner.session import Session
from goalkeeper.store import opening
from goalkeeper.store.records import GoalRef
from goalkeeper.views.checks import CheckView
from goalkeeper.views.ideas import IdeaView, waiting_ideas
from goalkeeper.views.state_file import HEADER, markdown
from goalkeeper.views.status import Status, StatusContext, by_urgency, status_of
from goalkeeper.views.todos import GateView, MonitorView, TodoView, gate_view, monitor_view, todo_views
from goalkeeper.workspace.project import PROJECTION

LATELY = timedelta(days=1)
FINISHED_SHOWN = 6


class StateReading(OnGoal):
    @operation("GET ", "viewer")
    def status(self) -> Status:
        """Show what needs you, what is verified and what it has cost."""
        session, goal = self._session, self._goal
        runner = session.runner_of(self._ref)
        selector = "" if session.goals_in_question() == [goal.id] else f" -g {goal.id}"
        # Only a pass is worth a look at every file: it must not be shown for files that it did not judge.
        vouches = goal.lifecycle == "complete" or any(map(goal.passes, goal.checks))
        changed = vouches and not runner and self._files_have_changed()
        above = session.store.goal(self._ref._replace(goal=goal.books.held_by)) if goal.books.held_by else None
        root = session.place.root if session.has_checkout else session.folder
        landed = _landed_tree(session, self._ref, goal)
        found = status_of(goal, StatusContext(session.clock.now(), str(root), runner, changed, selector, above, landed))
        attached = attachment_note(session, self._ref)
        return replace(found, notes=[attached, *found.notes]) if attached else found

    @operation("GET /todos", "viewer")
    def todos(self) -> list[TodoView]:
        """List the todos, and how each is known to be done."""
        return todo_views(self._goal, self._session.clock.now())

    @operation("GET /gates", "viewer")
    def gates(self) -> list[GateView]:
        """List the questions that wait for you."""
        goal = self._goal
        return [gate_for_caller(self._session, goal, gate) for gate in goal.gates.values() if gate.unanswered]

    @operation("GET /checks", "viewer")
    def checks(self) -> list[CheckView]:
        """List the checks, each with its author and its latest verdict."""
        return self.status().checks

    @operation("GET /monitors", "viewer")
    def monitors(self) -> list[MonitorView]:
        """List what the goal waits for outside."""
        return [monitor_view(monitor) for monitor in self._goal.monitors.values()]

    @operation("GET /proposals", "viewer")
    def proposals(self) -> list[IdeaView]:
        """List the side ideas and lessons that wait for you."""
        return waiting_ideas(self._goal)

    @operation()
    def refresh_state(self) -> Path:
        """Write ACTIVE_GOAL_STATE.md in the goal's workspace. From then on, runs keep it current."""
        path = self._state_file
        if os.path.lexists(path) and not _is_ours(path):
            message = f"{path} was not written by Goalkeeper, so it is left as it is."
            raise BadInput("not_ours", message, "Move it away.")
        text = markdown(self._goal, self.status(), self._session.clock.now())
        path.write_text(text, encoding="utf-8", errors="replace")
        return path

    def _keep_state_file_current(self) -> None:
        if _is_ours(self._state_file):
            self.refresh_state()

    @property
    def _state_file(self) -> Path:
        return self._session.place.in_worktree(self._goal.work.worktree).workspace / PROJECTION

    @property
    def _goal(self) -> Goal:
        return self._session.store.goal(self._ref)

    def _files_have_changed(self) -> bool:
        """Whether the checkout differs from the tree on record. A goal on a branch does not depend on the checkout."""
        if self._goal.branch or not self._session.has_checkout:
            return False
        try:
            return self._session.checkpoints(self._ref).scan().tree != self._goal.work.checkpoint.tree
        except GoalkeeperError:
            return True  # what cannot be looked at cannot be vouched for

    def _guard_hidden_checks(self) -> None:
        if any(check.hidden for check in self._goal.spec.checks):
            self._require_owner_to_see("hidden checks")

    def _require_owner_to_see(self, secret: str) -> None:
        try:
            self._session.require_owner()
        except Refused as refusal:
            message = f"This would show the goal's {secret}. {refusal.message}"
            raise Refused(refusal.code, message, refusal.hint) from None

    def _catch_up(self) -> None:
        from goalkeeper.api.workspace_calls import workspace_calls  # it loads the runner

        workspace_calls(self._session, self._ref).catch_up()


def gate_for_caller(session: Session, goal: Goal, gate: Gate) -> GateView:
    """The gate with all that an approval would put in force, unless that would show held-out tests to a non-owner."""
    is_secret = gate.asking and goal.holds_tests_out and session.caller.role != "owner"
    return gate_view(gate, session.store.get_text if gate.unanswered and not is_secret else None)


def attention_queue(session: Session) -> list[Status]:
    """Every unfinished goal of every project, with those that need the owner first."""
    projects = session.rows.projects() if opening.exists(session.home) else {}
    return by_urgency([status for project, root in projects.items() for status in statuses(session, project, root)])


def finished_lately(session: Session, project: str | None = None) -> list[Status]:
    """The goals that were completed within the last day, latest first: of one project, or of all."""
    if not opening.exists(session.home):
        return []
    now, roots = session.clock.now(), session.rows.projects()
    complete = (each for each in session.rows.standings() if each.lifecycle == "complete")
    lately = [each for each in complete if now - datetime.fromisoformat(each.at) < LATELY]
    refs = [each.ref for each in sorted(lately, key=lambda each: each.at, reverse=True)]
    refs = [ref for ref in refs if project in (None, ref.project)][:FINISHED_SHOWN]
    goals = {ref: session.reader.goal(ref) for ref in refs}
    return [
        status_of(goal, StatusContext(now, str(roots[ref.project]), landed=_landed_tree(session, ref, goal)))
        for ref, goal in goals.items()
    ]


def statuses(session: Session, project: str, root: Path, *, finished: bool = False) -> Iterator[Status]:
    """The statuses of a project's unfinished goals, or with `finished` of all, oldest first. No workspace is read."""
    lifecycles, now = session.rows.goals(project), session.clock.now()
    refs = [GoalRef(project, goal) for goal in lifecycles if finished or lifecycles[goal] in ("open", "paused")]
    goals = {ref: goal for ref, _, goal in session.reader.many(refs)}
    for ref in refs:
        selector = f" -g {ref.goal} --project {shlex.quote(str(root))}"
        runner, landed = session.runner_of(ref), _landed_tree(session, ref, goals[ref])
        yield status_of(goals[ref], StatusContext(now, str(root), runner, selector=selector, landed=landed))


def _landed_tree(session: Session, ref: GoalRef, goal: Goal) -> str | None:
    record = session.home.landed(*ref)
    return record.read_bytes().decode(errors="replace") if goal.branch and record.is_file() else None


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.readline(len(HEADER)) == HEADER.encode()
