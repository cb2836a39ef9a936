"""The maintenance loop, with a real sensor."""

from collections import Counter

import pytest

from goalkeeper.capabilities.findings import Finding, crash_in, findings_in, silencers_in
from goalkeeper.sandbox.capture import Capture
from support.owner import SOLVE, TESTS, by_todo, say

SENSOR = "./sense.sh"
MEND = f"""sed -i s/old_call/new_call/ $(grep -o '^<outside>[^:]*' | head -1 | cut -c10-); {say("complete")}"""


@pytest.fixture
def project(site):
    site.owner.shell(SOLVE)
    site.owner.write({"a.py": "old_call = 1\n", "b.py": "old_call = 2\n"})
    site.owner.script("sense.sh", 'grep -Hn "old_call = [0-9]*$" "$PWD"/*.py')
    site.owner.git("push", "-q", "origin", "main")
    return site


def start(site, agent, *flags, code):
    return site.start("maintain", SENSOR, agent=agent, code=code, flags=("--schedule", "0 6 * * *", *flags))


def test_one_finding_a_period_one_open_pull_request_at_most_and_no_call_when_all_is_clean(project):
    start(project, MEND, "--every", "12h", code=3)
    project.approve(project.wait(), "push")
    project.wait_for_ci()
    project.repo.run(project.pull.head_sha, "success")
    project.repo.review(project.pull.number, "APPROVED")
    project.pull.draft = True

    status = project.wait(days=3)
    assert (len(project.repo.pulls), status.spent.turns, status.period.number) == (1, 1, 1)

    project.pull.draft = False
    project.approve(project.wait(days=1), "merge")
    status = project.wait()
    assert (status.period.number, status.period.last_assurance) == (2, "verified")
    assert (project.repo.read("a.py"), project.repo.read("b.py")) == ("new_call = 1", "old_call = 2")

    project.approve(status, "push")
    project.wait(lambda: len(project.repo.pulls) == 2)
    project.repo.merge(project.pull.number, "squash")
    status = project.wait(days=3)
    assert (status.spent.turns, len(project.repo.pulls), status.period.number > 3) == (2, 2, True)
    assert project.repo.read("b.py") == "new_call = 2"

    project.repo.push("main", {"c.py": "old_call = 3\n"})
    assert "c.py" in project.wait(days=2).gates[0].context
    project.owner("store", "check")


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ("echo 'x = 1' >> a.py", "still there"),
        ("echo 'x = 1' > a.py; echo 'old_call = 1' > new.py", "new findings"),
        ("seq 30 | sed 's/^/x = /' > a.py", "may have 20"),
        ("echo 'old_call = 1  # noqa' > a.py", "silences a rule"),
    ],
)
def test_a_change_that_does_not_mend_the_finding_cleanly_is_never_pushed(project, change, problem):
    start(project, f"{change}; {say('complete')}", "--max-lines", "20", "--push-unasked", code=None)

    status = project.wait()

    assert problem in status.gates[0].question
    assert problem in project.owner.prompt(2)
    assert list(project.repo.git.branches()) == ["main"]


def test_a_finding_in_a_pinned_test_costs_one_turn_and_is_mended_by_the_owners_yes(project):
    project.repo.push("main", {"a.py": "", "b.py": "", "test_calc.py": f"{TESTS}        old_call = 1\n"})

    status = start(project, MEND, code=3)

    assert (status["spent"]["turns"], [gate["kind"] for gate in status["gates"]]) == (1, ["acceptance"])
    project.owner("gate", "approve", status["gates"][0]["id"])
    assert "test_calc.py" in project.approve(project.wait(), "push").context


def test_a_finding_in_a_tests_comment_is_mended_with_no_question_about_tests(project):
    project.repo.push("main", {"a.py": "", "b.py": "", "test_calc.py": f"# old_call = 1\n{TESTS}"})

    start(project, f"sed -i 1d test_calc.py; {say('complete')}", code=3)

    assert "test_calc.py" in project.approve(project.wait(), "push").context


def test_a_change_to_the_sensor_is_asked_about_and_not_pushed(project):
    status = start(project, f"echo 'exit 0' > sense.sh; {say('complete')}", "--push-unasked", code=3)

    assert "sense.sh" in status["reason"]
    assert list(project.repo.git.branches()) == ["main"]


def test_a_finding_whose_pull_request_was_closed_is_left_alone(project):
    start(project, by_todo(**{"mend-*": MEND}), "--push-unasked", "--every", "12h", code=5)
    project.wait_for_ci()
    project.repo.close(project.pull.number)
    project.approve(project.wait(), "closed")

    project.wait(lambda: len(project.repo.pulls) == 2, days=2)

    assert project.repo.read("a.py", project.pull.branch) == "old_call = 1"
    assert project.repo.read("b.py", project.pull.branch) == "new_call = 2"


def test_findings_are_told_from_a_linters_other_lines():
    output = (
        "./a.py:3:1: F401 `os` unused\nsrc/b.ts(4,2): error TS2322\nwarning: slow\nFound 2.\n\nThe sensor exited 1\n"
    )

    found = findings_in(output, {"a.py", "src/b.ts"})

    assert [finding.path for finding in found] == ["a.py", "src/b.ts"]
    assert findings_in(output.replace(":3:", ":9:"), {"a.py"})[0].key == found[0].key
    assert findings_in("Traceback (most recent call last):\n\nThe sensor exited 1\n", {"a.py"}) is None
    assert findings_in("All checks passed!\n\nThe sensor exited 0\n", {"a.py"}) == []
    assert findings_in("The sensor runs in /w\n\nThe sensor exited 1\n", {"a.py"}) == []
    odd = "The sensor runs in /w\n/w/app/(auth)/p.ts(1,2): x\n/lib/a.py:1: y\n\nThe sensor exited 1\n"
    assert [finding.line for finding in findings_in(odd, {"app/(auth)/p.ts", "a.py"})] == ["app/(auth)/p.ts(1,2): x"]
    assert (crash_in(odd), crash_in("no ruff\n\nThe sensor exited 127\n")) == (None, "The sensor exited 127:\nno ruff")


def test_what_comes_out_from_under_the_cut_of_a_long_output_is_not_new():
    def cut(lines):
        capture = Capture(head_bytes=200, tail_bytes=200)
        capture.write("\n".join([*lines, "", "The sensor exited 1"]).encode())
        return capture.text()

    lines = [f"a.py:1: name_{number} is unused" for number in range(100)]
    before = Counter(finding.key for finding in findings_in(cut(lines), {"a.py"}))

    after = findings_in(cut(["a.py:1: fresh", *lines[3:]]), {"a.py"}, before)

    assert [finding.line for finding in after if finding.key not in before] == ["a.py:1: fresh"]


def test_only_a_silencer_that_is_new_counts():
    unused, idle = Finding("a.py", "a.py: F401 unused", ""), Finding("a.py", "a.py: Unused `noqa` directive", "")
    widened = "+++ b/noqa.py\n-a = 1  # noqa: E501\n+a = 1  # noqa: E501, F401\n+// eslint-disable-next-line"

    assert silencers_in(widened, unused) == ["noqa: E501, F401", "eslint-disable-next-line"]
    assert silencers_in(widened, idle) == []
    assert silencers_in("-a = 1  # type: ignore\n+b = 1  # type: ignore", unused) == []
