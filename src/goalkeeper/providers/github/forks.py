"""The fork that the token's user has of a repository."""

from goalkeeper.providers.github import wire
from goalkeeper.providers.github.address import Address
from goalkeeper.providers.github.session import Read, RepositorySession, Write
from goalkeeper.providers.github.values import OwnFork

# A fork may have any name, and REST can only list everybody's.
_OWN_FORKS = """
query($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) {
    forks(first: 1, affiliations: [OWNER]) { nodes { nameWithOwner url sshUrl } }
  }
}"""


class GetFork(Read[OwnFork | None], frozen=True):
    def ask(self, session: RepositorySession) -> OwnFork | None:
        at, kind = self.repository, dict[str, dict[str, wire.Nodes[wire.Fork]]]
        found = session.api.query(_OWN_FORKS, kind, owner=at.owner, name=at.name)["repository"]["forks"]
        if (fork := next(filter(None, found.nodes), None)) is None:
            return None
        owner, _, name = fork.name_with_owner.partition("/")
        return OwnFork(Address(at.site, owner, name), f"{fork.url}.git", fork.ssh_url)


class Fork(Write, frozen=True):
    repeatable = True  # a user can have only one

    def do(self, session: RepositorySession, marker: str) -> None:
        session.api.write("POST", f"{session.root}/forks", default_branch_only=True)

    def find(self, session: RepositorySession, marker: str) -> str | None:
        fork = GetFork(self.repository).ask(session)
        return fork.address.url if fork else None
