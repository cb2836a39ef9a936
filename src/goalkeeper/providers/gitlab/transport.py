"""Requests to one GitLab site through python-gitlab. Nothing here sleeps or tries again."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice
from typing import Any, TypeVar

import msgspec

from goalkeeper import extras
from goalkeeper.loopback import is_loopback
from goalkeeper.providers.base import ProviderError, Surroundings
from goalkeeper.providers.github.address import Address, gitlab_site
from goalkeeper.providers.github.failures import BadToken, NoPermission, NotFound, Rejected
from goalkeeper.providers.github.logs import excerpt, lines_in
from goalkeeper.store.redact import Redactor

T = TypeVar("T")

TIMEOUT_S = 30.0
MAX_LISTED = 20_000
WAIT_S = 60  # GitLab's rate limits are by the minute
_REFUSALS: dict[int, tuple[type[ProviderError], str, str]] = {
    401: (BadToken, "bad_gitlab_token", "Set GITLAB_TOKEN to a token that has the `api` scope, and has not expired."),
    403: (NoPermission, "gitlab_forbidden", "Give the token the `api` scope, and its user that permission."),
    404: (NotFound, "gitlab_not_found", "Check the address, and that the token may see it."),
}


class Transport:
    def __init__(self, address: Address, surroundings: Surroundings) -> None:
        try:
            from gitlab.client import Gitlab  # optional, and slow to import
        except ImportError as error:
            raise extras.missing("gitlab", "Reaching GitLab") from error
        token = surroundings.env.get("GITLAB_TOKEN", "").strip()
        if not (token and token.isascii() and token.isprintable()) or gitlab_site(surroundings.env) != address.site:
            hint = f"Set GITLAB_HOST={address.site}, and GITLAB_TOKEN to a token with the `api` scope."
            raise BadToken("no_gitlab_token", f"There is no token for {address.host}.", hint)
        self.redact = Redactor(surroundings.env)
        self._host, self._now = address.host, surroundings.now
        # As a bearer token it is not sent on to another host, such as the store that a log redirects to.
        self._client = Gitlab(address.site, oauth_token=token, timeout=TIMEOUT_S, keep_base_url=True)
        self._client.session.trust_env = not is_loopback(address.site)  # a proxy would read plain http

    def get(self, path: str, kind: type[T]) -> T:
        with self._failures(f"GET {path}"):
            return msgspec.convert(self._client.http_get(path, obey_rate_limit=False), kind)

    def each(self, path: str, kind: type[T], **query: str) -> list[T]:
        with self._failures(f"GET {path}"):
            found = self._client.http_list(path, {**query, "per_page": 100}, iterator=True, obey_rate_limit=False)
            return [msgspec.convert(item, kind) for item in islice(found, MAX_LISTED)]

    def write(self, method: str, path: str, **body: Any) -> None:
        """The answer is not read: only a readback says that a write happened."""
        with self._failures(f"{method} {path}"):
            self._client.http_request(method, path, post_data=body, obey_rate_limit=False)

    def log(self, path: str) -> str:
        with self._failures(f"GET {path}"):
            answer = self._client.http_request("GET", path, streamed=True, obey_rate_limit=False)
            with answer:
                return excerpt(lines_in(answer.iter_content(1 << 16)), self.redact)

    def passing(self, message: str, *, may_have_acted: bool = True) -> ProviderError:
        retry_at, hint = self._now() + timedelta(seconds=WAIT_S), f"Try again in {WAIT_S} s."
        return ProviderError("gitlab_unavailable", message, hint, retry_at=retry_at, may_have_acted=may_have_acted)

    @contextmanager
    def _failures(self, what: str) -> Iterator[None]:
        from gitlab.exceptions import GitlabError

        try:
            yield
        except (GitlabError, OSError, msgspec.ValidationError) as error:  # the errors of `requests` are OSErrors
            said, status = " ".join(self.redact(str(error)).split())[:300], getattr(error, "response_code", None)
            message = f"{self._host} failed at {what}: {said.rstrip('.')}."
            if status is None or status >= 500 or status in (408, 429):
                raise self.passing(message, may_have_acted=status != 429) from None
            kind, code, hint = _REFUSALS.get(status, (Rejected, "gitlab_rejected", "See the merge request's page."))
            raise kind(code, message, hint) from None
