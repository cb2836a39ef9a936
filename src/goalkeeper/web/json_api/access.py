"""Tokens."""

from typing import Annotated

from msgspec import Meta

from goalkeeper.errors import Refused
from goalkeeper.team.access import TOKEN_S, AccessRole, NewToken, Tokens, TokenView
from goalkeeper.web.call import Call
from goalkeeper.web.json_api.fields import Given, Name, Names, Seconds
from goalkeeper.web.json_api.operation import Operations

api = Operations()


class TokenRequest(Given, frozen=True):
    name: Name
    role: AccessRole
    projects: Annotated[Names, Meta(min_length=1)] | None = None
    expires_s: Seconds = TOKEN_S


@api.get("/api/me", "viewer")
def read_caller(call: Call) -> TokenView:
    """The token that makes this request."""
    return call.tokens.view_of(call.caller)


@api.get("/api/tokens", "owner")
def list_tokens(call: Call) -> list[TokenView]:
    """The tokens, and the browsers that are signed in."""
    return _tokens(call).listed()


@api.post("/api/tokens", "owner")
def create_token(call: Call, given: TokenRequest) -> NewToken:
    """Make a token. It is shown only in this reply."""
    return _tokens(call).create(given.name, given.role, given.projects, given.expires_s, call.caller.actor)


@api.post("/api/tokens/{name}/revoke", "owner")
def revoke_token(call: Call, name: str) -> dict[str, str]:
    """End a token at once, and sign it out of every browser."""
    _tokens(call).revoke(name, call.caller.actor)
    return {"revoked": name}


@api.post("/api/links", "viewer")
def create_link(call: Call) -> dict[str, str]:
    """A `path` on this server that signs a browser in, once, with the rights of this token."""
    return {"path": f"/sign-in?code={call.tokens.link_for(*call.credential())}"}


def _tokens(call: Call) -> Tokens:
    """Whoever can make a token can make one for every project."""
    if call.caller.projects is not None:
        raise Refused("no_authority", "Tokens are managed by an owner of every project.", "Ask one.")
    return call.tokens
