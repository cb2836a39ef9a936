"""LoopX's ids and text, in a form that Goalkeeper can take."""

import re
from collections.abc import Iterable

from goalkeeper.kernel.todos.commands import unused_id
from goalkeeper.kernel.validate import ID_PATTERN

_STEM_CHARACTERS = 56  # leaves room for a number


def usable_ids(names: Iterable[str]) -> dict[str, str]:
    """Map LoopX's ids to valid ones. An id that is valid already stays, and no other is mapped onto it."""
    ids = {name: name if re.fullmatch(ID_PATTERN, name) else "" for name in names}
    taken = set(ids.values())
    for name in [name for name, usable in ids.items() if not usable]:
        stem = re.sub(r"[^\w.-]+", "-", name).strip(".-")[:_STEM_CHARACTERS] or "imported"
        ids[name] = unused_id(stem, taken, first=2) if stem in taken else stem
        taken.add(ids[name])
    return ids


def as_text(text: str) -> str:
    return re.sub(r"[\0\ud800-\udfff]", "\ufffd", text)


def cut(text: str, limit_bytes: int) -> str:
    encoded = text.encode()
    if len(encoded) <= limit_bytes:
        return text
    return encoded[: limit_bytes - len("…".encode())].decode(errors="ignore") + "…"
