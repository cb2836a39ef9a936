"""Looking at a web address."""

import time
from base64 import b64encode
from contextlib import closing
from http.client import HTTPException, HTTPMessage, HTTPResponse, IncompleteRead
from string import punctuation
from typing import IO, Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit, urlunsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from goalkeeper.errors import BadInput
from goalkeeper.kernel.gates.observation import Observation
from goalkeeper.providers.base import OnlyObserves, Query, not_offered
from goalkeeper.providers.deadline import within
from goalkeeper.providers.sightings import digest_of, failure
from goalkeeper.sandbox.capture import KIB, MIB

MAX_BODY_BYTES = 4 * MIB
_SHOWN_CHARACTERS = 500
_SHORTEST_SECRET = 6  # masking the `1` of `?page=1` would garble the text
_SCHEMES = ("http", "https")
_REDIRECTS = range(300, 400)


class Get(Query[Observation], frozen=True):
    provider = "http"
    url: str


class Http(OnlyObserves):
    def observe(self, query: Query[Any]) -> Any:
        if not isinstance(query, Get):
            raise not_offered(query)
        return observe_url(query.url)


def validate_url(url: str) -> None:
    """The error does not repeat the address, which may hold a secret."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in _SCHEMES and bool((parts.hostname or "").encode("idna")) and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable() or " " in url:
        hint = "Write it in full and without spaces, such as https://example.com/health."
        raise BadInput("bad_url", "The address to watch is not a valid http or https URL.", hint)


def observe_url(url: str, timeout_s: float = 20) -> Observation:
    """Met on a 2xx answer to a GET. The text never holds the address's credentials or query."""
    validate_url(url)
    try:
        status, body = within(timeout_s, lambda: _get(url, timeout_s))
    except (OSError, HTTPException, ValueError) as error:
        return failure(f"The request failed: {_cause(error, timeout_s)}.")
    start = _without_secrets(body[: 64 * KIB].decode(errors="replace"), url)[:_SHOWN_CHARACTERS]
    failed = status == 429 or status >= 500 or status in _REDIRECTS  # a redirect that could not be followed
    text = f"HTTP {status}\n{start}".strip()
    return Observation(200 <= status < 300, digest_of(b"%d" % status, body), text, status, failed)


class _WebRedirects(HTTPRedirectHandler):
    def redirect_request(
        self, req: Request, fp: IO[bytes], code: int, msg: str, headers: HTTPMessage, newurl: str
    ) -> Request | None:
        if urlsplit(newurl).scheme not in _SCHEMES:
            return None
        fp.close()  # urllib would read this body without a bound
        return super().redirect_request(req, fp, code, msg, headers, newurl)


def _get(url: str, timeout_s: float) -> tuple[int, bytes]:
    deadline = time.monotonic() + timeout_s
    try:
        response = build_opener(_WebRedirects).open(_request(url), timeout=timeout_s)
    except HTTPError as error:
        response = error
    with closing(response):
        return response.status, b"" if response.status in _REDIRECTS else _body(response, deadline)


def _request(url: str) -> Request:
    parts = urlsplit(url)
    credentials, _, host = parts.netloc.rpartition("@")
    path, query = quote(parts.path, safe=punctuation), quote(parts.query, safe=punctuation)
    address = urlunsplit((parts.scheme, host.encode("idna").decode(), path, query, ""))
    request = Request(address, headers={"User-Agent": "goalkeeper"})
    if credentials:
        pair = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
        request.add_unredirected_header("Authorization", f"Basic {b64encode(pair).decode()}")
    return request


def _body(response: HTTPResponse, deadline: float) -> bytes:
    body = bytearray()
    while len(body) < MAX_BODY_BYTES and (chunk := response.read1(64 * KIB)):
        if time.monotonic() > deadline:
            raise TimeoutError
        body += chunk
    if len(body) < MAX_BODY_BYTES and response.length:
        raise IncompleteRead(b"")  # half an answer would look like a change
    return bytes(body[:MAX_BODY_BYTES])


def _cause(error: BaseException, timeout_s: float) -> str:
    """An error's own message may quote the address, so only the system's wording is passed on."""
    if isinstance(error, URLError) and isinstance(error.reason, BaseException):
        error = error.reason
    if isinstance(error, TimeoutError):
        return f"no complete answer within {timeout_s:g} s"
    return error.strerror if isinstance(error, OSError) and error.strerror else "the answer was broken or cut short"


def _without_secrets(text: str, url: str) -> str:
    """An error page often repeats the request."""
    parts = urlsplit(url)
    values = [parts.username or "", *(pair.partition("=")[2] for pair in parts.query.split("&"))]
    secrets = {parts.query, parts.password or "", *(value for value in values if len(value) >= _SHORTEST_SECRET)}
    for secret in sorted(filter(None, {*secrets, *map(unquote, secrets)}), key=len, reverse=True):
        text = text.replace(secret, "****")
    return text
