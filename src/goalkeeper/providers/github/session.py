"""What the parts of the provider share: one repository, and who we are there."""

from functools import cached_property
from urllib.parse import quote

from goalkeeper.providers.base import Effect, Query, Seen
from goalkeeper.providers.github import wire
from goalkeeper.providers.github.address import Address
from goalkeeper.providers.github.failures import NoPermission, NotFound
from goalkeeper.providers.github.transport import Transport
from goalkeeper.providers.github.values import MergeMethod, Repository
from goalkeeper.providers.marks import Marking, marker_for


class RepositorySession(Marking):
    def __init__(self, transport: Transport) -> None:
        super().__init__(transport.redact)
        self.api = transport
        self.root = f"/repos/{transport.address.full_name}"
        self.writers: dict[str, bool] = {}  # access can be withdrawn, so this is emptied before each call

    @cached_property
    def login(self) -> str:
        try:
            return self.api.get("/user", wire.User).login
        except NoPermission:  # an app's token, such as that of a job in Actions, has no user
            return self.api.query("{ viewer { login } }", dict[str, wire.User])["viewer"].login

    def can_write(self, login: str, association: str) -> bool:
        """The association is a poor guide, since a member or a collaborator may have read access only.

        But GitHub tells the access only to those who may push. From a fork it has to do, and the owner is heard too.
        """
        if login and login not in self.writers:
            path = f"{self.root}/collaborators/{quote(login, safe='')}/permission"
            try:
                self.writers[login] = self.api.get(path, wire.Permission).permission in ("admin", "write")
            except NotFound:
                self.writers[login] = False
            except NoPermission:
                if GetRepository(self.api.address).ask(self).can_push is not False:
                    raise
                self.writers[login] = association in ("OWNER", "MEMBER", "COLLABORATOR") or login == self.login
        return self.writers.get(login, False)

    def is_ours(self, written: wire.Authored, key: str) -> bool:
        """Anybody can copy a marker, so the author counts too."""
        return marker_for(key) in (written.body or "") and written.author.lower() == self.login.lower()


class Read(Query[Seen], frozen=True):
    """Something that can be asked of a repository. `ask` does so on GitHub, and GitLab's provider has its own way."""

    repository: Address

    @property
    def provider(self) -> str:  # type: ignore[override]
        return self.repository.forge

    def ask(self, session: RepositorySession) -> Seen:
        raise NotImplementedError


class Write(Effect, frozen=True):
    """Something that can be done to a repository."""

    repository: Address

    @property
    def provider(self) -> str:  # type: ignore[override]
        return self.repository.forge

    def do(self, session: RepositorySession, marker: str) -> None:
        raise NotImplementedError

    def find(self, session: RepositorySession, marker: str) -> str | None:
        """Read the effect back: give the URL of what it made, or None if that cannot be seen."""
        raise NotImplementedError


class GetRepository(Read[Repository], frozen=True):
    def ask(self, session: RepositorySession) -> Repository:
        found = session.api.get(session.root, wire.Repository)
        allowed: dict[MergeMethod, bool] = {
            "squash": found.allow_squash_merge,
            "merge": found.allow_merge_commit,
            "rebase": found.allow_rebase_merge,
        }
        methods = tuple(method for method in allowed if allowed[method])
        # An app's token is told that it may do nothing, not even read what it has just read.
        can_push = found.permissions.push if found.permissions and found.permissions.pull else None
        return Repository(found.full_name, found.html_url, found.default_branch, methods, can_push)
