"""Looking at a web address."""

from urllib.parse import unquote, urlsplit

from goalkeeper.errors import BadInput
from goalkeeper.kernel.gates.monitor import Observation
from goalkeeper.providers.base import digest_of, failure
from goalkeeper.providers.fetch import REDIRECTS, BadRedirect, FetchFailed, flaw_of, get
from goalkeeper.sandbox.capture import KIB, MIB

MAX_BODY_BYTES = 4 * MIB
_SHOWN_CHARACTERS = 500
_SHORTEST_SECRET = 6  # masking the `1` of `?page=1` would garble the text


def validate_url(url: str) -> None:
    """The error does not repeat the address, which may hold a secret."""
    if flaw_of(url, may_hold_password=True):
        hint = "Write it in full and without spaces, such as https://example.com/health."
        raise BadInput("bad_url", "The address to watch is not a valid http or https URL.", hint)


def observe_url(url: str, timeout_s: float = 20) -> Observation:
    """Get a URL. The observation is met on a 2xx answer, and its text never holds the credentials or the query."""
    validate_url(url)
    try:
        status, body, _ = get(url, {}, timeout_s, MAX_BODY_BYTES)
    except BadRedirect as redirect:
        status, body = redirect.status, b""
    except FetchFailed as error:
        return failure(f"The request failed: {error}.")
    start = _without_secrets(body[: 64 * KIB].decode(errors="replace"), url)[:_SHOWN_CHARACTERS]
    failed = status == 429 or status >= 500 or status in REDIRECTS  # a redirect that could not be followed
    text = f"HTTP {status}\n{start}".strip()
    return Observation(200 <= status < 300, digest_of(b"%d" % status, body), text, status, failed)


def _without_secrets(text: str, url: str) -> str:
    """An error page often repeats the request."""
    parts = urlsplit(url)
    values = [parts.username or "", *(pair.partition("=")[2] for pair in parts.query.split("&"))]
    secrets = {parts.query, parts.password or "", *(value for value in values if len(value) >= _SHORTEST_SECRET)}
    for secret in sorted(filter(None, {*secrets, *map(unquote, secrets)}), key=len, reverse=True):
        text = text.replace(secret, "****")
    return text
