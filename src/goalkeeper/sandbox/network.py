"""Which addresses a command may reach, and how its programs are told of the proxy."""

import functools
import re
import socket
import struct
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import ip_address
from urllib.parse import urlsplit

from goalkeeper.kernel.gates.network import OPEN, PUSH
from goalkeeper.sandbox.wall import HAS_MOUNTS, Reach

LOOPBACK = "localhost"  # stands for all of this machine's own addresses
PROXY_URL = "{goalkeeper-proxy}"  # in a command's arguments, it becomes the URL of the wall's proxy
REGISTRIES = (
    *("pypi.org", "*.pythonhosted.org", "download.pytorch.org", "releases.astral.sh", "*.anaconda.org"),
    *("repo.anaconda.com", "registry.npmjs.org", "*.yarnpkg.com", "nodejs.org", "jsr.io", "*.jsr.io", "deno.land"),
    *("crates.io", "*.crates.io", "static.rust-lang.org", "rubygems.org", "*.rubygems.org", "*.packagist.org"),
    *("*.golang.org", "golang.org", "go.dev", "dl.google.com", "storage.googleapis.com", "gopkg.in"),
    *("repo.maven.apache.org", "repo1.maven.org", "maven.google.com", "*.gradle.org", "*.nuget.org", "pub.dev"),
    *("*.hex.pm", "hackage.haskell.org", "cdn.cocoapods.org", "cran.r-project.org", "cloud.r-project.org"),
)
FORGES = ("github.com", "*.github.com", "*.githubusercontent.com", "gitlab.com", "bitbucket.org", "codeberg.org")
# The hosts report to these as they start, and do without. Nobody need hear that they were refused.
_TELEMETRY = ("*.datadoghq.com", "*.sentry.io", "*statsig*", "*.growthbook.io", "play.googleapis.com")
# Databases and brokers. Other closed ports are left free inside the wall, for the agent's own servers.
_SERVICE_PORTS = frozenset((1433, 1521, 3306, 5432, 5433, 5672, 6379, 9042, 9092, 9200, 11211, 11434, 26257, 27017))
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_PROXY_SETTINGS = ("npm_config_proxy", "npm_config_https_proxy", "PIP_PROXY", "CARGO_HTTP_PROXY")
_NOT_PROXIED = "localhost,127.0.0.1,::1,0.0.0.0"
_NAME = re.compile(r"[a-z0-9_][a-z0-9_.-]{0,252}|[0-9a-f]*:[0-9a-f:]+")
_ON_LOOPBACK = re.compile(r"(?:localhost|127\.0\.0\.1|::1)\D{1,10}(\d{4,5})\b")
_LISTENING = "0A"
_SOCKET_DIAGNOSIS, _BY_FAMILY, _DUMP_ALL = 4, 20, 0x301  # of Linux's netlink


def address_of(host: str, port: int) -> str:
    """Spell an address as the owner writes it under `network`."""
    name = f"[{host}]" if ":" in host else host
    return name if port in (80, 443) and host != LOOPBACK else f"{name}:{port}"


def endpoint_of(url: str) -> tuple[str, int] | None:
    """Give a URL's host and port, or None unless it plainly names a host.

    So the name is safe to show, and can never be read as a pattern.
    """
    try:
        parts = urlsplit(url)
        host, port = _plain(parts.hostname or ""), parts.port or (443 if parts.scheme in ("https", "wss") else 80)
    except ValueError:
        return None
    return (host, port) if _NAME.fullmatch(host) and host not in (OPEN, PUSH) else None


def addresses_in(text: str) -> list[str]:
    """Give the address of each URL in the text."""
    found = map(endpoint_of, re.findall(r"""(?:https?|wss?)://[^\s"'`,|<>(){}\\]+""", text))
    return [address_of(*endpoint) for endpoint in found if endpoint]


def allows(reach: Reach, host: str, port: int) -> bool:
    """A cloud machine's own credentials are at a link-local address, so that one is never learnt."""
    return matches(reach.allowed, host, port) or (reach.learns and not host.startswith(("169.254.", "fe80:", "fd00:e")))


def matches(entries: tuple[str, ...], host: str, port: int) -> bool:
    return any(only in (None, port) and fnmatchcase(host, pattern) for pattern, only in map(_parsed, entries))


def is_among(address: str, entries: tuple[str, ...]) -> bool:
    return (endpoint := endpoint_of(f"https://{address}")) is not None and matches(entries, *endpoint)


def is_worth_telling(host: str, port: int) -> bool:
    return not matches(_TELEMETRY, host, port)


def mirrored_ports(reach: Reach) -> list[int]:
    """The machine's loopback ports that also appear inside the wall: to be passed on, or to be refused aloud."""
    return sorted(port for port in listening_ports() if port in _SERVICE_PORTS or allows(reach, LOOPBACK, port))


def listening_ports() -> set[int]:
    if not HAS_MOUNTS:
        listed = subprocess.run(["/usr/sbin/netstat", "-an", "-p", "tcp"], capture_output=True, text=True).stdout
        return set(map(int, re.findall(r"\.(\d+)\s+\S+\s+LISTEN", listed)))
    with suppress(OSError):
        return {port for family in (socket.AF_INET, socket.AF_INET6) for port in _listeners(family)}
    ports: set[int] = set()  # some containers have no netlink
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(OSError), open(table) as rows:
            ports.update(int(row[1][-4:], 16) for row in map(str.split, rows) if row[3] == _LISTENING)
    return ports


def through_proxy(env: Mapping[str, str], port: int, reach: Reach) -> dict[str, str]:
    url = f"http://127.0.0.1:{port}"
    ours = {"http_proxy": url, "https_proxy": url, "no_proxy": _NOT_PROXIED}
    ours |= {name.upper(): value for name, value in ours.items()}
    ours |= {"NODE_USE_ENV_PROXY": "1", "YARN_HTTP_PROXY": url, "YARN_HTTPS_PROXY": url}
    if reach.registries_proxy:  # their own settings would beat the usual variables
        ours |= dict.fromkeys(_PROXY_SETTINGS, url)
    java = " ".join(f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}" for scheme in ("http", "https"))
    for name in ("MAVEN_OPTS", "GRADLE_OPTS"):
        ours[name] = f"{env.get(name, '')} {java} -Daether.connector.http.useSystemProperties=true".strip()
    return {name: value for name, value in env.items() if name.lower() not in _PROXY_VARIABLES} | ours


def _listeners(family: int) -> Iterator[int]:
    """List listening ports as `ss` does. Reading /proc/net/tcp takes 10 ms, since it walks every connection."""
    request = struct.pack("=BBxxI48x", family, socket.IPPROTO_TCP, 1 << int(_LISTENING, 16))
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _SOCKET_DIAGNOSIS) as kernel:
        kernel.send(struct.pack("=IHH8x", 16 + len(request), _BY_FAMILY, _DUMP_ALL) + request)
        while replies := kernel.recv(1 << 16):
            while replies:
                size, kind = struct.unpack_from("=IH", replies)
                if kind != _BY_FAMILY:  # the end, which holds a code
                    if code := struct.unpack_from("=i", replies, 16)[0]:
                        raise OSError(-code, "the kernel does not list its sockets")
                    return
                yield int.from_bytes(replies[20:22], "big")
                replies = replies[size:]


@functools.cache
def _parsed(entry: str) -> tuple[str, int | None]:
    name, *port = re.split(r":(?=\d+$)", entry)
    return _plain(name.strip("[]").lower()), int(port[0]) if port else None


def _plain(host: str) -> str:
    with suppress(ValueError):
        if (address := ip_address(host)).is_loopback or address.is_unspecified:
            return LOOPBACK
    return host.rstrip(".")


def closed_ports_in(output: str, reach: Reach) -> list[str]:
    """The machine's own servers that a failing command names. No proxy sees an attempt on loopback."""
    named = {int(port) for port in _ON_LOOPBACK.findall(output)}
    closed = (port for port in sorted(named and named & listening_ports()) if not allows(reach, LOOPBACK, port))
    return [address_of(LOOPBACK, port) for port in closed]
