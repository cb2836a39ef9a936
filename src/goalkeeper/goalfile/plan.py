"""The goal file's todos, gates and monitors."""

from typing import get_args

from goalkeeper.goalfile.table import Table, flag, name, names, one_of, text
from goalkeeper.goalfile.units import count, dollars, duration_s, instant, whole_number
from goalkeeper.kernel.spec import PROBE_EVERY_S, Action, Budget, GateSpec, MonitorSpec, OnReject, TodoSpec

_OF_ACTIONS = ("action", "readback", "readback_within", "timeout", "wait_for_checks")
TABLES = {
    "todo": (
        "id",
        "title",
        "serves",
        "checks",
        "after",
        "parent",
        "priority",
        "scope",
        "needs",
        "host",
        "budget",
        *_OF_ACTIONS,
    ),
    "gate": ("id", "question", "blocks", "context", "options", "deadline", "on_reject", "approvers", "probe", "every"),
    "monitor": (
        "id",
        "until",
        "file",
        "url",
        "at",
        "delay",
        "on_change",
        "every",
        "deadline",
        "blocks",
        "standing",
        "then",
    ),
}


def todo(table: Table) -> TodoSpec:
    return TodoSpec(
        id=table.need("id", name),
        title=table.need("title", text),
        serves=table.get("serves", names, ()),
        checks=table.get("checks", names, ()),
        after=table.get("after", names, ()),
        parent=table.get("parent", name, None),
        priority=table.get("priority", whole_number, 0),
        scope=table.get("scope", names, ()),
        needs=table.get("needs", names, ()),
        host=table.get("host", lambda value: name(value).lower(), None),
        action=_action(table) if any(map(table.has, _OF_ACTIONS)) else None,
        budget=budget(table.table("budget")),
    )


def budget(table: Table) -> Budget:
    return Budget(
        turns=table.get("turns", count, None),
        tokens=table.get("tokens", count, None),
        usd=table.get("usd", dollars, None),
        time_s=table.get("time", duration_s, None),
    )


def _action(table: Table) -> Action:
    default = Action(table.need("action", text), table.need("readback", text))
    return Action(
        default.run,
        default.readback,
        readback_within_s=table.get("readback_within", duration_s, default.readback_within_s),
        timeout_s=table.get("timeout", duration_s, None),
        wait_for_checks=table.get("wait_for_checks", flag, True),
    )


def gate(table: Table) -> GateSpec:
    rules: tuple[OnReject, ...] = get_args(OnReject)
    return GateSpec(
        id=table.need("id", name),
        question=table.need("question", text),
        blocks=table.get("blocks", names, ()),
        context=table.get("context", text, ""),
        options=table.get("options", names, ()),
        deadline_s=table.get("deadline", duration_s, None),
        on_reject=table.get("on_reject", one_of(rules), rules[0]),
        approvers=table.get("approvers", names, ()),
        probe=table.get("probe", text, None),
        every_s=table.get("every", duration_s, PROBE_EVERY_S),
    )


def monitor(table: Table) -> MonitorSpec:
    return MonitorSpec(
        id=table.need("id", name),
        until=table.get("until", text, None),
        file=table.get("file", name, None),
        url=table.get("url", name, None),
        at=table.get("at", instant, None),
        delay_s=table.get("delay", duration_s, None),
        on_change=table.get("on_change", flag, False),
        every_s=table.get("every", duration_s, PROBE_EVERY_S),
        deadline_s=table.get("deadline", duration_s, None),
        blocks=table.get("blocks", names, ()),
        standing=table.get("standing", flag, False),
        then=table.get("then", text, None),
    )
