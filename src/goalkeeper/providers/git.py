"""Branches on a git remote, and how commits stand to each other."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from goalkeeper.errors import BadInput
from goalkeeper.kernel.base import Value
from goalkeeper.kernel.gates.monitor import Observation
from goalkeeper.providers.base import Effect, ProviderError, Query, Surroundings, not_offered
from goalkeeper.providers.github.address import Address, parse_remote
from goalkeeper.workspace.git.commits import FileSize, repository_of
from goalkeeper.workspace.git.repository import Repository
from goalkeeper.workspace.remote import Remote, RemoteError

_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color")


class Tip(Query[str | None], frozen=True):
    """The commit that a remote's branch is at, fetched. None if there is no such branch."""

    provider = "git"
    remote: str
    branch: str


class Contains(Query[bool], frozen=True):
    provider = "git"
    commit: str
    ancestor: str


class Size(Value, frozen=True):
    lines: int  # added and removed
    summary: str  # a line for each file
    files: tuple[FileSize, ...] = ()


class Compare(Query[Size], frozen=True):
    """What `commit` changes since it parted from `base`."""

    provider = "git"
    base: str
    commit: str


class Patch(Query[str], frozen=True):
    """The lines that `commit` changes since it parted from `base`, as a diff with no context."""

    provider = "git"
    base: str
    commit: str
    under: str = "."


class Commits(Value, frozen=True):
    subjects: tuple[str, ...]
    paths: frozenset[str]  # that any of them changes, even if a later one changes it back


class Outgoing(Query[Commits], frozen=True):
    """What a push of `commit` would bring to a remote that has the `known` commits."""

    provider = "git"
    commit: str
    known: tuple[str, ...]


class Destination(Value, frozen=True):
    remote: str
    repository: Address
    over_ssh: bool


class Locate(Query[Destination], frozen=True):
    """Where a clone's pull requests go. In a clone of a fork, the custom is to call that remote `upstream`."""

    provider = "git"
    remote: str = ""
    repository: str = ""  # its web address, where the remote's URL does not tell


class Push(Effect, frozen=True):
    """A push that is never forced, so that nobody's commit is lost."""

    provider = "git"
    repeatable = True
    remote: str
    branch: str
    commit: str


class GitRemotes:
    def __init__(self, surroundings: Surroundings) -> None:
        self._around = surroundings
        self._repository = repository_of(surroundings.folder)

    def observe(self, query: Query[Any]) -> Any:
        match query:
            case Tip():
                return self._tip(query.remote, query.branch)
            case Contains():
                return self._contains(query.commit, query.ancestor)
            case Compare():
                return self._size(f"{query.base}...{query.commit}")
            case Patch():
                span = f"{query.base}...{query.commit}"
                return self._repository.git.line(*_DIFF, "--unified=0", span, "--", query.under)
            case Outgoing():
                return self._outgoing(query.commit, "--not", *query.known, "--")
            case Locate():
                return self._locate(query)
        raise not_offered(query)

    def act(self, effect: Effect, marker: str) -> None:
        if not isinstance(effect, Push):
            raise not_offered(effect)
        with self._reaching(effect.remote) as remote:
            remote.push(f"{effect.commit}:refs/heads/{effect.branch}")

    def read_back(self, effect: Effect, marker: str) -> Observation:
        if not isinstance(effect, Push):
            raise not_offered(effect)
        tip = self._tip(effect.remote, effect.branch)
        is_there = tip is not None and self._contains(tip, effect.commit)
        return Observation(is_there, tip or "", f"{effect.branch} on {effect.remote} has {effect.commit[:10]}.")

    def _tip(self, name: str, branch: str) -> str | None:
        with self._reaching(name) as remote:
            tip = remote.tips(f"refs/heads/{branch}").get(f"refs/heads/{branch}")
            if not (tip and self._repository.objects.missing([tip])):
                return tip
            remote.fetch(f"refs/heads/{branch}")
        if self._repository.objects.missing([tip]):
            raise ProviderError("branch_moving", f"{branch} was rewritten.", "Run again.", retry_at=self._around.now())
        return tip

    def _contains(self, commit: str, ancestor: str) -> bool:
        return commit == ancestor or self._repository.git.succeeds("merge-base", "--is-ancestor", ancestor, commit)

    def _size(self, span: str) -> Size:
        git = self._repository.git
        rows = (row.split("\t", 2) for row in git.fields(*_DIFF, "--numstat", "--no-renames", "-z", span))
        files = tuple(FileSize(path, *(int(n) if n.isdigit() else 1 for n in counts)) for *counts, path in rows)
        lines = sum(file.added + file.removed for file in files)
        return Size(lines, git.line(*_DIFF, "--stat=100,70,20", span), files)

    def _outgoing(self, *span: str) -> Commits:
        git, log = self._repository.git, ("log", "-z", "--no-show-signature")
        paths = git.fields(*log, "--format=", "--name-only", "--no-renames", "-c", *span)
        return Commits(tuple(git.fields(*log, "--format=%h %s", *span)), frozenset(paths))

    def _locate(self, query: Locate) -> Destination:
        urls = remotes_of(self._repository)
        remote = query.remote or ("upstream" if "upstream" in urls else "origin")
        if remote not in urls:
            hint = "Add it with `git remote add`, or name another with `goalkeeper pull-request --remote NAME`."
            raise BadInput("no_remote", f"This clone has no remote {remote!r} to open a pull request on.", hint)
        repository = parse_remote(query.repository or urls[remote], self._around.env)
        return Destination(remote, repository, not urls[remote].startswith(("http://", "https://")))

    @contextmanager
    def _reaching(self, name: str) -> Iterator[Remote]:
        try:
            yield Remote(self._around.folder, name, self._around.env)
        except RemoteError as error:
            retry_at = None if error.refused else self._around.now()
            raise ProviderError(
                error.code, error.message, error.hint, retry_at=retry_at, may_have_acted=not error.refused
            ) from error


def remotes_of(repository: Repository) -> dict[str, str]:
    """The URL of each remote, as it is written in the clone's settings."""
    rows = repository.git.fields("config", "-z", "--get-regexp", r"^remote\..*\.url$", ok=(0, 1))
    pairs = (row.partition("\n") for row in rows)
    return {key.removeprefix("remote.").removesuffix(".url"): url for key, _, url in pairs}
