"""Codex's hooks, with its trust in ours alone.

Codex skips a hook, and says nothing, unless config.toml has the hook's hash under its position in hooks.json.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from goalkeeper.attached.install.document import Keys, SettingsText, dig
from goalkeeper.attached.install.files import PendingFiles
from goalkeeper.attached.install.parts import Hooks, SettingsFile, line
from goalkeeper.hosts.codex.hooks import hash_of, snake_case

_STATE = ("hooks", "state")


@dataclass
class TrustedHooks:
    hooks: Hooks
    config: SettingsFile

    def ours(self, files: PendingFiles) -> dict[Path, list[str]]:
        state = self.config.read(files).table(*_STATE)
        hashes = self._hashes(self.hooks.settings.read(files))
        trusted = {key: found for key in sorted(state) if (found := dig(state, key, "trusted_hash")) in hashes}
        lines = [line((*_STATE, json.dumps(key), "trusted_hash"), found) for key, found in trusted.items()]
        return {**self.hooks.ours(files), self.config.path: lines}

    def obstacle(self, files: PendingFiles) -> str | None:
        return None

    def switched_off(self, files: PendingFiles) -> bool:
        config, places = self.config.read(files), self.hooks.places(self.hooks.settings.read(files), ours=True)
        return any(config.get(*_STATE, key, "enabled") is False for place in places for key in self._keys(place))

    def add(self, files: PendingFiles) -> None:
        self._change(files, self.hooks.add)

    def remove(self, files: PendingFiles) -> None:
        self._change(files, self.hooks.remove)

    def _change(self, files: PendingFiles, change: Callable[[PendingFiles], None]) -> None:
        before = self.hooks.settings.read(files)
        change(files)
        after = self.hooks.settings.read(files)
        wanted = {
            key: hash_of(place[1], after.get(*place))
            for place in self.hooks.places(after, ours=True)
            for key in self._keys(place)
        }
        hashes = self._hashes(before)
        with self.config.edited(files) as config:
            for key, entry in config.table(*_STATE).items():
                if key not in wanted and dig(entry, "trusted_hash") in hashes:
                    config.remove((*_STATE, key))
            # The user's hooks that came after ours have moved up, and would lose the trust that they have.
            for old, new in zip(*(self.hooks.places(each, ours=False) for each in (before, after)), strict=True):
                if old != new:
                    for old_key, new_key in zip(self._keys(old), self._keys(new), strict=True):
                        _move(config, old_key, new_key)
            for key, digest in wanted.items():
                if config.table(*_STATE, key) and config.get(*_STATE, key, "trusted_hash") not in hashes:
                    config.remove((*_STATE, key))  # left by another hook that once stood there
                config.put((*_STATE, key, "trusted_hash"), digest)

    def _hashes(self, document: SettingsText) -> list[str]:
        """Give the hashes of our hooks, both as they are and as they should be."""
        present = [hash_of(place[1], document.get(*place)) for place in self.hooks.places(document, ours=True)]
        return present + [hash_of(event, handler) for event, handler in self.hooks.handlers.items()]

    def _keys(self, place: Keys) -> list[str]:
        """Codex follows links to its folder only when CODEX_HOME names it."""
        _, event, group, _, index = place
        path = self.hooks.settings.path
        sources = dict.fromkeys((path, path.parent.resolve() / path.name))
        return [f"{source}:{snake_case(event)}:{group}:{index}" for source in sources]


def _move(config: SettingsText, old: str, new: str) -> None:
    entry = config.table(*_STATE, old)
    for key in (old, new):
        if config.get(*_STATE, key) is not None:
            config.remove((*_STATE, key))
    for name, value in entry.items():
        config.put((*_STATE, new, name), value)
