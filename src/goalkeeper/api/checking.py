"""The operations on a goal's checks, its evidence and its files. Most take the workspace for a moment."""

import os
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Annotated

from goalkeeper.api.operation import Arg, Count, Name, Names, Number, operation
from goalkeeper.api.reports import LogReading
from goalkeeper.api.workspace_calls import OnThisMachine, workspace_calls
from goalkeeper.errors import BadInput, Interrupted, Refused
from goalkeeper.kernel.evidence.authority import RemoveCheck
from goalkeeper.kernel.evidence.records import AttachEvidence
from goalkeeper.kernel.evidence.state import Reference
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.team.request import WorkerRequest
from goalkeeper.kernel.todos.commands import known_todo
from goalkeeper.kernel.validate import TITLE_BYTES, validate_text
from goalkeeper.kernel.workspace.state import Rollback
from goalkeeper.runner.acceptance import setting_aside
from goalkeeper.runner.files import rewind
from goalkeeper.runner.results import references
from goalkeeper.runner.results.proposals import sources_in
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.views.audit import AuditReport, audit_of
from goalkeeper.views.checks import Verification, verification_of
from goalkeeper.views.landing import Landing

AUDIT_TRIALS = 40


class Checking(LogReading):
    @operation("POST /verify", "owner", slow=True)
    def verify(self, *, key: str | None = None) -> Verification:
        """Run the checks now."""
        self._guard_hidden_checks()
        self._workspace.verify(Key.of(key, "verify", self.id))
        return verification_of(self._goal, self._session.store.get_text)

    @operation("POST /audit", "owner", slow=True)
    def audit_checks(
        self,
        checks: Annotated[Names, Arg("the ids of the checks (default: all)", "CHECK")] = (),
        *,
        files: Annotated[
            Names, Arg("a file or folder to spoil (default: what the agent wrote)", "PATH", "--file", several=True)
        ] = (),
        limit: Annotated[Count | None, Arg(f"the most trials to run (default: {AUDIT_TRIALS})")] = None,
    ) -> AuditReport:
        """See whether the checks can fail, and what they miss.

        The checks run on spoiled copies of the work, and nothing is changed.
        """
        from goalkeeper.runner.acceptance import auditing

        self._session.require_owner()
        if limit is not None and limit < 1:
            raise BadInput("bad_limit", f"An audit cannot be held to {limit} trials.", "Give a limit of 1 or more.")
        paths = [_in_workspace(self._session, file) for file in files]
        with self._workspace.for_reading("an audit of") as trunk:
            try:
                findings = auditing.audit(trunk, _chosen(trunk.goal, checks), paths, limit or AUDIT_TRIALS)
                return audit_of(trunk.goal, findings, trunk.level)
            except (BadInput, Interrupted) as error:
                stopped = error
        raise stopped  # only now, since a workspace that an error lets go of leaves a finished goal's worktree behind

    @operation("POST /checks/{check}/remove", "owner", slow=True)
    def remove_check(
        self,
        check: Annotated[str, Arg("see `goalkeeper check list`")],
        reason: Annotated[str, Arg("why; the review package tells of it", "TEXT", "--reason")],
        *,
        key: str | None = None,
    ) -> None:
        """Remove a check, with a reason."""
        self._write(RemoveCheck(check, reason), key)
        self._catch_up()

    @operation(slow=True)
    def set_aside(
        self,
        tests: Annotated[Names, Arg("a test or a file (default: all that still fail)", "TEST")] = (),
        *,
        key: str | None = None,
    ) -> list[str]:
        """Stop counting tests that were red before the goal began."""
        names = setting_aside.set_aside(self._session, self._ref, tests, key)
        self._catch_up()
        return names

    @operation("POST /repin", "owner", slow=True)
    def repin(self, *, key: str | None = None) -> None:
        """Pin the protected files that you changed."""
        self._session.require_owner()
        self._workspace.repin(Key.of(key, "repin", self.id))

    @operation("POST /evidence", "owner", slow=True)
    def attach_evidence(
        self,
        reference: Annotated[Name, Arg("commit:REV, file:PATH[:LINE], url:URL, ci:URL, or owner:WORDS to confirm")],
        *,
        requirement: Annotated[Name | None, Arg("what it shows; needed if the goal has several", "ID")] = None,
        todo: Annotated[Name | None, Arg("attach it to a todo instead", "ID")] = None,
        key: str | None = None,
    ) -> None:
        """Attach a commit, a file, a URL, a CI run or your confirmation.

        A confirmation makes a requirement `approved` for the files as they are.
        """
        if todo is not None and requirement is not None:
            raise BadInput("usage", "Evidence is for a requirement or for a todo.", "Name one of them.")
        request = Key.of(key, "attach", self.id, reference, todo, requirement)
        if not self._session.store.recall(self._ref.project, request):
            command = _attachment(self._session, self._ref, reference, todo, requirement)
            self._session.journal(self._ref).write_as_owner(command, request)
            if command.reference.kind == "owner":
                self._catch_up()

    @operation("POST /rollback", "owner", slow=True)
    def rollback(
        self, to_turn: Annotated[Number, Arg("the turn; 0 is the start", "TURN", "--to")], *, key: str | None = None
    ) -> Rollback:
        """Put the workspace as it was after a turn. Your own changes stay."""
        self._session.require_owner()
        rewind.require_turn(self._goal, to_turn)
        return self._workspace.roll_back(to_turn, Key.of(key, "rollback", self.id, to_turn))

    @operation("POST /todos/{todo}/undo", "owner", slow=True, reply_key="files")
    def undo_todo(self, todo: Annotated[str, Arg("a todo that was dropped")], *, key: str | None = None) -> list[str]:
        """Revert the changes of a todo that was dropped, and list their files."""
        self._session.require_owner()
        if known_todo(self._goal, todo).state != "dropped":
            hint = "Drop it first, or use `goalkeeper rollback`."
            raise Refused("todo_live", f"Todo {todo!r} is still part of the goal.", hint)
        return self._workspace.undo(WorkerRequest("undo", todo=todo), Key.of(key, "undo", self.id, todo))

    @operation("POST /turns/{turn}/undo", "owner", slow=True, reply_key="files")
    def undo_turn(self, turn: Annotated[Number, Arg("the turn")], *, key: str | None = None) -> list[str]:
        """Revert one turn's changes, keep those of later turns, and list the files."""
        self._session.require_owner()
        return self._workspace.undo(WorkerRequest("undo", turn), Key.of(key, "undo turn", self.id, turn))

    @operation("POST /pull-request", "owner", slow=True)
    def open_pull_request(
        self,
        *,
        base: Annotated[Name | None, Arg("default: the repository's default branch", "BRANCH")] = None,
        remote: Annotated[Name | None, Arg("default: upstream if there is one, or else origin", "NAME")] = None,
        repo: Annotated[Name | None, Arg("its web address, if the remote's URL hides it", "URL")] = None,
        key: str | None = None,
    ) -> None:
        """Have the goal finish as a pull request on GitHub or GitLab, and open that now if the work is done.

        A complete goal is opened again until the merge, so that reviews and failed CI can come back as todos.
        """
        from goalkeeper.runner.outside import pull_request  # it loads the loop and the forges

        given = {name: value for name, value in (("base", base), ("remote", remote), ("repository", repo)) if value}
        pull_request.ask_for(self._session, self._ref, given, Key.of(key, "pull-request", self.id, given))
        pull_request.open_now(self._session, self._ref)

    @operation("POST /land", "owner", slow=True)
    def land(self, *, squash: Annotated[bool, Arg("as one commit, in your name")] = False) -> Landing:
        """Put the goal's branch on yours, around your uncommitted work."""
        self._session.require_owner()
        return self._workspace.land(squash=squash)

    @property
    def _workspace(self) -> OnThisMachine:
        return workspace_calls(self._session, self._ref)


def _chosen(goal: Goal, names: Sequence[str]) -> list[CheckSpec]:
    if unknown := [name for name in names if name not in goal.checks]:
        hint = f"Choose from: {', '.join(goal.checks)}." if goal.checks else "It has none: leave the name out."
        raise BadInput("unknown_id", f"Goal {goal.id!r} has no check {unknown[0]!r}.", hint)
    return [check for check in goal.spec.checks if not names or check.id in names]


def _in_workspace(session: Session, file: str) -> str:
    root = session.place.workspace.resolve()
    path = Path(os.path.normpath(session.folder.resolve() / file))
    path = path if path.is_relative_to(root) else path.resolve()  # the project may be reached through a link
    if not path.is_relative_to(root):
        raise BadInput("no_such_file", f"{file} is outside the project in {root}.", "Name a file of the project.")
    return path.relative_to(root).as_posix()


def _attachment(session: Session, ref: GoalRef, text: str, todo: str | None, requirement: str | None) -> AttachEvidence:
    """The reference is resolved against the files as they are, also while a runner holds them."""
    session.require_owner()
    goal, checkpoints = session.store.goal(ref), session.checkpoints(ref)
    if not (todo or requirement) and len(goal.spec.all_requirements) > 1:
        raise BadInput("usage", "Evidence is for a requirement or a todo.", "Name one with --requirement or --todo.")
    requirement = requirement or (None if todo else goal.spec.all_requirements[0].id)
    tree = goal.work.checkpoint.tree if goal.branch else checkpoints.scan().tree
    if text.startswith("owner:"):
        validate_text("The confirmation", words := text.removeprefix("owner:").strip(), TITLE_BYTES)
        digest = sha256(f"{session.caller}\0{tree}\0{words}".encode()).hexdigest()
        return AttachEvidence(Reference("owner", session.caller.name, digest, words), tree, todo, requirement)
    sources = sources_in(session.journal(ref), checkpoints, session.env, tree, goal.work.verdicts.values())
    return AttachEvidence(references.resolve(text, sources), tree, todo, requirement)
