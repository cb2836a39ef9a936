"""A bounded GET that carries no credentials but those it is handed."""

import time
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPException, HTTPMessage, HTTPResponse, IncompleteRead
from string import punctuation
from typing import IO, NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urlsplit, urlunsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from goalkeeper.providers.deadline import within
from goalkeeper.sandbox.capture import KIB, MIB

TIMEOUT_S = 20.0
MAX_BODY_BYTES = 8 * MIB


class FetchFailed(Exception):
    """Its text is the cause, and never repeats the address, which may hold a secret."""


class Page(NamedTuple):
    status: int
    body: bytes = b""  # of a 2xx answer only
    cut: bool = False  # there was more than MAX_BODY_BYTES

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


def fetch(url: str, headers: Mapping[str, str] = {}) -> Page:
    """`headers` follow a redirect only while the scheme, host and port stay the same."""
    if flaw := flaw_of(url):
        raise FetchFailed(f"it {flaw}")
    try:
        return within(TIMEOUT_S, lambda: _get(url, headers))
    except (OSError, HTTPException, ValueError) as error:
        raise FetchFailed(_cause(error)) from None


def flaw_of(url: str) -> str | None:
    """Why this address is not fetched, if it is not."""
    try:
        parts = urlsplit(url)
        if "@" in parts.netloc:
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
            raise FetchFailed(f"it redirects to an address that {flaw}")
        same_origin = urlsplit(newurl)[:2] == urlsplit(req.full_url)[:2]
        return _request(newurl, req.headers if same_origin else {})


def _get(url: str, headers: Mapping[str, str]) -> Page:
    deadline = time.monotonic() + TIMEOUT_S
    try:
        response = build_opener(_Redirects).open(_request(url, headers), timeout=TIMEOUT_S)
    except HTTPError as refusal:
        with closing(refusal):
            return Page(refusal.code)
    with closing(response):
        return _read(response, deadline)


def _request(url: str, headers: Mapping[str, str]) -> Request:
    parts = urlsplit(url)
    path, query = quote(parts.path, safe=punctuation), quote(parts.query, safe=punctuation)
    address = urlunsplit((parts.scheme, parts.netloc.encode("idna").decode(), path, query, ""))
    return Request(address, headers={"User-Agent": "goalkeeper", **headers})


def _read(response: HTTPResponse, deadline: float) -> Page:
    body = bytearray()
    while len(body) <= MAX_BODY_BYTES and (chunk := response.read1(64 * KIB)):
        if time.monotonic() > deadline:
            raise TimeoutError
        body += chunk
    cut = len(body) > MAX_BODY_BYTES
    if response.length and not cut:
        raise IncompleteRead(b"")
    return Page(response.status, bytes(body[:MAX_BODY_BYTES]), cut)


def _cause(error: BaseException) -> str:
    """An error's own message may quote the address or a header, so only the system's wording is passed on."""
    if isinstance(error, URLError) and isinstance(error.reason, BaseException):
        error = error.reason
    if isinstance(error, TimeoutError):
        return f"no complete answer came within {TIMEOUT_S:g} s"
    return error.strerror if isinstance(error, OSError) and error.strerror else "the answer was broken or cut short"
