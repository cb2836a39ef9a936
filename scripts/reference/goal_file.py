"""The goal file's page. Its keys come from the reader, its defaults from the structs, its prose from goal_file.toml."""

import json
import tomllib

import msgspec

import goalkeeper
from goalkeeper.goalfile.keys import LAYOUT
from reference.markdown import document, source, table

UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def page():
    sections = tomllib.loads(source("goal_file.toml"))["section"]
    _require_same({name for section in sections for name in section["tables"]}, set(LAYOUT))
    return document("goal_file.md", [part for section in sections for part in _section(section)])


def _section(section):
    for name in section["tables"]:
        plain_keys = [key for key in LAYOUT[name] if name or key not in LAYOUT]  # a table has its own section
        _require_same(set(section["keys"]), set(plain_keys))
    structs = [getattr(goalkeeper, name) for name in section["structs"]]
    defaults = {field.name: field.default for struct in structs for field in msgspec.structs.fields(struct)}
    yield f"## {section['title']}"
    yield section.get("text")
    rows = [(f"`{key}`", _default(key, defaults), meaning) for key, meaning in section["keys"].items()]
    yield table(("Key", "Default", "Meaning"), rows)


def _default(key, defaults):
    if isinstance(seconds := defaults.get(f"{key}_s"), int | float):
        unit = next((unit for unit, size in UNITS.items() if seconds % size == 0), "s")
        return f'`"{seconds / UNITS[unit]:g}{unit}"`'
    value = defaults.get(key)
    return f"`{json.dumps(value)}`" if isinstance(value, int | float | str) and value != "" else ""


def _require_same(described, read):
    if described != read:
        raise ValueError(f"goal_file.toml and the reader differ in {sorted(described ^ read)}")
