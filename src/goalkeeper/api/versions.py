"""The operations on a goal's versions. With hidden checks they are for owners only."""

from typing import Annotated

from msgspec.structs import replace

from goalkeeper.api.operation import Arg, Count, DryRun, Number, operation
from goalkeeper.api.reading import StateReading
from goalkeeper.errors import Refused
from goalkeeper.goalfile.reader import read_text
from goalkeeper.goalfile.writer import goal_file
from goalkeeper.kernel.spec import GoalSpec, Requirement
from goalkeeper.kernel.todos.commands import unused_id
from goalkeeper.kernel.validate import OBJECTIVE_BYTES, validate_text
from goalkeeper.kernel.versions.revision import Change, Source, changes
from goalkeeper.store.records import Key
from goalkeeper.views.base import View
from goalkeeper.views.versions import RevisionView, VersionView, version_in, versions_of

Reason = Annotated[str, Arg("why, for the log and for the agent", "TEXT", "--reason")]


class GoalFile(View, frozen=True):
    version: int
    file: str


class Versions(StateReading):
    @operation("GET /versions", "viewer")
    def versions(self) -> list[VersionView]:
        """List the versions, each with its author, its reason and its changes."""
        self._guard_hidden_checks()
        return [version.view for version in versions_of(self._session.store, self._ref)]

    def spec(self, version: int | None = None) -> GoalSpec:
        """The goal as it was declared in that version, or in the latest."""
        self._guard_hidden_checks()
        known = versions_of(self._session.store, self._ref)
        return version_in(known, len(known) if version is None else version).spec

    @operation("GET /versions/{version}", "viewer")
    def as_file(self, version: Annotated[Number | None, Arg("the version (default: the latest)")] = None) -> GoalFile:
        """Print the goal as a goal file."""
        number = self._goal.version if version is None else version
        return GoalFile(number, goal_file(self.spec(number), number))

    @operation("GET /versions/{version}/diff/{other}", "viewer")
    def compare(self, old: Number, new: Number) -> list[Change]:
        """List what differs from one version to another."""
        found = changes(self.spec(old), self.spec(new))
        return self.versions()[old].changes if new == old + 1 else found  # only the log knows of files pinned again

    @operation("POST /versions", "owner", slow=True)
    def revise_from_text(
        self,
        file: Annotated[str, Arg("the text of a goal file")],
        reason: Reason,
        *,
        base: Annotated[Count | None, Arg("the version that it was made from, which must be the latest")] = None,
        dry_run: DryRun = False,
        key: str | None = None,
    ) -> RevisionView:
        """Make a new version, and see what the finished work is still worth."""
        spec, named_base = read_text(file)
        return self.revise(spec, reason, base=base or named_base, dry_run=dry_run, key=key)

    def revise(
        self, spec: GoalSpec, reason: str, *, base: int | None = None, dry_run: bool = False, key: str | None = None
    ) -> RevisionView:
        """`base` is the version that `spec` was made from. If it is not the latest, that is a conflict."""
        return self._revise(spec, "file", reason, base, dry_run, Key.of(key, "revise", self.id, spec, reason))

    def revise_plan(
        self, read: GoalSpec, reason: str, *, dry_run: bool = False, key: str | None = None
    ) -> RevisionView:
        """Take a new text of the goal's plan, as `read_plan` gives it. The checks and the settings stay."""
        from goalkeeper.runner.declaring import plans

        goal = self._goal
        spec = plans.fitted(self._session, plans.revised(goal, self.spec(goal.version), read))
        return self._revise(spec, "file", reason, goal.version, dry_run, Key.of(key, "revise", self.id, read, reason))

    @operation("POST /reopen", "owner", slow=True)
    def reopen(
        self, change: Annotated[str, Arg("what is still to change", "TEXT")], *, key: str | None = None
    ) -> RevisionView:
        """Nearly, but change this: go on with a complete goal, which keeps its work, its checks and its notes.

        The change becomes one more requirement, so the old evidence does not pass for proof of it.
        """
        goal, request = self._goal, Key.of(key, "reopen", self.id, change)
        if goal.lifecycle != "complete" and not self._session.store.recall(self._ref.project, request):
            hint = "Start a new one." if goal.finished else 'To tell its agent something: goalkeeper note "TEXT"'
            raise Refused("not_complete", f"Goal {goal.id!r} is {goal.lifecycle}, so it cannot be reopened.", hint)
        validate_text("The change", change, OBJECTIVE_BYTES)
        spec = self.spec(goal.version)
        name = unused_id("change", {*goal.todos, *(each.id for each in spec.all_requirements)})
        spec = replace(spec, requirements=(*spec.all_requirements, Requirement(name, change.strip())))
        return self._revise(spec, "file", change, goal.version, False, request)

    @operation("POST /versions/{version}/revert", "owner", slow=True)
    def revert(
        self,
        version: Annotated[Number, Arg("see `goalkeeper goal log`")],
        reason: Reason,
        *,
        dry_run: DryRun = False,
        key: str | None = None,
    ) -> RevisionView:
        """Make a new version that reads as an earlier one did."""
        request, latest = Key.of(key, "revert", self.id, version, reason), self._goal.version
        return self._revise(self.spec(version), "revert", reason, latest, dry_run, request)

    def _revise(
        self, spec: GoalSpec, source: Source, reason: str, base: int | None, dry_run: bool, key: Key | None
    ) -> RevisionView:
        from goalkeeper.api import revising

        revision = revising.revise(self._session, self._ref, spec, source, reason, base, dry_run=dry_run, key=key)
        if not dry_run:
            self._catch_up()
        return revision
