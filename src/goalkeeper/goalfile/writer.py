"""A goal as a goal file, which reads back as the same goal."""

from datetime import datetime
from typing import Any

import msgspec
import tomlkit

from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.kernel.versions.revision import ITEM_NAMES

_TABLES = ITEM_NAMES | {"agent_budgets": "agent_budget"}
_ROLES = ("drafter", "planner", "reviewer")  # an empty table appoints one
_UNITS = {"d": 86_400, "h": 3600, "m": 60}


def goal_file(spec: GoalSpec, version: int) -> str:
    plain = msgspec.to_builtins(spec, builtin_types=(datetime,))
    plain.pop("plan", None)  # it has a file of its own, and a revision keeps it
    if spec.quota.turns:  # a file has to name its window
        plain["quota"]["per_s"] = spec.quota.per_s
    for todo in plain.get("todos", ()):
        action = todo.pop("action", {})
        if todo.get("budget") == {}:
            del todo["budget"]
        todo.update({"action" if key == "run" else key: value for key, value in action.items()})
    tables = {_TABLES.get(key, key): value for key, value in plain.items() if value != {} or key in _ROLES}
    return tomlkit.dumps({"version": version, **{key: _written(value) for key, value in tables.items()}})


def _written(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_written(each) for each in value]
    if isinstance(value, dict):
        return dict(_entry(key, each) for key, each in value.items())
    return value


def _entry(key: str, value: Any) -> tuple[str, Any]:
    if key.endswith("_s") and isinstance(value, int | float):
        unit = next((unit for unit, seconds in _UNITS.items() if value % seconds == 0), "s")
        return key.removesuffix("_s"), f"{value / _UNITS.get(unit, 1):f}".rstrip("0").rstrip(".") + unit
    return key, value if key == "settings" else _written(value)  # a capability's are its own
