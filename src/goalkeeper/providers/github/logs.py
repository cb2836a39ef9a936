"""A job's log, which may run to gigabytes, cut down to the lines that say why it failed."""

import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from goalkeeper.loopback import is_loopback
from goalkeeper.providers.github.failures import NotFound
from goalkeeper.providers.github.transport import TIMEOUT_S, Transport, certificates
from goalkeeper.sandbox.capture import KIB, MIB, clip

EXCERPT_LINES = 60
EXCERPT_BYTES = 6 * KIB
LINE_BYTES = 400
MAX_DOWNLOAD_BYTES = 256 * MIB
MAX_DOWNLOAD_S = 120
_LONGEST_LINE_READ = 16 * KIB
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?")
_UNPRINTABLE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def download(url: str, api: Transport) -> Iterator[bytes]:
    """The log's lines. The URL is signed and so a secret itself, and the request carries no other."""
    import httpx

    local = is_loopback(url)
    if not (is_loopback(api.address.site) if local else url.startswith("https://")):
        raise NotFound("github_moved", "The log's address is not one that is fetched.", "Read it on GitHub.")
    try:
        with httpx.stream("GET", url, timeout=TIMEOUT_S, verify=certificates(), trust_env=not local) as response:
            if response.status_code in (404, 410):
                raise NotFound("log_expired", "The log has expired.", "Run the job again.")
            if response.status_code != 200:
                raise api.passing(f"A log could not be fetched: the answer was HTTP {response.status_code}.")
            yield from lines_in(response.iter_bytes())
    except (httpx.HTTPError, httpx.InvalidURL):
        raise api.passing("A log could not be fetched: the answer was late, broken or cut short.") from None


def excerpt(lines: Iterable[bytes], redact: Callable[[str], str]) -> str:
    """The end of the step with the last error. What follows that is only the job clearing up."""
    recent: deque[bytes] = deque(maxlen=EXCERPT_LINES)
    at_error: tuple[bytes, ...] = ()
    for line in lines:
        if b"##[group]Run " in line:
            recent.clear()
        recent.append(line)
        if b"##[error]" in line:
            at_error = tuple(recent)
    plain = (_UNPRINTABLE.sub("", _TIMESTAMP.sub("", line.decode(errors="replace"))) for line in at_error or recent)
    kept = (clip(line, LINE_BYTES) for line in redact("\n".join(plain)).split("\n") if line != "##[endgroup]")
    return clip("\n".join(kept).replace("##[group]", ""), EXCERPT_BYTES).strip()


def lines_in(chunks: Iterable[bytes]) -> Iterator[bytes]:
    deadline, size_bytes, rest = time.monotonic() + MAX_DOWNLOAD_S, 0, b""
    for chunk in chunks:
        *whole, rest = (rest + chunk).split(b"\n")
        yield from (line[:_LONGEST_LINE_READ] for line in whole)
        rest, size_bytes = rest[:_LONGEST_LINE_READ], size_bytes + len(chunk)
        if size_bytes > MAX_DOWNLOAD_BYTES or time.monotonic() > deadline:
            rest = b"[the rest of this log was too long to read]"
            break
    if rest:
        yield rest
