"""One repository on GitHub."""

from goalkeeper.providers.base import Surroundings
from goalkeeper.providers.github import wire
from goalkeeper.providers.github.address import Address
from goalkeeper.providers.github.ci import CI
from goalkeeper.providers.github.issues import Issues
from goalkeeper.providers.github.pulls import Pulls
from goalkeeper.providers.github.session import RepositorySession
from goalkeeper.providers.github.transport import Transport
from goalkeeper.providers.github.values import MergeMethod, Repository


class Client:
    def __init__(self, address: Address, surroundings: Surroundings) -> None:
        self.session = RepositorySession(Transport(address, surroundings))
        self.issues = Issues(self.session)
        self.pulls = Pulls(self.session)
        self.ci = CI(self.session)

    def repository(self) -> Repository:
        found = self.session.api.get(self.session.root, wire.Repository)
        allowed: dict[MergeMethod, bool] = {
            "squash": found.allow_squash_merge,
            "merge": found.allow_merge_commit,
            "rebase": found.allow_rebase_merge,
        }
        methods = tuple(method for method in allowed if allowed[method])
        can_push = found.permissions.push if found.permissions else None
        return Repository(found.full_name, found.html_url, found.default_branch, found.clone_url, methods, can_push)
