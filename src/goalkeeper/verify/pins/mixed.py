"""Mixed files, such as `pyproject.toml`, where only the check's settings are pinned."""

import json
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import reduce

from goalkeeper.verify.pins.formats import Table, parse, rewrite
from goalkeeper.verify.pins.model import Key, Role, Setting
from goalkeeper.workspace.checkpoints import File
from goalkeeper.workspace.git.objects import SYMLINK

Values = dict[Key, object]


def values(path: str, file: File | None, settings: Sequence[Setting]) -> Values | None:
    """Give the settings that a file has, or None if it cannot be read."""
    table = _table(path, file)
    if table is None:
        return None
    return {key: value for setting in settings for key, value in _find(table, setting.key, ())}


def for_snapshot(
    path: str, pinned: File | None, candidate: File | None, settings: Sequence[Setting], admitted: Sequence[Role]
) -> File | None:
    """The candidate with exactly the pinned settings, and any additions to the admitted ones."""
    original = values(path, pinned, settings) or {}
    current = values(path, candidate, settings)
    if current is None:
        return pinned
    additions = values(path, candidate, [setting for setting in settings if setting.role in admitted]) or {}
    wanted = original | {key: _mended(original.get(key, value), value) for key, value in additions.items()}
    return candidate if wanted == current else _with_values(path, candidate, current, wanted, fallback=pinned)


def is_altered(path: str, pinned: File, file: File | None, settings: Sequence[Setting]) -> bool:
    """Whether a pinned setting was changed or removed. A new one, or a new item in a list, is no alteration."""
    original, current = values(path, pinned, settings) or {}, values(path, file, settings)
    return bool(original) and (current is None or _mended(original, current) != current)


def as_text(path: str, file: File | None, settings: Sequence[Setting]) -> str:
    """The pinned settings alone, for the owner to read."""
    found = values(path, file, settings)
    if found is None:
        return "(it cannot be read)"
    return "\n".join(f"{'.'.join(key)} = {json.dumps(value, indent=2, default=str)}" for key, value in found.items())


def _mended(held: object, current: object) -> object:
    """Give `current` with all of `held` in it."""
    if isinstance(held, dict) and isinstance(current, dict):
        return current | {key: _mended(value, current.get(key)) for key, value in held.items()}
    return current if _keeps(held, current) else held


def _keeps(held: object, current: object) -> bool:
    """Say whether a pinned value is still there. A list may have grown."""
    if isinstance(held, list) and isinstance(current, list):
        remaining = iter(current)
        return all(item in remaining for item in held)
    return held == current


def _with_values(
    path: str, file: File | None, current: Values, wanted: Values, *, fallback: File | None
) -> File | None:
    table = _table(path, file)
    if file is None or table is None:
        return fallback
    table = reduce(_without, current.keys() - wanted.keys(), table)
    for key, value in wanted.items():
        table = _with(table, key, value)
    if table == _table(path, fallback):
        return fallback  # nothing else was changed, and this has the original comments
    content = rewrite(path, file.content, table)
    return fallback if content is None else File(file.mode, content)


def _table(path: str, file: File | None) -> Table | None:
    if file is None:
        return {}
    return None if file.mode == SYMLINK else parse(path, file.content)


def _find(node: object, pattern: Key, key: Key) -> Iterator[tuple[Key, object]]:
    if not pattern:
        yield key, node
    elif isinstance(node, dict):
        for name, child in node.items():
            if fnmatchcase(name, pattern[0]):
                yield from _find(child, pattern[1:], (*key, name))


def _with(table: Table, key: Key, value: object) -> Table:
    child = table.get(key[0])
    return table | {key[0]: _with(child if isinstance(child, dict) else {}, key[1:], value) if key[1:] else value}


def _without(table: Table, key: Key) -> Table:
    """Remove a key, and any table that this leaves empty."""
    child = _without(table.get(key[0], {}), key[1:]) if key[1:] else {}
    return table | {key[0]: child} if child else {name: value for name, value in table.items() if name != key[0]}
