"""Branches on a git remote, and how commits stand to each other."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.gates.observation import Observation
from goalkeeper.providers.base import Effect, ProviderError, Query, Surroundings, not_offered
from goalkeeper.workspace.git.commits import repository_of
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
        rows = (row.split("\t") for row in self._repository.git.fields(*_DIFF, "--numstat", "--no-renames", "-z", span))
        lines = sum(int(count) if count.isdigit() else 1 for row in rows for count in row[:2])
        return Size(lines, self._repository.git.line(*_DIFF, "--stat=100,70,20", span))

    @contextmanager
    def _reaching(self, name: str) -> Iterator[Remote]:
        try:
            yield Remote(self._around.folder, name, self._around.env)
        except RemoteError as error:
            retry_at = None if error.refused else self._around.now()
            raise ProviderError(
                error.code, error.message, error.hint, retry_at=retry_at, may_have_acted=not error.refused
            ) from error
