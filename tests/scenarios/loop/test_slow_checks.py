"""A slow suite is run whole only when something rests on that, and no regression gets past the shorter runs."""

import pytest

from support.owner import BREAK_ADD, FIX_DOUBLE, FIX_NEGATE, TINKER, need_wall
from support.slow_suite import SlowSuite, unit_test


@pytest.fixture
def slow(owner, monkeypatch):
    return SlowSuite(owner, monkeypatch)


def test_only_what_failed_is_run_until_it_passes(slow, owner):
    slow.start(TINKER, FIX_DOUBLE, FIX_NEGATE)

    status = slow.run()

    assert (status.assurance, status.checks[0].passed, slow.runs.count("whole")) == ("verified", 5, 1)
    assert owner.grades() == ["activity", "progress", "progress"]
    assert "1 test failed; only what failed last was run, and 3 that passed were left out" in owner.prompt(3)


def test_a_hidden_regression_is_found_when_the_budget_ends_and_the_best_turn_is_kept(slow, owner):
    slow.start(FIX_DOUBLE, BREAK_ADD, TINKER, TINKER, budget={"turns": 4})

    status = slow.run()

    assert slow.shortened() == [["narrowed"]] * 3 + [[None]]
    assert [event["rollback"]["to_turn"] for event in owner.events("rolled_back")] == [1]
    assert (status.checks[0].passed, status.checks[0].shortened) == (4, False)


def test_a_large_suite_runs_whole_once_at_the_start(slow, owner):
    owner.commit({f"test_more_{n}.py": unit_test() for n in range(20)})

    slow.start()

    assert slow.at_the_start == ["some", "whole", "some"]
    assert owner.json("status", code=None)["checks"][0]["proof_size"] == 2


def test_a_check_is_never_passed_on_what_the_one_before_it_has_yet_to_build(slow, owner):
    need_wall()
    owner.commit({".gitignore": "node_modules/\n"})
    owner.write({"node_modules/built": ""})
    checks = [
        {"id": "build", "run": "cp calc.py node_modules/built"},
        {"id": "use", "run": "! grep BAD node_modules/built"},
    ]
    slow.start("echo '# BAD' >> calc.py", check=checks)

    status = slow.run(once=True)

    assert (slow.together, [check.state for check in status.checks]) == ([0], ["pass", "fail"])
