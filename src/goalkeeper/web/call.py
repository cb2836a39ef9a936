"""One request, as its handler sees it."""

import hmac
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar
from urllib.parse import parse_qsl

from anyio import to_thread
from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request

from goalkeeper.api.goal import GoalHandle
from goalkeeper.api.operation import OnGoal
from goalkeeper.api.tokens import TokenAdmin
from goalkeeper.errors import BadInput, Refused, StoreError
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store
from goalkeeper.team.access import AccessRole, Caller, Kind, NotSignedIn, StoredTokens, unknown_project
from goalkeeper.team.served import ServedSession
from goalkeeper.web.service import Service

T = TypeVar("T")
G = TypeVar("G", bound=OnGoal)
Least = Literal["anyone", AccessRole]  # the least role that a route needs


class Call:
    caller: Caller  # not on a route for anyone
    store: Store  # in a plain handler, and inside `run`

    def __init__(self, request: Request, least: Least, *, slow: bool = False) -> None:
        self.request = request
        self.service: Service = request.app.state.service
        self.least = least
        self.body = b""
        self._threads = self.service.slow_threads if slow else self.service.threads

    async def run(self, work: Callable[["Call"], T]) -> T:
        """Runs `work` in a thread, with the store.

        The caller is looked up anew, so a wait cannot outlast a revocation.
        """

        def in_thread() -> T:
            if self.least == "anyone":
                return work(self)
            with self.with_store():
                self._admit(self.least)
                return work(self)

        return await to_thread.run_sync(in_thread, limiter=self._threads)

    @contextmanager
    def with_store(self) -> Iterator[None]:
        try:
            with self.service.store() as self.store:
                yield
        except StoreError as error:
            if hasattr(self, "caller"):
                raise
            raise store_is_away(error.code) from None
        finally:
            vars(self).pop("store", None)

    @property
    def tokens(self) -> StoredTokens:
        return StoredTokens(self.store.rows, datetime.now(UTC))

    def token_admin(self) -> TokenAdmin:
        """Whoever can make a token can make one for every project, so a token for only some may manage none."""
        if self.caller.projects is not None:
            raise Refused("no_authority", "Tokens are managed by an owner of every project.", "Ask one.")
        return TokenAdmin(self.tokens, self.caller.actor)

    @cached_property
    def form(self) -> ImmutableMultiDict[str, str]:
        try:
            return ImmutableMultiDict(parse_qsl(self.body.decode(errors="replace"), True, max_num_fields=1000))
        except ValueError:
            raise BadInput("bad_request", "The form has too many fields.", "Send fewer than 1,000.") from None

    @property
    def cookie_name(self) -> str:
        """Browsers keep a `__Host-` cookie from other subdomains. The port keeps two local servers apart."""
        url = self.request.url
        return f"{'__Host-' if url.scheme == 'https' else ''}goalkeeper-{url.port or 0}"

    @property
    def cookie(self) -> str:
        return self.request.cookies.get(self.cookie_name, "")

    @property
    def csrf(self) -> str:
        """What a form sends back in its field `csrf`, or a script in the header X-CSRF-Token."""
        return hmac.new(self.cookie.encode(), b"csrf", "sha256").hexdigest()

    def projects(self) -> dict[str, Path]:
        """The projects that the caller may see."""
        return {project: root for project, root in self.store.rows.projects().items() if self.caller.sees(project)}

    def require_project(self, project: str) -> None:
        """A project that the caller may not see is refused in the same words as one that does not exist."""
        if not self.caller.sees(project):
            raise unknown_project(project)

    def session(self, project: str | None = None) -> ServedSession:
        """The application's API as the caller, for this project or the one in the path."""
        project = project or self.request.path_params["project"]
        return self.sessions(project)[project]

    def sessions(self, only: str | None = None) -> dict[str, ServedSession]:
        """A session for each project that the caller may see, or for `only` that one."""
        roots, service = self.projects(), self.service
        if only is not None and only not in roots:
            raise unknown_project(only)
        return {
            project: ServedSession(
                self.store, project, roots[project], self.caller.actor, service.env, service.observer
            )
            for project in (roots if only is None else [only])
        }

    @property
    def ref(self) -> GoalRef:
        """The goal in the path."""
        return GoalRef(self.request.path_params["project"], self.request.path_params["goal"])

    def goal(self, ref: GoalRef | None = None) -> GoalHandle:
        return self.goal_as(GoalHandle, ref)

    def goal_as(self, operations: type[G], ref: GoalRef | None = None) -> G:
        ref = ref or self.ref
        session = self.session(ref.project)
        self.store.goal(ref)  # which refuses an unknown id
        return operations(session, ref)

    def require_csrf(self) -> None:
        """A browser sends its cookie whoever asks it to, so a write must also show what only our pages know."""
        if self.caller.kind == "browser" and self.request.method not in ("GET", "HEAD"):
            sent = self.request.headers.get("x-csrf-token") or self.form.get("csrf", "")
            if not hmac.compare_digest(sent.encode(), self.csrf.encode()):
                raise Refused("bad_csrf", "This form is not from a page of this sign-in.", "Load the page again.")

    def _admit(self, least: AccessRole) -> None:
        is_first = not hasattr(self, "caller")
        try:
            self.caller = self.tokens.caller(*self.credential())
        except NotSignedIn:
            self.service.rates.count_stranger(self.request)
            raise
        if is_first:
            self.service.rates.count_caller(self.caller.name)
        if not self.caller.may(least):
            message = f"This needs the role {least}, and {self.caller.name!r} has the role {self.caller.role}."
            raise Refused("no_authority", message, "Ask the owner.")
        if project := self.request.path_params.get("project"):
            self.require_project(project)

    def credential(self) -> tuple[str, Kind]:
        scheme, _, token = self.request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":  # another scheme is meant for a proxy in front
            return token.strip(), "token"
        if self.cookie:
            return self.cookie, "browser"
        raise NotSignedIn("You are not signed in.")


def store_is_away(code: str = "store_unreachable") -> StoreError:
    """The error for a caller who is not signed in, and so is not told where the store is."""
    return StoreError(code, "The server cannot use its store.", "Try again, or run `goalkeeper doctor` on the server.")
