"""Carrying a shared goal's files between machines, through the project's git remote.

Each machine adds to two chains of its own under refs/goalkeeper/goals/GOAL, so no push meets another's. The commits of
`files/MACHINE` hold checkpoints, and those of `commits/MACHINE` have the repository's own commits as parents. They are
two so that the checkpoints' git directory can take the first without the repository's history.
"""

import json
import os
from collections.abc import Callable, Collection, Mapping
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from goalkeeper.errors import NeedsOwner, StoreError
from goalkeeper.kernel.course.events import CommitTakenIn
from goalkeeper.kernel.course.state import Course
from goalkeeper.kernel.evidence.state import Proposal
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lanes.commands import Land, RebaseLane
from goalkeeper.kernel.versions.revising import Revision
from goalkeeper.kernel.walk import values_in
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.workspace import lock
from goalkeeper.workspace.git import staging
from goalkeeper.workspace.git.command import Git, disk_errors
from goalkeeper.workspace.git.commits import repository_of
from goalkeeper.workspace.git.objects import Objects
from goalkeeper.workspace.remote import Remote, RemoteError

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


class GitObject(NamedTuple):
    kind: str  # "tree" or "staged" in the checkpoints, or "commit" in the user's repository
    oid: str


def objects_named_by(*records: object) -> set[GitObject]:
    named: list[tuple[str, str | None]] = []
    for value in values_in(records):
        match value:
            case Checkpoint():
                named += [("tree", value.tree), ("commit", value.head), ("staged", value.staged)]
            case Proposal():
                named += [("tree", value.tree), ("tree", value.without)]
            case RebaseLane():
                named += [("tree", value.tree), ("commit", value.head)]
            case Land():
                named += [("commit", value.commit)]
            case CommitTakenIn() | Course():
                named += [("tree", value.base)]
            case Revision():
                named += [("tree", tree) for tree in value.incoming or ()]
    return {GitObject(kind, oid) for kind, oid in named if oid}


def objects_in_use(goal: Goal, lane: str | None = None) -> set[GitObject]:
    """The objects that the trunk and that lane need or, with no lane named, that any lane does."""
    lanes = [work for name, work in goal.lanes.items() if lane in (None, name)]
    turns = [turn for turn in goal.turns.values() if lane in (None, turn.lane)]
    incoming = {GitObject("tree", tree) for tree in goal.revision.incoming or ()}
    return objects_named_by(goal.work, lanes, turns, goal.evidence.proposals, goal.course) | incoming


def team_remote(checkout: Path, env: Mapping[str, str]) -> Remote:
    return Remote(checkout, env.get("GOALKEEPER_REMOTE") or "origin", env)


@cache
def _known(git_dir: Path, goal: str) -> set[GitObject]:
    """What this process knows to be both here and on the remote."""
    return set()


class GitSync:
    def __init__(
        self, checkout: Path, objects: Objects, env: Mapping[str, str], goal: str, branch: str, machine: str
    ) -> None:
        self._checkout = checkout
        self._objects = objects
        self._env = env
        self._branch = branch
        self._machine = machine
        self._refs = f"refs/goalkeeper/goals/{sha256(goal.encode()).hexdigest()[:16]}"
        self._remote = team_remote(checkout, env)
        self._known = _known(objects.git.git_dir, goal)
        self._tracking = f"refs/remotes/{self._remote.name}/{branch}"

    @cached_property
    def _clone(self) -> Git:
        return repository_of(self._checkout).git

    def send(self, *records: object) -> None:
        """Pushes the objects that these records name. Call it first, so that whatever the log names can be fetched."""
        if new := objects_named_by(*records) - self._known:
            self._exchange(lambda: self._push(new))
            self._known |= new

    def receive(self, goal: Goal, lane: str | None) -> None:
        """Fetches if the trunk or that lane lacks any object. One fetch brings all that was recorded before it."""
        if not objects_in_use(goal, lane) <= self._known:
            self.fetch()
            self._known |= objects_in_use(goal)

    def fetch(self) -> None:
        self._exchange(self._fetch)

    def publish(self, commit: str) -> None:
        """The branch only moves forward, so a worker that is behind the times can do it no harm."""
        if (published := GitObject("published", commit)) not in self._known:
            self._exchange(lambda: self._publish(commit))
            self._known.add(published)

    def _push(self, items: set[GitObject]) -> None:
        store, links = self._objects.git, []
        if rows := self._rows_of(items):
            links.append(self._link(store, "files", store.run("mktree", stdin=rows).decode().strip(), ()))
        if commits := sorted(item.oid for item in items if item.kind == "commit"):
            links.append(self._link(self._clone, "commits", _EMPTY_TREE, commits))
        lent = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": json.dumps(str(store.git_dir / "objects"), ensure_ascii=False)}
        team_remote(self._checkout, {**self._env, **lent}).push(*(f"{commit}:{ref}" for _, ref, commit in links))
        for git, ref, commit in links:
            git.run("update-ref", ref, commit)

    def _rows_of(self, items: set[GitObject]) -> bytes:
        staged = [item.oid for item in items if item.kind == "staged"]
        blobs = {*staged, *(oid for record in staged for oid in staging.blobs_of(self._objects, record))}
        rows = [f"040000 tree {item.oid}\t{item.oid}\n" for item in items if item.kind == "tree"]
        return "".join(rows + [f"100644 blob {oid}\t{oid}\n" for oid in blobs]).encode()

    def _link(self, git: Git, chain: str, tree: str, parents: Collection[str]) -> tuple[Git, str, str]:
        """A new chain starts from the others, so that git does not send again what the remote has."""
        ref = f"{self._refs}/{chain}/{self._machine}"
        listed = git.line("for-each-ref", "--format=%(refname) %(objectname)", f"{self._refs}/{chain}/").split()
        tips = dict(zip(listed[::2], listed[1::2], strict=True))
        before = [tips[ref]] if ref in tips else tips.values()
        flags = (flag for parent in dict.fromkeys([*before, *parents]) for flag in ("-p", parent))
        return git, ref, git.line("commit-tree", "--no-gpg-sign", *flags, "-m", "Checkpoints", tree)

    def _fetch(self) -> None:
        branch = f"+refs/heads/{self._branch}*:{self._tracking}*"  # a pattern, because it may not be there yet
        self._remote.fetch(f"+{self._refs}/*:{self._refs}/*", branch)
        plain = {"PATH": self._env.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
        from_clone = Remote(self._objects.git.git_dir, str(self._checkout), plain)
        from_clone.fetch(f"+{self._refs}/files/*:{self._refs}/files/*")

    def _publish(self, commit: str) -> None:
        if self._clone.succeeds("merge-base", "--is-ancestor", commit, self._tracking):
            return
        self._remote.push(f"{commit}:refs/heads/{self._branch}")
        self._clone.run("update-ref", self._tracking, commit)

    def _exchange(self, act: Callable[[], None]) -> None:
        """Tries again after a fetch, since the remote may only be further on than this machine knew."""
        try:
            with disk_errors(), lock.in_turn(self._objects.git.git_dir / "git_sync"):
                try:
                    act()
                except RemoteError:
                    self._fetch()
                    act()
        except RemoteError as error:
            if error.refused and self._branch in error.message and "remote rejected" not in error.message:
                message = f"The branch {self._branch} on {self._remote.name} has commits that Goalkeeper did not make."
                hint = "Keep them under another name and delete that branch, which is then made again."
                raise NeedsOwner("branch_moved", message, hint) from error
            raise StoreError(error.code, error.message, error.hint) from error  # this machine's, and not the goal's
