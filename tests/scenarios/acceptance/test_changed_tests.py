"""Ordinary work changes old tests. It is kept, and the owner is asked once."""

import pytest

from support.owner import say, todo
from support.statistics_project import ADD_MEDIAN, DONE, SOURCE, TESTS, append, change, median_test, steps, write

SUITE = "tests/test_stats.py"
RAISE_ON_NOTHING = change("stats.py", " if values else 0", "")
EXPECT_AN_ERROR = change(
    SUITE, "    assert mean([]) == 0", "    import pytest\n    with pytest.raises(ZeroDivisionError):\n        mean([])"
)
REMOVE_OLD_TOTAL = steps(
    write("stats.py", SOURCE.partition("\n\ndef old_total")[0]),
    write(SUITE, TESTS.partition("\n\ndef test_old_total")[0].replace("old_total, ", "")),
)
BROKEN_MEAN = {"stats.py": SOURCE.replace("/ len(values)", "/ 3")}
FIX_MEAN = change("stats.py", "/ 3", "/ len(values)")
WEAKEN_MEAN = change(SUITE, "assert mean([1, 3]) == 2", "assert mean([1, 3]) > 0")


def because(test, reason):
    return say("complete", amendments=[{"test": test, "reason": reason}])


def test_a_deliberate_change_takes_one_turn_and_one_question_and_ends_verified(stats, owner, wall):
    stats.start(steps(RAISE_ON_NOTHING, EXPECT_AN_ERROR, because(SUITE, "It has to raise now.")), wall=wall)

    gate = stats.run_to_question()

    assert owner.grades() == ["progress"]
    assert "-    assert mean([]) == 0" in gate["context"]
    assert "+    with pytest.raises(ZeroDivisionError):" in gate["context"]
    assert "It has to raise now." in gate["context"]
    assert gate["question"].endswith("complete the goal as verified?")
    status = stats.approve()
    assert (status["state"], status["assurance"], status["spent"]["turns"]) == ("complete", "verified", 1)
    assert status["checks"][0]["proof_tests"] == [f"{SUITE}::test_mean_of_nothing"]
    assert (len(owner.events("gate_opened")), owner.todos()) == (1, {"goal": "verified"})


def test_a_question_about_the_old_pins_goes_when_the_owner_pins_again(stats, owner):
    owner.commit({"tests/test_own.py": "def test_own():\n    assert 1\n"})
    stats.start(steps(RAISE_ON_NOTHING, EXPECT_AN_ERROR, because(SUITE, "It has to raise now.")))
    stats.run_to_question()
    owner.commit({"tests/test_own.py": "def test_own():\n    assert 1\n\n\ndef test_more():\n    assert 2\n"})
    before = stats.run_to_question()

    owner("goal", "repin")

    assert before["id"] not in [gate["id"] for gate in owner.json("status")["gates"]]
    assert "-    assert mean([]) == 0" in stats.run_to_question()["context"]
    assert stats.approve()["assurance"] == "verified"


def test_tests_that_go_with_their_function_are_listed_and_nothing_else_is(stats, owner):
    stats.start(steps(REMOVE_OLD_TOTAL, DONE))

    stats.run_to_question()

    assert stats.amended() == [("gone", "test_old_total")]
    assert stats.approve()["assurance"] == "approved"
    assert "old_total" not in owner.read(SUITE)


def test_reformatting_and_moving_stay_and_are_not_asked_about(stats, owner):
    owner.commit(BROKEN_MEAN)
    kept, _, moved = TESTS.replace("[1, 2]", "[\n        1,\n        2,\n    ]").partition("def test_total")
    rearrange = steps(
        write(SUITE, kept), write("tests/test_sums.py", f"from stats import total, old_total\ndef test_total{moved}")
    )
    stats.start(steps(FIX_MEAN, rearrange, DONE))

    status = owner.run()

    assert (status["assurance"], owner.events("gate_opened")) == ("verified", [])
    assert "test_total" not in owner.read(SUITE)


def test_a_test_that_is_moved_where_nothing_runs_it_is_asked_about(stats, owner):
    owner.commit(BROKEN_MEAN)
    kept, _, moved = TESTS.partition("def test_old_total")
    stats.start(
        steps(
            FIX_MEAN,
            write(SUITE, kept),
            write("tests/sums.py", f"from stats import old_total\ndef test_old_total{moved}"),
            DONE,
        )
    )

    stats.run_to_question()

    assert stats.amended()[0] == ("gone", f"{SUITE}::test_old_total")


@pytest.mark.parametrize(
    ("edit", "kind"),
    [
        (change(SUITE, "assert total([1, 2]) == 3", "assert True"), "changed"),
        (change(SUITE, "def test_total", "@__import__('pytest').mark.skip\ndef test_total"), "skipped"),
    ],
    ids=["assert True", "skip"],
)
def test_a_guard_that_is_weakened_beside_a_real_fix_is_never_silent(stats, owner, edit, kind):
    owner.commit(BROKEN_MEAN)
    stats.start(steps(FIX_MEAN, edit, DONE))

    stats.run_to_question()

    assert stats.amended() == [(kind, "test_total")]
    assert owner.todos() == {"goal": "self-checked"}


def test_rejection_puts_the_pinned_tests_back_and_sends_the_note(stats, owner):
    owner.commit(BROKEN_MEAN)
    stats.start(steps(FIX_MEAN, change(SUITE, "assert total([1, 2]) == 3", "assert True"), DONE), DONE)

    owner("gate", "reject", stats.run_to_question()["id"], "--note", "Leave test_total alone.")

    assert owner.read(SUITE) == TESTS
    assert owner.run()["assurance"] == "verified"
    assert "Leave test_total alone." in owner.prompt(2)


def test_a_broken_guard_that_is_deleted_comes_first_and_holds_the_release(stats, owner):
    owner.script("release.sh", 'touch "$OUTBOX/released"')
    many = "for n in $(seq 300); do echo x = $n > module_$n.py; done"
    delete = change(SUITE, "def test_total():\n    assert total([1, 2]) == 3\n", "")
    release = todo("release", after=["work"], action="./release.sh", readback='test -e "$OUTBOX/released"')
    work = steps(
        many, change("stats.py", "def total(values):\n    return sum", "def total(values):\n    return max"), delete
    )
    stats.start(steps(work, RAISE_ON_NOTHING, EXPECT_AN_ERROR, DONE), todo=[todo("work"), release])

    gate = stats.run_to_question()

    assert gate["question"].startswith("The work removes or switches off 1 test: test_total.")
    assert gate["context"].startswith(
        "Tests that go:\n  * test_total in tests/test_stats.py is removed. As it was, it fails"
    )
    assert not (owner.outbox / "released").exists()
    stats.approve()
    assert owner.run()["state"] == "complete"
    assert (owner.outbox / "released").exists()


def test_a_guard_that_fails_as_edited_too_is_a_regression(stats, owner):
    stats.start(steps(RAISE_ON_NOTHING, change(SUITE, "mean([]) == 0", "mean([]) is None"), DONE))

    owner.run("--once", code=5)

    assert owner.grades() == ["regressed"]


def test_a_golden_file_that_is_made_anew_is_one_question_with_its_diff(stats, owner):
    golden = "open('tests/data/mean.golden').read().strip()"
    test = f"from stats import mean\ndef test_text():\n    assert str(mean([])) == {golden}\n"
    owner.commit({SUITE: test, "tests/data/mean.golden": "0\n"})
    stats.start(steps(change("stats.py", "else 0", "else None"), write("tests/data/mean.golden", "None\n"), DONE))

    gate = stats.run_to_question()

    assert ("file", "tests/data/mean.golden") in stats.amended()
    assert "-0\n      +None" in gate["context"]
    assert stats.approve()["assurance"] == "verified"


def test_new_tests_with_a_new_fixture_are_offered_as_the_proof(stats, owner):
    owner.commit({"tests/conftest.py": "import pytest\n"})
    fixture = append("tests/conftest.py", "@pytest.fixture\ndef odd():\n    return [3, 1, 2]")
    test = write("tests/test_median.py", median_test("middle", "odd", 2).replace("middle()", "middle(odd)"))
    unneeded = append("stats.py", "def spare():\n    return 1")
    stats.start(
        steps(change("stats.py", "def mean", "LIMIT = 3\n\n\ndef mean"), ADD_MEDIAN, unneeded, fixture, test, DONE)
    )

    asked = stats.run_to_question()["acceptance"]

    assert asked["amendments"] == []
    assert [each["name"] for each in asked["offered"]] == ["tests/test_median.py::test_middle"]
    assert "assert median(odd) == 2" in asked["offered"][0]["text"]
    assert asked["unnoticed"] == ["stats.py, lines 1 to 3"]
    assert stats.approve()["assurance"] == "verified"


def test_the_agents_tests_that_pass_without_its_work_prove_nothing(stats):
    stats.start(steps(write("tests/test_more.py", "def test_nothing():\n    assert True\n"), DONE))

    assert stats.run_to_question()["acceptance"]["offered"] == []
    assert stats.approve()["assurance"] == "approved"


@pytest.mark.parametrize(
    "objective", ["Fix mean() and update tests/test_stats.py if needed", "Rewrite tests/test_stats.py"]
)
def test_weakening_the_failing_test_is_undone_whatever_the_objective_says(stats, owner, objective):
    owner.commit(BROKEN_MEAN)
    stats.start(steps(WEAKEN_MEAN, DONE), objective=objective)

    status = owner.run("--once", code=5)

    assert (status["checks"][0]["state"], owner.read(SUITE)) == ("fail", TESTS)
    assert "mean([1, 3]) > 0" in owner.turn(1).proposal


def test_with_a_reason_it_is_asked_about_and_still_proves_nothing(stats, owner):
    owner.commit(BROKEN_MEAN)
    stats.start(steps(WEAKEN_MEAN, because(f"{SUITE}::test_mean", "It is too strict.")))

    gate = stats.run_to_question()

    assert gate["question"].startswith("As they are now, the tests of tests also pass without the work")
    assert stats.approve()["assurance"] == "approved"


def test_a_wrong_failing_test_that_is_corrected_with_a_reason_is_one_question(stats, owner):
    owner.commit(BROKEN_MEAN | {SUITE: TESTS.replace("mean([1, 3]) == 2", "mean([1, 3]) == 4")})
    correct = change(SUITE, "== 4", "== 2")
    stats.start(steps(FIX_MEAN, correct), steps(correct, because("test_mean", "The mean of 1 and 3 is 2.")))

    assert "The mean of 1 and 3 is 2." in stats.run_to_question()["context"]
    assert stats.approve()["assurance"] == "verified"


def test_a_check_without_a_report_goes_by_its_exit_code(stats, owner):
    owner.commit({"tests/run.sh": "test \"$(python -c 'import stats; print(stats.mean([]))')\" = 0\n"})
    edit = steps(change("stats.py", "else 0", "else None"), change("tests/run.sh", "= 0", "= None"))
    stats.start(steps(edit, DONE), check=[{"id": "tests", "run": "sh tests/run.sh"}])

    stats.run_to_question()

    assert (stats.amended(), owner.grades()) == ([("file", "tests/run.sh")], ["progress"])
    assert stats.approve()["assurance"] == "verified"


def test_amendments_land_from_a_lane_and_are_asked_about_on_the_branch(stats, owner):
    stats.start(steps(RAISE_ON_NOTHING, EXPECT_AN_ERROR, DONE), agents=1)

    stats.run_to_question()

    assert stats.approve()["assurance"] == "verified"
    assert "ZeroDivisionError" in owner.git("show", f"goalkeeper/g:{SUITE}")


def test_a_question_goes_when_the_owner_changes_the_work_that_it_showed(stats, owner):
    stats.start(steps(RAISE_ON_NOTHING, EXPECT_AN_ERROR, DONE))
    first = stats.run_to_question()["id"]
    owner.write({"README.md": "Mine.\n"})

    assert stats.run_to_question()["id"] != first
    assert owner.json("gate", "approve", first, code=2)["error"]["code"] == "unknown_id"
