"""Every key of a goal file, with the function that reads its value.

A key fills the field of the same name in its table's struct, with `_s` added for a duration. The struct gives the
default, and a key whose field has none is required. A key that holds a table has no function.
"""

from typing import Any, get_args

import msgspec

from goalkeeper.goalfile.table import Keys, flag, name, names, one_of, text
from goalkeeper.goalfile.units import (
    count,
    count_or_zero,
    dollars,
    duration_s,
    instant,
    margin,
    number,
    share,
    weight,
    whole_number,
)
from goalkeeper.kernel.acceptance.metric import Direction
from goalkeeper.kernel.drift.state import LONGEST_WINDOW
from goalkeeper.kernel.spec import JudgedBy, Missed, OnReject, WallMode

WALL_MODES: tuple[WallMode, ...] = get_args(WallMode)
WAYS_TO_JUDGE: tuple[JudgedBy, ...] = get_args(JudgedBy)


def _host_name(value: object) -> str:
    return name(value).lower()


def _sources(value: object) -> dict[str, str]:
    if not (isinstance(value, dict) and value and all(isinstance(source, str) for source in value.values())):
        raise ValueError('each path in the snapshot with its source, such as { "test_more.py" = "../private/more.py" }')
    return {path.strip(): source.strip() for path, source in value.items()}


def _report(value: object) -> str | bool:
    return value if isinstance(value, bool) else name(value)


def _small_count(value: object) -> int:
    if type(value) is not int or not 1 <= value <= LONGEST_WINDOW:
        raise ValueError(f"a whole number from 1 to {LONGEST_WINDOW}")
    return value


def _plain_table(value: object) -> dict[str, Any]:
    """As it will be read back from the store."""
    if not isinstance(value, dict):
        raise ValueError("a table, under [capability.settings]")
    return msgspec.json.decode(msgspec.json.encode(value), type=dict[str, Any])


BUDGET: Keys = {"turns": count, "tokens": count, "usd": dollars, "time": duration_s}
ROLE: Keys = {"host": _host_name, "model": name, "command": text, "timeout": duration_s, "rounds": count}
TABLES: dict[str, Keys] = {
    "host": {
        "name": _host_name,
        "command": text,
        "model": name,
        "turn_timeout": duration_s,
        "retries": count_or_zero,
        "backoff": duration_s,
        **dict.fromkeys(("writable", "readable", "hidden", "network", "env", "reached"), names),
        **dict.fromkeys(("capabilities", "fallback", "escalate"), names),
    },
    "race": {"attempts": count, "hosts": names},
    "budget": BUDGET,
    "stall": {
        **dict.fromkeys(("idle_turns", "no_progress_turns", "blocked_turns"), count),
        "mend_turns": count_or_zero,
        "rollback": flag,
    },
    "drift": {
        "gate": flag,
        **dict.fromkeys(("unserved_turns", "window", "spread", "churn"), _small_count),
        **dict.fromkeys(("stray_changes", "stray_tokens"), share),
        **dict.fromkeys(("min_lines", "judge_every"), count_or_zero),
    },
    "session": {"context": share, "compactions": count, "cache_ttl": duration_s},
    "quota": {"turns": count, "per": duration_s, "share": weight},
    "schedule": {"cron": name, "timezone": name, "missed": one_of(get_args(Missed)), "at_once": flag},
    "capability": {"name": name, "settings": _plain_table, "every": duration_s},
    "requirement": {"id": name, "text": text, "checks": names, "judged_by": one_of(WAYS_TO_JUDGE)},
    "check": {
        "id": name,
        "run": text,
        "timeout": duration_s,
        "report": _report,
        "metric": None,
        "protect": names,
        "hidden": _sources,
        "setup": text,
        **dict.fromkeys(("found", "writes_tests", "network", "canary"), flag),
    },
    **dict.fromkeys(("drafter", "planner", "reviewer", "judge"), ROLE),
    "todo": {
        "id": name,
        "title": text,
        **dict.fromkeys(("serves", "checks", "after", "scope", "needs"), names),
        "parent": name,
        "priority": whole_number,
        "host": _host_name,
        "budget": None,
        "action": text,
        "readback": text,
        "readback_within": duration_s,
        "timeout": duration_s,
        "wait_for_checks": flag,
    },
    "gate": {
        "id": name,
        **dict.fromkeys(("question", "context", "probe"), text),
        **dict.fromkeys(("blocks", "options", "approvers"), names),
        **dict.fromkeys(("deadline", "every"), duration_s),
        "on_reject": one_of(get_args(OnReject)),
    },
    "monitor": {
        "id": name,
        **dict.fromkeys(("until", "then"), text),
        **dict.fromkeys(("file", "url"), name),
        "at": instant,
        **dict.fromkeys(("delay", "every", "deadline"), duration_s),
        **dict.fromkeys(("on_change", "standing"), flag),
        "blocks": names,
    },
}
LAYOUT: dict[str, Keys] = {
    "": {
        "objective": text,
        "id": name,
        "version": count,
        "parent": name,
        "scope": names,
        "wall": one_of(WALL_MODES),
        "agents": count_or_zero,
        "judged_by": one_of(WAYS_TO_JUDGE),
        "draft": flag,
        "confirm": flag,
        "pr": flag,
        **dict.fromkeys(("agent_budget", *TABLES)),
    },
    **TABLES,
    "metric": {"target": number, "direction": one_of(get_args(Direction)), "noise": margin, "pattern": text},
}
