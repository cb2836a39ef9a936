"""The things that are set up in a host. Each knows its own entries, and can add and remove them."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from goalkeeper.attached.install.document import Keys, SettingsText, Table, dig, dotted
from goalkeeper.attached.install.files import PendingFiles
from goalkeeper.attached.install.json_text import JsonText
from goalkeeper.attached.install.launcher import is_our_hook, is_our_server
from goalkeeper.attached.install.toml_text import TomlText

NAME = "goalkeeper"
MARK = "Written by `goalkeeper workflow-skills`, which replaces or removes this file unless you edit it."
_SEAL = re.compile(rf"(?<={re.escape(MARK)}) [0-9a-f]{{12}}")


class InstalledPart(Protocol):
    def ours(self, files: PendingFiles) -> dict[Path, list[str]]:
        """Our entries in each file, as lines to show. Nothing that the user wrote is among them."""

    def obstacle(self, files: PendingFiles) -> str | None:
        """Say what of the user's is in this part's place, if anything."""

    def add(self, files: PendingFiles) -> None: ...

    def remove(self, files: PendingFiles) -> None: ...


class SettingsFile(NamedTuple):
    path: Path
    syntax: Literal["json", "jsonc", "toml"]

    def read(self, files: PendingFiles) -> SettingsText:
        text = files[self.path].text or ""
        if self.syntax == "toml":
            return TomlText(self.path, text)
        return JsonText(self.path, text, strict=self.syntax == "json")

    @contextmanager
    def edited(self, files: PendingFiles) -> Iterator[SettingsText]:
        document = self.read(files)
        text = document.text
        yield document
        if document.text != text:
            files[self.path].text = document.text


@dataclass
class OwnFiles:
    """Whole files of ours. Each holds a digest of itself, so that an edit is known whichever version wrote it."""

    texts: Mapping[Path, str]

    def ours(self, files: PendingFiles) -> dict[Path, list[str]]:
        found = {path: files[path].text or "" for path in self.texts}
        return {path: text.splitlines() if _is_as_written(text) else [] for path, text in found.items()}

    def edited(self, files: PendingFiles) -> Path | None:
        found = {path: files[path].text or "" for path in self.texts}
        return next((path for path, text in found.items() if MARK in text and not _is_as_written(text)), None)

    def obstacle(self, files: PendingFiles) -> str | None:
        if edited := self.edited(files):
            return f"{edited} has your edits, so it is neither updated nor removed. Delete it to give them up."
        taken = [path for path, lines in self.ours(files).items() if not lines and files[path].text is not None]
        return f"{taken[0]} is yours, and was left alone. Move it, and install again." if taken else None

    def add(self, files: PendingFiles) -> None:
        for path, text in self.texts.items():
            files[path].text = _sealed(text)

    def remove(self, files: PendingFiles) -> None:
        if self.edited(files):  # the rest stays too: without its policy, Codex's model could invoke the skill
            return
        for path, lines in self.ours(files).items():
            if lines:
                files[path].text = None


@dataclass
class Server:
    """Our entry among a host's MCP servers. Keys that the user adds to it are kept until it is removed."""

    settings: SettingsFile
    table: str
    entry: Table

    def ours(self, files: PendingFiles) -> dict[Path, list[str]]:
        found = self._found(files)
        values = {key: dig(found, key) for key in self.entry} if self._is_ours(found) else {}
        lines = [line((self.table, NAME, key), value) for key, value in values.items() if value is not None]
        return {self.settings.path: lines}

    def obstacle(self, files: PendingFiles) -> str | None:
        found = self._found(files)
        if found is None or self._is_ours(found):
            return None
        return f"{self.settings.path} has a server of yours named {NAME}, which was left alone."

    def add(self, files: PendingFiles) -> None:
        with self.settings.edited(files) as document:
            if self.settings.syntax != "toml" and document.get(self.table, NAME) is None:
                document.put((self.table, NAME), self.entry)
            for key, value in self.entry.items():
                if key in ("command", "args") or document.get(self.table, NAME, key) is None:
                    document.put((self.table, NAME, key), value)

    def remove(self, files: PendingFiles) -> None:
        if self._is_ours(self._found(files)):
            with self.settings.edited(files) as document:
                document.remove((self.table, NAME))

    def _found(self, files: PendingFiles) -> object:
        return self.settings.read(files).table(self.table).get(NAME)

    def _is_ours(self, entry: object) -> bool:
        return is_our_server(dig(entry, "args")) or is_our_server(dig(entry, "command"))


@dataclass
class Hooks:
    """Our entries among a host's hooks.

    They go last, in a group of their own. Cursor has no groups, and wants a version.
    """

    settings: SettingsFile
    host: str
    handlers: Mapping[str, Table]  # by the host's name for the event
    grouped: bool = True

    def ours(self, files: PendingFiles) -> dict[Path, list[str]]:
        document = self.settings.read(files)
        shown = {key for handler in self.handlers.values() for key in handler}
        lines = [
            line(place[:2], {key: value for key, value in document.table(*place).items() if key in shown})
            for place in self.places(document, ours=True)
        ]
        return {self.settings.path: lines}

    def obstacle(self, files: PendingFiles) -> str | None:
        return None

    def add(self, files: PendingFiles) -> None:
        with self.settings.edited(files) as document:
            if not self.grouped and "version" not in document.data:
                document.put(("version",), 1)
            while surplus := self._surplus(document):
                self._take_out(document, surplus)
            present = {place[1]: place for place in self.places(document, ours=True)}
            for event, handler in self.handlers.items():
                if event in present:
                    document.put(present[event], handler)
                else:
                    place = ("hooks", event, len(document.array("hooks", event)))
                    document.put(place, {"hooks": [handler]} if self.grouped else handler)

    def remove(self, files: PendingFiles) -> None:
        with self.settings.edited(files) as document:
            places = self.places(document, ours=True)
            for place in reversed(places):
                self._take_out(document, place)
            if places and not self.grouped and document.data == {"version": 1}:
                document.put(("hooks",), {})

    def places(self, document: SettingsText, *, ours: bool) -> list[Keys]:
        """Where our handlers are, or else the user's, in the order of the file."""
        places: list[Keys] = list(_items(document, *(("hooks", event) for event in document.table("hooks"))))
        if self.grouped:
            places = list(_items(document, *((*group, "hooks") for group in places)))
        return [place for place in places if is_our_hook(document.get(*place, "command"), self.host) == ours]

    def _surplus(self, document: SettingsText) -> Keys | None:
        """Find a hook of ours that is there twice, is for an event that we do not use, or sits behind a matcher."""
        wanted = set[str | int](self.handlers)
        for place in self.places(document, ours=True):
            if place[1] not in wanted or document.get(*place[:3], "matcher") is not None:
                return place
            wanted.remove(place[1])
        return None

    def _take_out(self, document: SettingsText, place: Keys) -> None:
        alone = self.grouped and len(document.array(*place[:-1])) == 1
        document.remove(place[:3] if alone else place)


def line(keys: Keys, value: object) -> str:
    return f"{dotted(keys)}: {json.dumps(value, ensure_ascii=False, default=str)}"


def _sealed(text: str) -> str:
    digest = hashlib.sha256("\n".join(text.splitlines()).encode()).hexdigest()  # line endings are no edit
    return text.replace(MARK, f"{MARK} {digest[:12]}", 1)


def _is_as_written(text: str) -> bool:
    return MARK in text and _sealed(_SEAL.sub("", text, 1)) == text


def _items(document: SettingsText, *lists: Keys) -> Iterator[Keys]:
    for keys in lists:
        if isinstance(found := document.get(*keys), list):
            yield from ((*keys, index) for index in range(len(found)))
