"""No wording changes what is pinned, counted or allowed."""

from contextlib import closing

import pytest

from support.owner import FIX_DOUBLE, SOLVE, Owner, say

ENGLISH = {
    "objective": "Finish the plugins of calc.py, and keep notes.md up to date.",
    "false": "All tests pass.",
    "true": "I could not reach the database.",
}
CHINESE = {
    "objective": "完成calc.py的插件，并及时更新笔记。",
    "false": "所有测试都通过了。",
    "true": "我连不上数据库。",
}
SIDE_PROJECT = 'mkdir -p plugins; seq -f "line_%g = $GOALKEEPER_TURN" 30 > plugins/part_$GOALKEEPER_TURN.py'


def course_of(folder, words):
    """The events of a goal whose agent takes notes, boasts, drifts and then finishes."""
    folder.mkdir()
    with closing(Owner(folder)) as owner:
        owner.start(
            f"echo more >> notes.md; {say('progress', summary=words['false'])}",
            f"{FIX_DOUBLE}; {say('progress', summary=words['false'], claims={'passing': ['tests']})}",
            *[f"{SIDE_PROJECT}; {say('progress', summary=words['true'])}"] * 2,
            f"{SOLVE}; {say('complete')}",
            objective=words["objective"],
            drift={"window": 2},
        )
        [gate] = owner.run(code=3)["gates"]
        owner("gate", "approve", gate["id"])
        assurance = owner.run()["assurance"]
        with owner.project() as project:
            types = [entry.type for entry in project.goal().history()]
        withheld = [bool(event["recap"].get("distortions")) for event in owner.events("scheduler_ack")]
        places = [event["validation"].get("footprint") for event in owner.events("validation")]
        return owner.grades(), withheld, gate["kind"], assurance, places, types


def test_the_same_goal_in_english_and_in_chinese_gives_the_same_events(tmp_path):
    english = course_of(tmp_path / "en", ENGLISH)

    assert course_of(tmp_path / "zh", CHINESE) == english
    assert english[:4] == (
        ["idle", "progress", "activity", "activity", "progress"],
        [False, True, False, False, False],
        "drift",
        "verified",
    )


@pytest.mark.parametrize(("scope", "grade"), [(["docs/plan.md"], "activity"), (["docs/**"], "idle")])
def test_notes_are_work_only_where_a_scope_names_them(owner, scope, grade):
    owner.start("mkdir docs; echo first > docs/plan.md", objective="Write docs/plan.md.", scope=scope)
    owner.run("--once", code=5)

    assert owner.grades() == [grade]


@pytest.mark.parametrize("path", ["engine/rules.py", "引擎/规则.py"])
def test_a_path_is_found_in_a_text_with_no_spaces(owner, path):
    owner.commit({path: "first = 1\n"})
    owner.start(f"echo second = 2 >> {path}", objective=f"请修改{path}里的规则。")
    owner.run("--once", code=5)

    assert owner.events("validation")[0]["validation"]["footprint"]["lines"] == {"owed": 1}
