"""Which site and repository a URL names."""

import re
from collections.abc import Mapping
from typing import Literal
from urllib.parse import urlsplit

from goalkeeper.errors import BadInput
from goalkeeper.kernel.base import Value
from goalkeeper.loopback import is_loopback

_ALIASES = {"www.github.com": "github.com", "ssh.github.com": "github.com"}
_NAME = r"(?!\.\.?(?:/|$))[\w.-]+"
_PATH = re.compile(rf"/?(?P<owner>{_NAME})/(?P<name>{_NAME}?)(?:\.git)?(?:/(?P<rest>.*))?", re.ASCII)
_SCP_STYLE = re.compile(r"(?:[^@/:]+@)?(?P<host>[^@/:]+):(?!//)(?P<path>.+)")


class Address(Value, frozen=True):
    site: str  # such as https://github.com
    owner: str
    name: str
    forge: Literal["github", "gitlab"] = "github"  # on GitLab, the owner may be a group within groups

    @property
    def host(self) -> str:
        return urlsplit(self.site).netloc

    @property
    def hosted(self) -> bool:
        """Whether GitHub itself runs the site."""
        return self.host == "github.com" or self.host.endswith(".ghe.com")

    @property
    def api(self) -> str:
        return f"https://api.{self.host}" if self.hosted else f"{self.site}/api/v3"

    @property
    def graphql(self) -> str:
        return f"{self.api.removesuffix('/v3')}/graphql"

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"

    @property
    def url(self) -> str:
        return f"{self.site}/{self.full_name}"


def parse_repository(text: str) -> Address:
    """Read a web address, a git remote in any of its spellings, or OWNER/NAME on github.com."""
    address, rest = _split(text)
    if address is None or rest:
        hint = "Write OWNER/NAME, or a URL such as https://github.com/OWNER/NAME. For a GitLab, set GITLAB_HOST."
        raise BadInput("bad_repository", f"{_shown(text)} does not name a repository on GitHub.", hint)
    return address


def parse_remote(text: str, env: Mapping[str, str]) -> Address:
    """Read a repository's address on either forge. A site is GitLab if it is gitlab.com, or GITLAB_HOST names it."""
    address, _ = _split(text)
    named = gitlab_site(env)
    if address is None or urlsplit(address.site).hostname not in ("gitlab.com", urlsplit(named).hostname):
        return parse_repository(text)
    owner, _, name = urlsplit(_as_url(text.strip())).path.strip("/").removesuffix(".git").rpartition("/")
    site = address.site if address.host == "gitlab.com" else named  # an SSH remote does not tell the API's port
    return Address(site, owner.removeprefix(f"{urlsplit(site).path[1:]}/"), name, "gitlab")


def gitlab_site(env: Mapping[str, str]) -> str:
    """The site that GITLAB_TOKEN is for."""
    named = env.get("GITLAB_HOST", "").strip().lower().rstrip("/") or "gitlab.com"
    site = named if "://" in named else f"https://{named}"
    if not (site.startswith("https://") or is_loopback(site)):
        raise BadInput("plain_http", "The token would go to GITLAB_HOST unencrypted.", "Write it with https://.")
    return site


def parse_issue(url: str) -> tuple[Address, int]:
    address, rest = _split(url)
    if address is None or not (match := re.fullmatch(r"issues/([1-9][0-9]{0,9})/?", rest)):
        hint = "Copy it from the browser: https://github.com/OWNER/NAME/issues/NUMBER."
        raise BadInput("bad_issue", f"{_shown(url)} is not the address of an issue.", hint)
    return address, int(match[1])


def _split(text: str) -> tuple[Address | None, str]:
    """The repository, and the path below it."""
    try:
        parts = urlsplit(_as_url(text.strip()))
        host, port, path = parts.hostname or "", parts.port, _PATH.fullmatch(parts.path)
    except ValueError:
        return None, ""
    if not path or parts.scheme not in ("http", "https", "ssh", "git") or not re.fullmatch(r"[a-z0-9.:-]+", host):
        return None, ""
    if parts.scheme == "http" and not is_loopback(parts.geturl()):
        raise BadInput("plain_http", f"The token would go to {host} unencrypted.", "Write the address with https://.")
    host = f"[{host}]" if ":" in host else _ALIASES.get(host, host)
    if parts.scheme in ("http", "https") and port not in (None, 443):  # an SSH port says nothing of the API's
        host += f":{port}"
    site = f"{'http' if parts.scheme == 'http' else 'https'}://{host}"
    return Address(site, path["owner"], path["name"]), path["rest"] or ""


def _as_url(text: str) -> str:
    if match := _SCP_STYLE.fullmatch(text):
        return f"ssh://{match['host']}/{match['path'].lstrip('/')}"
    if "://" in text or text.startswith("."):
        return text
    return f"https://{text}" if "." in text.partition("/")[0] else f"https://github.com/{text}"


def _shown(text: str) -> str:
    """A remote's URL may hold a password."""
    return repr(re.sub(r"(?<=://)[^/]*@", "", text)[:200])
