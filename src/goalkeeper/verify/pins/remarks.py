"""What the owner should hear, at the end, of the changes that were allowed to stay."""

from collections.abc import Iterator, Sequence

from goalkeeper.verify.pins import layout, mixed, whole
from goalkeeper.verify.pins.changes import Changes, Stored, pinned_file, read_files
from goalkeeper.verify.pins.globs import select
from goalkeeper.verify.pins.lines import split
from goalkeeper.verify.pins.model import Pins, Role, Tree
from goalkeeper.verify.pins.outline import defined_name, extended_tests
from goalkeeper.workspace.checkpoints import File

_MAX_LISTED = 8
_ADDITIONS: dict[Role, str] = {
    "configuration": "New runner configuration",
    "checker": "New files that affect the check",
}


def remarks(all_pins: Sequence[Pins], final: Tree, pinned: Stored) -> list[str]:
    sentences: list[str] = []
    for pins in all_pins:
        changes = Changes(pins, final)
        for path, file in sorted(read_files(final, changes.changed.keys() | changes.added_mixed).items()):
            pin = pins.files.get(path)
            if pin is None or pin.settings_only:
                sentences += _on_settings(pins, path, pinned_file(pin, pinned) if pin else None, file)
            else:
                sentences += _on_lines(pins, path, pinned_file(pin, pinned), file)
        sentences += _on_added_files(pins, changes.added, final)
    return list(dict.fromkeys(sentences))


def _on_settings(pins: Pins, path: str, original: File | None, file: File) -> Iterator[str]:
    for setting in pins.settings_of(path):
        old, new = mixed.values(path, original, [setting]) or {}, mixed.values(path, file, [setting]) or {}
        if keys := [".".join(key) for key, value in new.items() if old.get(key) != value]:
            yield f"New runner configuration in {path}: {_listed(keys)}. {_effect(pins, setting.role)}"


def _on_lines(pins: Pins, path: str, original: File, file: File) -> Iterator[str]:
    if not whole.is_additive(original, file):
        yield f"{path} differs from its pinned version, and the check used the pinned one."
        return
    old, new, role = split(original.content), split(file.content), pins.files[path].role
    if role == "test" and any(map(defined_name, old)):
        names = dict.fromkeys(extended_tests(old, new))
        if tests := [name for name in names if name]:
            yield f"Lines were added inside existing tests in {path}: {_listed(tests)}."
        if None in names:
            yield f"Lines were added to {path} that may skip its existing tests."
    elif len(new) > len(old):
        yield f"Lines were added to {path}. {_effect(pins, role)}"


def _on_added_files(pins: Pins, added: dict[str, Role], final: Tree) -> Iterator[str]:
    paths = sorted(added.keys() - select(layout.CACHES, added))
    for role, heading in _ADDITIONS.items():
        if found := [path for path in paths if added[path] == role]:
            yield f"{heading}: {_listed(found)}. {_effect(pins, role)}"
    tests = layout.real_tests([path for path in paths if added[path] == "test"], ())
    if pins.began_without_tests and (tests or _has_tests(final)):
        yield "There were no tests at the start: all tests were written by the agent."
    elif tests and "test" in pins.admitted:
        yield f"The check included test files written by the agent: {_listed(tests)}."


def _has_tests(tree: Tree) -> bool:
    named = select([*layout.TEST_NAMES, *layout.NOT_FOREIGN], tree.entries())
    return bool(named - layout.lookalikes(tree)) or layout.has_inline_tests(tree)


def _effect(pins: Pins, role: Role) -> str:
    return "The check ran with this addition." if role in pins.admitted else "The pinned check ran without it."


def _listed(names: Sequence[str]) -> str:
    rest = len(names) - _MAX_LISTED
    return ", ".join(names[:_MAX_LISTED]) + (f" and {rest} more" if rest > 0 else "")
