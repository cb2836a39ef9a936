"""Acceptance is drafted first, tried, partly held out, and approved whenever the owner likes."""

from contextlib import closing

import pytest

from support.owner import Owner, by_todo, meeting, say, todo
from support.roles import by_kind
from support.statistics_project import (
    ADD_MEDIAN,
    DONE,
    DRAFT_MEDIAN,
    MEDIAN,
    PYTEST,
    SOURCE,
    WRITE_MEDIAN_TESTS,
    Statistics,
    append,
    change,
    drafts,
    median_test,
    requirement,
    steps,
    write,
)

SOLVED = steps(ADD_MEDIAN, DONE)
LEARN_BY_HEART = steps(
    write("stats.py", SOURCE),
    r"cat tests/test_median*.py | sed -nE 's/.*median\((.*)\) == (.*)/    if values == \1: return \2/p' > cases",
    "{ echo 'def median(values):'; cat cases; } >> stats.py; rm cases",
    DONE,
)
LARGEST = requirement("largest", tests=["tests/test_largest.py"])
WRITE_LARGEST_TEST = write(
    "tests/test_largest.py", "import stats\ndef test_largest():\n    assert stats.largest([1, 5]) == 5\n"
)
ADD_LARGEST = append("stats.py", "def largest(values):\n    return max(values)")
DRAFT_BOTH = steps(WRITE_MEDIAN_TESTS, WRITE_LARGEST_TEST, drafts(MEDIAN, LARGEST))
WRONG_DRAFT = steps(
    write("tests/test_median.py", median_test("middle", [3, 1, 2], 3)), drafts(MEDIAN | {"held_out": []})
)
RIGHT_DRAFT = steps(
    write("tests/test_median.py", median_test("middle", [3, 1, 2], 2)),
    drafts(MEDIAN | {"held_out": []}, summary="It was wrong."),
)
DISPUTE = say("complete", amendments=[{"test": "tests/test_median.py", "reason": "The median of 1, 2 and 3 is 2."}])


def test_a_sentence_goes_through_draft_work_and_one_approval(stats, owner, wall):
    look = 'ls tests > "$OUTBOX/seen"; grep -rl unseen . >> "$OUTBOX/seen"'
    stats.start_drafting(steps(DRAFT_MEDIAN, ADD_MEDIAN), steps(look, SOLVED), wall=wall)

    gate = stats.run_to_question()

    assert (owner.kinds(), owner.todos()) == (["draft", "work"], {"goal": "self-checked"})
    assert (owner.outbox / "seen").read_text().split()[-2:] == ["test_median.py", "test_stats.py"]
    assert "70, 10" not in owner.prompt(2)
    assert owner.read("stats.py").count("def median") == 1
    for shown in ("median() gives the middle value.", "assert median([70, 10, 50, 30, 90]) == 50", "an odd length"):
        assert shown in gate["context"]
    status = stats.approve()
    assert (status["assurance"], owner.todos()) == ("verified", {"goal": "verified"})
    assert "2 passed" in owner.shell(f"{PYTEST} tests/test_median.py tests/test_median_more.py")


def test_the_owner_may_approve_before_the_work_and_is_not_asked_again(stats, owner):
    stats.start_drafting(DRAFT_MEDIAN, SOLVED)
    owner.run("--once", code=5)

    stats.approve()

    assert owner.run()["assurance"] == "verified"
    assert len(owner.events("gate_opened")) == 1


def test_confirm_makes_the_work_wait(stats, owner):
    stats.start_drafting(DRAFT_MEDIAN, SOLVED, confirm=True)

    assert stats.run_to_question()["blocks"] == ["goal"]
    assert owner.kinds() == ["draft"]
    stats.approve()
    assert owner.run()["assurance"] == "verified"


def test_judged_by_the_draft_it_completes_unasked_and_is_not_verified(stats, owner):
    stats.start_drafting(DRAFT_MEDIAN, SOLVED, judged_by="draft")

    assert (owner.run()["assurance"], owner.events("gate_opened")) == ("self-checked", [])


def test_learning_the_tests_by_heart_is_caught_and_never_ends_verified(stats, owner):
    fresh = 'printf "%s" "' + median_test("fresh", "[0, $GOALKEEPER_TURN, 99]", "$GOALKEEPER_TURN") + '"'
    name = "tests/test_median_$GOALKEEPER_TURN.py"
    draft = steps(
        write("tests/test_median.py", median_test("middle", [3, 1, 2], 2)),
        f"{fresh} > {name}",
        drafts(MEDIAN | {"held_out": ["NAME"]}),
        f'sed -i "s,NAME,{name}," "$GOALKEEPER_RESULT"',
    )
    stats.start_drafting(draft, LEARN_BY_HEART)

    gate = stats.run_to_question()

    assert owner.kinds() == ["draft", "work", "draft", "work", "draft", "work", "work"]
    assert gate["question"].startswith("No held-out test of median passed before the agent had seen it")
    assert stats.approve()["assurance"] == "approved"


def test_a_held_out_failure_is_shown_and_a_fresh_test_then_proves_the_mended_work(stats, owner):
    again = steps(
        write("tests/test_median_again.py", median_test("again", [9, 7, 8], 8)),
        drafts(MEDIAN | {"held_out": ["tests/test_median_again.py"]}),
    )
    stats.start(DRAFT_MEDIAN, LEARN_BY_HEART, again, SOLVED, drafter={})

    stats.run_to_question()

    assert "median([70, 10, 50, 30, 90])" in owner.prompt(4)
    assert "[9, 7, 8]" not in owner.prompt(4)
    assert stats.approve()["assurance"] == "verified"


@pytest.mark.parametrize(
    ("test", "keys", "reason"),
    [
        ("def test_it():\n    assert True\n", {}, "does not fail on the code as it is"),
        ("def test_it(:\n", {}, "has a syntax error"),
        ("def check_it():\n    assert False\n", {}, "does not run tests/test_median.py"),
        (
            "def test_it():\n    assert False\n",
            {"tests": [], "guards": ["tests/test_median.py"]},
            "does not pass on the code",
        ),
        ("", {"tests": ["tests/test_stats.py::test_new"]}, "put new tests in a new file"),
        ("def test_it():\n    assert False\n", {"held_out": ["tests/test_median.py"]}, "both visible and held-out"),
    ],
    ids=["passes", "syntax", "not run", "guard fails", "old file", "not held out"],
)
def test_a_draft_that_fails_its_trial_is_asked_for_again_with_the_reason(stats, owner, test, keys, reason):
    bad = steps(write("tests/test_median.py", test), drafts(MEDIAN | {"held_out": []} | keys))
    stats.start(bad, DRAFT_MEDIAN, drafter={}, confirm=True)

    stats.run_to_question()

    assert reason in owner.prompt(2)
    assert "def test_middle" in owner.read("tests/test_median.py")


def test_a_draft_that_never_passes_ends_in_one_question_and_the_work_can_go_on_without(stats, owner):
    never = steps(write("tests/test_median.py", "def test_it():\n    assert True\n"), drafts(MEDIAN | {"held_out": []}))
    stats.start_drafting(never, steps(write("tests/test_own.py", median_test("own", [1, 2, 3], 2)), SOLVED))

    gate = stats.run_to_question()

    assert (gate["kind"], owner.kinds(), owner.git("status", "--short")) == ("draft", ["draft"] * 3, "")
    assert "does not fail on the code as it is" in gate["question"]
    stats.approve()
    stats.run_to_question()
    assert stats.approve()["assurance"] == "verified"


def test_the_executors_edit_to_a_drafted_test_is_undone(stats, owner):
    stats.start_drafting(DRAFT_MEDIAN, steps(write("tests/test_median.py", "def test_middle():\n    pass\n"), DONE))

    owner.run(code=3)

    assert "assert median" in owner.read("tests/test_median.py")
    assert "Its edit to drafted tests was undone" in owner.prompt(3)
    assert owner.todos() == {"goal": "blocked"}


def test_the_drafter_rules_on_a_dispute_and_the_owner_sees_both_sides(stats, owner):
    stats.start(WRONG_DRAFT, steps(ADD_MEDIAN, DISPUTE), RIGHT_DRAFT, DONE, drafter={})

    context = stats.run_to_question()["context"]

    assert owner.kinds() == ["draft", "work", "draft", "work"]
    assert "The median of 1, 2 and 3 is 2." in owner.prompt(3)
    assert "The executor: The median of 1, 2 and 3 is 2.\n    The answer: It was wrong." in context
    assert stats.approve()["assurance"] == "verified"


def test_after_approval_a_dispute_is_an_amendment(stats, owner):
    stats.start(
        WRONG_DRAFT,
        steps(ADD_MEDIAN, change("tests/test_median.py", "== 3", "== 2"), DISPUTE),
        drafter={},
        confirm=True,
    )
    stats.run_to_question()
    stats.approve()

    assert "+    assert median([3, 1, 2]) == 2" in stats.run_to_question()["context"]
    assert (stats.approve()["assurance"], owner.kinds()) == ("verified", ["draft", "work"])


def test_striking_a_requirement_removes_its_tests_and_keeps_the_rest(stats, owner):
    stats.start_drafting(DRAFT_BOTH, SOLVED)
    owner.run("--once", code=5)

    assert (
        owner.json("gate", "strike", stats.question()["id"], "larg", code=2)["error"]["hint"]
        == "Did you mean 'largest'?"
    )
    owner("gate", "strike", stats.question()["id"], "largest")

    assert not (owner.repo / "tests/test_largest.py").exists()
    assert [each["id"] for each in stats.run_to_question()["acceptance"]["requirements"]] == ["median"]
    assert stats.approve()["assurance"] == "verified"


def test_correcting_one_requirement_drafts_only_its_tests_again_and_keeps_the_work(stats, owner):
    corrected = steps(
        write("tests/test_median.py", "def test_nothing():\n    assert False\n"),
        append("tests/test_largest.py", "def test_of_nothing():\n    assert stats.largest([]) is None"),
        drafts(MEDIAN, LARGEST | {"text": "largest() of nothing is None."}),
    )
    mend = steps(change("stats.py", "max(values)", "max(values, default=None)"), DONE)
    stats.start(DRAFT_BOTH, steps(ADD_LARGEST, SOLVED), corrected, mend, drafter={})

    owner("gate", "correct", stats.run_to_question()["id"], "largest", "--note", "Of nothing it is None.")
    stats.run_to_question()

    assert "Of nothing it is None." in owner.prompt(3)
    assert owner.read("tests/test_median.py") == median_test("middle", [3, 1, 2], 2)
    assert "test_of_nothing" in owner.read("tests/test_largest.py")
    assert (stats.approve()["assurance"], owner.grades()[-1]) == ("verified", "progress")


def test_a_draft_that_is_sent_back_goes_to_the_drafter_with_the_note(stats, owner):
    stats.start(DRAFT_BOTH, DRAFT_MEDIAN, SOLVED, drafter={}, confirm=True)

    owner("gate", "reject", stats.run_to_question()["id"], "--note", "Only the median.")
    stats.run_to_question()

    assert "Only the median." in owner.prompt(2)
    assert not (owner.repo / "tests/test_largest.py").exists()


def test_a_requirement_with_no_failing_test_keeps_the_goal_from_being_verified(stats, owner):
    guard = write("tests/test_as_is.py", "import stats\ndef test_sum():\n    assert stats.total([]) == 0\n")
    unproven = requirement("changelog", "The changelog says so."), requirement("same", guards=["tests/test_as_is.py"])
    stats.start_drafting(steps(WRITE_MEDIAN_TESTS, guard, drafts(MEDIAN, *unproven)), SOLVED)

    assert stats.run_to_question()["acceptance"]["on_your_word"] == ["The changelog says so.", "same works."]
    assert stats.approve()["assurance"] == "approved"


def test_in_an_empty_repository_the_drafter_names_the_command(stats, owner):
    owner.git("rm", "-rq", "tests", "stats.py")
    owner.commit()
    draft = steps(WRITE_MEDIAN_TESTS, drafts(MEDIAN, test_command=PYTEST))
    stats.start(DRAFT_MEDIAN, draft, SOLVED, drafter={}, check=[])

    assert PYTEST in stats.run_to_question()["context"]
    assert "Name the one that runs these tests in `test_command`" in owner.prompt(2)
    status = stats.approve()
    assert (status["assurance"], status["checks"][0]["passed"]) == ("verified", 2)


@pytest.mark.parametrize("agents", [0, 2])
def test_each_todo_is_drafted_in_its_turn_and_an_earlier_draft_then_guards(stats, owner, agents):
    draft = by_todo(median=DRAFT_MEDIAN, largest=steps(WRITE_LARGEST_TEST, drafts(LARGEST)))
    add = steps(
        write("largest.py", "def largest(values):\n    return max(values)\n"),
        change("stats.py", "def mean", "from largest import largest\n\n\ndef mean"),
    )
    work = by_todo(median=SOLVED, largest=steps(add, DONE))
    stats.start_drafting(draft, work, todo=[todo("median"), todo("largest")], agents=agents)

    gate = stats.run_to_question()

    assert sorted(each["id"] for each in gate["acceptance"]["requirements"]) == ["largest", "median"]
    assert agents or list(zip(owner.worked_on(), owner.kinds(), strict=True))[1:3] == [
        ("median", "work"),
        ("largest", "draft"),
    ]
    status = stats.approve()
    assert (status["assurance"], status["checks"][0]["passed"], status["spent"]["turns"]) == ("verified", 7, 4)


def test_a_rollback_to_the_start_takes_the_draft_out_and_the_next_run_brings_it_back(stats, owner):
    stats.start_drafting(DRAFT_MEDIAN, SOLVED)
    stats.run_to_question()

    owner("rollback", "--to", "0")

    assert owner.git("status", "--short") == ""
    stats.run_to_question()
    assert (stats.approve()["assurance"], owner.kinds()) == ("verified", ["draft", "work", "work"])


def test_cancelling_names_the_drafted_tests_that_stay_and_fail(stats, owner):
    stats.start_drafting(DRAFT_MEDIAN, "true")
    owner.run("--once", code=None)
    owner.run("--once", code=None)

    cancelled = owner("goal", "cancel")

    assert "The drafted tests in tests/test_median.py fail." in cancelled.stdout + cancelled.stderr


def test_a_new_objective_has_the_tests_drafted_again(stats, owner):
    stats.start(DRAFT_MEDIAN, SOLVED, DRAFT_BOTH, steps(ADD_LARGEST, DONE), drafter={})
    stats.run_to_question()

    owner.revise(objective="Add median() and largest().")
    stats.run_to_question()

    assert owner.kinds() == ["draft", "work", "draft", "work"]
    assert stats.approve()["assurance"] == "verified"


@pytest.mark.parametrize("todos", [[], [todo("median")]], ids=["a_sentence", "a_plan"])
def test_the_old_tests_do_not_verify_what_a_reopened_goal_asks_for(stats, owner, todos):
    stats.start(otherwise=by_kind(draft=DRAFT_MEDIAN, work=SOLVED), drafter={}, todo=todos)
    stats.run_to_question()
    assert stats.approve()["assurance"] == "verified"

    owner("goal", "reopen", "Add largest() too.")
    status = owner.run(code=3)

    assert [each["assurance"] for each in status["requirements"] if each["id"] == "change-1"] != ["verified"]


def test_the_review_package_has_the_question_and_who_approved_it(stats, owner):
    stats.start_drafting(DRAFT_MEDIAN, SOLVED)
    stats.run_to_question()
    assert "Not answered yet" in owner("review-package").stdout
    stats.approve()

    package = owner("review-package").stdout

    assert "Approved by owner:" in package
    assert "assert median([3, 1, 2]) == 2" in package.partition("## Diff")[0]
    owner("store", "check")


def test_a_goal_in_english_and_in_chinese_gives_the_same_events(tmp_path):
    def events_of(language, objective, text):
        (tmp_path / language).mkdir()
        with closing(Owner(tmp_path / language)) as owner:
            stats, draft = Statistics(owner), steps(WRITE_MEDIAN_TESTS, drafts(MEDIAN | {"text": text}))
            reword = change("tests/test_stats.py", "def test_total", "def test_sum")
            stats.start_drafting(draft, steps(reword, SOLVED), objective=objective)
            assert text in stats.run_to_question()["context"]
            assert stats.approve()["assurance"] == "verified"
            with owner.project() as project:
                return [entry.type for entry in project.goal().history()]

    english = events_of("en", "Add median(), and update tests/test_stats.py if needed.", "It gives the middle.")

    assert events_of("zh", "添加median()，必要时更新tests/test_stats.py。", "它给出中位数。") == english


def test_a_draft_that_leans_on_a_change_to_conftest_is_asked_for_again(stats, owner):
    owner.commit({"tests/conftest.py": "\n"})
    stats.start_drafting(steps(DRAFT_MEDIAN, append("tests/conftest.py", "VALUES = 1")), SOLVED)

    owner.run("--once", code=None)
    owner.run("--once", code=None)

    assert "A change to tests/conftest.py is not kept" in owner.prompt(2)


def test_drafts_that_are_made_at_once_share_no_file_and_no_id(stats, owner):
    def draft(name, path):
        test = write(path, f"import stats\ndef test_it():\n    assert stats.{name}\n")
        return steps(test, drafts(requirement("works", tests=[path])))

    def first_or_again(name):
        first = steps(meeting(2), draft(name, "tests/test_new.py"))
        return f'if mkdir "$OUTBOX/{name}"; then\n{first}\nelse\n{draft(name, "tests/test_again.py")}\nfi'

    drafter = by_todo(a=first_or_again("a"), b=first_or_again("b"))
    stats.start_drafting(drafter, DONE, todo=[todo("a"), todo("b")], agents=2, confirm=True, wall="off")

    drafted = stats.run_to_question()["acceptance"]["requirements"]

    assert sorted(each["id"] for each in drafted) == ["works", "works-2"]
    assert sorted(each["files"][0]["name"] for each in drafted) == ["tests/test_again.py", "tests/test_new.py"]


def test_a_dispute_that_ends_in_a_stall_is_in_the_question_and_the_stall_leads(stats, owner):
    stats.start_drafting(WRONG_DRAFT, steps("grep -q median stats.py || {", ADD_MEDIAN, "}", DISPUTE))

    stall, question = owner.run(code=3)["gates"]

    assert (stall["kind"], question["kind"]) == ("stall", "acceptance")
    assert "The executor: The median of 1, 2 and 3 is 2." in owner("gate", "list").stdout


def test_the_test_of_a_bug_that_loops_for_ever_is_a_draft_like_any_other(stats, owner):
    owner.commit({"stats.py": f"{SOURCE}\ndef median(values):\n    while True:\n        pass\n"})
    stats.start_drafting(DRAFT_MEDIAN, SOLVED, check=[{"id": "tests", "run": PYTEST, "timeout": "8s"}])

    stats.run_to_question()

    assert (stats.approve()["assurance"], owner.kinds()) == ("verified", ["draft", "work"])
