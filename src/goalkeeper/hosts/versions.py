"""Which versions of a host may run. They update weekly, so a newer one is judged by what it can do."""

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from goalkeeper.errors import BadInput
from goalkeeper.hosts.base import Host, Known
from goalkeeper.hosts.program import ask, find_program
from goalkeeper.hosts.registry import program_of

ALLOW = "GOALKEEPER_ALLOW_HOST_VERSION"
_REMEMBER_S = 3600  # a version manager's shim stays the same file when the program behind it changes


def known(host: Host) -> Known | None:
    """Give the versions that the adapter is known to work with, if it states any."""
    return getattr(host, "versions", None)


def objection(host: Host, version: str | None, env: Mapping[str, str]) -> str | None:
    """Say why this version is refused unless the owner allows it, or None if it may run."""
    if (bounds := known(host)) is None:
        return None
    if version is None:
        return f"`{program_of(host)} --version` names no version"
    if _numbers(version) < _numbers(bounds.oldest):
        return f"{host.name} {version} is older than {bounds.oldest}, the oldest that is known to work"
    if bounds.tested and _numbers(version)[:1] > _numbers(bounds.tested)[:1]:
        beyond = f"{host.name} {version} is a major version beyond {bounds.tested}, the newest that was tested"
        if not bounds.options:
            return beyond
        offered = re.findall(r"[\w-]+", ask([program_of(host), *bounds.help], env, Path("/")))
        if missing := [option for option in bounds.options if option not in offered]:
            return f"{beyond}, and lacks {', '.join(missing)}"
    return None


def caution(host: Host, version: str) -> str | None:
    """Give a warning about a version that may run, if there is one."""
    if (bounds := known(host)) is None:
        return None
    if bounds.tested is None:
        return "its adapter is untried on the real program"
    return f"newer than the tested {bounds.tested}" if _numbers(version) > _numbers(bounds.tested) else None


def is_allowed(host: Host, env: Mapping[str, str]) -> bool:
    return host.name in env.get(ALLOW, "").replace(",", " ").split()


def how_to_allow(host: Host) -> str:
    return (
        f"Update it or Goalkeeper. To run it all the same, with usage that may be miscounted, set {ALLOW}={host.name}."
    )


def require_known(host: Host, env: Mapping[str, str], state: Path) -> None:
    """Some hosts take seconds to tell their version, so one that passed is remembered in the state folder."""
    bounds, program = known(host), find_program(program_of(host), env)
    if bounds is None or program is None or is_allowed(host, env):
        return
    status = os.stat(program)
    identity = (os.path.realpath(program), status.st_ino, status.st_size, status.st_mtime_ns, bounds)
    stamp, memory = sha256(ascii(identity).encode()).digest(), state / f"{host.name}.version"
    with suppress(OSError):
        if memory.read_bytes() == stamp and 0 <= time.time() - memory.stat().st_mtime < _REMEMBER_S:
            return
    if why := objection(host, host.version(env), env):
        raise BadInput("host_version", f"This host is not known to work: {why}.", how_to_allow(host))
    with suppress(OSError):
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        memory.write_bytes(stamp)


def _numbers(version: str) -> tuple[int, ...]:
    """Read a version's numbers, without a suffix such as `-rc.2`."""
    found = re.match(r"\d{1,9}(\.\d{1,9})*", version)
    return tuple(map(int, found[0].split("."))) if found else ()
