"""Rolling back a `.gitignore`. A file that either the old rules or the new ones ignore is not touched."""

import os
import tempfile
from pathlib import Path

from goalkeeper.workspace import disk
from goalkeeper.workspace.checkpoints import Checkpoints


def fit_target(checkpoints: Checkpoints, current_tree: str, tree: str) -> tuple[str, set[str]]:
    """`tree` with the files that its rules bring into view, and the paths that only come into or go out of view."""
    changes = checkpoints.changes(current_tree, tree)
    if not any(map(_holds_rules, changes)):
        return tree, set()
    hidden = checkpoints.coverage.stamps(ignore_rules=False).keys() - checkpoints.files(current_tree).keys()
    removed = {path for path, entry in changes.items() if entry is None}
    rules_tree = checkpoints.with_live_files(tree, filter(_holds_rules, hidden))  # a .gitignore can ignore itself
    ignored = _ignored_in(checkpoints, rules_tree, (hidden | removed) - checkpoints.files(tree).keys())
    revealed = hidden - ignored
    return checkpoints.with_live_files(tree, revealed), revealed | ignored


def apply_first(checkpoints: Checkpoints, current_tree: str, tree: str) -> str:
    """Put the rules of `tree` in the workspace. Returns `current_tree` less the files that are now to be spared."""
    changes = checkpoints.changes(current_tree, tree)
    rules = {path: entry for path, entry in changes.items() if _holds_rules(path)}
    checkpoints.apply(current_tree, checkpoints.edit(current_tree, rules))
    uncovered = {path for path, entry in changes.items() if entry is None} - checkpoints.coverage.stamps().keys()
    return checkpoints.edit(
        current_tree, {path: None for path in uncovered if os.path.lexists(checkpoints.root / path)}
    )


def _holds_rules(path: str) -> bool:
    return path.rpartition("/")[2] == ".gitignore"


def _ignored_in(checkpoints: Checkpoints, tree: str, paths: set[str]) -> set[str]:
    rules = {path: entry for path, entry in checkpoints.files(tree).items() if _holds_rules(path)}
    with tempfile.TemporaryDirectory() as scratch:
        blobs = checkpoints.objects.blobs(entry.oid for entry in rules.values())
        for (path, entry), blob in zip(rules.items(), blobs, strict=True):
            disk.replace(Path(scratch, path), entry.mode, blob)
        request = os.fsencode("".join(f"./{path}\0" for path in paths))  # a leading colon would be pathspec magic
        git = checkpoints.coverage.git_for(Path(scratch))
        answer = git.fields("check-ignore", "--no-index", "-z", "--stdin", stdin=request, ok=(0, 1))
    return {path.removeprefix("./") for path in answer}
