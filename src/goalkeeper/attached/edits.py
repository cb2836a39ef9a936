"""What a host's file tool would make of a file."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "dir_path", "target_file")
_PATCHED_FILE = r"(?m)^\*\*\* (Add|Update|Delete) File: (.+)\n"


class Edit(NamedTuple):
    path: str
    apply: Callable[[str], str | None]  # from the text now to the text afterwards; None deletes the file


def edits_in(tool: str, given: Mapping[str, Any]) -> Iterator[Edit]:
    path = _text(given, *PATH_KEYS)
    if path is None:
        patch = _text(given, "command", "cmd", "patchText", "patch", "input") or ""
        if "*** Begin Patch" in patch and "patch" in f"{tool} {patch.partition('*** Begin Patch')[0]}":
            yield from _patched(patch)
    elif tool.lower() in ("delete", "delete_file"):
        yield Edit(path, lambda _: None)
    elif (content := _text(given, "content", "contents")) is not None:
        yield Edit(path, lambda _: content)
    elif isinstance(several := given.get("edits"), list):
        yield Edit(path, partial(_replaced, [each for each in several if isinstance(each, dict)]))
    elif _text(given, "old_string", "oldString") is not None:
        yield Edit(path, partial(_replaced, [given]))


def _text(given: Mapping[str, Any], *keys: str) -> str | None:
    return next((value for key in keys if isinstance(value := given.get(key), str)), None)


def _replaced(replacements: list[Mapping[str, Any]], text: str) -> str:
    for each in replacements:
        everywhere = any(map(each.get, ("replace_all", "replaceAll", "allow_multiple")))
        old, new = _text(each, "old_string", "oldString"), _text(each, "new_string", "newString")
        text = text.replace(old, new or "", -1 if everywhere else 1) if old else text
    return text


def _patched(patch: str) -> Iterator[Edit]:
    _, *parts = re.split(_PATCHED_FILE, patch.partition("*** End Patch")[0])
    for action, path, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        yield Edit(path.strip(), partial(_apply_patch, action, body))


def _apply_patch(action: str, body: str, text: str) -> str | None:
    if action == "Delete" or body.startswith("*** Move to: "):
        return None
    if action == "Add":
        return _side(body, "+")
    position = 0
    for hunk in re.split(r"(?m)^@@.*\n", body):
        old, new = _side(hunk, " -"), _side(hunk, " +")
        if not old:
            text += new
        elif (found := f"\n{text}".find(f"\n{old}", position)) >= 0:
            text, position = text[:found] + new + text[found + len(old) :], found + len(new)
    return text


def _side(hunk: str, signs: str) -> str:
    return "".join(f"{line[1:]}\n" for line in hunk.splitlines() if line[:1] in signs)
