"""At a goal's start: what its checks and installs need of all that the wall closes, and the lines that open it."""

import json
import shlex
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from goalkeeper.errors import NeedsOwner
from goalkeeper.hosts import registry
from goalkeeper.kernel.acceptance.known_tests import CheckRun
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.gates.network import OPEN
from goalkeeper.kernel.spec import CheckSpec, GoalSpec, HostSpec
from goalkeeper.kernel.words import listed
from goalkeeper.runner.fewest import fewest
from goalkeeper.runner.observer import Observer
from goalkeeper.runner.readiness import stand_in_of
from goalkeeper.sandbox import network, registries
from goalkeeper.sandbox.confinement import INSIDE, Confinement
from goalkeeper.sandbox.places import real, user_home
from goalkeeper.sandbox.wall import Reach
from goalkeeper.verify.command import CommandRunner

Opening = tuple[str, str]  # a key of `[host]`, and an entry for it
_FLAGS = {"network": "--allow", "env": "--env", "readable": "--readable"}
_NO_STAND_IN = ("wall", "off")
_TRIES = 4  # a test that fails by the toss of a coin is taken for the wall's doing once in a thousand starts


def wide_open(confinement: Confinement) -> Confinement:
    """A wall as open as a run by hand, except that little can be written and Goalkeeper's files stay hidden."""
    return confinement.opening(HostSpec(network=(OPEN,), env=("*",), readable=("/",)))


def learner_of(confinement: Confinement, spec: GoalSpec, level: WallLevel) -> Confinement:
    """The wall that will hold the goal's checks, except that it records addresses and refuses none."""
    learner = confinement.opening(learns=True)
    name = spec.host.name or ""
    if level != "enforced" and spec.wall != "off" and registry.has(name) and (stand_in := stand_in_of(name)):
        host, state = registry.load(name), Path(confinement.env[INSIDE])
        learner.stand_in = stand_in if host.own_sandbox_works(confinement.env, confinement.workspace, state) else None
    return learner


def with_what_was_reached(spec: GoalSpec, learner: Confinement, observer: Observer) -> GoalSpec:
    usual = learner.access.reach(learns=False)
    allowed = usual.allowed if isinstance(usual, Reach) else ("*",)
    used = dict.fromkeys([*learner.reached, *registries.of_project(learner.checkout)])
    if new := [address for address in used if not network.is_among(address, allowed)]:
        observer.notice(f"The checks or the project's registries use {listed(new, 10)}, so the wall leaves that open.")
    return replace(spec, host=replace(spec.host, reached=(*spec.host.reached, *new)))


def with_registry_tokens(spec: GoalSpec, confinement: Confinement, observer: Observer) -> GoalSpec:
    """Asks the owner for a private registry's token. It can often publish too, so it is never assumed."""
    access = confinement.access
    hidden = [*access.credentials(), *access.settings_with_tokens()]
    files, variables = access.registries.tokens(confinement.checkout, hidden, access.withheld)
    needed = [*(("readable", _spelled(path, confinement)) for path in files), *(("env", name) for name in variables)]
    if not needed:
        return spec
    what = listed([entry for _, entry in needed], 10)
    if observer.consents(f"Installing from your private registry takes the token in {what}. Give it to the agent?"):
        return replace(spec, host=_opened(spec.host, needed))
    observer.notice(f"The token for your private registry, in {what}, is kept from the agent. {_how_to_open(needed)}")
    return spec


def require_passable(
    check: CheckSpec,
    live: CheckRun,
    confinement: Confinement,
    level: WallLevel,
    keep_going: Callable[[CheckSpec], bool],
) -> None:
    """Stops the start if the wall is why a check did worse in a snapshot than in the live tree."""

    def passes(*openings: Opening) -> bool:
        with tempfile.TemporaryDirectory(prefix="goalkeeper-", ignore_cleanup_errors=True) as folder:
            opened = confinement.opening(_opened(HostSpec(), openings), learns=True)
            opened.stand_in = None if _NO_STAND_IN in openings else opened.stand_in
            run = CommandRunner(opened, level, Path(folder), keep_going).in_live_tree(check).run
        if live.exit_code == 0:
            return run.exit_code == 0
        return set(live.having("passed")) <= {*run.having("passed"), *run.having("skipped")}

    access, widest = confinement.access, wide_open(confinement).access
    closed = [("env", name) for name in access.withheld if name not in widest.withheld]
    closed += [_NO_STAND_IN] * bool(confinement.stand_in)
    if level == "enforced":
        hidden = sorted({*access.credentials(), *access.settings_with_tokens()}.difference(widest.credentials()))
        closed += [*(("readable", _spelled(path, confinement)) for path in hidden), ("network", OPEN)]
    if closed and all(not passes() and passes(*closed) for _ in range(_TRIES)):
        needed = fewest(closed, cache(passes))
        problem = f"The check `{check.run}` passes more in your checkout than behind the wall, so it can prove nothing."
        raise NeedsOwner("check_walled_in", problem, _how_to_open(needed))


def require_nothing_refused(confinement: Confinement) -> None:
    """Refuses a new check that fails after the wall refused it something.

    Such a check runs the agent's code, so it is never tried with the wall open.
    """
    if refused := list(confinement.refused):
        problem = f"A new check fails, and the wall refused it {listed(refused)}, so its failure would prove nothing."
        raise NeedsOwner("check_walled_in", problem, f"To open it, add under [host]: network = {json.dumps(refused)}")


def _opened(host: HostSpec, openings: Sequence[Opening]) -> HostSpec:
    return host.opening(**{key: [entry for kind, entry in openings if kind == key] for key in _FLAGS})


def _how_to_open(openings: Sequence[Opening]) -> str:
    if _NO_STAND_IN in openings:
        return "A stand-in for the wall holds it. List what it writes under [host] `writable`, or add `--wall off`."
    host = _opened(HostSpec(), openings)
    lines = [f"{key} = {json.dumps(getattr(host, key), ensure_ascii=False)}" for key in _FLAGS if getattr(host, key)]
    flags = " ".join(f"{_FLAGS[key]} {shlex.quote(entry)}" for key, entry in openings)
    return f"To open it, add `{flags}`, or under [host] in the goal file: {' and '.join(lines)}"


def _spelled(path: Path, confinement: Confinement) -> str:
    home = real(user_home(confinement.env))
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)
