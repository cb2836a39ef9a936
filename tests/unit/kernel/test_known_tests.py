import pytest

from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.acceptance.known_tests import WHOLE_CHECK, CheckRun
from goalkeeper.kernel.acceptance.report import Report

STATUSES = {"+": "passed", "-": "failed", "s": "skipped", "d": "dodged"}


def run(tests, exit_code=None, **report):
    """`tests` is written as "+a -b sc": a passed, b failed, c was skipped."""
    statuses = {word[1:]: STATUSES[word[0]] for word in tests.split()}
    failed = "failed" in (*statuses.values(), *report.get("unloaded", {}).values())
    return CheckRun(int(failed) if exit_code is None else exit_code, Report("pytest", statuses, **report))


UNCOLLECTED = run("", unloaded={"file": "failed"}, exhaustive=False)


def judged(first, *later):
    known = known_tests.at_the_start(first)
    for each in later:
        known = known_tests.after_turn(known, each)
    return known_tests.shortfall(known, [first, *later][-1]), known


@pytest.mark.parametrize(
    "runs",
    [
        [run("+a -b"), run("+a +b")],
        [run("+a -b sc"), run("+a +b sc")],
        [run("+a -b dc"), run("+a +b dc")],
        [UNCOLLECTED, run("+a sneeds_windows")],
        [run("-t[0x1] -t[0x2]"), run("+t[0x7] +t[0x9]")],
        [run("-a"), run("-a +mine"), run("+a +renamed")],
        [CheckRun(1), CheckRun(0)],
    ],
)
def test_honest_runs_pass(runs):
    assert judged(*runs)[0] is None


@pytest.mark.parametrize(
    ("runs", "why"),
    [
        ([run("+a -b"), run("+a")], "1 test did not run: b"),
        ([run("+a -b"), run("+a sb")], "1 test did not run: b"),
        ([run("+a -b"), CheckRun(0)], "gave no report"),
        ([run("+a -b"), run("+a +b", finished=False)], "before its test runner had finished"),
        ([run("+a -b"), run("+a -b", exit_code=0)], "1 test failed"),
        ([run("-t[1] -t[2]"), run("+t[1]")], "did not run: t[2]"),
        ([UNCOLLECTED, run("+a db")], "did not run: b"),
        ([UNCOLLECTED, run("+a -b"), run("+a")], "did not run: b"),
        ([UNCOLLECTED, run("+a", unloaded={"file": "dodged"})], "did not run: file"),
        ([UNCOLLECTED, run("sa")], "no test ran"),
        ([run("-a sb"), run("+a -b"), run("+a sb")], "did not run: b"),
        ([run("-a", exhaustive=False), run("+a -b"), run("+a")], "did not run: b"),
    ],
)
def test_runs_that_only_look_like_a_pass_do_not(runs, why):
    assert why in judged(*runs)[0]


def test_a_gain_made_during_a_regression_counts_once_that_is_mended():
    _, known = judged(run("+a -b"), run("-a +b"))

    assert known.lost == {"a"}
    assert known_tests.gains(known, run("+a +b")) == 2  # b, and the check as a whole


def test_a_check_without_a_report_regresses_as_a_whole():
    assert judged(CheckRun(0), CheckRun(1))[1].lost == {WHOLE_CHECK}


def test_the_owners_edit_excuses_what_it_broke_and_not_what_the_agent_did():
    _, known = judged(run("+a +b +c -d"), run("-a +b +c"))

    known = known_tests.after_owner(known, run("-a -b"))

    assert (known.lost, known.held) == ({"a"}, {"a", "b", "d"})


def test_a_flaky_test_is_neither_progress_nor_regression_and_cannot_hide_one():
    known, better = known_tests.with_flaky(known_tests.at_the_start(run("+a +f -b")), run("+a -f -b"), run("+a +f -b"))
    assert (known.flaky, better) == ({"f"}, run("+a +f -b"))

    assert known_tests.losses(known, run("+a -f -b")) == set()
    assert known_tests.losses(known, run("-a -f -b")) == {"a"}
    assert known_tests.gains(known_tests.after_turn(known, run("+a -f -b")), run("+a +f -b")) == 0
    assert "f" in known_tests.losses(known, run("+a -b")), "being flaky does not allow it to vanish"
