"""A LoopX goal as one of ours. Its text becomes titles, notes and questions, and never a command."""

from collections.abc import Iterator

from goalkeeper.importing.names import as_text, cut, usable_ids
from goalkeeper.importing.records import LoopxGoal, LoopxTodo
from goalkeeper.importing.waits import Waits
from goalkeeper.kernel.base import Value
from goalkeeper.kernel.lifecycle.importing import Past
from goalkeeper.kernel.spec import GoalSpec, TodoSpec
from goalkeeper.kernel.validate import TITLE_BYTES
from goalkeeper.views.words import line

_PRIORITIES = {"P0": 4, "P1": 3, "P2": 2, "P3": 1, "P4": 0}
_EVERY_HOST_CAN = ("shell", "filesystem_read", "filesystem_write")


class Translation(Value, frozen=True):
    spec: GoalSpec
    past: Past
    renamed: dict[str, str]  # todos and gates, by LoopX's id
    left_behind: tuple[str, ...]


def translate(source: LoopxGoal, goal_id: str) -> Translation:
    ids = usable_ids(item.todo_id for item in source.items)
    waits = Waits(source, ids)
    work = {ids[item.todo_id]: item for item in sorted(waits.work.values(), key=lambda item: not item.is_done)}
    spec = GoalSpec(
        as_text(source.objective),
        goal_id,
        scope=source.write_scope,
        todos=tuple(_todo(name, item, waits.after[name]) for name, item in work.items()),
        gates=tuple(waits.gates),
        monitors=tuple(waits.timers),
    )
    past = Past(
        finished=tuple(name for name, item in work.items() if item.is_done),
        notes={name: note for name, item in work.items() if (note := _note(item))},
        paused=source.stopped,
    )
    carried = {*work, *(gate.id for gate in spec.gates)}
    left = [f"{_what_it_is(item)}: {line(item.words)}" for item in source.items if ids[item.todo_id] not in carried]
    left += [f"{what} of {name}" for name, item in work.items() if not item.is_done for what in _lost_from(item)]
    renamed = {theirs: ours for theirs, ours in ids.items() if theirs != ours and ours in carried}
    return Translation(spec, past, renamed, (*left, *waits.left_behind, *source.gaps))


def _todo(name: str, item: LoopxTodo, after: list[str]) -> TodoSpec:
    return TodoSpec(
        name,
        _title(item),
        after=tuple(after),
        priority=_PRIORITIES.get(item.priority or "", 0),
        needs=tuple(need for need in item.required_capabilities if need not in _EVERY_HOST_CAN),
    )


def _title(item: LoopxTodo) -> str:
    return cut(as_text(item.words), TITLE_BYTES)


def _note(item: LoopxTodo) -> str:
    parts = {
        "In full: ": item.words if _title(item) != as_text(item.words) else None,
        "": item.note,
        "Reason: ": item.reason,
        "Evidence given to LoopX: ": item.evidence,
    }
    return as_text("\n".join(label + text for label, text in parts.items() if text))


def _what_it_is(item: LoopxTodo) -> str:
    if item.is_superseded:
        return "a superseded todo"
    kinds = {"continuous_monitor": "monitor", "user_action": "reminder", "blocker": "blocker"}
    kind = kinds.get(item.task_class or "", "gate")
    return f"a closed {kind}" if item.is_done else f"a {kind}"


def _lost_from(item: LoopxTodo) -> Iterator[str]:
    if item.completion_validation_required:
        yield "the validation command"
    if item.claimed_by:
        yield f"{item.claimed_by}'s claim"
    if item.excluded_agents:
        yield f"the excluded agents ({', '.join(item.excluded_agents)})"
    if item.required_write_scopes:  # they are rights that it needs, so as a limit they would refuse honest work
        yield f"the required write scopes ({', '.join(item.required_write_scopes)})"
