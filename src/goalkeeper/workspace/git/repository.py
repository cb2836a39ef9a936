"""The user's own repository: where HEAD is and what is staged, and moving both."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from goalkeeper.errors import NeedsOwner, StoreError
from goalkeeper.workspace import disk
from goalkeeper.workspace.git.command import Git, as_fields
from goalkeeper.workspace.git.objects import ABSENT, SUBMODULE, Change, Entry, Objects, parse_changes
from goalkeeper.workspace.project import git_dir_of, pointed_at

SIGNING_S = 60  # nobody may be there to type a passphrase
_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}
_LEFT_BY_A_KILL = ("index.lock", "HEAD.lock", "sequencer", "MERGE_MSG", "MERGE_MODE")
_COMMIT = re.compile(rb"[0-9a-f]{40}\n")
_REFLOG_MESSAGE = "goalkeeper: rollback"


class Repository:
    def __init__(self, root: Path, git_dir: Path) -> None:
        self.root = root
        self.git_dir = git_dir
        self.git = Git(git_dir, root)
        self.objects = Objects(self.git)

    @classmethod
    def at(cls, root: Path) -> "Repository | None":
        """The repository whose top is `root`."""
        git_dir = git_dir_of(root)
        return cls(root, git_dir) if git_dir and os.path.isfile(git_dir / "HEAD") else None

    @property
    def common_dir(self) -> Path:
        """Where the objects, refs and configuration are, which linked worktrees share."""
        return pointed_at(self.git_dir / "commondir") or self.git_dir

    def head(self, *, exists: bool = False) -> str | None:
        with suppress(OSError):  # a branch is mostly a plain file, and reading that saves starting git
            branch = None if exists else self.branch()
            if branch and _COMMIT.fullmatch(named := (self.common_dir / "refs/heads" / branch).read_bytes()):
                return named.decode().rstrip()
        return self._resolve("HEAD^{commit}" if exists else "HEAD")

    def branch(self) -> str | None:
        with suppress(OSError):
            named = os.fsdecode((self.git_dir / "HEAD").read_bytes()).rstrip("\n")
            if named.startswith("ref: refs/heads/") and not named.endswith("/.invalid"):  # as a reftable has it
                return named.removeprefix("ref: refs/heads/")
        return self.git.line("symbolic-ref", "-q", "HEAD", ok=(0, 1)).removeprefix("refs/heads/") or None

    def tip(self, branch: str) -> str | None:
        return self._resolve(f"refs/heads/{branch}")

    def tree_of(self, commit: str | None) -> str:
        if commit is None:
            return self.git.line("hash-object", "-t", "tree", "--stdin")
        return self.git.line("rev-parse", "--verify", f"{commit}^{{tree}}")

    def files(self, commit: str | None) -> Mapping[str, Entry]:
        return self.objects.files(commit) if commit else {}

    def staged(self, head: str | None) -> dict[str, Change]:
        """How the index differs from `head`. A file with a merge conflict counts as absent."""
        options = ("--cached", "-z", "--ita-invisible-in-index", "--ignore-submodules=none")
        return parse_changes(self.git.fields("diff-index", *options, head or self.tree_of(None), "--"))

    def submodules(self) -> list[str]:
        rows = self.git.fields("ls-files", "-z", "--stage")
        return [row.partition("\t")[2] for row in rows if row.startswith(SUBMODULE)]

    def commits(self, tip: str | None, without: Iterable[str | None], *options: str) -> list[str]:
        """The history of `tip` less that of `without`, newest first."""
        if tip is None:
            return []
        excluded = [f"^{commit}" for commit in without if commit]
        return self.git.line("rev-list", "--topo-order", tip, *excluded, *options, "--").split()

    def unfinished_operation(self) -> str | None:
        return next((name for marker, name in _OPERATIONS.items() if (self.git_dir / marker).exists()), None)

    def require_at_rest(self, consequence: str) -> None:
        if operation := self.unfinished_operation():
            raise NeedsOwner(
                "git_operation_unfinished",
                f"A git {operation} is under way in {self.root}, so {consequence}.",
                f"Finish it or run `git {operation} --abort`, then try again.",
            )

    @cached_property
    def identity(self) -> tuple[str, str]:
        """The owner's name and address, or Goalkeeper's if they have set none."""
        name = os.environ.get("GIT_AUTHOR_NAME") or self._setting("user.name") or "Goalkeeper"
        return name, os.environ.get("GIT_AUTHOR_EMAIL") or self._setting("user.email") or "goalkeeper@localhost"

    @cached_property
    def signs(self) -> bool:
        return self._setting("--type=bool", "commit.gpgSign") == "true"

    def commit(
        self, tree: str, parent: str | None, message: str, *also: str, sign: bool = True, date: str | None = None
    ) -> str:
        """A commit of the owner's that is on no branch yet. `also` are a merge's other parents. No hook runs."""
        parents = [word for each in (parent, *also) if each for word in ("-p", each)]
        who = dict(zip(("NAME", "EMAIL", "DATE"), (*self.identity, date), strict=True))
        variables = {f"GIT_{role}_{key}": it for role in ("AUTHOR", "COMMITTER") for key, it in who.items() if it}
        git, text = Git(self.git_dir, self.root, variables=variables), os.fsencode(message.rstrip("\n") + "\n")
        if not (sign and self.signs):
            return git.run("commit-tree", "--no-gpg-sign", *parents, tree, stdin=text).decode().strip()
        try:
            return git.run("commit-tree", "-S", *parents, tree, stdin=text, timeout_s=SIGNING_S).decode().strip()
        except StoreError as error:
            hint = "Unlock your signing key, then run again."
            raise NeedsOwner("signing_failed", f"A commit could not be signed. {error.message}", hint) from None

    def keep(self, commit: str) -> None:
        self.git.run("update-ref", f"refs/goalkeeper/kept/{commit}", commit)

    def move_head(self, branch: str | None, commit: str | None) -> None:
        ref = f"refs/heads/{branch}" if branch else "HEAD"
        update = (ref, commit) if commit else ("-d", ref)
        self.git.run("update-ref", "--no-deref", "-m", _REFLOG_MESSAGE, *update)
        if branch and branch != self.branch():
            self.git.run("symbolic-ref", "-m", _REFLOG_MESSAGE, "HEAD", ref)

    def advance_head(self, old: str | None, new: str) -> None:
        """Move HEAD from `old`.

        git checks that under its lock, so a commit that the owner makes meanwhile is not lost.
        """
        self.git.run("update-ref", "-m", "goalkeeper: land", "HEAD", new, old or "")

    def stage(self, changes: Mapping[str, Change]) -> None:
        """Set these entries of the index, and leave the others as they are."""
        rows = []
        for path, (old, new) in sorted(changes.items(), key=lambda change: change[1].new is not None):
            entry = new or Entry(ABSENT, old.oid if old else "")
            rows.append(f"{entry.mode} {entry.oid}\t{path}\0")
        self._unfiltered().run("update-index", "-z", "--index-info", stdin=os.fsencode("".join(rows)))

    def reset_to(self, commit: str | None, branch: str | None, absent: Collection[str] = ()) -> None:
        """Put HEAD and the index there, and drop whatever git had under way. Not for the owner's checkout."""
        for name in (*_OPERATIONS, *_LEFT_BY_A_KILL):
            disk.destroy(str(self.git_dir / name))
        if branch:  # an agent's refs may be in the way
            for path in (*reversed(list(disk.parents(ref := f"refs/heads/{branch}"))), ref):
                if path == ref or not disk.is_folder(self.git_dir / path):
                    disk.destroy(str(self.git_dir / path))
            if commit:
                disk.write(self.git_dir / ref, f"{commit}\n".encode())
        head = f"ref: refs/heads/{branch or 'unborn'}" if branch or not commit else commit
        disk.write(self.git_dir / "HEAD", os.fsencode(f"{head}\n"))
        git = self._unfiltered({"core.sparseCheckout": "false"})
        read = ("read-tree", "--reset", "--no-recurse-submodules", commit or self.tree_of(None))
        if not git.succeeds(*read):  # the index is damaged
            disk.destroy(str(self.git_dir / "index"))
            git.run(*read)
        if commit and absent and (absent := self.objects.files(commit).keys() & absent):
            git.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=as_fields(absent))
        git.run("update-index", "-q", "--ignore-submodules", "--refresh", ok=(0, 1))

    def _setting(self, *query: str) -> str:
        return self.git.line("config", *query, ok=(0, 1))

    def _unfiltered(self, settings: Mapping[str, str] = {}) -> Git:
        """Give git with no filters, since writing an index looks again at recent files through any clean filter."""
        filters = self.git.fields("config", "-z", "--name-only", "--get-regexp", r"^filter\.", ok=(0, 1))
        return Git(self.git_dir, self.root, {**dict.fromkeys(filters, ""), **settings})

    def _resolve(self, ref: str) -> str | None:
        return self.git.line("rev-parse", "-q", "--verify", ref, ok=(0, 1)) or None
