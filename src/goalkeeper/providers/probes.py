"""Looking at a file or a web address."""

import os
import stat
import time
from base64 import b64encode
from contextlib import closing
from hashlib import file_digest, sha256
from http.client import HTTPException, HTTPMessage, HTTPResponse, IncompleteRead
from pathlib import Path
from string import punctuation
from typing import IO
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit, urlunsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from goalkeeper.errors import BadInput
from goalkeeper.kernel.observation import Observation
from goalkeeper.providers.deadline import within
from goalkeeper.sandbox.capture import KIB, MIB

MAX_BODY_BYTES = 4 * MIB
_SHOWN_CHARACTERS = 500
_SHORTEST_SECRET = 6  # masking the `1` of `?page=1` would garble the text
_SCHEMES = ("http", "https")
_REDIRECTS = range(300, 400)


def observe_file(path: Path) -> Observation:
    """Met when it exists. The text never holds the content."""
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            names = sorted(os.listdir(os.fsencode(path)))
            return Observation(True, _digest(b"folder", *names), f"It is a folder. Entries: {len(names):,}.")
        if not stat.S_ISREG(status.st_mode):
            return Observation(True, _digest(b"special"), "It is a pipe, a socket or a device, and was not read.")
        # A pipe may have taken the file's place by now.
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            content = file_digest(file, sha256).digest()
        return Observation(True, _digest(b"file", content), f"It is a file of {status.st_size:,} bytes.")
    except (FileNotFoundError, NotADirectoryError):
        return Observation(False, _digest(b"absent"), "It does not exist.")
    except OSError as error:
        return _failure(f"It cannot be read: {error.strerror}.")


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
        return _failure(f"The request failed: {_cause(error, timeout_s)}.")
    start = _without_secrets(body[: 64 * KIB].decode(errors="replace"), url)[:_SHOWN_CHARACTERS]
    failed = status == 429 or status >= 500 or status in _REDIRECTS  # a redirect that could not be followed
    text = f"HTTP {status}\n{start}".strip()
    return Observation(200 <= status < 300, _digest(b"%d" % status, body), text, status, failed)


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


def _failure(text: str) -> Observation:
    return Observation(False, _digest(b"failed"), text, failed=True)


def _digest(*parts: bytes) -> str:
    return sha256(b"\0".join(parts)).hexdigest()
