"""The tasks of Ralph's `prd.json` and of Task Master's `tasks.json`."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from goalkeeper.goalfile.plans.outline import Box, Outline, Task
from goalkeeper.json_spans import spans_in
from goalkeeper.kernel.validate import OBJECTIVE_BYTES

_PRIORITIES = {"critical": 2, "high": 1, "low": -1}
_DONE = ("done", "completed")
_SET_ASIDE = ("deferred", "cancelled")


class _Entry(msgspec.Struct, rename="camel"):
    """A story, a task or a subtask."""

    title: str
    id: int | float | str | None = None
    description: str | None = None
    details: str | None = None
    acceptance_criteria: list[str] | str | None = None
    test_strategy: str | None = None
    notes: str | None = None
    priority: int | float | str | None = None
    passes: bool | None = None
    status: str | None = None
    dependencies: list[int | float | str] | None = None
    subtasks: "list[_Entry] | None" = None


class _List(msgspec.Struct, rename="camel"):
    project: str | None = None
    description: str | None = None
    user_stories: list[_Entry] | None = None
    tasks: list[_Entry] | None = None


def tags_in(text: str) -> list[str]:
    """Task Master keeps a list under each tag. Its older files, like Ralph's, have one list and no tag."""
    document = msgspec.json.decode(text.removeprefix("\ufeff"), type=dict[str, Any])
    return [name for name, value in document.items() if isinstance(value, dict) and "tasks" in value]


def outline(text: str, tag: str | None) -> Outline:
    """Raises ValueError if it is neither kind."""
    document = msgspec.json.decode(text.removeprefix("\ufeff"), type=dict[str, Any])
    listed = msgspec.convert(document.get(tag) if tag else document, _List)
    is_ralphs = listed.user_stories is not None
    entries = listed.user_stories if is_ralphs else listed.tasks
    if entries is None:
        raise ValueError("it has neither `userStories` nor `tasks`")
    top = _members(text, text.index("{"))
    start, _ = (_members(text, top[tag][0]) if tag else top)["userStories" if is_ralphs else "tasks"]
    ranked, seen = [], Counter[str]()
    for number, (entry, span) in enumerate(zip(entries, spans_in(text, start), strict=True), 1):
        name = str(number if entry.id is None else entry.id)
        seen[name] += 1
        name = name if seen[name] == 1 else f"{name}-{seen[name]}"
        boxes = list(_boxes(text, span.value, entry, name, is_ralphs=is_ralphs, optional=False))
        # A dependency on `3.2` is one on a subtask of 3.
        after = None if is_ralphs else tuple(_todo_id(str(each).split(".")[0]) for each in entry.dependencies or ())
        task = Task(_todo_id(name), entry.title, boxes, after, _PRIORITIES.get(str(entry.priority), 0))
        ranked.append((entry.priority if is_ralphs and isinstance(entry.priority, int | float) else 1e9, task))
    tasks = [task for _, task in sorted(ranked, key=lambda each: each[0])]
    title = (listed.description or listed.project or "").strip() or "Tasks"
    whole = _as_markdown(title, tasks, in_full=True)
    fits = len(whole.encode()) <= OBJECTIVE_BYTES  # if not, each item's detail still goes with its todo
    return Outline(title.partition("\n")[0], whole if fits else _as_markdown(title, tasks, in_full=False), tasks)


def _as_markdown(title: str, tasks: list[Task], *, in_full: bool) -> str:
    lines = [title, ""]
    for task in tasks:
        for box in task.boxes:
            text = box.text if in_full and not box.ticked else box.text.partition("\n")[0]
            item = f"- [{'x' if box.ticked else ' '}] {text}"
            lines.append(item if box is task.boxes[0] else textwrap.indent(item, "  "))
    return "\n".join([*lines, ""])


def _boxes(text: str, at: int, entry: _Entry, name: str, *, is_ralphs: bool, optional: bool) -> Iterator[Box]:
    members, (key, tick) = _members(text, at), ("passes", "true") if is_ralphs else ("status", '"done"')
    start, end = members.get(key, (at + 1, at + 1))
    ticked, optional = bool(entry.passes) or entry.status in _DONE, optional or entry.status in _SET_ASIDE
    criteria = entry.acceptance_criteria
    checks = [f"- {each}" for each in criteria] if isinstance(criteria, list) else [criteria]
    detail = "\n".join(filter(None, [entry.description, entry.details, *checks, entry.test_strategy, entry.notes]))
    words = f"{name} {entry.title}\n{textwrap.indent(detail, '  ')}".strip()
    yield Box(name, words, start, end, tick if key in members else f'"{key}": {tick}, ', ticked, optional)
    if entry.subtasks:
        spans = spans_in(text, members["subtasks"][0])
        for number, (subtask, span) in enumerate(zip(entry.subtasks, spans, strict=True), 1):
            under = _boxes(text, span.value, subtask, f"{name}.{number}", is_ralphs=is_ralphs, optional=optional)
            yield from (box._replace(ticked=box.ticked or ticked) for box in under)  # they end with their task


def _todo_id(name: str) -> str:
    plain = re.sub(r"[^\w.-]+", "-", name)[:50]
    return plain if plain[:1].isalpha() else f"task-{plain}"


def _members(text: str, start: int) -> dict[str | int, tuple[int, int]]:
    return {span.key: (span.value, span.end) for span in spans_in(text, start)}
