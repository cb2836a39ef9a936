"""Where a team's servers are, and the token for them."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from goalkeeper.errors import BadInput, Refused
from goalkeeper.loopback import is_loopback

LEASE_S = 120
_LEASE_RANGE_S = (4, 86_400)


class Servers(NamedTuple):
    urls: tuple[str, ...]
    token: str
    lease_s: float

    def __repr__(self) -> str:
        return f"Servers({self.urls})"  # without the token


def servers_in(env: Mapping[str, str], token_file: Path) -> Servers:
    if env.get("GOALKEEPER_STORE"):
        hint = "A server has GOALKEEPER_STORE, and its clients have GOALKEEPER_URL. Unset one."
        raise BadInput("two_stores", "GOALKEEPER_URL and GOALKEEPER_STORE are both set.", hint)
    urls = tuple(_validated(url) for url in env["GOALKEEPER_URL"].replace(",", " ").split() or [""])
    token = (
        env.get("GOALKEEPER_TOKEN") or (token_file.read_text(errors="replace") if token_file.exists() else "")
    ).strip()
    if "." in token:
        hint = "Give the agent a token from `goalkeeper token create --role agent --name NAME`."
        raise Refused("not_signed_in", "GOALKEEPER_TOKEN is a lease, which a server does not take for a token.", hint)
    if not (token.isascii() and token.replace("_", "").isalnum()):
        hint = f"Set GOALKEEPER_TOKEN to a token from `goalkeeper token create`, or write it to {token_file}."
        raise Refused("not_signed_in", "GOALKEEPER_URL is set, and there is no token for it.", hint)
    return Servers(urls, token, _lease_s(env.get("GOALKEEPER_LEASE_S") or str(LEASE_S)))


def _validated(url: str) -> str:
    try:
        address = urlsplit(url)
        is_plain = address.port != 0 and not (address.username or address.query or address.fragment) and url.isascii()
    except ValueError:
        address, is_plain = urlsplit(""), False
    if address.scheme == "relay":
        hint = "An agent reports by writing its result to the file named in $GOALKEEPER_RESULT."
        raise Refused("no_authority", "This command is the owner's, and it was started inside a turn.", hint)
    if not (is_plain and address.scheme in ("http", "https") and address.hostname):
        hint = "Write it as https://HOST[:PORT], with commas between several. The token goes in GOALKEEPER_TOKEN."
        raise BadInput("bad_url", "GOALKEEPER_URL is not the address of a server.", hint)
    if address.scheme == "http" and not is_loopback(url):
        raise BadInput("bad_url", f"The token would travel to {address.hostname} in the clear.", "Use https://.")
    return url.rstrip("/")


def _lease_s(text: str) -> float:
    least, most = _LEASE_RANGE_S
    if not (text.isdecimal() and least <= int(text) <= most):
        raise BadInput("bad_lease", f"GOALKEEPER_LEASE_S is {text!r}.", f"Give seconds, from {least} to {most:,}.")
    return int(text)
