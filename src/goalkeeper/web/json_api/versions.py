"""A goal's versions. With hidden checks they are for owners only."""

from goalkeeper.goalfile.reader import read_text
from goalkeeper.goalfile.writer import goal_file
from goalkeeper.kernel.versions.revision import Change, changes
from goalkeeper.views.base import View
from goalkeeper.views.versions import RevisionView, VersionView
from goalkeeper.web.call import Call
from goalkeeper.web.json_api.fields import Count, Given, Key, Number
from goalkeeper.web.json_api.operation import GOAL, Operations

api = Operations()
VERSION = f"{GOAL}/versions/{{version}}"


class GoalFile(View, frozen=True):
    version: int
    file: str


class Reversal(Given, frozen=True):
    reason: str
    dry_run: bool = False


class NewVersion(Given, frozen=True):
    file: str
    reason: str
    base: Count | None = None
    dry_run: bool = False


@api.get(f"{GOAL}/versions", "viewer")
def list_versions(call: Call) -> list[VersionView]:
    """The versions, each with its author, reason and changes."""
    return call.goal().versions()


@api.get(VERSION, "viewer")
def read_version(call: Call, version: Number) -> GoalFile:
    """One version, as a goal file."""
    return GoalFile(version, goal_file(call.goal().spec(version), version))


@api.get(f"{VERSION}/diff/{{other}}", "viewer")
def compare_versions(call: Call, version: Number, other: Number) -> list[Change]:
    """What differs from one version to another."""
    goal = call.goal()
    found = changes(goal.spec(version), goal.spec(other))
    return goal.versions()[version].changes if other == version + 1 else found  # which knows of files pinned again


@api.post(f"{GOAL}/versions", "owner", slow=True)
def revise(call: Call, given: NewVersion, key: Key) -> RevisionView:
    """Make a new version from the text of a goal file, and see what the finished work is still worth.

    `base` is the version that the text was made from. If that is not the latest, it is a conflict.
    """
    goal, (spec, base) = call.goal(), read_text(given.file)
    return goal.revise(spec, given.reason, base=given.base or base, dry_run=given.dry_run, key=key)


@api.post(f"{VERSION}/revert", "owner", slow=True)
def revert(call: Call, version: Number, given: Reversal, key: Key) -> RevisionView:
    """Make a new version that reads as this one did."""
    return call.goal().revert(version, given.reason, dry_run=given.dry_run, key=key)
