"""Names as a message lists them."""

from collections.abc import Collection


def listed(names: Collection[str], most: int = 3, *, of: int = 0) -> str:
    """The first few names, and how many more there are. `of` is the total, where `names` is only a sample."""
    shown, total = ", ".join(list(names)[:most]), max(len(names), of)
    return shown if total <= most else f"{shown} and {total - most:,} more"


def for_todo(todo: str) -> str:
    """Words to follow "the work". There are none for the one todo of a goal that has no others."""
    return "" if todo == "goal" else f" for todo {todo}"
