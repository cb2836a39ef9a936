"""What the owner should hear, at the end, of the additions that may bear on a check."""

from collections.abc import Iterator, Sequence

from goalkeeper.kernel.words import listed
from goalkeeper.verify.pins import layout, mixed
from goalkeeper.verify.pins.globs import select
from goalkeeper.verify.pins.model import Changes, Pins, Role, Stored, Tree, pinned_file, read_files
from goalkeeper.workspace.checkpoints import File

_MAX_LISTED = 8
_ADDITIONS: dict[Role, str] = {
    "configuration": "New runner configuration",
    "checker": "New files that affect the check",
}


def notes_on_additions(all_pins: Sequence[Pins], final: Tree, pinned: Stored) -> list[str]:
    sentences: list[str] = []
    for pins in all_pins:
        changes = Changes(pins, final)
        in_part = {path for path, pin in changes.changed.items() if pin.settings_only} | changes.added_mixed
        for path, file in read_files(final, in_part).items():
            pin = pins.files.get(path)
            sentences += _on_settings(pins, path, pinned_file(pin, pinned) if pin else None, file)
        sentences += _on_added_files(pins, changes.added)
    return list(dict.fromkeys(sentences))


def _on_settings(pins: Pins, path: str, original: File | None, file: File) -> Iterator[str]:
    for setting in pins.settings_of(path):
        old, new = mixed.values(path, original, [setting]) or {}, mixed.values(path, file, [setting]) or {}
        if keys := [".".join(key) for key, value in new.items() if old.get(key) != value]:
            yield f"New runner configuration in {path}: {listed(keys, _MAX_LISTED)}. {_effect(pins, setting.role)}"


def _on_added_files(pins: Pins, added: dict[str, Role]) -> Iterator[str]:
    paths = sorted(added.keys() - select(layout.CACHES, added))
    for role, heading in _ADDITIONS.items():
        if found := [path for path in paths if added[path] == role]:
            yield f"{heading}: {listed(found, _MAX_LISTED)}. {_effect(pins, role)}"
    if "test" in pins.admitted and (tests := [path for path in paths if added[path] == "test"]):
        yield f"The check included test files written by the agent: {listed(tests, _MAX_LISTED)}."


def _effect(pins: Pins, role: Role) -> str:
    return "The check ran with this addition." if role in pins.admitted else "The pinned check ran without it."
