"""The goal file's keys, and what each one means."""

from pathlib import Path
from typing import get_args

from goalkeeper.errors import BadInput
from goalkeeper.goalfile import document
from goalkeeper.goalfile.table import Table, flag, name, names, text
from goalkeeper.goalfile.units import count, count_or_zero, dollars, duration_s
from goalkeeper.kernel.spec import (
    Budget,
    CheckSpec,
    GateSpec,
    GoalSpec,
    HostSpec,
    Requirement,
    Thresholds,
    TodoSpec,
    WallMode,
)
from goalkeeper.kernel.validate import validate_goal

DEFAULT_WALL: WallMode = "auto"
LAYOUT = {
    "": ("objective", "id", "scope", "wall", "host", "budget", "stall", "requirement", "check", "todo", "gate"),
    "host": ("name", "command", "model", "turn_timeout", "writable", "retries", "backoff"),
    "budget": ("turns", "tokens", "usd", "time"),
    "stall": Thresholds.__struct_fields__,
    "requirement": ("id", "text", "checks"),
    "check": ("id", "run", "protect", "timeout", "report", "writes_tests"),
    "todo": ("id", "title", "serves", "checks", "after"),
    "gate": ("id", "question", "blocks"),
}


def read_goal_file(path: Path | str) -> GoalSpec:
    top = Table(document.read(Path(path)), LAYOUT, str(path))
    spec = GoalSpec(
        objective=top.need("objective", text),
        id=top.get("id", name, None),
        scope=top.get("scope", names, ()),
        wall=top.get("wall", wall_mode, DEFAULT_WALL),
        host=_host(top.table("host")),
        budget=_budget(top.table("budget")),
        stall=_thresholds(top.table("stall")),
        requirements=tuple(map(_requirement, top.tables("requirement"))),
        checks=tuple(map(_check, top.tables("check"))),
        todos=tuple(map(_todo, top.tables("todo"))),
        gates=tuple(map(_gate, top.tables("gate"))),
    )
    try:
        validate_goal(spec)
    except BadInput as error:
        raise BadInput(error.code, f"{path}: {error.message}", error.hint) from None
    return spec


def wall_mode(value: object) -> WallMode:
    modes: tuple[WallMode, ...] = get_args(WallMode)
    for mode in modes:
        if str(value).strip().lower() == mode:
            return mode
    raise ValueError('"auto", "required" or "off"')


def _host(table: Table) -> HostSpec:
    default, command = HostSpec(), table.get("command", text, None)
    return HostSpec(
        name=table.get("name", lambda value: name(value).lower(), "shell" if command else None),
        command=command,
        model=table.get("model", name, None),
        turn_timeout_s=table.get("turn_timeout", duration_s, default.turn_timeout_s),
        writable=table.get("writable", names, ()),
        retries=table.get("retries", count_or_zero, default.retries),
        backoff_s=table.get("backoff", duration_s, default.backoff_s),
    )


def _budget(table: Table) -> Budget:
    return Budget(
        turns=table.get("turns", count, None),
        tokens=table.get("tokens", count, None),
        usd=table.get("usd", dollars, None),
        time_s=table.get("time", duration_s, None),
    )


def _thresholds(table: Table) -> Thresholds:
    default = Thresholds()
    return Thresholds(
        idle_turns=table.get("idle_turns", count, default.idle_turns),
        no_progress_turns=table.get("no_progress_turns", count, default.no_progress_turns),
        blocked_turns=table.get("blocked_turns", count, default.blocked_turns),
        mend_turns=table.get("mend_turns", count_or_zero, default.mend_turns),
    )


def _requirement(table: Table) -> Requirement:
    return Requirement(table.need("id", name), table.need("text", text), table.get("checks", names, ()))


def _check(table: Table) -> CheckSpec:
    return CheckSpec(
        id=table.need("id", name),
        run=table.need("run", text),
        protect=table.get("protect", names, None),
        timeout_s=table.get("timeout", duration_s, None),
        report=table.get("report", _report, True),
        writes_tests=table.get("writes_tests", flag, None),
    )


def _report(value: object) -> str | bool:
    return value if isinstance(value, bool) else name(value)


def _todo(table: Table) -> TodoSpec:
    return TodoSpec(
        id=table.need("id", name),
        title=table.need("title", text),
        serves=table.get("serves", names, ()),
        checks=table.get("checks", names, ()),
        after=table.get("after", names, ()),
    )


def _gate(table: Table) -> GateSpec:
    return GateSpec(table.need("id", name), table.need("question", text), table.get("blocks", names, ()))
