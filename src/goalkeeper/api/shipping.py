"""What is looked at before a goal that opens pull requests is started, so that a mistake costs nothing."""

from goalkeeper.errors import BadInput
from goalkeeper.providers.base import Surroundings
from goalkeeper.providers.git import Tip, remotes_of
from goalkeeper.providers.github.address import Address, parse_repository
from goalkeeper.providers.github.issues import GetIssue
from goalkeeper.providers.github.session import GetRepository
from goalkeeper.providers.github.values import MergeMethod
from goalkeeper.providers.registry import Outside
from goalkeeper.runner.session import Session
from goalkeeper.workspace.git.commits import repository_of
from goalkeeper.workspace.git.repository import Repository


class Preflight:
    def __init__(self, session: Session) -> None:
        self._folder = session.place.workspace
        self._observe = Outside(Surroundings(self._folder, session.env, session.clock.now)).observe

    @property
    def has_commits(self) -> bool:
        repository = Repository.at(self._folder)
        return bool(repository and repository.head())

    def repository_of(self, remote: str) -> Address:
        if (url := self._remotes().get(remote)) is None:
            raise BadInput("no_remote", f"This clone has no remote {remote!r}.", "Name one of its own with --remote.")
        return parse_repository(url)

    def remote_for(self, repository: Address, named: str | None) -> str:
        """A remote that is named is trusted, since an SSH alias can hide which site it is on."""
        remotes = self._remotes()
        if named in remotes:
            return str(named)
        names = {repository.full_name.lower(), self._observe(GetRepository(repository)).full_name.lower()}
        paths = {name: url.lower().rstrip("/").removesuffix(".git").replace(":", "/") for name, url in remotes.items()}
        fitting = [name for name, path in paths.items() if "/".join(path.split("/")[-2:]) in names]
        if named or not fitting:
            hint = "Run this in a clone of that repository, or name the remote with --remote."
            raise BadInput("no_remote", f"This clone has no remote {named or f'for {repository.url}'}.", hint)
        return min(fitting, key=lambda name: name != "origin")

    def require_readable(self, repository: Address) -> None:
        self._observe(GetRepository(repository))

    def require_issue(self, repository: Address, number: int) -> None:
        issue = self._observe(GetIssue(repository, number))
        if issue.is_pull_request or not issue.open:
            what = "a pull request" if issue.is_pull_request else "closed"
            raise BadInput("bad_issue", f"{issue.url} is {what}.", "Give the address of an open issue.")

    def require_way(self, repository: Address, remote: str, base: str | None, method: MergeMethod | None) -> None:
        found = self._observe(GetRepository(repository))
        if found.can_push is False:
            hint = "Use a token that may, or `goalkeeper run … --pr`, which works from a fork."
            raise BadInput("cannot_push", f"Your token may not push to {found.url}.", hint)
        if method and found.merge_methods and method not in found.merge_methods:
            hint = f"It allows: {', '.join(found.merge_methods)}."
            raise BadInput("bad_merge_method", f"{found.url} does not allow merging by {method}.", hint)
        base = base or found.default_branch
        if self._observe(Tip(remote, base)) is None:
            raise BadInput("no_base", f"{remote} has no branch {base}.", "Name one with --base.")

    def _remotes(self) -> dict[str, str]:
        return remotes_of(repository_of(self._folder))
