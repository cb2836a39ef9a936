"""What this machine can do, and what to fix."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from typing import Literal

from goalkeeper.api import admin
from goalkeeper.api.operation import operation
from goalkeeper.errors import GoalkeeperError
from goalkeeper.hosts import registry, versions
from goalkeeper.hosts.base import Abilities, Host
from goalkeeper.kernel.base import WallLevel
from goalkeeper.runner.readiness import own_sandbox_works
from goalkeeper.runner.session import Session
from goalkeeper.sandbox.level import self_test
from goalkeeper.sandbox.wall import HAS_MOUNTS
from goalkeeper.store import opening
from goalkeeper.views.base import View
from goalkeeper.views.words import counted

OLDEST_GIT = (2, 31)
_WALL = "bubblewrap" if HAS_MOUNTS else "Seatbelt"


class Diagnostic(View, frozen=True):
    subject: str
    state: Literal["ok", "warning", "broken"]
    detail: str


class Diagnosis(View, frozen=True):
    ok: bool
    wall: WallLevel  # the best that an installed host would get
    findings: list[Diagnostic]


@operation()
def diagnose(session: Session) -> Diagnosis:
    """See what this machine can do, and what to fix."""
    fault = self_test()
    levels = {name: _level(session, name) if fault else "enforced" for name in registry.installed(session.env)}
    wall: WallLevel = "enforced" if fault is None else "host" if "host" in levels.values() else "off"
    findings = [
        _git(session),
        _store(session),
        Diagnostic("wall", "warning" if fault else "ok", fault or f"enforced: {_WALL} passed its self-test"),
        *_hosts(session, levels),
    ]
    return Diagnosis(all(finding.state != "broken" for finding in findings), wall, findings)


def _git(session: Session) -> Diagnostic:
    path = shutil.which("git", path=session.env.get("PATH"))
    if path is None:
        return Diagnostic("git", "broken", "not on the PATH, and checkpoints need it: install git")
    said = subprocess.run([path, "--version"], capture_output=True, text=True, errors="replace").stdout.strip()
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST_GIT:
        return Diagnostic("git", "broken", f"{said} would run settings that an agent planted: install 2.31 or newer")
    return Diagnostic("git", "ok", said)


def _store(session: Session) -> Diagnostic:
    try:
        if session.home.servers:
            return Diagnostic("store", "ok", f"{opening.name(session.home)}: signed in as {session.caller}")
        found = admin.check_store(session)
    except GoalkeeperError as error:
        return Diagnostic("store", "broken", str(error))
    detail = f"{opening.name(session.home)}: {counted(found.goals, 'goal')}, {counted(found.events, 'event')}"
    if session.home.store_url and not opening.postgres(session.home).asks_for_password():
        return Diagnostic("store", "warning", f"{detail}; it asks for no password, so an agent could connect to it too")
    return Diagnostic("store", "ok", detail)


def _level(session: Session, name: str) -> WallLevel:
    works = own_sandbox_works(registry.load(name), session.env, session.place.workspace, session.home)
    return "host" if works else "off"


def _hosts(session: Session, levels: dict[str, WallLevel]) -> Iterator[Diagnostic]:
    """One agent is enough, so those that are not installed are named only if none is."""
    ways_to_install = []
    for name in registry.names():
        try:
            host = registry.load(name)
        except GoalkeeperError as error:  # the other hosts work all the same
            yield Diagnostic(name, "warning", str(error))
            continue
        if name in levels:
            yield _installed(session, host, levels[name])
        elif registry.has_its_own_program(host) and not levels:
            ways_to_install.append(f"\n  {name}: {_how_to_install(session, host)}")
    if ways_to_install:
        yield Diagnostic("agent", "warning", "none is installed, and one is enough:" + "".join(ways_to_install))


def _installed(session: Session, host: Host, level: WallLevel) -> Diagnostic:
    version = host.version(session.env)
    doubt = versions.objection(host, version, session.env)
    if doubt and versions.is_allowed(host, session.env):
        doubt += f", and {versions.ALLOW} allows it"
    elif doubt:
        doubt = f"refused: {doubt}. {versions.how_to_allow(host)}"
    elif version:
        doubt = versions.caution(host, version)
    dollars = "tokens and dollars" if host.meters_usd else "tokens, not dollars"
    parts = [version or "does not start", f"wall: {level}", f"meters {dollars}", *_abilities(host.abilities), doubt]
    state: Literal["ok", "warning"] = "ok" if version and level != "off" and not doubt else "warning"
    return Diagnostic(host.name, state, "; ".join(filter(None, parts)))


def _abilities(abilities: Abilities) -> Iterator[str]:
    has = {
        "resume": abilities.resumes,
        "metering mid-turn": abilities.meters_mid_turn,
        "hooks": abilities.hooks,
        "steering": abilities.steering,
    }
    yield f"has {', '.join(name for name in has if has[name]) or 'no further abilities'}"
    if not abilities.meters_mid_turn:
        yield "cannot be metered mid-turn, so a limit on tokens or dollars is only enforced between turns"
    if not abilities.steering:
        yield "cannot be told to wrap up within a turn"


def _how_to_install(session: Session, host: Host) -> str:
    try:
        host.require(session.env, session.place.workspace, None)
    except GoalkeeperError as error:
        return error.hint
    return "not on the PATH"
