"""What LoopX's work waits for, as dependencies, gates and timers. Whatever it held back stays held back."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from graphlib import CycleError, TopologicalSorter

from goalkeeper.importing.names import as_text
from goalkeeper.importing.records import LoopxGoal, LoopxTodo
from goalkeeper.kernel.spec import GateSpec, MonitorSpec


class Waits:
    """`ids` gives our id for each of LoopX's."""

    def __init__(self, source: LoopxGoal, ids: Mapping[str, str]) -> None:
        self._ids = ids
        self._items = {item.todo_id: item for item in source.items}
        self.work = {name: item for name, item in self._items.items() if item.is_work and not item.is_superseded}
        self._open = {name: item for name, item in self.work.items() if not item.is_done}
        self._open_ids = {ids[name] for name in self._open}
        self.after: dict[str, list[str]] = defaultdict(list)
        self.gates: list[GateSpec] = []
        self.timers: list[MonitorSpec] = []
        self.left_behind: list[str] = []
        self._asking = [item for item in source.items if self._is_a_gate(item)]
        self._order_the_work()
        self._break_circles()
        self.gates += map(self._gate_from, self._asking)
        self._gated = {name for gate in self.gates for name in gate.blocks}
        for item in self._open.values():
            self._hold(item)
        for number, question in enumerate(source.questions, 1):
            self.gates.append(GateSpec(f"operator-{number}", as_text(question)))

    def _is_a_gate(self, item: LoopxTodo) -> bool:
        if item.is_done or item.is_work or item.task_class == "continuous_monitor":
            return False
        return item.task_class not in ("user_action", "blocker") or bool(self._behind(item))

    def _behind(self, gate: LoopxTodo) -> list[str]:
        def waits(work: LoopxTodo) -> bool:
            scope = gate.decision_scope
            linked = gate.unblocks_todo_id == work.todo_id or work.condition == ("todo_done", gate.todo_id)
            return linked or (scope is not None and any(map(scope.covers, work.required_decision_scopes)))

        return [name for name, work in self._open.items() if waits(work)]

    def _gate_from(self, item: LoopxTodo) -> GateSpec:
        """Make a gate from one of LoopX's. One that names no unfinished work holds the whole goal."""
        blocks = () if item.global_gate else tuple(self._ids[name] for name in self._behind(item))
        openings = {"blocker": "Is this blocker gone? ", "user_action": "Have you done this? "}
        question = openings.get(item.task_class or "", "") + item.words
        scope = f"Decision: {item.decision_scope}" if item.decision_scope else None
        context = "\n".join(filter(None, (item.note, item.reason, item.evidence, scope)))
        return GateSpec(self._ids[item.todo_id], as_text(question), blocks, as_text(context).strip())

    def _order_the_work(self) -> None:
        for earlier, later in dict.fromkeys(self._links()):
            if earlier in self.work and later in self._open and earlier != later:
                self.after[self._ids[later]].append(self._ids[earlier])

    def _links(self) -> Iterator[tuple[str, str]]:
        for name, item in self.work.items():
            if item.condition[0] == "todo_done":
                yield self._standing_in_for(item.condition[1]), name
            if item.is_done:  # the successor of unfinished work is meant to run meanwhile
                yield from ((name, successor) for successor in item.successor_todo_ids)
            # LoopX also points a successor back at its predecessor with this field.
            target = self.work.get(item.unblocks_todo_id or "")
            if target and name not in target.successor_todo_ids:
                yield name, target.todo_id

    def _standing_in_for(self, name: str) -> str:
        seen = set()
        while name not in seen and name in self._items and (successor := self._items[name].superseded_by):
            seen.add(name)
            name = successor
        return name

    def _break_circles(self) -> None:
        while True:
            try:
                return TopologicalSorter(self.after).prepare()
            except CycleError as error:
                earlier, later = error.args[1][:2]
                self.after[later].remove(earlier)
                self.left_behind.append(f"that {later} comes after {earlier}, which closed a circle")

    def _hold(self, item: LoopxTodo) -> None:
        name = self._ids[item.todo_id]
        if item.condition[0] == "resume_at" and (at := _instant(item.condition[1])):
            self.timers.append(MonitorSpec(f"timer-{len(self.timers) + 1}", at=at, blocks=(name,)))
        if reasons := list(self._reasons_to_ask(item)):
            question = f"In LoopX this {' and '.join(reasons)}. Start it? {item.words}"
            context = as_text(item.reason or "").strip()
            self.gates.append(GateSpec(f"held-{len(self.gates) + 1}", as_text(question), (name,), context))

    def _reasons_to_ask(self, item: LoopxTodo) -> Iterator[str]:
        name, (kind, subject) = self._ids[item.todo_id], item.condition
        timed = kind == "resume_at" and _instant(subject) is not None
        if kind and not (timed or item.resume_ready or (kind == "todo_done" and self._is_followed(subject))):
            yield f"waited for {item.resume_when}"
        explained = kind or name in self._gated or self._open_ids.intersection(self.after[name])
        if item.status != "open" and not explained:
            yield f"was {item.status}"
        asked = [gate.decision_scope for gate in self._asking if gate.decision_scope]
        for needed in item.required_decision_scopes:
            if not any(scope.covers(needed) for scope in asked):
                yield f"needed the decision {needed}"
        if item.task_repository:
            yield f"belonged to the repository {item.task_repository}"

    def _is_followed(self, name: str) -> bool:
        """Whether a dependency or a gate now stands for waiting on it."""
        name = self._standing_in_for(name)
        return name in self.work or any(gate.todo_id == name for gate in self._asking)


def _instant(text: str) -> datetime | None:
    try:
        when = datetime.fromisoformat(text)
    except ValueError:
        return None
    return when if when.tzinfo else None
