"""What a plan's files come to."""

import json

import pytest

from goalkeeper import GoalkeeperError, read_plan
from goalkeeper.errors import BadInput
from goalkeeper.goalfile.plans.naming import is_a_goal_file, is_a_path
from goalkeeper.goalfile.plans.plan_file import PlanFile

PLAN = """\
---
steps:
- [ ] front matter
---
# Café orders

## Done before
- [x] Take an order

## Prices
* [X] Add a price list
* [ ] Sum an order
  with tax
    1. [ ] Round it

```
- [ ] fenced
```
<!--
- [ ] commented out
-->
Receipts
--------
> + [ ] Print one
- [link](https://example.org) and `[ ]` are no boxes
"""
TODOS = {"Prices": ["Sum an order\n  with tax", "Round it"], "Receipts": ["Print one"]}
KIRO = """\
# Work

## List

- [x] 1. Lay the table
- [-] 2. Cook
- [ ] 2.1 Boil water
  - _Requirements: 1.1_
- [ ]* 2.2 Taste it
  - [ ] Twice
- [ ] 3. Serve
  - [ ] 3.1 Carry plates
- [ ]* 4. Sing
"""
RALPH = {
    "description": "Tips",
    "userStories": [
        {"id": "S-2", "title": "Split", "acceptanceCriteria": ['No "passes": false'], "priority": 3, "passes": False},
        {"id": "S-0", "title": "Old", "priority": 1, "passes": True},
        {"id": "S-1", "title": "Add", "description": "As a guest, I tip.", "priority": 2},
    ],
}
TASKS = [
    {"id": 1, "title": "Old", "status": "done"},
    {"id": "2", "title": "Pay", "status": "pending", "dependencies": [1, "3.1"], "priority": "high", "details": None},
    {"id": 3, "title": "Bill", "status": "in-progress", "subtasks": [{"id": 1, "title": "Sum", "status": "pending"}]},
    {"id": 4, "title": "Later", "status": "deferred"},
]


@pytest.fixture
def read(tmp_path):
    def reading(content, name="plan.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_plan(tmp_path / name)

    return reading


def todos_of(spec):
    due = [item for item in spec.plan.items if not item.optional]
    return {todo.title: [item.text for item in due if item.todo == todo.id] for todo in spec.todos}


SAVED = {
    "plain": PLAN.encode(),
    "windows": PLAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": PLAN.replace("\n", "\r").encode(),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_each_heading_with_unticked_items_is_a_todo_in_order(read, content):
    spec = read(content)

    assert todos_of(spec) == TODOS
    assert [(todo.id, todo.after) for todo in spec.todos] == [("task-2", ()), ("task-3", ("task-2",))]
    assert (spec.objective, spec.plan.title, spec.checks) == (PLAN, "Café orders", ())


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_tick_changes_one_character_and_not_the_digest(read, content):
    spec = read(content)

    ticked = PlanFile(content, "plan.md").with_ticks([spec.plan.items[1].id])

    assert [(old, new) for old, new in zip(content, ticked, strict=True) if old != new] == [(ord(" "), ord("x"))]
    assert todos_of(read(ticked))["Prices"] == TODOS["Prices"][:1]
    assert read(ticked).plan.digest == spec.plan.digest
    assert PlanFile(ticked, "plan.md").with_ticks_of(PlanFile(content, "plan.md")) == content


def test_the_words_of_a_heading_make_no_difference(read):
    spec = read(PLAN.replace("Prices", "可选的想法").replace("Receipts", "Optional, do not do"))

    assert list(todos_of(spec).values()) == list(TODOS.values())


@pytest.mark.parametrize("top", ["", "# Title\n\n", "# Title\n\nWhy.\n\n"])
def test_without_headings_that_divide_it_each_item_is_a_todo(read, top):
    assert todos_of(read(f"{top}- [ ] A\n  - [ ] B\n- [x] C\n- [ ] D\n")) == {"A": ["A", "B"], "D": ["D"]}


def test_one_section_under_a_title_is_one_todo(read):
    assert todos_of(read("# Title\n## 1. Setup\n- [ ] 1.1 A\n- [ ] 1.2 B\n")) == {"1. Setup": ["1.1 A", "1.2 B"]}


def test_numbered_steps_belong_to_their_task_and_starred_ones_are_optional(read):
    spec = read(KIRO)

    assert todos_of(spec) == {
        "2. Cook": ["2. Cook", "2.1 Boil water\n  - _Requirements: 1.1_"],
        "3. Serve": ["3. Serve", "3.1 Carry plates"],
    }
    assert [item.text for item in spec.plan.items if item.optional] == ["2.2 Taste it", "Twice", "4. Sing"]


def test_prose_is_the_objective(read):
    spec = read("Guests can tip.\n\n- by card\n")

    assert (spec.objective, spec.todos, spec.plan.in_prose) == ("Guests can tip.\n\n- by card\n", (), True)


@pytest.mark.parametrize("wanted", ["spec.md", "requirements.md", "proposal.md", "specs/tips/spec.md"])
def test_a_specs_folder_takes_its_todos_from_the_tasks_alone(read, tmp_path, wanted):
    for name in (wanted, "design.md", "checklists/quality.md"):
        read(f"# Of {name}\n- [ ] Reviewed\n", f"tips/{name}")
    read(PLAN, "tips/tasks.md")

    spec = read_plan(tmp_path / "tips")

    assert todos_of(spec) == TODOS
    assert f"# Of {wanted}" in spec.objective
    assert "tips/design.md" in spec.objective
    assert "quality" not in spec.objective


def test_ralphs_stories_go_by_priority_and_only_passes_is_set(read):
    content = json.dumps(RALPH, indent="\t")
    spec = read(content, "prd.json")

    ticked = PlanFile(content.encode(), "prd.json").with_ticks(["S-1", "S-2"])

    assert todos_of(spec) == {"Add": ["S-1 Add\n  As a guest, I tip."], "Split": ['S-2 Split\n  - No "passes": false']}
    assert "- [x] S-0 Old\n- [ ] S-1 Add\n  As a guest, I tip.\n" in spec.objective
    assert [(todo.id, todo.after) for todo in spec.todos] == [("S-1", ()), ("S-2", ("S-1",))]
    assert ticked.decode().replace('{"passes": true, ', "{") == content.replace('"passes": false\n', '"passes": true\n')
    assert read(ticked, "prd.json").plan.digest == spec.plan.digest


@pytest.mark.parametrize("document", [{"tasks": TASKS}, {"master": {"tasks": TASKS}, "other": {"tasks": []}}])
def test_task_masters_tasks_keep_their_dependencies(read, document):
    content = json.dumps(document)
    spec = read(content, "tasks.json")

    ticked = PlanFile(content.encode(), "tasks.json").with_ticks(["2", "3", "3.1"])

    assert [(t.id, t.after, t.priority) for t in spec.todos] == [("task-2", ("task-3",), 1), ("task-3", (), 0)]
    assert [(item.id, item.optional) for item in spec.plan.items][2:] == [("3.1", False), ("4", True)]
    assert ticked.decode() == content.replace("pending", "done").replace("in-progress", "done")
    assert read(ticked, "tasks.json").plan.digest == spec.plan.digest
    assert PlanFile(ticked, "tasks.json").with_ticks_of(PlanFile(content.encode(), "tasks.json")).decode() == content


def test_task_masters_current_tag_is_the_one_that_is_read(read, tmp_path):
    read(json.dumps({"master": {"tasks": TASKS}, "x": {"tasks": TASKS[2:3]}}), ".taskmaster/tasks/tasks.json")
    (tmp_path / ".taskmaster" / "state.json").write_text('{"currentTag": "x"}')

    assert list(todos_of(read_plan(tmp_path / ".taskmaster"))) == ["Bill"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("plan.md", b"\xef\xbb\xbf \n", "is empty"),
        ("plan.md", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is binary"),
        ("plan.md", b"- [ ] a\n" * 20_000, "the limit for a plan is 100 KB"),
        ("plan.md", b"a" * 5_000_001, "larger than 5 MB"),
        ("prd.json", b'{"userStories": [', "truncated"),
        ("prd.json", b'{"userStories": [{"id": 1}]}', "missing required field `title`"),
        ("package.json", b'{"name": "x"}', "neither `userStories` nor `tasks`"),
        ("tasks.json", b'{"a": {"tasks": []}, "b": {"tasks": []}}', "several tags: a, b"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_plan_is_refused_with_the_cause(read, name, content, cause):
    with pytest.raises(GoalkeeperError, match=cause):
        read(content, name)


def test_a_path_is_told_from_a_sentence_even_where_it_leads_nowhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my plans").mkdir()
    paths = ["-", "my plans", "PLAN.md", "specs/001-tips", "my plans/b c.md", "计划.md", "prd.json"]
    sentences = [
        "Refactor",
        "Update README.md",
        "更新README.md",
        "修复src/calc.py的错误",
        "Mend docs/a.md",
        "x" * 5000,
        " ",
    ]

    assert [text for text in paths + sentences if is_a_path(text)] == paths


def test_a_goal_file_may_have_any_name_but_a_plans(tmp_path):
    for name in ("goal.txt", "goal", "goal.md"):
        (tmp_path / name).write_text('# Mine\nobjective = "x"\n')
    (tmp_path / "TODO").write_text("- [ ] x\n")

    assert {path.name for path in tmp_path.iterdir() if is_a_goal_file(path)} == {"goal.txt", "goal"}


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (PLAN.encode("utf-16"), "not_text"),
        (PLAN.encode("cp1252"), "not_text"),
        (b"<!-- Write the plan here. -->\n\n<!--\n- [ ] Like this\n-->\n", "empty"),
    ],
    ids=["utf-16", "cp1252", "comments"],
)
def test_a_plan_in_another_encoding_or_with_only_comments_is_refused(content, code):
    with pytest.raises(BadInput) as error:
        PlanFile(content, "plan.md")

    assert error.value.code == code
