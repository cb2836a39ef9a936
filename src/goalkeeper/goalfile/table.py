"""Taking typed values out of a goal file's tables, with errors that say where and what to write."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any, NoReturn, TypeVar

import msgspec

from goalkeeper.errors import BadInput
from goalkeeper.goalfile.units import duration_s

T = TypeVar("T")
D = TypeVar("D")
S = TypeVar("S", bound=msgspec.Struct)
Keys = Mapping[str, Callable[[Any], object] | None]  # each with the function that reads its value, if there is one
Layout = Mapping[str, Keys]  # by table; the top level is ""


class Table:
    def __init__(self, values: Mapping[str, Any], layout: Layout, file: str, name: str = "", label: str = "") -> None:
        self._values = values
        self._layout = layout
        self._keys = layout[name]
        self._file = file
        self._where = f" in {label}" if label else ""
        for key in values:
            if key not in layout[name]:
                self._refuse(f"the key {key[:80]!r}{self._where} is unknown", self._suggestion(key, name))

    def has(self, key: str) -> bool:
        return key in self._values

    def need(self, key: str, parse: Callable[[Any], T]) -> T:
        if key not in self._values:
            self._refuse(f"{key!r} is missing{self._where}", f'Add a line such as {key} = "…".')
        try:
            return parse(self._values[key])
        except ValueError as expected:
            self._refuse(f"{key!r}{self._where} cannot be {self._values[key]!r:.80}", f"Write {expected}.")

    def get(self, key: str, parse: Callable[[Any], T], default: D) -> T | D:
        return self.need(key, parse) if key in self._values else default

    def read(self, struct: type[S], **given: Any) -> S:
        """Fill a struct from the keys that are named like its fields, apart from the fields that are `given`."""
        fields = struct.__struct_fields__
        required = fields[: len(fields) - len(struct.__struct_defaults__)]
        for key, parse in self._keys.items():
            field = f"{key}_s" if parse is duration_s else key
            if parse and field in fields and field not in given and (self.has(key) or field in required):
                given[field] = self.need(key, parse)
        return struct(**given)

    def read_optional(self, name: str, read: Callable[["Table"], T]) -> T | None:
        return read(self.table(name)) if self.has(name) else None

    def table(self, name: str) -> "Table":
        values = self._values.get(name, {})
        if not isinstance(values, dict):
            first = next(iter(self._layout[name]))
            self._refuse(f"{name!r} has to be a table", f"Write [{name}] on a line, and `{first} = …` below it.")
        return Table(values, self._layout, self._file, name, f"[{name}]")

    def tables(self, name: str) -> list["Table"]:
        values = self._values.get(name, [])
        values = [values] if isinstance(values, dict) else values
        if not isinstance(values, list) or not all(isinstance(item, dict) for item in values):
            keys = " and ".join(list(self._layout[name])[:2])
            self._refuse(f"{name!r} has to be a list of tables", f"Write [[{name}]] above each, with its {keys}.")
        return [Table(item, self._layout, self._file, name, f"[[{name}]] {n}") for n, item in enumerate(values, 1)]

    def named_tables(self, name: str, kind: str) -> dict[str, "Table"]:
        """Tables under names of the owner's choosing, each with the keys of `kind`."""
        values = self._values.get(name, {})
        if not isinstance(values, dict) or not all(isinstance(item, dict) for item in values.values()):
            self._refuse(f"{name!r} needs a name for each table", f"Write [{name}.NAME] above each.")
        return {key: Table(item, self._layout, self._file, kind, f"[{name}.{key}]") for key, item in values.items()}

    def _suggestion(self, key: str, name: str) -> str:
        if name and key in self._layout[""] and key not in self._layout and key != "id":
            return "Move it to the top of the file, above the first table."
        if key in ("command", "cmd") and "run" in self._layout[name]:
            return "Did you mean 'run'?"
        if nearest := get_close_matches(key.lower(), self._layout[name], n=1):
            return f"Did you mean {nearest[0]!r}?"
        if home := next((table for table, keys in self._layout.items() if table and key in keys), None):
            return f"It belongs in the {home} table."
        return f"The keys are: {', '.join(self._layout[name])}."

    def _refuse(self, problem: str, hint: str) -> NoReturn:
        raise BadInput("bad_goal_file", f"{self._file}: {problem}.", hint) from None


def text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("a text in quotes")
    return value


def name(value: object) -> str:
    """An id or a choice, around which spaces mean nothing."""
    return str(value) if type(value) is int else text(value).strip()


def names(value: object) -> tuple[str, ...]:
    try:
        return tuple(map(name, value if isinstance(value, list) else [value]))
    except ValueError:
        raise ValueError('a list of texts, such as ["a", "b"]') from None


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def one_of(choices: tuple[T, ...]) -> Callable[[object], T]:
    def parse(value: object) -> T:
        for choice in choices:
            if str(value).strip().lower().replace("-", "_") == choice:
                return choice
        raise ValueError(" or ".join(f'"{choice}"' for choice in choices))

    return parse
