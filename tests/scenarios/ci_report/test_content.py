import json

import pytest

from goalkeeper.capabilities.ci_report import analysis
from goalkeeper.capabilities.ci_report.collecting import gist
from goalkeeper.capabilities.ci_report.state import Cause, CiFailure, FailedJob
from goalkeeper.runner.outside.steering import DETAIL_BYTES

REPO = "https://github.com/acme/calc"
JOB = f"{REPO}/actions/runs/1/job/2"


def failure(name, excerpt, text="test"):
    return CiFailure(name, REPO, text, text, excerpt, (FailedJob(1, 1, text, text, JOB),))


FAILURES = [failure("f-a", "E   KeyError: 'name'\nsee https://example.com/help."), failure("f-b", "")]
GROUP = {"failures": ["f-a", "f-b"], "title": "T", "reason": "R", "evidence": "E KeyError: 'name'", "suggestion": "S"}


def problems(*groups):
    return " ".join(analysis.checked(json.dumps({"groups": groups}).encode(), FAILURES, {"c1": True})[1])


def test_honest_answers_pass():
    links = f"See [the job]({JOB}), {REPO}/actions/runs/1 and <https://example.com/help>."
    assert problems(GROUP | {"suggestion": links, "evidence": "| E   KeyError: 'name'"}) == ""
    assert problems(GROUP | {"failures": ["f-a"]}, {"failures": ["f-b"], "same_as": "c1", "reason": "R"}) == ""


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"failures": ["f-a"]}, "f-b is in 0 groups"),
        ({"failures": ["f-a", "f-b", "f-a"]}, "f-a is in 2 groups"),
        ({"failures": ["f-a", "f-b", "f-c"]}, "f-c is not a failure"),
        ({"reason": " "}, "no reason"),
        ({"suggestion": ""}, "no suggestion"),
        ({"evidence": "ValueError: made up"}, "evidence is not"),
        ({"evidence": "E"}, "evidence is not"),
        ({"evidence": ""}, "evidence is not"),
        ({"same_as": "c2"}, "no known cause c2"),
        ({"suggestion": f"See {JOB}0"}, "was not observed"),
        ({"title": "www.example.com"}, "was not observed"),
        ({"reason": "[a](HTTP://example.com)"}, "was not observed"),
        ({"cause": "x"}, "unknown field `cause`"),
    ],
)
def test_a_wrong_answer_is_told_its_fault(change, problem):
    assert problem in problems(GROUP | change)


def test_a_file_that_is_no_answer():
    for content in (b"", b"\xff", b"[]", b"[" * 10**5, b'{"groups": [{"reason": "\\ud800"}]}'):
        assert "cannot be read" in analysis.checked(content, FAILURES, {})[1][0]


def test_a_full_brief_fits_a_todo():
    wide = "語" * 9000
    failures = [failure(f"f-{number}", f"{wide}\n" * 9, wide) for number in range(analysis.FAILURES_AT_ONCE)]
    causes = [Cause(f"c{number}", wide, wide, wide, wide, (), number) for number in range(500)]
    assert len(analysis.brief(failures, causes, [wide[:200]] * 20).encode()) < DETAIL_BYTES


def test_times_and_ids_do_not_tell_failures_apart_and_the_rest_does():
    log = "E  OSError: {} in /tmp/pytest-{}/a at 0x7f{}\nFAILED {}\n=== 1 failed, {} passed in {}s ==="
    usual = gist(log.format("status 404", 1, "aa", "test_1", 70, 1.25))
    assert usual == gist(log.format("status 404", 22, "b0", "test_1", 71, 13.5))
    assert usual != gist(log.format("status 500", 1, "aa", "test_1", 70, 1.25))
    assert usual != gist(log.format("status 404", 1, "aa", "test_2", 70, 1.25))
    assert gist("no rule to make a\n##[error]Exit code 2.") != gist("no rule to make b\n##[error]Exit code 2.")
