"""Reading TOML, JSON and INI files as nested tables, and changing them without disturbing the rest of their text."""

import json
import re
import tomllib
from collections.abc import Iterator, MutableMapping
from typing import Any

from goalkeeper.json_spans import spans_in

Table = dict[str, Any]  # someone else's file, of any shape

_BYTE_ORDER_MARK = "\ufeff"
_INI_SECTION = re.compile(r"\s*\[(.+?)\]")
_INI_KEY = re.compile(r"([^=:]*)[=:]?(.*)", re.DOTALL)


def parse(path: str, content: bytes) -> Table | None:
    """Give the file as nested tables, or None if it cannot be read. An INI value is the list of its lines."""
    text = content.decode("utf-8-sig", "surrogateescape")
    try:
        table = {".toml": tomllib.loads, ".json": json.loads}.get(path[-5:], _parse_ini)(text)
    except (ValueError, RecursionError):
        return None
    return table if isinstance(table, dict) else None


def rewrite(path: str, content: bytes, wanted: Table) -> bytes | None:
    """Change the file as little as it takes to parse as `wanted`. Returns None if that could not be done."""
    text = content.decode("utf-8", "surrogateescape")
    edit = {".toml": _edit_toml, ".json": _edit_json}.get(path[-5:], _edit_ini)
    try:
        edited = edit(text.removeprefix(_BYTE_ORDER_MARK), wanted)
        if text.count("\r\n") == text.count("\n") > 0:
            edited = re.sub(r"\r?\n", "\r\n", edited)
        mark = _BYTE_ORDER_MARK if text.startswith(_BYTE_ORDER_MARK) else ""
        result = (mark + edited).encode("utf-8", "surrogateescape")
    except (ValueError, RecursionError):
        return None
    return result if parse(path, result) == wanted else None


def _edit_toml(text: str, wanted: Table) -> str:
    import tomlkit  # slow to import, and seldom needed

    document = tomlkit.parse(text)
    try:
        _assign(document, tomllib.loads(text), wanted)
    except tomlkit.exceptions.TOMLKitError as error:
        raise ValueError(error) from error
    return document.as_string()


def _assign(document: MutableMapping[str, Any], present: Table, wanted: Table) -> None:
    for key in present.keys() - wanted.keys():
        del document[key]
    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(present.get(key), dict):
            _assign(document[key], present[key], value)
        elif present.get(key) != value:
            document[key] = value


def _edit_json(text: str, wanted: Table) -> str:
    body = text.strip()
    indent = re.search(r"\n([ \t]+)", body)
    return text.replace(body, _json_value(body, wanted, "\n", indent[1] if indent else None), 1)


def _json_value(text: str, wanted: object, margin: str, indent: str | None) -> str:
    """`text` is the value as it stands, or empty. `margin` starts a line at its depth."""
    if text and json.loads(text) == wanted:
        return text
    members = list(_json_members(text)) if text.startswith("{") else []
    if not (members and wanted and isinstance(wanted, dict)):
        return json.dumps(wanted, indent=indent, ensure_ascii=False).replace("\n", margin)
    space, inner = members[-1][1], margin + (indent or "")
    kept = {key: (lead + label, value) for key, lead, label, value in members if key in wanted}
    added = {key: (f"{space}{json.dumps(key, ensure_ascii=False)}: ", "") for key in wanted if key not in kept}
    parts = [head + _json_value(value, wanted[key], inner, indent) for key, (head, value) in (kept | added).items()]
    return "{" + ",".join(parts) + text[len(text[:-1].rstrip()) :]


def _json_members(text: str) -> Iterator[tuple[str, str, str, str]]:
    """Each key of an object, with the text of the space before it, of its label and of its value."""
    end = 1
    for span in spans_in(text, 0):
        space = text[end : span.start].replace(",", "")
        yield str(span.key), space, text[span.start : span.value], text[span.value : span.end]
        end = span.end


def _ini_lines(text: str) -> Iterator[tuple[str, str | None, str | None, str]]:
    """Each line's section, key, part of the value, and text. A heading has no key; a comment has no value."""
    section, key = "", None
    for line in text.splitlines(keepends=True):
        continues = key is not None and line[0].isspace()
        if not line.strip() or line.lstrip()[0] in "#;":
            yield section, key, None, line
        elif continues:
            yield section, key, line.strip(), line
        elif heading := _INI_SECTION.match(line):
            section, key = heading[1], None
            yield section, None, "", line
        elif assignment := _INI_KEY.match(line):
            key = assignment[1].strip()
            yield section, key, assignment[2].strip(), line


def _parse_ini(text: str) -> Table:
    table: Table = {}
    for section, key, value, _ in _ini_lines(text):
        if value is not None:
            keys = table.setdefault(section, {})
            if key is not None:
                keys.setdefault(key, []).append(value)
    return table


def _edit_ini(text: str, wanted: Table) -> str:
    present = _parse_ini(text)
    to_write = {
        section: {key: value for key, value in keys.items() if present.get(section, {}).get(key) != value}
        for section, keys in wanted.items()
    }
    lines = []
    for section, key, value, line in _ini_lines(text if text.endswith("\n") else f"{text}\n"):
        if value is None:
            lines.append(line)
        elif section in wanted and key is None:
            lines += [line, _ini_keys(to_write.pop(section, {}))]
        elif section in wanted and wanted[section].get(key) == present[section][key]:
            lines.append(line)
    lines += [f"\n[{section}]\n{_ini_keys(keys)}" for section, keys in to_write.items()]
    return "".join(lines)


def _ini_keys(keys: dict[str, list[str]]) -> str:
    return "".join("\n    ".join([f"{key} = {first}".rstrip(), *rest]) + "\n" for key, (first, *rest) in keys.items())
