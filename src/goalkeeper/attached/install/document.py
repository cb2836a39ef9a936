"""A settings file that is edited as text, so that all which is not touched keeps its bytes."""

from pathlib import Path
from typing import TypeVar

from goalkeeper.errors import BadInput

Keys = tuple[str | int, ...]
Table = dict[str, object]
T = TypeVar("T", Table, list[object])


class UnusableSettings(BadInput):
    """Its message never quotes the file, which may hold secrets."""

    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(
            "unusable_settings",
            f"{path} {fault}. Nothing was changed.",
            "Mend the file and run this again, or name the other hosts with --host.",
        )


class SettingsText:
    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.text = text
        self.data = self._parse()

    def get(self, *keys: str | int) -> object:
        return dig(self.data, *keys)

    def table(self, *keys: str | int) -> Table:
        return self._container(keys, {}, "a table of names and values")

    def array(self, *keys: str | int) -> list[object]:
        return self._container(keys, [], "a list")

    def put(self, keys: Keys, value: object) -> None:
        """Makes the parents that are missing. The index after a list's last appends."""
        if self.get(*keys) != value:
            self._change(self._with(keys, value))

    def remove(self, keys: Keys) -> None:
        """Remove a value, and the parents that this leaves empty."""
        self._change(self._without(keys))
        if (parent := keys[:-1]) and self.get(*parent) in ({}, []) and not self._has_comment(parent):
            self.remove(parent)

    def _container(self, keys: Keys, empty: T, kind: str) -> T:
        if len(keys) > 1 and isinstance(keys[-1], str):
            self.table(*keys[:-1])
        found = self.get(*keys)
        if found is None:
            return empty
        if not isinstance(found, type(empty)):
            raise UnusableSettings(self.path, f"has a `{dotted(keys)}` that is not {kind}")
        return found

    def _change(self, text: str) -> None:
        self.text = text
        self.data = self._parse()

    @property
    def _newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    def _parse(self) -> Table:
        raise NotImplementedError

    def _with(self, keys: Keys, value: object) -> str:
        raise NotImplementedError

    def _without(self, keys: Keys) -> str:
        raise NotImplementedError

    def _has_comment(self, keys: Keys) -> bool:
        raise NotImplementedError


def dig(value: object, *keys: str | int) -> object:
    """Follow the keys into nested tables and lists. Returns None if nothing is there."""
    for key in keys:
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and isinstance(key, int) and key < len(value):
            value = value[key]
        else:
            return None
    return value


def dotted(keys: Keys) -> str:
    return ".".join(map(str, keys))
