"""What each todo is still worth under a new version of its goal."""

from collections.abc import Collection, Iterator, Mapping
from typing import Literal

from msgspec.structs import replace

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import GoalSpec, TodoSpec
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.words import listed

OBJECTIVE = "objective"  # the one requirement of a goal that lists none


class Fate(Value, frozen=True):
    """A todo that has none is still valid. One that is `affected` is unfinished, so it has nothing to lose."""

    todo: str
    fate: Literal["stale", "orphaned", "affected"]
    reason: str
    reworded: bool = False  # the text that it rests on has changed, and not only its checks
    checks: tuple[str, ...] = ()  # they verify it again
    awaits: tuple[str, ...] = ()  # requirements whose unchanged checks the owner has to confirm
    redo: bool = False  # nothing could verify it again


class Impact:
    """How the requirements and checks of `spec` differ from the goal's."""

    def __init__(self, goal: Goal, spec: GoalSpec, repinned: Collection[str] = ()) -> None:
        old = {each.id: each for each in goal.spec.all_requirements}
        old_checks = {each.id: each for each in goal.spec.checks}
        self.requirements = {each.id: each for each in spec.all_requirements}
        self.new_objective = spec.objective != goal.spec.objective
        self.checks = {each.id for each in spec.checks if old_checks.get(each.id) != each or each.id in repinned}
        self.removed_checks = old_checks.keys() - {each.id for each in spec.checks}
        self.vanished = old.keys() - self.requirements.keys()
        self.gone = self.vanished - (
            set() if goal.spec.requirements else {OBJECTIVE}
        )  # spelling it out removes nothing
        self.added = self.requirements.keys() - old.keys()
        kept = [(old[name], each) for name, each in self.requirements.items() if name in old]
        self.reworded = {new.id for was, new in kept if was.text != new.text}
        self.rechecked = {
            new.id for was, new in kept if set(was.checks) != set(new.checks) or self.checks.intersection(new.checks)
        }
        acted = {name for t in goal.todos.values() if t.action and t.state != "open" for name in (*t.serves, OBJECTIVE)}
        self.unconfirmed = {
            new.id
            for was, new in kept
            if new.id in self.reworded
            and (goal.turns_begun or acted)
            and ((new.checks and not (goal.drafts and spec.draft)) or new.id in acted)  # a draft is written anew
            and set(new.checks) <= set(was.checks) - self.checks
        }


class Reconciliation:
    """`declared` are the todos that the revision adds or changes, `new` those it adds, `removed` those it takes out."""

    def __init__(
        self,
        goal: Goal,
        impact: Impact,
        declared: Mapping[str, TodoSpec],
        removed: Collection[str],
        new: Collection[str],
    ) -> None:
        self._goal, self._impact, self._removed = goal, impact, removed
        self._specs: dict[str, TodoSpec] = {**goal.todos, **declared}
        # One that the owner dropped, or rejected at a gate, stays dropped when it is only edited.
        self.revived = {name for name in new if name in goal.todos and goal.todos[name].state == "dropped"}
        self.orphans = {name for name in self._specs if self._why_orphaned(name)}

    def tidied(self, todo: TodoSpec) -> TodoSpec:
        """The todo without its references to what the revision has removed."""
        parents = (each.id for each in self._lineage(todo.id) if each.id != todo.id and each.id not in self.orphans)
        return replace(
            todo,
            serves=tuple(name for name in todo.serves if name not in self._impact.vanished),
            checks=tuple(name for name in todo.checks if name not in self._impact.removed_checks),
            after=tuple(name for name in todo.after if name not in self.orphans),
            parent=next(parents, None) if todo.parent in self._specs else todo.parent,
        )

    def fates(self) -> dict[str, Fate]:
        todos = self._goal.todos
        found = (self._fate(todo) for todo in todos.values() if todo.state != "dropped" and todo.origin != "role")
        fates = {fate.todo: fate for fate in found if fate}
        unsettled = [
            name for name in self._specs if name in fates or name not in todos or todos[name].state == "dropped"
        ]
        for name in (name for name in unsettled if name not in self.orphans and self._is_or_will_be_live(name)):
            for parent in (todos.get(each.id) for each in self._lineage(name) if each.id not in self.orphans):
                if parent and parent.is_finished and parent.action is None and parent.id not in fates:
                    fates[parent.id] = Fate(parent.id, "stale", f"it rests on {name}")
        return fates

    def _is_or_will_be_live(self, name: str) -> bool:
        todo = self._goal.todos.get(name)
        return todo is None or todo.state != "dropped" or name in self.revived

    def _fate(self, todo: Todo) -> Fate | None:
        if todo.id in self.orphans:
            return Fate(todo.id, "orphaned", self._why_orphaned(todo.id) or "", reworded=True)
        impact, new, whole = self._impact, self.tidied(self._specs[todo.id]), todo.origin == "goal"
        serves = set(impact.requirements) if whole else self._serves(todo.id) - impact.vanished
        own = tuple(self._all_checks()) if whole else new.checks
        gained = impact.added if whole else set(new.serves) - set(todo.serves)
        reworded = sorted(serves & impact.reworded)
        retitled = (
            impact.new_objective and not reworded if whole else (new.title, new.action) != (todo.title, todo.action)
        )
        own_changed = (set(own) ^ set(todo.checks)) | impact.checks.intersection(own)
        rechecked = sorted((serves & impact.rechecked) | gained)
        reasons = {
            f"the text of {listed(reworded)} changed": reworded,
            "the objective changed" if whole else "its own text changed": retitled,
            f"it now has to meet {listed(sorted(gained))} too": gained,
            f"the check {listed(sorted(own_changed))} changed": own_changed,
            f"the checks of {listed(rechecked)} changed": rechecked,
        }
        if (reason := next((text for text, holds in reasons.items() if holds), None)) is None:
            return None
        fate = Fate(todo.id, "affected", reason, reworded=bool(reworded or retitled or gained))
        if not todo.is_finished:
            return fate
        fate = replace(fate, fate="stale", awaits=tuple(name for name in reworded if name in impact.unconfirmed))
        if todo.action:  # what it did is done, whatever the checks say now; reopened, it is first only read back
            return replace(fate, redo=new.action != todo.action)
        texts = [impact.requirements[name] for name in (*reworded, *gained)]
        others = [] if own else [impact.requirements[name] for name in rechecked]
        checks = (*own, *(check for each in (*texts, *others) for check in each.checks))
        unverifiable = not checks or not all(each.checks for each in texts) or (retitled and (whole or not own))
        unreviewed = fate.reworded and self._goal.spec.reviewer and todo.origin != "agent"
        undrafted = fate.reworded and todo.id in self._goal.drafts
        redo = bool(unverifiable or new.action or unreviewed or undrafted)
        return replace(fate, checks=tuple(dict.fromkeys(checks)), redo=redo)

    def _all_checks(self) -> list[str]:
        return sorted((self._goal.checks.keys() | self._impact.checks) - self._impact.removed_checks)

    def _why_orphaned(self, name: str) -> str | None:
        """A todo that names no requirement of its own shares its parent's fate, and an agent's step always does."""
        for todo in self._lineage(name):
            origin = self._goal.todos[todo.id].origin if todo.id in self._goal.todos else "owner"
            if origin != "goal" and todo.serves and self._impact.gone.issuperset(todo.serves):
                return f"the requirement {listed(todo.serves)} is gone"
            if todo.id in self._removed:
                return f"{'it' if todo.id == name else todo.id} is no longer part of the goal"
            if todo.serves and origin != "agent":
                break
        return None

    def _serves(self, name: str) -> set[str]:
        return next((set(todo.serves) for todo in self._lineage(name) if todo.serves), set())

    def _lineage(self, name: str | None) -> Iterator[TodoSpec]:
        """It is walked before the plan is validated, so it has to end on a cycle too."""
        seen = set()
        while name is not None and name in self._specs and name not in seen:
            seen.add(name)
            yield self._specs[name]
            name = self._specs[name].parent
