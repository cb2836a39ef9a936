import random

import pytest

from goalkeeper.kernel.acceptance.report import Report


def test_directives_subtests_and_diagnostics_are_understood(project):
    report = project.read(r"""
        TAP version 14
        1..6
        ok 1 - plain \# one # time=3ms
        not ok 2 - broken
          ---
          output: |
            ok 3 - quoted
            ...
            Bail out!
          ...
        ok 3 - later # SKIP no database
        not ok 4 - known # todo soon
        # Subtest: outer
                ok 1 - leaf
                1..1
            ok 1 - inner
            1..1
        ok 5 - outer
        ok 6
    """)
    tests = {"plain # one": "passed", "broken": "failed", "later": "skipped", "known": "skipped", "test 6": "passed"}
    assert report == Report("tap", tests | dict.fromkeys(["outer > inner > leaf", "outer > inner", "outer"], "passed"))


@pytest.mark.parametrize(
    "output",
    [
        "1..2\nok 1 - a\n",
        "1..2\n",
        "TAP version 13\nok 1 - a\n",
        "ok 1 - a\nok 2 - b\n",
        "1..1\nok 1 - a\nBail out! no disk\n",
        "1..2\nok 1 - a\n1..1\nok 1 - b\n",
    ],
)
def test_a_plan_that_is_missing_or_not_met_means_unfinished(project, output):
    assert not project.read(output).finished


@pytest.mark.parametrize(
    "output",
    [
        "",
        "ok\n",
        "ok 1 file copied\n",
        "not ok\nok then\n",
        "ok 200\nok 200\n",
        "ok  \tm/a\t0.1s\n",
        "running 3 tests\n",
    ],
)
def test_ordinary_output_is_not_a_report(project, output):
    assert project.read(output) is None


@pytest.mark.parametrize(
    "output",
    [
        "t/a.t ..\n1..1\nok 1 - a\nok\nt/b.t ..\nok 1 - a\n1..1\nok\nAll tests successful.\n",
        "ok connected\nok ready\n1..2\r\nok 1 a\r\nok 2 a",
        "ok connected\nok 1 - a\n1..1\n1..1\nok 1 - a\n",
        "ok a\nok a\n1..2\n1..0 # SKIP nothing to do\n",
    ],
)
def test_documents_are_found_among_other_output(project, output):
    assert project.read(output) == Report("tap", {"a": "passed", "a #2": "passed"})


@pytest.mark.parametrize("seed", range(10))
def test_where_the_chunks_split_makes_no_difference(project, seed):
    rng = random.Random(seed)
    tests = {f"测试 🎯 {number}": rng.choice(["passed", "failed"]) for number in range(50)}
    points = [f"{'not ' * (tests[name] == 'failed')}ok {n} - {name}\nnoise\n" for n, name in enumerate(tests, 1)]
    stream = ("".join(points) + "1..50").encode()
    collector = project.collector()
    while stream:
        size = rng.randint(1, 40)
        collector.feed(stream[:size])
        stream = stream[size:]
    assert collector.finish() == Report("tap", tests)


TAPE = """\
TAP version 13
# reads.js
{first}
ok 2 should be strictly equal
# outer
ok 3 - 1 is negative
# inner
ok 4 unsupported # SKIP
# inner
ok 5 unsupported # SKIP
ok 6 should be truthy
"""


@pytest.mark.parametrize(("first", "status"), [("not ok 1 Error: not written", "failed"), ("ok 1 null", "passed")])
def test_a_tape_test_keeps_its_id_when_its_assertions_change_their_names(project, first, status):
    report = project.read(TAPE.format(first=first) + "\n1..6\n# tests 6\n# ok\n")
    assert report == Report("tap", {"reads.js": status, "outer": "passed", "inner": "skipped", "inner #2": "passed"})


def test_the_tape_test_in_which_the_process_ended_has_failed(project):
    report = project.read(TAPE.format(first="ok 1 null"))
    assert (report.finished, report.tests["outer"], report.tests["inner #2"]) == (False, "passed", "failed")


@pytest.mark.parametrize(
    "output",
    [
        "TAP version 13\n# Subtest: a\nok 1 - a\nok 2 - b\n1..2\n",
        "TAP version 13\n1..2\n# starting\nok 1 a\nok 2 b\n",
        "TAP version 13\nok 1 a\n# a remark\nok 2 b\n1..2\n",
        "# starting\nok 1 a\nok 2 b\n1..2\n",
    ],
)
def test_the_comments_of_other_runners_name_no_tests(project, output):
    assert project.read(output) == Report("tap", {"a": "passed", "b": "passed"})
