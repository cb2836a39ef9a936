"""Editing JSON, with or without comments, in the file's own style."""

import json
import re
from pathlib import Path

from goalkeeper.attached.install.document import Keys, SettingsText, Table, UnusableSettings
from goalkeeper.json_spans import Span, spans_in

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/|\A\ufeff)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])")
_COMMA = re.compile(r"\s*,")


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

    def _appended(self, parent: Span, key: str | int, value: object) -> str:
        text, entries, closing = self.text, spans_in(self._plain, parent.value), parent.end - 1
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
        text, siblings = self.text, spans_in(self._plain, parent.value)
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

    def _trail(self, keys: Keys) -> list[Span]:
        """Give the entries from the root down, as far as the keys lead."""
        start = self._plain.index("{")
        trail = [Span("", start, start, len(self._plain.rstrip()))]
        for key in keys:
            found = [entry for entry in spans_in(self._plain, trail[-1].value) if entry.key == key]
            if len(found) > 1:
                raise UnusableSettings(self.path, f"has `{key}` twice in one object")
            if not found:
                break
            trail += found
        return trail

    def _indent_at(self, offset: int) -> str:
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return line.removesuffix(line.lstrip(" \t"))

    def _step(self) -> str:
        first = re.search(r'^([ \t]+)"', self.text, re.MULTILINE)
        return first[1] if first else "  "

    def _written(self, value: object, indent: str | None) -> str:
        if indent is None:
            return json.dumps(value)
        return json.dumps(value, indent=self._step()).replace("\n", self._newline + indent)


def _ends_in_line_comment(text: str) -> bool:
    return any(found.end() == len(text) and found[0].startswith("//") for found in _COMMENT.finditer(text))


def _blanked(found: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]", " ", found[1]) if found[1] else found[0]


def _nested(keys: Keys, value: object) -> object:
    for key in reversed(keys):
        value = {key: value} if isinstance(key, str) else [value]
    return value
