"""Taking in a goal from another tool: in one write, and once."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from goalkeeper.kernel.lifecycle.importing import Past
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.kernel.todos.commands import unused_id
from goalkeeper.runner import start
from goalkeeper.runner.session import Session
from goalkeeper.store.records import Key

_STEM_CHARACTERS = 58  # leaves room for a number


class Earlier(NamedTuple):
    goal: str | None  # what the latest import made, if there was one
    cancelled: bool
    next_key: Key


def earlier(session: Session, source: str) -> Earlier:
    """Finds earlier imports of this source by their idempotency keys, so no second record can disagree with the log."""
    project, goal, number = session.known_project(), None, 1
    while project and (receipt := session.store.recall(project, _key(source, number))):
        goal, number = receipt.goal, number + 1
    return Earlier(goal, goal is not None and session.lifecycles()[goal] == "cancelled", _key(source, number))


def take_in(
    session: Session, spec: GoalSpec, past: Past, key: Key, *, reserved: Collection[str] = (), dry_run: bool = False
) -> str:
    """Returns the goal's id, which is numbered if it was taken. A dry run writes nothing and runs no check."""
    session.require_owner()
    name, taken = spec.id or "goal", {*session.lifecycles(), *reserved}
    name = unused_id(name[:_STEM_CHARACTERS], taken, first=2) if name in taken else name
    start.start_with_past(session, replace(spec, id=name), past, key, dry_run=dry_run)
    return name


def _key(source: str, number: int) -> Key:
    """The names of the owner's own keys are stored in quotes, so none of them can collide with this one."""
    return Key(f"import:{source}:{number}", request="import")
