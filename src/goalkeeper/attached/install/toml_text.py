"""Editing TOML one section at a time. Given a whole file, tomlkit would gather the tables that lie apart."""

import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import tomlkit

from goalkeeper.attached.install.document import Keys, SettingsText, Table, UnusableSettings, dig, dotted

_HEADER = re.compile(r"^[ \t]*\[.*\n?", re.MULTILINE)
_CLOSING_REMARKS = re.compile(r"(?:^[ \t]*(?:#.*)?\r?(?:\n|\Z))*\Z", re.MULTILINE)


class _Section(NamedTuple):
    keys: Keys
    start: int
    body: int
    end: int  # before the comments and blank lines that lead to the next


class TomlText(SettingsText):
    def _parse(self) -> Table:
        try:
            return _loaded(self.text)
        except (RecursionError, ValueError) as error:
            place = re.search(r" \((at [^(]*)\)$", str(error))
            raise UnusableSettings(self.path, f"is not TOML {place[1] if place else ''}".strip()) from None

    def _with(self, keys: Keys, value: object) -> str:
        if self.get(*keys[:-1]) is None:
            header = ".".join(tomlkit.key(str(key)).as_string() for key in keys[:-1])
            section = f"\n[{header}]\n{tomlkit.dumps({str(keys[-1]): value})}".replace("\n", self._newline)
            longer = self.text + section if self.text else section.lstrip()
            with suppress(tomllib.TOMLDecodeError):  # an inline table takes no section
                _loaded(longer)
                return longer

        def assign(table: Any, rest: Keys) -> None:
            for key in rest[:-1]:
                table = table.setdefault(key, tomlkit.inline_table())
            table[rest[-1]] = value

        return self._edited(keys, assign)

    def _without(self, keys: Keys) -> str:
        def delete(table: Any, rest: Keys) -> None:
            for key in rest[:-1]:
                table = table[key]
            del table[rest[-1]]

        text = self.text
        for section in reversed(self._sections()):
            if section.keys[: len(keys)] == keys:
                before, after = text[: section.start], text[section.end :]
                if before.endswith(self._newline * 2):
                    before = before.removesuffix(self._newline)
                text = before + after if before else after.removeprefix(self._newline)
        self._change(text)
        return text if self.get(*keys) is None else self._edited(keys, delete)

    def _has_comment(self, keys: Keys) -> bool:
        return any("#" in self.text[each.start : each.end] for each in self._sections() if each.keys == keys)

    def _edited(self, keys: Keys, edit: Callable[[Any, Keys], None]) -> str:
        """Changes the section that holds these keys."""
        holders = (each for each in self._sections() if each.keys == keys[: len(each.keys)] != keys)
        section = max(holders, key=lambda each: len(each.keys))
        head, body = self.text[: section.body], self.text[section.body : section.end]
        rest = keys[len(section.keys) :]
        if len(rest) > 1 and dig(_loaded(body), rest[0]) is None:
            raise UnusableSettings(self.path, f"has no section of its own for `{dotted(keys[:-1])}`")
        table = tomlkit.parse(body)
        edit(table, rest)
        written = table.as_string()
        if self._newline != "\n":
            written = re.sub(r"(?<!\r)\n", self._newline, written)
        gap = self._newline if section.keys and not head.endswith("\n") else ""
        return head + gap + written + self.text[section.end :]

    def _sections(self) -> list[_Section]:
        sections: list[_Section] = []
        keys: Keys = ()
        start = body = int(self.text.startswith("\ufeff"))
        for line in _HEADER.finditer(self.text[start:].rjust(len(self.text))):
            begin = max(line.start(), body)
            try:
                _loaded(self.text[body:begin])
            except tomllib.TOMLDecodeError:  # the bracket is inside a string or a list
                continue
            sections.append(self._section(keys, start, body, begin))
            keys, start, body = _keys_of(line[0]), begin, line.end()
        return [*sections, self._section(keys, start, body, len(self.text))]

    def _section(self, keys: Keys, start: int, body: int, limit: int) -> _Section:
        remarks = _CLOSING_REMARKS.search(self.text, body, limit)
        return _Section(keys, start, body, remarks.start() if remarks else limit)


def _loaded(text: str) -> Table:
    return tomllib.loads(text.removeprefix("\ufeff"))


def _keys_of(header: str) -> Keys:
    keys: list[str] = []
    level: object = _loaded(header)
    while isinstance(level, dict) and level:
        ((key, level),) = level.items()
        keys.append(key)
    return tuple(keys)
