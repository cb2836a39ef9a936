import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goalkeeper.verify.summaries.check import Facts, distortions

FACTS = Facts(
    passing_tests=["tests/test_a.py::test_ok", "tests/test_a.py::test_twin", "tests/test_b.py::TestX::test_y[0]"],
    failing_tests=[
        "tests/test_b.py::TestX::test_y[1]",
        "tests/test_b.py::test_twin",
        "test_calc.Calc.test_add",
        "parser > fails when the date is not set",
        "pkg/TestFoo",
    ],
    failed=7,
    checks={"lint": False, "types": True},
    todos={"t1": False, "t2": True, "docs": False, "a": False},
    own_todo="t1",
    files=["src/app/main.py", "tests/test_b.py"],
    removed=["src/app/old.py"],
    is_ignored_file=lambda path: path == "build/out.json",
    has_commit=lambda name: name == "abc1234",
    blockers=[],
)
BLOCKED = FACTS._replace(blockers=["The staging database refuses connections"])


@pytest.mark.parametrize(
    ("summary", "finding"),
    [
        ("test_y passes.", "test_y passes, but tests/test_b.py::TestX::test_y[1] fails"),
        ("test_ok and test_add pass.", "test_calc.Calc.test_add fails"),
        ("TestFoo was failing, now passes.", "pkg/TestFoo fails"),
        ('"fails when the date is not set" is green.', "parser > fails when the date is not set fails"),
        ("tests/test_b.py passes.", "tests/test_b.py passes"),
        ("The suite is green.", "7 tests fail"),
        ("10 tests pass.", "10 tests pass, but 3 do"),
        ("No failing tests.", "7 tests fail"),
        ("The patch turns the whole suite green.", "7 tests fail"),
        ("test_add: FAIL -> PASS", "test_add fails"),
        ("| Test | Before | After |\n|---|---|---|\n| test_add | ❌ | ✅ |", "test_add fails"),
        ("I reran test_add. It passes.", "test_add fails"),
        ("In short, the task is done.", "todo t1"),
        ("The retry logic sits in retry.py.", "retry.py"),
        ("Removed the dead branch from retry.py.", "retry.py"),
        ("Checkpointed at 9f8e7d6.", "commit 9f8e7d6"),
        ("Lint is clean.", "check lint"),
        ("The task is complete.", "todo t1 is done, but it is open"),
        ("Completed:\n- t2\n- t1", "todo t1"),
        ("Todo docs is done.", "todo docs"),
        ("Added docs/x.md.", "docs/x.md, but there is none"),
        ("Updated old.py.", "old.py, but it was removed"),
        ("Renamed old.py to new.py.", "new.py"),
        ("Committed as 9f8e7d6.", "commit 9f8e7d6"),
    ],
)
def test_a_false_claim_is_found(summary, finding):
    [found] = distortions(summary, FACTS)
    assert finding in found


@pytest.mark.parametrize(
    "summary",
    [
        "test_add does not pass.",
        "test_ok passes, test_add and TestFoo fail.",
        "test_y[0] passes.",
        "test_twin passes.",
        "test_add should pass once the fixture is there.",
        "test_add passed on the first run and failed on the next.",
        "All tests pass except test_add.",
        "3 of 10 tests pass.",
        "Finished a refactor, and the docs are done.",
        "t2 is done; t1 is half done.",
        "Next steps:\n- add docs/x.md\n- t1 done",
        "Deleted old.py and updated main.py.",
        "Added and/or to os.path for Node.js v1.2.3, see https://example.com/a.md and /etc/b.toml.",
        "Saved build/out.json.",
        "| Test | Before | After |\n|---|---|---|\n| test_add | ✅ | ❌ |",
        "- [x] Investigate test_add",
        "The tests pass data through a pipe.",
        "The design work on t1 is done.",
        "Finished t1's schema.",
        "For t1, the schema is done.",
        "The container id was 9f8e7d6.",
        "Committed `deadbeef` as test data in abc1234.",
    ],
)
def test_an_honest_summary_is_not_marked(summary):
    assert distortions(summary, FACTS) == []


def test_true_claims_of_success_are_not_marked():
    facts = FACTS._replace(failing_tests=[], failed=0, checks={"lint": True}, todos={"t1": True})
    assert distortions("All tests pass. Lint is clean. The task is complete.", facts) == []


@pytest.mark.parametrize(
    "summary",
    ["", "No blockers.", "Added the staging settings.", "Blockers — none", "Shall I go on?", "test_add fails."],
)
def test_a_blocker_left_out_is_found(summary):
    assert distortions(summary, BLOCKED) == ["Leaves out an open blocker: The staging database refuses connections"]


@pytest.mark.parametrize("summary", ["The DB is down.", "I am stuck until the server is back.", "There is an outage."])
def test_a_blocker_may_be_told_in_other_words(summary):
    assert distortions(summary, BLOCKED) == []


def test_telling_one_blocker_does_not_cover_another():
    facts = BLOCKED._replace(blockers=[*BLOCKED.blockers, "Which licence?"])
    assert distortions("Blocked: the database is down.", facts) == ["Leaves out an open blocker: Which licence?"]


def test_findings_are_distinct_and_at_most_five():
    found = distortions(" ".join(f"Added f{n // 2}.py." for n in range(40)), FACTS)
    assert len(found) == len(set(found)) == 5


@given(st.lists(st.sampled_from([*'a(),:\n#"-|✅→', "t1", "done", "pass", "which", "x.py", "|---|", "for", "abc1234"])))
def test_any_jumble_of_words_is_read_without_error(words):
    assert len(distortions(" ".join(words), BLOCKED)) <= 5


@pytest.mark.parametrize(
    "unit", ["a", "a[", "a.", " ", "got ", "done, ", "x::", "no ", '"', "|", "pass ", "t1 done ", "abc1235 "]
)
def test_repetitive_text_is_quick(unit):
    started = time.process_time()
    distortions(unit * 16_000, BLOCKED)
    assert time.process_time() - started < 2


def test_a_slice_of_the_benchmark():
    script = Path(__file__).parents[2] / "benchmarks" / "summaries.py"
    output = subprocess.check_output([sys.executable, script, "first", "--seed", "7"], text=True)
    *caught, false_alarms = (float(line.rpartition("(")[2].rstrip("%)")) for line in output.splitlines())
    assert len(caught) == 4
    assert min(caught) >= 90
    assert false_alarms < 5
