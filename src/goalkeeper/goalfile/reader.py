"""From a goal file to a goal. `keys.py` lists the keys, and this adds the rules that join one key to another."""

from pathlib import Path

from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.goalfile import document
from goalkeeper.goalfile.keys import LAYOUT
from goalkeeper.goalfile.table import Table, flag, text
from goalkeeper.goalfile.units import count, duration_s
from goalkeeper.kernel.acceptance.metric import Metric
from goalkeeper.kernel.drift.state import DriftLimits
from goalkeeper.kernel.spec import (
    Action,
    Budget,
    CapabilitySpec,
    CheckSpec,
    GateSpec,
    GoalSpec,
    HostSpec,
    MonitorSpec,
    Quota,
    Race,
    Requirement,
    RoleSpec,
    Schedule,
    SessionRule,
    Thresholds,
    TodoSpec,
)
from goalkeeper.kernel.validate import validate_goal, with_pull_request

_ACTION_KEYS = ("action", "readback", "readback_within", "timeout", "wait_for_checks")


def read_goal_file(path: Path | str) -> GoalSpec:
    spec, _ = read_revision(path)
    try:
        validate_goal(spec)
    except BadInput as error:
        raise BadInput(error.code, f"{path}: {error.message}", error.hint) from None
    return spec


def read_revision(path: Path | str) -> tuple[GoalSpec, int | None]:
    """Give the goal and the version that it was made from.

    Its ids are resolved later, since they may name what the revision removes.
    """
    return _revision_in(Table(document.read(Path(path)), LAYOUT, str(path)))


def read_text(content: str) -> tuple[GoalSpec, int | None]:
    """Do as `read_revision`, with a file's content."""
    return _revision_in(Table(document.parse(content, "The goal file"), LAYOUT, "The goal file"))


def _revision_in(top: Table) -> tuple[GoalSpec, int | None]:
    spec = top.read(
        GoalSpec,
        objective=top.need("objective", text),
        host=_host(top.table("host")),
        race=top.table("race").read(Race),
        budget=top.table("budget").read(Budget),
        agent_budgets={agent: each.read(Budget) for agent, each in top.named_tables("agent_budget", "budget").items()},
        stall=top.table("stall").read(Thresholds),
        drift=top.table("drift").read(DriftLimits),
        session=top.table("session").read(SessionRule),
        quota=_quota(top.table("quota")),
        schedule=top.read_optional("schedule", lambda table: table.read(Schedule)),
        capability=top.read_optional("capability", lambda table: table.read(CapabilitySpec)),
        requirements=tuple(each.read(Requirement) for each in top.tables("requirement")),
        checks=tuple(map(_check, top.tables("check"))),
        todos=tuple(map(_todo, top.tables("todo"))),
        gates=tuple(each.read(GateSpec) for each in top.tables("gate")),
        monitors=tuple(each.read(MonitorSpec) for each in top.tables("monitor")),
        planner=top.read_optional("planner", _role),
        drafter=top.read_optional("drafter", _role),
        reviewer=top.read_optional("reviewer", _role),
        judge=_role(top.table("judge")),
    )
    if top.get("pr", flag, False):
        spec = with_pull_request(spec)
    return spec, top.get("version", count, None)


def _host(table: Table) -> HostSpec:
    """A command with no host's name is run by the shell host."""
    host = table.read(HostSpec)
    return replace(host, name="shell") if host.command and host.name is None else host


def _role(table: Table) -> RoleSpec:
    role = table.read(RoleSpec)
    return replace(role, host="shell") if role.command and role.host is None else role


def _quota(table: Table) -> Quota:
    if table.has("turns") or table.has("per"):  # neither means anything without the other
        return table.read(Quota, turns=table.need("turns", count), per_s=table.need("per", duration_s))
    return table.read(Quota)


def _check(table: Table) -> CheckSpec:
    check = table.read(CheckSpec, metric=table.read_optional("metric", lambda metric: metric.read(Metric)))
    return replace(check, network=table.get("network", _never, True)) if check.hidden else check


def _todo(table: Table) -> TodoSpec:
    action = table.read(Action, run=table.need("action", text)) if any(map(table.has, _ACTION_KEYS)) else None
    return table.read(TodoSpec, action=action, budget=table.table("budget").read(Budget))


def _never(value: object) -> bool:
    if flag(value):
        raise ValueError("false or leave it out: a hidden check never has the network")
    return False
