"""The files that a host's tool names."""

import re
from collections.abc import Mapping
from typing import Any

_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "dir_path", "target_file")
_PATCH_KEYS = ("command", "cmd", "patchText", "patch", "input")
_PATCHED_FILE = r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)$"


def paths_in(given: Mapping[str, Any]) -> list[str]:
    patches = (text for key in _PATCH_KEYS if isinstance(text := given.get(key), str) and "*** Begin Patch" in text)
    patched = [path.strip() for patch in patches for path in re.findall(_PATCHED_FILE, patch)]
    return [*(str(given[key]) for key in _PATH_KEYS if given.get(key)), *patched]
