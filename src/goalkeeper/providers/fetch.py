"""A GET that is bounded in time and size, and carries no credentials but those it is handed."""

import time
from base64 import b64encode
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPException, HTTPMessage, HTTPResponse, IncompleteRead
from string import punctuation
from typing import IO, NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote_to_bytes, urlsplit, urlunsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from goalkeeper.providers.deadline import within
from goalkeeper.sandbox.capture import KIB, MIB

TIMEOUT_S = 20.0
MAX_BODY_BYTES = 8 * MIB
REDIRECTS = range(300, 400)


class FetchFailed(Exception):
    """Its text is the cause, and never repeats the address, which may hold a secret."""


class BadRedirect(FetchFailed):
    def __init__(self, status: int, flaw: str) -> None:
        super().__init__(f"it redirects to an address that {flaw}")
        self.status = status


class Page(NamedTuple):
    status: int
    body: bytes = b""
    cut: bool = False  # there was more than was asked for

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


def fetch(url: str, headers: Mapping[str, str] = {}) -> Page:
    """Get an address that an agent gave, which may hold no credentials. Only a 2xx answer has a body."""
    if flaw := flaw_of(url):
        raise FetchFailed(f"it {flaw}")
    page = get(url, headers, TIMEOUT_S, MAX_BODY_BYTES)
    return page if page.ok else Page(page.status)


def get(url: str, headers: Mapping[str, str], timeout_s: float, max_bytes: int) -> Page:
    """`headers` follow a redirect only to the same scheme, host and port. A password in `url` follows none."""
    try:
        return within(timeout_s, lambda: _get(_request(url, headers), timeout_s, max_bytes))
    except (OSError, HTTPException, ValueError) as error:
        raise FetchFailed(_cause(error, timeout_s)) from None


def flaw_of(url: str, *, may_hold_password: bool = False) -> str | None:
    """Say why this address is not fetched, if it is not."""
    try:
        parts = urlsplit(url)
        if "@" in parts.netloc and not may_hold_password:
            return "holds a user name or password"
        usable = parts.scheme in ("http", "https") and (parts.hostname or "").encode("idna") and parts.port != 0
    except ValueError:
        usable = False
    return None if usable and url.isprintable() and " " not in url else "is not a valid http or https URL"


class _Redirects(HTTPRedirectHandler):
    def redirect_request(
        self, req: Request, fp: IO[bytes], code: int, msg: str, headers: HTTPMessage, newurl: str
    ) -> Request:
        fp.close()  # urllib would read this body without a bound
        if flaw := flaw_of(newurl):
            raise BadRedirect(code, flaw)
        same_origin = urlsplit(newurl)[:2] == urlsplit(req.full_url)[:2]
        return _request(newurl, req.headers if same_origin else {})


def _get(request: Request, timeout_s: float, max_bytes: int) -> Page:
    deadline = time.monotonic() + timeout_s
    try:
        response = build_opener(_Redirects).open(request, timeout=timeout_s)
    except HTTPError as refusal:
        response = refusal
    with closing(response):
        return Page(response.status) if response.status in REDIRECTS else _read(response, deadline, max_bytes)


def _request(url: str, headers: Mapping[str, str]) -> Request:
    parts = urlsplit(url)
    credentials, _, host = parts.netloc.rpartition("@")
    path, query = quote(parts.path, safe=punctuation), quote(parts.query, safe=punctuation)
    address = urlunsplit((parts.scheme, host.encode("idna").decode(), path, query, ""))
    request = Request(address, headers={"User-Agent": "goalkeeper", **headers})
    if credentials:
        pair = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
        request.add_unredirected_header("Authorization", f"Basic {b64encode(pair).decode()}")
    return request


def _read(response: HTTPResponse, deadline: float, max_bytes: int) -> Page:
    body = bytearray()
    while len(body) <= max_bytes and (chunk := response.read1(64 * KIB)):
        if time.monotonic() > deadline:
            raise TimeoutError
        body += chunk
    cut = len(body) > max_bytes
    if response.length and not cut:
        raise IncompleteRead(b"")  # half an answer would look like a change
    return Page(response.status, bytes(body[:max_bytes]), cut)


def _cause(error: BaseException, timeout_s: float) -> str:
    """An error's own message may quote the address or a header, so only the system's wording is passed on."""
    if isinstance(error, URLError) and isinstance(error.reason, BaseException):
        error = error.reason
    if isinstance(error, TimeoutError):
        return f"no complete answer within {timeout_s:g} s"
    return error.strerror if isinstance(error, OSError) and error.strerror else "the answer was broken or cut short"
