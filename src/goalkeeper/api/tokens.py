"""The operations that say who may reach a server."""

from typing import Annotated, NamedTuple

from msgspec import Meta

from goalkeeper.api.operation import Arg, Name, Names, Seconds, operation
from goalkeeper.kernel.base import Actor
from goalkeeper.team.access import TOKEN_S, AccessRole, NewToken, RemoteTokens, StoredTokens, TokenView

Projects = Annotated[Names, Meta(min_length=1)]


class TokenAdmin(NamedTuple):
    """The tokens of a store or of a server, with the owner who manages them."""

    tokens: StoredTokens | RemoteTokens
    owner: Actor


@operation("GET /tokens", "owner")
def list_tokens(admin: TokenAdmin) -> list[TokenView]:
    """List the tokens, and the browsers that are signed in."""
    return admin.tokens.listed()


@operation("POST /tokens", "owner")
def create_token(
    admin: TokenAdmin,
    *,
    role: Annotated[AccessRole, Arg("each may do all that those before it may")],
    name: Annotated[Name, Arg("what the log will call its holder")],
    projects: Annotated[Projects | None, Arg("a project that it is for (default: all)", "PROJECT", "--only")] = None,
    expires_s: Annotated[Seconds, Arg("how long it lasts (default: 90d)")] = TOKEN_S,
) -> NewToken:
    """Make a token for the server, with a name and a role. It is shown only once.

    A project is given by its id, or on the command line by its folder.
    """
    return admin.tokens.create(name, role, projects, expires_s, admin.owner)


@operation("POST /tokens/{name}/revoke", "owner", reply_key="revoked")
def revoke_token(admin: TokenAdmin, name: Annotated[str, Arg("see `goalkeeper token list`")]) -> str:
    """End a token at once, and sign it out of every browser."""
    admin.tokens.revoke(name, admin.owner)
    return name
