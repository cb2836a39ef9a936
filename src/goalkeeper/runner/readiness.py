"""Before anything runs: which host, whether it can start and be metered, and how well it can be isolated."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from goalkeeper.capabilities import registry as capabilities
from goalkeeper.errors import BadInput, NeedsOwner
from goalkeeper.hosts import registry, versions
from goalkeeper.hosts.base import Host, Sandboxing
from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.spec import GoalSpec, TodoSpec
from goalkeeper.runner.observer import Observer
from goalkeeper.sandbox import landlock
from goalkeeper.sandbox.confinement import StandIn
from goalkeeper.sandbox.level import level_for_checks, self_test
from goalkeeper.store.home import Home
from goalkeeper.verify.pins.globs import validated

UNWALLED = "The agent can change anything that you can, and pins hold against accident, not intent."


def with_host(spec: GoalSpec, env: Mapping[str, str], workspace: Path, observer: Observer) -> GoalSpec:
    """The goal with a host that is known to be there, in a version that may run."""
    if spec.host.name is None:
        spec = replace(spec, host=replace(spec.host, name=_installed_host(env, observer)))
    require_meterable(spec)
    for wanted in spec.hosts_of_roles:
        host = registry.load(wanted.name or "")
        host.require(env, workspace, wanted.command)
        versions.require_known(host, env, Home.from_environment(env).path)
    return spec


def drafts_by_default(spec: GoalSpec, checks: Mapping[str, Check]) -> bool:
    """Whether tests are drafted unasked: on a model's host, unless the owner has a proof or another judge."""
    if spec.drafter or not spec.draft or spec.schedule or spec.judged_by not in ("checks", "draft"):
        return False
    if spec.capability and not getattr(capabilities.load(spec.capability)[0], "drafts", False):
        return False
    has_model = spec.host.name is not None and registry.has(spec.host.name) and registry.load(spec.host.name).uses_model
    return has_model and (spec.plan is not None or not any(check.proof for check in checks.values()))


def require_meterable(spec: GoalSpec) -> None:
    budgets = (spec.budget, *spec.agent_budgets.values(), *(todo.budget for todo in spec.todos))
    for wanted in (each for each in spec.hosts_of_roles if each.name):
        host = registry.load(wanted.name or "", wanted.command)
        if not getattr(host, "meters_tokens", True) and any(each.tokens or each.usd for each in budgets):
            problem = f"`{wanted.command}` is not known to report its usage, so a limit on that could not stop it."
            raise BadInput("unmeterable", problem, "Limit its turns or time instead.")
        if not host.meters_usd and spec.budget.usd:
            problem = f"The {host.name} host reports no cost, so a dollar limit could not stop it."
            raise BadInput("unmeterable", problem, "Limit its tokens, turns or time instead.")


def require_usable(todo: TodoSpec) -> None:
    for pattern in todo.scope:
        validated(pattern)
    if todo.host:
        registry.load(todo.host)


def isolate(
    spec: GoalSpec, env: Mapping[str, str], workspace: Path, home: Home, observer: Observer
) -> tuple[GoalSpec, WallLevel]:
    """The best level for the goal's host, and the goal with the owner's consent in it, if that was needed."""
    host = registry.load(spec.host.name or "")
    versions.require_known(host, env, home.path)  # a todo's own host comes only this way
    if level_for_checks(spec.wall) == "enforced":
        return spec, "enforced"
    if spec.wall == "off":
        observer.notice(f"The wall is off. {UNWALLED}")
        return spec, "off"
    if own_sandbox_works(host, env, workspace, home):
        observer.notice(f"{self_test()} The {host.name} host's own sandbox stands in.")
        return spec, "host"
    if not host.uses_model:
        observer.notice(f"There is no wall. {self_test()} {UNWALLED}")
        return spec, "off"
    problem = f"There is no wall, and {host.name}'s own sandbox cannot stand in here. {self_test()} {UNWALLED}"
    if not observer.consents(f"{problem} Run it all the same?"):
        raise NeedsOwner("no_wall", problem, "To run it all the same, add `--wall off`.")
    return replace(spec, wall="off"), "off"


def stand_in_of(name: str | None) -> StandIn | None:
    """What holds checks at the level `host`."""
    host = registry.load(name) if name and registry.has(name) else None
    if isinstance(host, Sandboxing):
        return host.sandboxed
    return landlock.sandboxed if landlock.is_possible() else None


def own_sandbox_works(host: Host, env: Mapping[str, str], workspace: Path, home: Home) -> bool:
    """Whether the host's sandbox can stand in. It must hold checks too, since they run the agent's code."""
    home.make()  # a write into a missing folder fails under any sandbox, and under none
    return stand_in_of(host.name) is not None and host.own_sandbox_works(env, workspace, home.path)


def _installed_host(env: Mapping[str, str], observer: Observer) -> str:
    installed = registry.installed(env)
    if not installed:
        raise BadInput(
            "no_host",
            "No agent is on the PATH. `goalkeeper doctor` lists those that can be used.",
            "Install one (`npm install -g @openai/codex` or `@anthropic-ai/claude-code`),"
            " or name your own agent with `--host shell --command CMD`.",
        )
    others = (
        f" ({', '.join(installed[1:])} {'are' if installed[2:] else 'is'} there too: choose with --host)"
        if installed[1:]
        else ""
    )
    observer.notice(f"Using {installed[0]}, which is installed{others}.")
    return installed[0]
