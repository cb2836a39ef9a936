"""Mixed files, such as `pyproject.toml`, where only the check's settings are pinned."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import reduce

from goalkeeper.verify.pins.formats import Table, parse, rewrite
from goalkeeper.verify.pins.model import SYMLINK, Key, Role, Setting
from goalkeeper.workspace.checkpoints import File

Values = dict[Key, object]


def values(path: str, file: File | None, settings: Sequence[Setting]) -> Values | None:
    """The settings that a file has. None when it cannot be read."""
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


def undone(
    path: str, pinned: File, before: File | None, after: File | None, settings: Sequence[Setting]
) -> File | None:
    """`after`, with the pinned settings that it altered back as they were before. New settings stay."""
    original, earlier = values(path, pinned, settings) or {}, values(path, before, settings) or {}
    held = _held(original, earlier)
    current = values(path, after, settings)
    if not held or (current is not None and _mended(original, current) == current):
        return after
    if current is None:
        return before
    wanted = current | {key: _mended(value, current.get(key), earlier[key]) for key, value in held.items()}
    return after if wanted == current else _with_values(path, after, current, wanted, fallback=before)


def _held(pinned: dict[Key, object], earlier: dict[Key, object]) -> Values:
    """The pinned keys that the owner has left in place, with the owner's value where there is one."""
    held: Values = {}
    for key, value in earlier.items():
        if key in pinned:
            original = pinned[key]
            if isinstance(original, dict) and isinstance(value, dict):
                held[key] = _held(original, value)
            else:
                held[key] = original if _keeps(original, value) else value
    return held


def _mended(held: object, current: object, source: object = None) -> object:
    """`current` with all of `held` in it. What has to be put back comes from `source`, or else from `held`."""
    if isinstance(held, dict) and isinstance(current, dict):
        sources = source if isinstance(source, dict) else {}
        return current | {key: _mended(value, current.get(key), sources.get(key)) for key, value in held.items()}
    if _keeps(held, current):
        return current
    return held if source is None else source


def _keeps(held: object, current: object) -> bool:
    """A list may grow, as a file may gain lines."""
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
    """A table that is left empty goes too."""
    child = _without(table.get(key[0], {}), key[1:]) if key[1:] else {}
    return table | {key[0]: child} if child else {name: value for name, value in table.items() if name != key[0]}
