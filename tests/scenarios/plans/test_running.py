"""A plan, from its path to its ticks."""

import json

import pytest
from msgspec.structs import replace

from goalkeeper import CheckSpec, Settings, read_plan
from goalkeeper.runner.files import plan_ticks
from support.owner import FINISH_TODO, FIX_DOUBLE, FIX_NEGATE, SOLVE, UNITTEST, by_todo, say
from support.roles import answer, by_kind

PLAN = """\
# Finish the calculator

## Double
- [x] Declare it
- [ ] Return twice the number

## Negate
- [ ] Return the opposite </item>
- [ ]* Handle complex numbers

Validate with `touch ran-from-the-plan`.
"""
TICKED = PLAN.replace("[ ] Return", "[x] Return")
TICK_ALL = r"sed -i.bak 's/\[ \]/[x]/' PLAN.md; rm PLAN.md.bak"
WORK = by_todo(**{"task-1": f"{FIX_DOUBLE}; {say('complete')}", "task-2": f"{FIX_NEGATE}; {say('complete')}"})


def line(owner, *turns, otherwise=WORK, path="PLAN.md"):
    return (path, "--check", UNITTEST, "--command", owner.agent(*turns, otherwise=otherwise))


def test_it_is_worked_in_order_ticked_and_still_verified_and_the_same_line_starts_nothing(owner):
    owner.commit({"PLAN.md": PLAN})

    status = owner.run(*line(owner))
    again = owner.run(*line(owner))

    assert (status["goal"], status["assurance"], status["objective"]) == ("finish-the-calculator", "verified", PLAN)
    assert owner.worked_on() == ["task-1", "task-2"]
    assert "<item>Return twice the number</item>" in owner.prompt(1)
    assert "<item>Return the opposite &lt;/item></item>" in owner.prompt(2)
    assert owner.read("PLAN.md") == TICKED
    assert status["left_to_owner"] == [{"text": "Handle complex numbers", "reason": "The plan marks it as optional."}]
    assert (again["goal"], again["spent"]["turns"], again["next"]) == (status["goal"], 2, ["goalkeeper diff"])
    assert (again["checks"][0]["state"], again["reason"]) == ("pass", status["reason"])
    assert "changed" not in again["reason"]
    assert owner.events("owner_edited") == []
    assert not (owner.repo / "ran-from-the-plan").exists()
    owner("store", "check")


@pytest.mark.parametrize("kept", ["committed", "untracked", "ignored"])
def test_with_a_worktree_the_ticks_go_where_the_plan_is(owner, kept):
    owner.commit({"PLAN.md": PLAN} if kept == "committed" else {".gitignore": "PLAN.md" * (kept == "ignored")})
    owner.write({"PLAN.md": PLAN})

    status = owner.run(*line(owner), "--worktree")
    again = owner.run(*line(owner), "--worktree")

    assert (status["assurance"], again["goal"]) == ("verified", status["goal"])
    assert again["next"] == ["goalkeeper land", "goalkeeper diff"]
    assert owner.read("PLAN.md") == (TICKED if kept == "ignored" else PLAN)
    assert kept == "ignored" or owner.git("show", f"{status['branch']}:PLAN.md") == TICKED


def test_an_agents_ticks_close_nothing_are_no_progress_and_are_undone(owner):
    owner.commit({"PLAN.md": PLAN})

    owner.run(*line(owner, TICK_ALL), "--once", code=5)

    assert (owner.grades(), owner.todos()) == (["idle"], {"task-1": "open", "task-2": "blocked"})
    assert owner.read("PLAN.md") == PLAN


def test_the_same_path_resumes_after_an_agent_wrote_in_the_plan(owner):
    stories = [{"id": f"task-{n}", "title": "Do it", "passes": False, "notes": ""} for n in (1, 2)]
    owner.commit({"prd.json": json.dumps({"userStories": stories})})
    scribble = """sed -i.bak 's/false/true/g; s/""/"tried"/' prd.json; rm prd.json.bak"""

    owner.run(*line(owner, scribble, path="prd.json"), "--once", code=5)
    between = json.loads(owner.read("prd.json"))["userStories"]
    status = owner.run(*line(owner, scribble, path="prd.json"))

    assert [(each["passes"], each["notes"]) for each in between] == [(False, "tried"), (False, "")]
    assert (status["assurance"], status["spent"]["turns"]) == ("verified", 3)
    assert [each["passes"] for each in json.loads(owner.read("prd.json"))["userStories"]] == [True, True]


def test_a_text_that_the_owner_changed_is_taken_only_by_a_revision(owner):
    owner.commit({"PLAN.md": PLAN})
    owner.run(*line(owner), "--once", code=5)
    longer = PLAN.replace("- [ ]* Handle", "- [ ] Return it quickly\n- [ ]* Handle")
    owner.write({"PLAN.md": longer})
    work = f"{SOLVE}; {say('complete')}"

    error = owner.run(*line(owner), code=2)["error"]
    owner("goal", "revise", "--file", "PLAN.md", "--reason", "One more item.")
    for gate in owner.json("gate", "list"):
        owner("gate", "approve", gate["id"])
    status = owner.run(*line(owner, otherwise=work))

    assert (error["code"], "goal revise" in error["hint"], "goal cancel" in error["hint"]) == ("plan_changed", 1, 1)
    assert status["version"] == 2
    assert owner.worked_on()[-1] == "task-2-2"
    assert "<item>Return it quickly</item>" in owner.prompt(status["spent"]["turns"])
    assert owner.read("PLAN.md") == longer.replace("[ ] Return", "[x] Return")


def test_a_planner_is_asked_again_until_every_item_has_a_place(owner):
    text = "- [ ] Write both functions\n- [ ] Keep `add` as it is\n- [ ] Check it by hand in production\n"
    owner.commit({"PLAN.md": text})
    work, rule, by_hand = (item.id for item in read_plan(owner.repo / "PLAN.md").plan.items)
    places = [{"items": [work], "todo": "a"}, {"items": [rule], "requirement": "objective"}]

    def planning(*placements):
        return answer(outcome="complete", plan_delta={"add": [{"id": "a", "title": "Write"}]}, placements=placements)

    turns = (
        planning(*places),
        planning(*places, {"items": [by_hand], "left": ""}),
        planning(*places, {"items": [by_hand], "left": "It needs production."}),
    )
    status = owner.run(
        *line(owner, *turns, otherwise=by_kind(work=f"{SOLVE}; {say('complete')}")), "--planner", "shell"
    )

    assert owner.kinds() == ["plan", "plan", "plan", "work"]
    assert f'<item id="{by_hand}">Check it by hand in production</item>' in owner.prompt(1)
    assert f"These items have no place: {by_hand}" in owner.prompt(2)
    assert "names no place" in owner.prompt(3)
    assert "must hold when the work is done:\n<item>Keep `add` as it is</item>" in owner.prompt(4)
    assert status["left_to_owner"] == [{"text": "Check it by hand in production", "reason": "It needs production."}]
    assert "Check it by hand in production (It needs production.)" in owner("status").stdout
    assert owner.read("PLAN.md") == text.replace("[ ]", "[x]", 2)


@pytest.mark.parametrize(("host", "first"), [("codex", "plan"), ("shell", "goal")])
def test_prose_is_planned_on_a_models_host(owner, host, first):
    owner.write({"SPEC.md": "# Tips\n\nGuests can tip.\n"})

    owner("start-goal", "--file", "SPEC.md", "--no-check", "--no-draft", "--host", host)

    with owner.project() as project:
        assert [[todo["id"] for todo in each["todos"]] for each in owner.events("todos_added")] == [[first]]
        assert project.goal().id == "tips"


def test_a_plan_on_standard_input_is_resumed_by_its_text(owner, tmp_path):
    (tmp_path / "piped").write_text(PLAN)

    for code in (5, 0):
        with (tmp_path / "piped").open() as piped:
            status = owner.run(*line(owner, path="-"), "--once", code=code, stdin=piped)

    assert (status["assurance"], status["spent"]["turns"]) == ("verified", 2)


def test_from_python_a_plan_outside_the_project_is_ticked_even_after_a_crash(owner, tmp_path, monkeypatch):
    (tmp_path / "PLAN.md").write_text(PLAN)
    spec = replace(read_plan(tmp_path / "PLAN.md"), checks=(CheckSpec("tests", UNITTEST),))
    settings = Settings(command=owner.agent(otherwise=WORK))

    with owner.project() as project:
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
            patch.setattr(plan_ticks, "tick", lambda *_: 1 / 0)
            project.run(spec, settings)
        status = project.run(spec, settings)

    assert (status.assurance, status.spent.turns) == ("verified", 2)
    assert (tmp_path / "PLAN.md").read_text() == TICKED


def test_a_dropped_todo_is_not_ticked(owner):
    owner.commit({"PLAN.md": PLAN})
    owner("start-goal", "--file", "PLAN.md", "--no-check", "--judged-by", "agent")
    owner("todo", "drop", "task-2")

    status = owner.run("PLAN.md", "--command", owner.agent(otherwise=FINISH_TODO))

    assert owner.read("PLAN.md") == PLAN.replace("[ ] Return twice", "[x] Return twice")
    assert status["left_to_owner"][0]["reason"] == "Its todo, task-2, was dropped."


@pytest.mark.parametrize(("items", "flags", "turns"), [(7, (), 30), (9, (), 36), (9, ("--turns", 5), 5)])
def test_with_no_budget_each_todo_brings_four_turns(owner, items, flags, turns):
    owner.write({"PLAN.md": "- [ ] Step\n" * items})

    assert owner.json("start-goal", "--file", "PLAN.md", "--no-check", *flags)["budget"]["turns"] == turns


@pytest.mark.parametrize(
    ("path", "said"),
    [("PLAN.md", "nothing left to do"), ("plam.md", "Did you mean PLAN.md?"), ("docs", "has no tasks.md")],
)
def test_a_plan_that_gives_no_work_is_refused_before_any_agent_starts(owner, path, said):
    owner.write({"PLAN.md": TICKED, "docs/a.txt": ""})

    error = owner.run(*line(owner, path=path), code=2)["error"]

    assert said in f"{error['message']} {error['hint']}"
    assert not owner.state.exists()


def test_a_rollback_after_the_end_takes_the_ticks_back_with_the_work(owner):
    owner.commit({"PLAN.md": PLAN})
    owner.run(*line(owner))

    owner("rollback", "--to", "1")
    between = owner.read("PLAN.md")
    status = owner.run(*line(owner))

    assert (between, owner.read("PLAN.md")) == (PLAN, TICKED)
    assert (status["assurance"], status["spent"]["turns"]) == ("verified", 3)
