"""Taking secrets out of what agents and checks print, before it is stored."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

MARK = "[redacted]"
SHORTEST_SECRET = 8  # anything shorter would also match ordinary words

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|(?:PG)?PASSWORD|PASSWD|CREDENTIALS?)(?:$|_)", re.IGNORECASE
)
# By how each begins. Looking for that is ten times as quick as a pattern.
_KNOWN_SHAPES = {
    "sk-": r"[A-Za-z0-9_-]{20,}",  # OpenAI, Anthropic
    **{f"gh{kind}_": r"[A-Za-z0-9]{30,}" for kind in "pousr"},
    "github_pat_": r"\w{30,}",
    "gk_": r"[0-9a-f]{48}\b",  # our own tokens and sign-in links
    "AKIA": r"[0-9A-Z]{16}\b",
    "xox": r"[abprs]-[A-Za-z0-9-]{20,}",  # Slack
    "eyJ": r"[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{10,}",  # JSON Web Tokens, as in the hosts' sign-in files
    "-----BEGIN ": r"[A-Z ]{0,20}PRIVATE KEY-----[A-Za-z0-9+/=\s\\]{0,16000}(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?",
}


class Redactor:
    """Knows the common shapes of keys, and the values of the environment's secret variables."""

    def __init__(self, env: Mapping[str, str]) -> None:
        values = {value for name, value in env.items() if _SECRET_NAME.search(name) and _could_be_secret(value)}
        values.update(filter(_could_be_secret, _passwords_in(env.get("GOALKEEPER_STORE", ""))))
        literals = [re.escape(value) for value in sorted(values, key=len, reverse=True)]
        shapes = (r"\b" * start[0].isalpha() + start + rest for start, rest in _KNOWN_SHAPES.items())
        self._pattern = re.compile("|".join([*literals, *shapes]))
        self._beginnings = (*values, *_KNOWN_SHAPES)

    def __call__(self, text: str) -> str:
        return self._pattern.sub(MARK, text) if any(each in text for each in self._beginnings) else text


def without_password(url: str) -> str:
    """Takes the password out of a PostgreSQL URL that is known to be valid."""
    address, _, query = re.sub(r"(?<=://)([^:/@]*):[^/@]*@", r"\1@", url, count=1).partition("?")
    kept = [pair for pair in query.split("&") if not re.search("password|secret|scram", unquote(pair.split("=")[0]))]
    return f"{address}?{'&'.join(kept)}".removesuffix("?")


def _passwords_in(url: str) -> list[str]:
    """Each password in the URL, both percent-encoded and decoded."""
    written = ["".join(found) for found in re.findall(r"://[^:/@]*:([^@]*)@|[?&]password=([^&]*)", url)]
    return [*written, *map(unquote, written)]


def _could_be_secret(value: str) -> bool:
    return len(value) >= SHORTEST_SECRET and not value.startswith(("/", "~/"))
