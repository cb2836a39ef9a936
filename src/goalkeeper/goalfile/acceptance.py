"""The goal file's requirements and checks, and the roles that plan, review and judge."""

from typing import get_args

from goalkeeper.goalfile.table import Table, flag, name, names, one_of, text
from goalkeeper.goalfile.units import count, duration_s, margin, number
from goalkeeper.kernel.acceptance.metric import Direction, Metric
from goalkeeper.kernel.spec import CheckSpec, JudgedBy, Requirement, RoleSpec

WAYS_TO_JUDGE: tuple[JudgedBy, ...] = get_args(JudgedBy)
_OF_ROLES = ("host", "model", "command", "timeout", "rounds")
_OF_DEFENCES = ("protect", "writes_tests", "hidden", "setup", "network", "canary")
TABLES = {
    "requirement": ("id", "text", "checks", "judged_by"),
    "check": ("id", "run", "timeout", "report", "metric", "found", *_OF_DEFENCES),
    "drafter": _OF_ROLES,
    "planner": _OF_ROLES,
    "reviewer": _OF_ROLES,
    "judge": _OF_ROLES,
}
INNER_TABLES = {"metric": ("target", "direction", "noise", "pattern")}


def requirement(table: Table) -> Requirement:
    return Requirement(
        id=table.need("id", name),
        text=table.need("text", text),
        checks=table.get("checks", names, ()),
        judged_by=table.get("judged_by", one_of(WAYS_TO_JUDGE), None),
    )


def check(table: Table) -> CheckSpec:
    hidden: dict[str, str] = table.get("hidden", _sources, {})
    return CheckSpec(
        id=table.need("id", name),
        run=table.need("run", text),
        protect=table.get("protect", names, None),
        timeout_s=table.get("timeout", duration_s, None),
        report=table.get("report", _report, True),
        writes_tests=table.get("writes_tests", flag, None),
        hidden=hidden,
        setup=table.get("setup", text, None),
        network=table.get("network", _never if hidden else flag, True),
        canary=table.get("canary", flag, True),
        metric=_metric(table.table("metric")) if table.has("metric") else None,
        found=table.get("found", flag, False),
    )


def role(table: Table) -> RoleSpec:
    command = table.get("command", text, None)
    return RoleSpec(
        host=table.get("host", lambda value: name(value).lower(), "shell" if command else None),
        model=table.get("model", name, None),
        command=command,
        timeout_s=table.get("timeout", duration_s, None),
        rounds=table.get("rounds", count, RoleSpec().rounds),
    )


def _metric(table: Table) -> Metric:
    directions: tuple[Direction, ...] = get_args(Direction)
    return Metric(
        direction=table.need("direction", one_of(directions)),
        target=table.need("target", number),
        noise=table.get("noise", margin, 0),
        pattern=table.get("pattern", text, None),
    )


def _sources(value: object) -> dict[str, str]:
    if not (isinstance(value, dict) and value and all(isinstance(source, str) for source in value.values())):
        raise ValueError('each path in the snapshot with its source, such as { "test_more.py" = "../private/more.py" }')
    return {path.strip(): source.strip() for path, source in value.items()}


def _never(value: object) -> bool:
    if flag(value):
        raise ValueError("false or leave it out: a hidden check never has the network")
    return False


def _report(value: object) -> str | bool:
    return value if isinstance(value, bool) else name(value)
