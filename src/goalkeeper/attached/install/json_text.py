"""Editing JSON, with or without comments, in the file's own style."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from goalkeeper.attached.install.document import Keys, SettingsText, Table, UnusableSettings

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/|\A\ufeff)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])")
_BETWEEN = re.compile(r"[\s,:]*")
_COMMA = re.compile(r"\s*,")
_INDENT = re.compile(r"[ \t]*")
_DECODER = json.JSONDecoder()


class _Entry(NamedTuple):
    key: str | int
    start: int
    value: int  # where the value starts
    end: int


class JsonText(SettingsText):
    """`strict` is for a host that would not read the file if it had comments or trailing commas."""

    def __init__(self, path: Path, text: str, *, strict: bool) -> None:
        self._strict = strict
        super().__init__(path, text)

    def _parse(self) -> Table:
        # Both copies have the text's own offsets.
        self._uncommented = _COMMENT.sub(_blanked, self.text)
        self._plain = _LAST_COMMA.sub(_blanked, self._uncommented)
        source = self.text.replace("\ufeff", " ", 1) if self._strict else self._plain
        try:
            data = json.loads(source) if source.strip() else {}
        except json.JSONDecodeError as error:
            raise UnusableSettings(self.path, f"is not JSON at line {error.lineno}, column {error.colno}") from None
        except (RecursionError, ValueError):
            raise UnusableSettings(self.path, "is nested too deeply, or has too long a number") from None
        if not isinstance(data, dict):
            raise UnusableSettings(self.path, "does not hold a JSON object")
        return data

    def _with(self, keys: Keys, value: object) -> str:
        if not self._plain.strip():
            gap = self._newline if self.text.strip("\ufeff") and not self.text.endswith("\n") else ""
            self._change(f"{self.text}{gap}{{}}{self._newline}")
        *_, found = trail = self._trail(keys)
        missing = keys[len(trail) - 1 :]
        if not missing or self._plain.startswith("null", found.value):
            one_line = "\n" not in self.text[found.value : found.end]
            written = self._written(_nested(missing, value), None if one_line else self._indent_at(found.start))
            return self.text[: found.value] + written + self.text[found.end :]
        return self._appended(found, missing[0], _nested(missing[1:], value))

    def _appended(self, parent: _Entry, key: str | int, value: object) -> str:
        text, entries, closing = self.text, self._entries(parent), parent.end - 1
        label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        end = entries[-1].end if entries else closing
        comma = _COMMA.match(self._uncommented, end)
        if entries and "\n" not in text[parent.value : entries[-1].start]:
            added = label + self._written(value, None)
            if comma:
                return f"{text[: comma.end()]} {added},{text[comma.end() :]}"
            return f"{text[:end]}, {added}{text[end:]}"
        outer = self._indent_at(parent.value)
        indent = self._indent_at(entries[-1].start) if entries else outer + self._step()
        added = f"{self._newline}{indent}{label}{self._written(value, indent)}"
        place = len(text[:closing].rstrip())  # after the comments, which stay with what they are about
        if not entries:
            return f"{text[:place]}{added}{self._newline}{outer}{text[closing:]}"
        if comma:
            return f"{text[:place]}{added},{text[place:]}"
        return f"{text[:end]},{text[end:place]}{added}{text[place:]}"

    def _without(self, keys: Keys) -> str:
        *_, parent, entry = self._trail(keys)
        text, siblings = self.text, self._entries(parent)
        start = len(text[: entry.start].rstrip())
        cuts = [(start, entry.end)]
        if comma := _COMMA.match(self._uncommented, entry.end):
            cuts.append((comma.end() - 1, comma.end()))
        elif len(siblings) > 1 and (before := _COMMA.match(self._uncommented, siblings[-2].end)):
            cuts.append((before.end() - 1, before.end()))
        rest_of_line = text[entry.end :].partition("\n")[0].strip(", \t\r")
        if rest_of_line and _ends_in_line_comment(text[:start]):
            cuts[0] = (entry.start, entry.end)  # or the comment before it would swallow the rest of the line
        closing = parent.end - 1 - sum(end - begin for begin, end in cuts)
        for begin, end in sorted(cuts, reverse=True):
            text = text[:begin] + text[end:]
        inside = parent.value + 1
        return text if text[inside:closing].strip() else text[:inside] + text[closing:]

    def _has_comment(self, keys: Keys) -> bool:
        entry = self._trail(keys)[-1]
        return self.text[entry.start : entry.end] != self._uncommented[entry.start : entry.end]

    def _trail(self, keys: Keys) -> list[_Entry]:
        """Give the entries from the root down, as far as the keys lead."""
        start = self._plain.index("{")
        trail = [_Entry("", start, start, len(self._plain.rstrip()))]
        for key in keys:
            found = [entry for entry in self._entries(trail[-1]) if entry.key == key]
            if len(found) > 1:
                raise UnusableSettings(self.path, f"has `{key}` twice in one object")
            if not found:
                break
            trail += found
        return trail

    def _entries(self, parent: _Entry) -> list[_Entry]:
        entries: list[_Entry] = []
        opening = self._plain[parent.value]
        start = self._next(parent.value + 1)
        while opening in "{[" and start < parent.end - 1:
            key, after = _DECODER.raw_decode(self._plain, start) if opening == "{" else (len(entries), start)
            value = self._next(after)
            entries.append(_Entry(key, start, value, _DECODER.raw_decode(self._plain, value)[1]))
            start = self._next(entries[-1].end)
        return entries

    def _next(self, offset: int) -> int:
        return _end_of(_BETWEEN, self._plain, offset)

    def _indent_at(self, offset: int) -> str:
        line = self.text.rfind("\n", 0, offset) + 1
        return self.text[line : _end_of(_INDENT, self.text, line)]

    def _step(self) -> str:
        first = re.search(r'^([ \t]+)"', self.text, re.MULTILINE)
        return first[1] if first else "  "

    def _written(self, value: object, indent: str | None) -> str:
        if indent is None:
            return json.dumps(value)
        return json.dumps(value, indent=self._step()).replace("\n", self._newline + indent)


def _end_of(pattern: re.Pattern[str], text: str, offset: int) -> int:
    found = pattern.match(text, offset)
    return found.end() if found else offset


def _ends_in_line_comment(text: str) -> bool:
    return any(found.end() == len(text) and found[0].startswith("//") for found in _COMMENT.finditer(text))


def _blanked(found: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]", " ", found[1]) if found[1] else found[0]


def _nested(keys: Keys, value: object) -> object:
    for key in reversed(keys):
        value = {key: value} if isinstance(key, str) else [value]
    return value
