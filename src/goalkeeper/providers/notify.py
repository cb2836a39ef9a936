"""Telling the owner through apprise: Slack, Lark, email, a webhook and the rest. A destination's URL is a secret."""

import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from goalkeeper import extras
from goalkeeper.errors import BadInput, StoreError
from goalkeeper.whole_files import write_whole

if TYPE_CHECKING:
    from apprise import Apprise

# In most other schemes, what stands in the host's place is a token.
_WITH_A_REAL_HOST = re.compile(
    r"((?:http|json|xml|form|mailto)s?)://(?:[^/?#]*@)?([\w.-]+(?::\d+)?)(?:/[^?@]*)?(?:\?.*)?"
)
_SCHEME = re.compile(r"\w+://")


class Destinations:
    """The URLs to notify, one a line, in a file that only the owner can read."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def urls(self) -> list[str]:
        try:
            text = self._file.read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:
            return []
        except OSError as error:
            raise self._unusable(error) from error
        return [line.strip() for line in text.splitlines() if line.strip()]

    def add(self, url: str) -> None:
        """Adding one that is already there changes nothing."""
        url = url.strip()
        if not url.isprintable() or len(_notifier(url)) != 1:
            hint = "Give one apprise URL, such as slack://TOKEN_A/TOKEN_B/TOKEN_C or json://HOST/PATH."
            raise BadInput("bad_destination", f"{shown(url)} is not a destination that apprise knows.", hint)
        urls = self.urls()
        if url not in urls:
            self._save([*urls, url])

    def remove(self, number: int) -> None:
        """The first is number 1."""
        urls = self.urls()
        if not 1 <= number <= len(urls):
            hint = f"Give a number from 1 to {len(urls)}." if urls else "None has been added."
            raise BadInput("no_such_destination", f"There is no destination number {number}.", hint)
        del urls[number - 1]
        self._save(urls)

    def _save(self, urls: list[str]) -> None:
        try:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_whole(self._file, "".join(f"{url}\n" for url in urls).encode())
        except OSError as error:
            raise self._unusable(error) from error

    def _unusable(self, error: OSError) -> StoreError:
        message = f"The list of destinations, {self._file}, cannot be used: {error.strerror}."
        return StoreError("destinations_unusable", message, "Check its permissions and the free space.")


def shown(url: str) -> str:
    """The scheme, and the host where it is no secret. Apprise's own masking leaves paths, headers and topics."""
    if match := _WITH_A_REAL_HOST.fullmatch(url):
        return f"{match[1]}://{match[2]}/****"
    scheme = _SCHEME.match(url)
    return f"{scheme[0] if scheme else ''}****"


def fingerprint(url: str) -> str:
    """Names a destination in the log without giving it away."""
    return sha256(url.encode(errors="replace")).hexdigest()[:8]


def send(url: str, title: str, body: str, timeout_s: float = 30) -> bool:
    """Whether it was delivered in time. One that was given up on may still arrive."""
    from goalkeeper.providers.deadline import within

    notifier = _notifier(url)
    with suppress(Exception):  # each service's plugin fails in its own ways
        return bool(within(timeout_s, lambda: notifier.notify(title=title, body=body, body_format="text")))
    return False


def _notifier(url: str) -> "Apprise":
    """Give an apprise object for the URL. It is empty if the URL is not understood."""
    import logging

    try:
        import apprise  # optional, and slow to import
    except ImportError as error:
        raise extras.missing("notify", "A notification") from error
    logging.getLogger("apprise").propagate = False  # its messages quote the URL
    notifier = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Goalkeeper", app_desc="Goalkeeper", async_mode=False))
    with suppress(ValueError):
        notifier.add(url)
    return notifier
