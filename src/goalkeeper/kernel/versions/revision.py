"""What differs between two versions of a goal, decided from their structure alone."""

from collections.abc import Collection, Iterator
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.spec import Budget, GateSpec, GoalSpec, MonitorSpec, Quota, Race, RoleSpec

Source = Literal["start", "file", "revert", "proposal", "check"]
Hold = TypeVar("Hold", GateSpec, MonitorSpec)

ITEM_NAMES = {"requirements": "requirement", "checks": "check", "todos": "todo", "gates": "gate", "monitors": "monitor"}
# Commands change these without a new version, so a revision leaves alone what it does not itself change.
_SETTINGS = ("host", "wall", "agents", "race", "budget", "agent_budgets", "quota")


class Change(Value, frozen=True, omit_defaults=False):
    part: str  # a key or a table of the goal file
    id: str | None
    kind: Literal["added", "removed", "changed"]
    before: dict[str, str]  # the keys that differ, with their values as JSON
    after: dict[str, str]

    def lines(self) -> list[str]:
        name = f"{self.part} {self.id}" if self.id else self.part
        values = [
            (sign, key, side[key]) for key in self.before | self.after for sign, side in self._sides if key in side
        ]
        return [f"{name}: {self.kind}", *(f"{sign} {key} = {value}" for sign, key, value in values)]

    @property
    def _sides(self) -> tuple[tuple[str, dict[str, str]], ...]:
        return ("-", self.before), ("+", self.after)


def changes(before: GoalSpec, after: GoalSpec) -> list[Change]:
    found: list[Change] = []
    for (part, old), new in zip(asdict(before).items(), asdict(after).values(), strict=True):
        if part in ITEM_NAMES:
            olds, news = ({each.id: each for each in side} for side in (old, new))
            for name in olds | news:
                found += _change(ITEM_NAMES[part], name, olds.get(name), news.get(name))
        elif part not in ("id", "plan"):  # a plan's changes show in the objective and the todos
            found += _change(part, None, old, new)
    return found


def completed(after: GoalSpec, before: GoalSpec) -> GoalSpec:
    """What a goal file leaves out, and flags may have given at the start, stays as it was."""
    host = replace(after.host, reached=after.host.reached or before.host.reached)
    if host.name is None:
        host = replace(host, name=before.host.name, command=before.host.command, model=host.model or before.host.model)
        host = replace(host, escalate=host.escalate or before.host.escalate)
    budget = before.budget if after.budget == Budget() else after.budget
    return replace(
        after,
        id=before.id,
        parent=after.parent or before.parent,
        capability=after.capability or before.capability,
        plan=after.plan or before.plan,
        drafter=_drafter(before, after),
        host=host,
        budget=budget,
        agents=after.agents or before.agents,
        race=before.race if after.race == Race() else after.race,
    )


def with_head_of(head: GoalSpec, declared: GoalSpec, orphans: Collection[str]) -> GoalSpec:
    """The whole goal after a version that no file gave: its plan as declared before, less what that version removed."""
    requirements, checks = {each.id for each in head.all_requirements}, {each.id for each in head.checks}
    todos = (
        replace(
            todo,
            serves=tuple(name for name in todo.serves if name in requirements),
            checks=tuple(name for name in todo.checks if name in checks),
            after=tuple(name for name in todo.after if name not in orphans),
            parent=None if todo.parent in orphans else todo.parent,
        )
        for todo in declared.todos
        if todo.id not in orphans
    )
    return replace(
        head,
        todos=tuple(todos),
        gates=less_orphans(declared.gates, orphans),
        monitors=less_orphans(declared.monitors, orphans),
        **{name: getattr(declared, name) for name in _SETTINGS},
    )


def less_orphans(holds: tuple[Hold, ...], orphans: Collection[str]) -> tuple[Hold, ...]:
    """Takes dropped todos out of what each blocks. One with nothing left goes, or it would block the whole goal."""
    left = ((hold, tuple(name for name in hold.blocks if name not in orphans)) for hold in holds)
    return tuple(replace(hold, blocks=blocks) for hold, blocks in left if blocks or not hold.blocks)


def in_force(current: GoalSpec, before: GoalSpec, after: GoalSpec) -> GoalSpec:
    kept = {name: merged(*(getattr(each, name) for each in (current, before, after))) for name in _SETTINGS}
    kept["capability"] = after.capability or current.capability  # a pull request may have been asked for since
    return replace(after, todos=(), gates=(), monitors=(), drafter=_drafter(current, after), **kept)


def _drafter(before: GoalSpec, after: GoalSpec) -> RoleSpec | None:
    """The drafter after a revision. A default one is in no goal file, so only `draft = false` takes it away."""
    return after.drafter or (before.drafter if after.draft else None)


def merged(current: Any, before: Any, after: Any) -> Any:
    """`current`, with what differs between the other two, key by key."""
    if before == after:
        return current
    if isinstance(after, dict):
        names = (name for name in current | after if name in after or name not in before)
        return {name: merged(*(each.get(name, Budget()) for each in (current, before, after))) for name in names}
    if isinstance(after, Budget | Quota):
        return replace(
            after,
            **{
                name: merged(getattr(current, name), getattr(before, name), value)
                for name, value in asdict(after).items()
            },
        )
    return after


def _change(part: str, name: str | None, old: object, new: object) -> Iterator[Change]:
    if old != new:
        before, after = _keys(part, old), _keys(part, new)
        yield Change(
            part,
            name,
            "added" if old is None else "removed" if new is None else "changed",
            {key: value for key, value in before.items() if after.get(key) != value},
            {key: value for key, value in after.items() if before.get(key) != value},
        )


def _keys(part: str, value: object) -> dict[str, str]:
    plain = {} if value is None else msgspec.to_builtins(value)
    fields = plain if isinstance(plain, dict) else {part: plain}
    return {key: msgspec.json.encode(each).decode() for key, each in fields.items() if key != "id"}
