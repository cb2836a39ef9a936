"""Random goals under random revisions, through the kernel alone, against a plain model of what each one touches."""

import random

import pytest
from msgspec.structs import replace

from goalkeeper.kernel.acceptance.checks import Check, Verdict
from goalkeeper.kernel.evolve import evolve
from goalkeeper.kernel.gates.commands import AnswerGate
from goalkeeper.kernel.lifecycle.commands import StartGoal
from goalkeeper.kernel.spec import CheckSpec, GoalSpec, Requirement, TodoSpec
from goalkeeper.kernel.todos.events import TodoClosed
from goalkeeper.kernel.versions.revising import Effects, Revise, Revision
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.commands import RecordVerdicts
from goalkeeper.kernel.workspace.state import TRUNK, LaneState
from support.kernel import EMPTY, NOW, Keeper


def some(rng, names, most=2):
    return tuple(rng.sample(sorted(names), rng.randint(0, min(most, len(names)))))


def random_goal(rng):
    checks, requirements, todos = [f"c{n}" for n in range(5)], [f"r{n}" for n in range(4)], []
    for number in range(12):
        parent = rng.choice(todos).id if todos and rng.random() < 0.4 else None
        todos.append(TodoSpec(f"t{number}", "Do it", some(rng, requirements), some(rng, checks, 1), parent=parent))
    return GoalSpec(
        "Aim.",
        requirements=tuple(Requirement(name, "Text.", some(rng, checks)) for name in requirements),
        checks=tuple(CheckSpec(name, "passes") for name in checks),
        todos=tuple(todos),
    )


def revised(rng, spec):
    def now_and_then(items, change):
        return tuple(change(item) if rng.random() < 0.15 else item for item in items)

    checks = now_and_then(spec.checks, lambda c: replace(c, run=f"{rng.choice(['passes', 'fails'])} {rng.random()}"))
    checks = tuple(check for check in checks if rng.random() > 0.07)
    names = {check.id for check in checks}
    requirements = now_and_then(spec.requirements, lambda r: replace(r, text=f"Text {rng.random()}"))
    requirements = now_and_then(requirements, lambda r: replace(r, checks=some(rng, names)))
    requirements = requirements[:1] + tuple(each for each in requirements[1:] if rng.random() > 0.15)
    requirements = tuple(replace(r, checks=tuple(c for c in r.checks if c in names)) for r in requirements)
    todos = tuple(replace(t, title=f"Do {rng.random()}") if rng.random() < 0.04 else t for t in spec.todos)
    return replace(spec, checks=checks, requirements=requirements, todos=todos)


def verdict(spec, check_version, goal_version):
    shortfall = "it failed" if spec.run.startswith("fails") else None
    return Verdict(spec.id, "tree", check_version, goal_version, "off", shortfall, EMPTY, EMPTY)


def half_done(rng, spec):
    keeper = Keeper.__new__(Keeper)
    keeper.goal, keeper.now, keeper.events = None, NOW, []
    checks = {check.id: Check(EMPTY, 0, verdict(check, 1, 1), proof=True) for check in spec.checks}
    keeper.do(StartGoal("g", spec, LaneState(Checkpoint("tree"), Checkpoint("tree")), "off", checks))
    keeper.goal.turns_begun = 1
    for todo in reversed(spec.todos):
        children_done = all(t.state == "done" for t in keeper.goal.todos.values() if t.parent == todo.id)
        if children_done and rng.random() < 0.85:
            evolve(keeper.goal, TodoClosed(todo.id, "verified" if todo.checks else "reported"))
    return keeper


def grounds(spec, name):
    """All that a todo's being done rests on, without its children."""
    todos, runs = {todo.id: todo for todo in spec.todos}, {check.id: check.run for check in spec.checks}
    todo = heir = todos[name]
    while not heir.serves and heir.parent:
        heir = todos[heir.parent]
    served = {r.id: (r.text, {c: runs[c] for c in r.checks}) for r in spec.requirements if r.id in heir.serves}
    return todo.title, {check: runs.get(check) for check in todo.checks}, served


def is_touched(before, after, name):
    (title, checks, served), (new_title, new_checks, new_served) = grounds(before, name), grounds(after, name)
    all_gone = bool(served) and not new_served
    return all_gone or (title, checks) != (new_title, new_checks) or any(served[r] != new_served[r] for r in new_served)


def family(spec, name):
    return {name}.union(*(family(spec, todo.id) for todo in spec.todos if todo.parent == name))


@pytest.mark.parametrize("seed", range(10))
def test_nothing_stays_done_on_evidence_that_changed_and_nothing_untouched_is_reopened(seed):
    rng, seen = random.Random(seed), set()
    for _ in range(30):
        keeper = half_done(rng, before := random_goal(rng))
        for _ in range(3):
            before = revise_and_check(rng, keeper, before, seen)

    assert seen == {"kept", "done again", "reopened", "dropped"}


def revise_and_check(rng, keeper, before, seen):
    after, old = revised(rng, before), keeper.goal.copy()
    changed = [spec for spec in after.checks if spec not in before.checks]
    versions = {spec.id: old.checks[spec.id].version + (spec in changed) for spec in after.checks}
    first_runs = {
        s.id: Check(EMPTY, 0, verdict(s, versions[s.id], old.version), True, version=versions[s.id]) for s in changed
    }
    keeper.do(Revise(old.version, Revision(before, after, "file", "Why not.", first_runs)))
    done = [todo.id for todo in before.todos if old.todos[todo.id].state == "done"]
    touched = {todo.id for todo in before.todos if is_touched(before, after, todo.id)}
    untouched = [name for name in done if not family(before, name) & touched]
    if after.checks:  # or there is no verdict to wait for
        assert [name for name in done if name in touched and keeper.goal.todos[name].state == "done"] == []

    keeper.do(RecordVerdicts(TRUNK, tuple(verdict(s, versions[s.id], old.version + 1) for s in after.checks)))
    for gate in keeper.goal.open_gates:
        keeper.do(AnswerGate(gate.id, approve=rng.random() < 0.7))
    todos = keeper.goal.todos
    assert [
        name for name in untouched if (todos[name].state, todos[name].assurance) != ("done", old.todos[name].assurance)
    ] == []
    assert not any(todo.state == "stale" for todo in todos.values())
    for name in (name for name in done if name in touched and todos[name].state == "done"):
        assert all(map(keeper.goal.passes, todos[name].checks))
        assert all(child.is_settled for child in todos.values() if child.parent == name)
    seen |= {"kept"} if untouched else set()
    seen |= {
        {"done": "done again", "open": "reopened"}.get(todos[name].state, "dropped") for name in done if name in touched
    }
    return Effects(old, before, after).declared
