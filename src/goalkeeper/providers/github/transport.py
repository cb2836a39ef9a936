"""Requests to one site through githubkit: redirects, conditional requests, paging and typed failures."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast
from urllib.parse import urlencode, urljoin

import msgspec

from goalkeeper import extras
from goalkeeper.loopback import is_loopback
from goalkeeper.providers.base import Surroundings
from goalkeeper.providers.deadline import within
from goalkeeper.providers.github import failures, wire
from goalkeeper.providers.github.address import Address
from goalkeeper.providers.github.refusals import complaint_in, failure_of
from goalkeeper.providers.github.token import find_token
from goalkeeper.store.redact import Redactor

if TYPE_CHECKING:
    from ssl import SSLContext

    from httpx import Response

T = TypeVar("T")

API_VERSION = "2022-11-28"  # the one that every supported Enterprise Server speaks
TIMEOUT_S = 30.0
PAGE_SIZE = 100
MAX_PAGES = 200
MAX_REDIRECTS = 5
MAX_REMEMBERED = 256
LAST_PAGE_TRUSTED = timedelta(minutes=10)  # a short page is seldom followed by another, but can be
_REDIRECTS = (301, 302, 307, 308)


class _Answer(NamedTuple):
    body: bytes
    etag: str
    next_url: str | None
    sent_at: datetime  # when GitHub last sent it in full


class Transport:
    def __init__(self, address: Address, surroundings: Surroundings) -> None:
        try:
            from githubkit import GitHubCore  # optional, and slow to import
        except ImportError as error:
            raise extras.missing("github", "Reaching GitHub") from error
        self.address = address
        token = find_token(address, surroundings.env)
        self.redact = Redactor({**surroundings.env, "GH_TOKEN": token})
        self._now = surroundings.now
        self._remembered: dict[str, _Answer] = {}  # "not modified" does not count against the rate limit
        self._core = GitHubCore(
            token,
            base_url=address.api,
            user_agent="goalkeeper",
            timeout=TIMEOUT_S,
            ssl_verify=certificates(),
            trust_env=not is_loopback(address.site),  # a proxy would read plain http
            follow_redirects=False,  # httpx would turn a redirected write into a read
            auto_retry=False,  # it sleeps, and would repeat a write that did happen
            http_cache=False,
        )

    def get(self, path: str, kind: type[T], **query: str | int) -> T:
        return self._decoded(self._read(self._url(path, query)).body, kind)

    def each(self, path: str, kind: type[T], under: str | None = None, **query: str | int) -> Iterator[T]:
        """The items of every page. Only a missing link ends a list: an empty page does not."""
        url: str | None = self._url(path, {**query, "per_page": PAGE_SIZE})
        for _ in range(MAX_PAGES):
            if url is None:
                return
            answer = self._read(url)
            page = self._decoded(answer.body, dict[str, msgspec.Raw]).get(under, b"") if under else answer.body
            items = self._decoded(page, list[msgspec.Raw])
            may_have_grown = len(items) >= PAGE_SIZE or self._now() - answer.sent_at > LAST_PAGE_TRUSTED
            if may_have_grown and not answer.next_url:  # it can gain a next page and keep its ETag
                self._remembered.pop(url, None)
            yield from (self._decoded(item, kind) for item in items)
            url = answer.next_url
        raise failures.Rejected("too_long", f"{path} has over {MAX_PAGES * PAGE_SIZE:,} entries.", "Ask for less.")

    def write(self, method: str, path: str, **body: object) -> None:
        """The answer is not read: only a readback says that a write happened."""
        self._follow(method, self._url(path), body)

    def query(self, text: str, kind: type[T], **variables: object) -> T:
        response = self._follow("POST", self.address.graphql, {"query": text, "variables": variables})
        answer = self._decoded(response.content, _GraphQL)
        if answer.errors:  # they come with status 200
            raise failure_of(response, answer.errors[0], self.address, self.redact, self._now())
        return self._decoded(answer.data, kind)

    def location(self, path: str) -> str:
        """Where a download is. That is another host, which must not get the token."""
        response = self._follow("GET", self._url(path), leave=True)
        if response.status_code not in _REDIRECTS:
            raise self.passing("GitHub gave no address for a download.")
        return urljoin(str(response.url), response.headers.get("location", ""))

    def passing(self, message: str) -> failures.Passing:
        return failures.Passing(message, self._now())

    def _url(self, path: str, query: Mapping[str, str | int] = {}) -> str:
        return self.address.api + path + (f"?{urlencode(query)}" if query else "")

    def _read(self, url: str) -> _Answer:
        known = self._remembered.pop(url, None)
        response = self._follow("GET", url, headers={"If-None-Match": known.etag} if known else {})
        if response.status_code != 304 or not known:
            known = _Answer(response.content, response.headers.get("etag", ""), None, self._now())
        if "link" in response.headers:
            known = known._replace(next_url=response.links.get("next", {}).get("url"))
        if known.etag:
            self._remembered[url] = known
        for oldest in list(self._remembered)[:-MAX_REMEMBERED]:
            self._remembered.pop(oldest, None)
        return known

    def _follow(
        self, method: str, url: str, body: object = None, headers: Mapping[str, str] = {}, leave: bool = False
    ) -> "Response":
        """A renamed repository redirects, and a redirected write has not happened yet."""
        for _ in range(MAX_REDIRECTS):
            if not self._is_api(url):
                message = f"{self.address.host} pointed outside its API, where the token is not sent."
                raise failures.NotFound("github_moved", message, "Check the repository's address.")
            response = self._send(method, url, body, headers)
            url = urljoin(url, response.headers.get("location", ""))
            if response.status_code not in _REDIRECTS or (leave and not self._is_api(url)):
                return response
        raise self.passing(f"{self.address.host} redirects without end.")

    def _is_api(self, url: str) -> bool:
        return url.startswith(f"{self.address.api}/") or url == self.address.graphql

    def _send(self, method: str, url: str, body: object, headers: Mapping[str, str]) -> "Response":
        from githubkit.exception import RequestError, RequestFailed
        from httpx import ConnectError, ConnectTimeout

        sent = {"X-GitHub-Api-Version": API_VERSION, **headers}
        try:
            answer = within(2 * TIMEOUT_S, lambda: self._core.request(method, url, json=body, headers=sent))
            return cast("Response", answer.raw_response)
        except RequestFailed as failed:
            response = failed.response.raw_response
            raise failure_of(response, complaint_in(response.content), self.address, self.redact, self._now()) from None
        except (RequestError, TimeoutError) as error:
            cause = getattr(error, "exc", error)
            message = (
                f"{self.address.host} did not answer: {self.redact(str(cause)).rstrip('.') or 'it took too long'}."
            )
            arrived = not isinstance(cause, ConnectError | ConnectTimeout)
            raise failures.Passing(message, self._now(), may_have_acted=arrived) from None

    def _decoded(self, body: bytes | msgspec.Raw, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(body, type=kind)
        except (ValueError, RecursionError) as error:
            raise self.passing(f"The answer of {self.address.host} could not be read: {error}.") from None


class _GraphQL(msgspec.Struct):
    data: msgspec.Raw = msgspec.Raw(b"null")
    errors: list[wire.Problem] = []


@cache
def certificates() -> "SSLContext":
    """Loaded once, where githubkit would load them for each request. SSL_CERT_FILE names a private authority."""
    import httpx

    return httpx.create_ssl_context()
