"""The goal file's keys, and what each one means."""

from pathlib import Path
from typing import Any, get_args

import msgspec

from goalkeeper.errors import BadInput
from goalkeeper.goalfile import acceptance, document, drift, plan
from goalkeeper.goalfile.table import Table, flag, name, names, one_of, text
from goalkeeper.goalfile.units import count, count_or_zero, duration_s, share, weight
from goalkeeper.kernel.spec import (
    PROBE_EVERY_S,
    CapabilitySpec,
    GoalSpec,
    HostSpec,
    Missed,
    Quota,
    Schedule,
    SessionRule,
    Thresholds,
    WallMode,
)
from goalkeeper.kernel.validate import validate_goal

WALL_MODES: tuple[WallMode, ...] = ("auto", "required", "off")
TABLES = {
    "host": tuple(field.removesuffix("_s") for field in HostSpec.__struct_fields__),
    "budget": ("turns", "tokens", "usd", "time"),
    "stall": Thresholds.__struct_fields__,
    "drift": drift.KEYS,
    "session": ("context", "compactions", "cache_ttl"),
    "quota": ("turns", "per", "share"),
    "schedule": ("cron", "timezone", "missed", "at_once"),
    "capability": ("name", "settings", "every"),
    **acceptance.TABLES,
    **plan.TABLES,
}
_OF_ACCEPTANCE = ("judged_by", "draft", "confirm")
LAYOUT = {
    "": ("objective", "id", "version", "parent", "agent_budget", "scope", "wall", "agents", *_OF_ACCEPTANCE, *TABLES),
    **TABLES,
    **acceptance.INNER_TABLES,
}


def read_goal_file(path: Path | str) -> GoalSpec:
    spec, _ = read_revision(path)
    try:
        validate_goal(spec)
    except BadInput as error:
        raise BadInput(error.code, f"{path}: {error.message}", error.hint) from None
    return spec


def read_revision(path: Path | str) -> tuple[GoalSpec, int | None]:
    """With the version that it was made from. Its ids are resolved later, since they may name what it removes."""
    return _revision_in(Table(document.read(Path(path)), LAYOUT, str(path)))


def read_text(content: str) -> tuple[GoalSpec, int | None]:
    """The same, from a file's content."""
    return _revision_in(Table(document.parse(content, "The goal file"), LAYOUT, "The goal file"))


def _revision_in(top: Table) -> tuple[GoalSpec, int | None]:
    spec = GoalSpec(
        objective=top.need("objective", text),
        id=top.get("id", name, None),
        scope=top.get("scope", names, ()),
        wall=top.get("wall", one_of(WALL_MODES), WALL_MODES[0]),
        agents=top.get("agents", count_or_zero, 0),
        host=_host(top.table("host")),
        budget=plan.budget(top.table("budget")),
        agent_budgets={agent: plan.budget(each) for agent, each in top.named_tables("agent_budget", "budget").items()},
        parent=top.get("parent", name, None),
        stall=_thresholds(top.table("stall")),
        drift=drift.limits(top.table("drift")),
        quota=_quota(top.table("quota")),
        schedule=_schedule(top.table("schedule")) if top.has("schedule") else None,
        requirements=tuple(map(acceptance.requirement, top.tables("requirement"))),
        checks=tuple(map(acceptance.check, top.tables("check"))),
        todos=tuple(map(plan.todo, top.tables("todo"))),
        gates=tuple(map(plan.gate, top.tables("gate"))),
        monitors=tuple(map(plan.monitor, top.tables("monitor"))),
        judged_by=top.get("judged_by", one_of(acceptance.WAYS_TO_JUDGE), acceptance.WAYS_TO_JUDGE[0]),
        planner=acceptance.role(top.table("planner")) if top.has("planner") else None,
        drafter=acceptance.role(top.table("drafter")) if top.has("drafter") else None,
        draft=top.get("draft", flag, True),
        confirm=top.get("confirm", flag, False),
        reviewer=acceptance.role(top.table("reviewer")) if top.has("reviewer") else None,
        judge=acceptance.role(top.table("judge")),
        session=_session(top.table("session")),
        capability=_capability(top.table("capability")) if top.has("capability") else None,
    )
    return spec, top.get("version", count, None)


def _session(table: Table) -> SessionRule:
    default = SessionRule()
    return SessionRule(
        context=table.get("context", share, default.context),
        compactions=table.get("compactions", count, default.compactions),
        cache_ttl_s=table.get("cache_ttl", duration_s, default.cache_ttl_s),
    )


def _host(table: Table) -> HostSpec:
    default, command = HostSpec(), table.get("command", text, None)
    return HostSpec(
        name=table.get("name", lambda value: name(value).lower(), "shell" if command else None),
        command=command,
        model=table.get("model", name, None),
        turn_timeout_s=table.get("turn_timeout", duration_s, default.turn_timeout_s),
        writable=table.get("writable", names, ()),
        hidden=table.get("hidden", names, ()),
        network=table.get("network", names, ()),
        env=table.get("env", names, ()),
        readable=table.get("readable", names, ()),
        reached=table.get("reached", names, ()),
        capabilities=table.get("capabilities", names, ()),
        fallback=table.get("fallback", names, ()),
        retries=table.get("retries", count_or_zero, default.retries),
        backoff_s=table.get("backoff", duration_s, default.backoff_s),
    )


def _thresholds(table: Table) -> Thresholds:
    default = Thresholds()
    return Thresholds(
        idle_turns=table.get("idle_turns", count, default.idle_turns),
        no_progress_turns=table.get("no_progress_turns", count, default.no_progress_turns),
        blocked_turns=table.get("blocked_turns", count, default.blocked_turns),
        mend_turns=table.get("mend_turns", count_or_zero, default.mend_turns),
        rollback=table.get("rollback", flag, default.rollback),
    )


def _quota(table: Table) -> Quota:
    weighs = table.get("share", weight, Quota().share)
    if table.has("turns") or table.has("per"):
        return Quota(table.need("turns", count), table.need("per", duration_s), weighs)
    return Quota(share=weighs)


def _schedule(table: Table) -> Schedule:
    rules: tuple[Missed, ...] = get_args(Missed)
    return Schedule(
        table.need("cron", name),
        table.need("timezone", name),
        table.get("missed", one_of(rules), rules[0]),
        table.get("at_once", flag, False),
    )


def _capability(table: Table) -> CapabilitySpec:
    every_s = table.get("every", duration_s, PROBE_EVERY_S)
    return CapabilitySpec(table.need("name", name), table.get("settings", _plain_table, {}), every_s)


def _plain_table(value: object) -> dict[str, Any]:
    """As it will be read back from the store."""
    if not isinstance(value, dict):
        raise ValueError("a table, under [capability.settings]")
    return msgspec.json.decode(msgspec.json.encode(value), type=dict[str, Any])
