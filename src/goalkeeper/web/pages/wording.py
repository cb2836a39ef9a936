"""The pages' words for states, and their short forms of numbers and times."""

import re
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from goalkeeper.kernel.gates.kinds import KINDS
from goalkeeper.views.board import BoardTotals
from goalkeeper.views.spending import Limits, Spent
from goalkeeper.views.todos import TodoView
from goalkeeper.views.words import counted, duration

TAIL_CHARACTERS = 200_000
_RETURN = re.compile(r"\r\n?")

ASSURANCES = {
    "verified": "A check of yours proves it",
    "approved": "You signed it off",
    "judged": "A model's judgement",
    "self-checked": "A check that the agent wrote",
    "reported": "Only the agent's word",
}
STATES = {
    "active": "Active",
    "waiting": "Waiting",
    "needs_owner": "Needs you",
    "paused": "Paused",
    "out_of_budget": "Out of budget",
    "complete": "Complete",
    "cancelled": "Cancelled",
}
NEEDS: dict[str, str] = {
    **{str(kind): rules.title for kind, rules in KINDS.items()},
    "idea": "Idea",
    "lesson": "Lesson",
    "budget": "Out of budget",
}
ROLES = {
    "proof": "It failed at the start, so its passing shows something",
    "guard": "It passed at the start, so it shows only that nothing broke",
    "self-checked": "The agent wrote it, so it proves nothing",
}
WALLS = {
    "enforced": "The agent cannot reach the store or the checks",
    "host": "Only the host's own sandbox holds the agent",
    "off": "The checks hold against accident, and less so against intent",
}
JUDGES = {"checks": "your sign-off", "model": "a model", "inspector": "an inspector", "agent": "the agent's word"}
TODOS = {"open": "ready", "claimed": "in work", "blocked": "waiting", "stale": "stale", "dropped": "dropped"}
DELAYS = {"1h": "an hour", "4h": "four hours", "1d": "a day", "7d": "a week"}


def project_names(roots: Mapping[str, Path]) -> dict[str, str]:
    """A project goes by its folder, and by its id too where two folders have one name."""
    taken = Counter(root.name for root in roots.values())
    return {
        project: root.name if taken[root.name] == 1 else f"{root.name} ({project[:6]})"
        for project, root in roots.items()
    }


def without_proposals(notes: list[str]) -> list[str]:
    """Drops the notes that point to proposals, since a page lists the proposals itself."""
    return [note for note in notes if "goalkeeper gate list" not in note and "goalkeeper proposal list" not in note]


def most_pressing_first(todos: list[TodoView]) -> list[TodoView]:
    order = ("claimed", "open", "stale", "blocked", "done", "dropped")
    return sorted(todos, key=lambda todo: order.index(todo.state))


def most_wanted_first(projects: dict[str, BoardTotals], names: dict[str, str]) -> list[tuple[str, BoardTotals]]:
    return sorted(projects.items(), key=lambda each: (not each[1].needs, names.get(each[0], "").casefold()))


def ago(when: datetime, now: datetime) -> str:
    seconds = (now - when).total_seconds()
    for unit, size in (("d", 86_400), ("h", 3600), ("m", 60)):
        if count := int(abs(seconds) // size):
            return f"{count}{unit} ago" if seconds > 0 else f"in {count}{unit}"
    return "just now" if seconds > -2 else "in a moment"


def dollars(usd: float | None, unpriced: bool = False) -> str:
    """What has no known price is never shown as nothing."""
    if usd is None or (unpriced and not usd):
        return "unpriced"
    return "≥ " * unpriced + ("< $0.01" if 0 < usd < 0.005 and not unpriced else f"${usd:,.2f}")


def limits(spent: Spent, budget: Limits) -> str:
    parts = [
        budget.turns and f"{spent.turns:,} of {counted(budget.turns, 'turn')}",
        budget.tokens and f"{short(spent.tokens)} of {short(budget.tokens)} tokens",
        budget.usd and f"{dollars(spent.usd, spent.unpriced)} of {dollars(budget.usd)}",
        budget.seconds and f"{duration(spent.seconds)} of {duration(budget.seconds)}",
    ]
    return " · ".join(part for part in parts if part)


def percent(share: float) -> str:
    return f"{share:.0%}"


def short(number: float) -> str:
    for mark, size in (("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{mark}"
    return f"{number:.0f}"


def tail(text: str) -> str:
    text = _RETURN.sub("\n", text)  # a progress bar's states would run together
    cut = len(text) - TAIL_CHARACTERS
    return f"[{cut:,} earlier characters are not shown]\n{text[cut:]}" if cut > 0 else text
