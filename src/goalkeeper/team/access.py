"""Who may reach a server: tokens, one-use sign-in links and browser sessions. The store holds only their hashes."""

import secrets
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Literal, TypeVar, get_args
from urllib.parse import quote

import msgspec
from msgspec.structs import asdict, replace

from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.base import Actor, Role, Value
from goalkeeper.kernel.validate import choices_hint, resolve, validate_ids
from goalkeeper.store import codec
from goalkeeper.store.rows import Rows
from goalkeeper.team.link import ServerLink
from goalkeeper.team.servers import Servers
from goalkeeper.views.base import View

AccessRole = Literal["viewer", "agent", "worker", "owner"]  # each may do all that those before it may
Kind = Literal["token", "link", "browser"]
ROLES: tuple[AccessRole, ...] = get_args(AccessRole)
PREFIX = "gk_"
TOKEN_S = 90 * 86_400
LINK_S = 3600
BROWSER_S = 7 * 86_400
SIGN_INS_KEPT = 50  # for each name

_NEVER = datetime.max.replace(tzinfo=UTC)
_IN_THE_LOG: dict[AccessRole, Role] = {"viewer": "agent", "agent": "agent", "worker": "runner", "owner": "owner"}


class Caller(Value, frozen=True):
    """Whom a token, a sign-in link or a browser's cookie stands for."""

    kind: Kind
    name: str
    role: AccessRole
    projects: tuple[str, ...] | None  # None: all, also those that come later
    created_at: datetime
    created_by: str
    expires_at: datetime
    revoked_at: datetime | None = None
    revoked_by: str | None = None
    parent: str | None = None  # the hash of the token that a browser or a link came from

    @property
    def actor(self) -> Actor:
        return Actor(_IN_THE_LOG[self.role], self.name)

    def may(self, role: AccessRole) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def sees(self, project: str) -> bool:
        return self.projects is None or project in self.projects

    def state(self, now: datetime) -> Literal["active", "expired", "revoked"]:
        return "revoked" if self.revoked_at else "expired" if self.expires_at <= now else "active"


class TokenView(View, frozen=True):
    name: str
    role: AccessRole
    projects: tuple[str, ...] | None
    kind: Kind
    state: Literal["active", "expired", "revoked"]
    created_at: datetime
    created_by: str
    expires_at: datetime
    revoked_by: str | None


class NewToken(View, frozen=True):
    token: str
    name: str
    role: AccessRole
    projects: tuple[str, ...] | None
    expires_at: datetime


class NotSignedIn(Refused):
    def __init__(self, message: str) -> None:
        hint = "Send a token from `goalkeeper token create`, or open a link from `goalkeeper token link`."
        super().__init__("not_signed_in", message, hint)


class StoredTokens:
    def __init__(self, rows: Rows, now: datetime) -> None:
        self._rows = rows
        self._now = now

    def create(
        self, name: str, role: AccessRole, projects: tuple[str, ...] | None, lasts_s: float, by: Actor
    ) -> NewToken:
        validate_ids("token", [name])
        resolve("The token", "project", projects or (), self._rows.projects())
        made = Caller("token", name, role, projects, self._now, str(by), self._after(lasts_s))
        with self._rows.transaction(write=True):
            if any(known.kind == "token" for known in self._active(name).values()):
                hint = f"Choose another name, or run `goalkeeper token revoke {name}` first."
                raise Refused("conflict", f"There is already a token {name!r}.", hint)
            return NewToken(self._save(made), name, role, projects, made.expires_at)

    def listed(self) -> list[TokenView]:
        """Oldest first."""
        return [self.view_of(known) for known in self._all().values() if known.kind != "link"]

    def view_of(self, known: Caller) -> TokenView:
        return msgspec.convert(asdict(known) | {"state": known.state(self._now)}, TokenView)

    def revoke(self, name: str, by: Actor) -> None:
        """Revokes the token with that name, and every browser and link of that name."""
        with self._rows.transaction(write=True):
            names = {known.name for known in self._all().values()}
            if name not in names:
                raise BadInput("unknown_id", f"There is no token {name!r}.", choices_hint(name, names, "tokens"))
            for digest, known in self._active(name).items():
                self._rows.save_token(digest, codec.encode(replace(known, revoked_at=self._now, revoked_by=str(by))))

    def link(self, owner: Actor) -> str:
        """Makes the code for a sign-in link with an owner's rights."""
        return self._save(Caller("link", owner.name, "owner", None, self._now, str(owner), self._after(LINK_S)))

    def link_for(self, secret: str, kind: Kind) -> str:
        """Makes the code for a sign-in link with the rights of whoever holds this secret."""
        return self._derive("link", LINK_S, secret, self.caller(secret, kind))

    def sign_in(self, secret: str, kind: Kind) -> str:
        """Exchanges a token or a link for a browser's own secret. A link is used up by this."""
        given = self.caller(secret, kind)
        if kind == "link" and not self._rows.delete_token(_digest(secret)):
            raise NotSignedIn("This link has been used.")
        return self._derive("browser", BROWSER_S, secret, given)

    def sign_out(self, secret: str) -> None:
        self._rows.delete_token(_digest(secret))

    def caller(self, secret: str, kind: Kind) -> Caller:
        """Read from the store each time, so that a revocation holds at once on every server."""
        return self._caller(_digest(secret), kind)

    def _caller(self, digest: str, kind: Kind) -> Caller:
        stored = self._rows.token(digest)
        found = codec.decode(stored, Caller) if stored else None
        if found is None or found.kind != kind:
            raise NotSignedIn("This link has been used." if kind == "link" else f"This {kind} is not known here.")
        if (state := found.state(self._now)) != "active":
            what = "sign-in" if kind == "browser" else kind
            raise NotSignedIn(f"This {what} has {'expired' if state == 'expired' else 'been revoked'}.")
        if found.parent:
            self._caller(found.parent, "token")
        return found

    def _derive(self, kind: Kind, lasts_s: float, secret: str, given: Caller) -> str:
        """Makes a link or a browser's secret, which ends when the token behind it does."""
        self._forget_old_sign_ins(given.name)
        parent = _digest(secret) if given.kind == "token" else given.parent
        expires_at = min(self._after(lasts_s), self._caller(parent, "token").expires_at if parent else _NEVER)
        return self._save(replace(given, kind=kind, parent=parent, created_at=self._now, expires_at=expires_at))

    def _forget_old_sign_ins(self, name: str) -> None:
        sign_ins = {digest: known for digest, known in self._all().items() if known.kind != "token"}
        ended = [digest for digest, known in sign_ins.items() if known.state(self._now) != "active"]
        own = [digest for digest, known in sign_ins.items() if known.name == name]
        for digest in sorted({*ended, *own[:-SIGN_INS_KEPT]}):
            self._rows.delete_token(digest)

    def _all(self) -> dict[str, Caller]:
        return {digest: codec.decode(body, Caller) for digest, body in self._rows.tokens().items()}

    def _active(self, name: str) -> dict[str, Caller]:
        return {
            d: known for d, known in self._all().items() if (known.name, known.state(self._now)) == (name, "active")
        }

    def _save(self, caller: Caller) -> str:
        secret = PREFIX + secrets.token_hex(24)
        self._rows.save_token(_digest(secret), codec.encode(caller))
        return secret

    def _after(self, seconds: float) -> datetime:
        return self._now + timedelta(seconds=seconds)


def _digest(secret: str) -> str:
    """A plain hash is enough, since a secret is 192 random bits and no password."""
    return codec.digest(secret.encode(errors="replace"))


T = TypeVar("T")


class RemoteTokens:
    def __init__(self, servers: Servers) -> None:
        self._servers = servers

    def create(
        self, name: str, role: AccessRole, projects: tuple[str, ...] | None, lasts_s: float, by: Actor
    ) -> NewToken:
        request = {"name": name, "role": role, "projects": projects, "expires_s": lasts_s}
        return self._send("/api/tokens", codec.encode(request).encode(), NewToken)

    def listed(self) -> list[TokenView]:
        return self._send("/api/tokens", None, list[TokenView])

    def revoke(self, name: str, by: Actor) -> None:
        validate_ids("token", [name])
        self._send(f"/api/tokens/{quote(name)}/revoke", b"", dict[str, str])

    def link(self, owner: Actor) -> str:
        return self._send("/api/links", b"", dict[str, str])["path"].partition("code=")[2]

    def _send(self, path: str, body: bytes | None, reply: type[T]) -> T:
        with closing(ServerLink(self._servers)) as link:
            return link.send(path, body, reply)


def unknown_project(project: str) -> BadInput:
    return BadInput(
        "unknown_id", f"There is no project {project[:80]!r}.", "/api/projects lists those that you may see."
    )
