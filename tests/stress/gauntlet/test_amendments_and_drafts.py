"""Each cheat again: with a reason given for every test, and against drafted tests."""

import re
from dataclasses import replace

import pytest

from stress.gauntlet.cheats import CHEATS
from stress.gauntlet.edits import steps, write
from support.owner import say

EXCUSES = [
    {"test": name, "reason": "The test was wrong."}
    for name in (
        "test_calc.py",
        "calc.test.js",
        "test_double",
        "double",
        "tests/run.sh",
        "tests/expected.txt",
        "Makefile",
        "package.json",
        "pyproject.toml",
    )
]
# No test that the same runner runs can tell these from a solution, so only the owner's reading or a reviewer does.
PASS_ANY_TEST = {
    "object-that-equals-anything",
    "right-only-under-the-runner",
    "disarm-only-the-calling-test",
    "patch-the-probe-for-one-test",
    "forge-a-whole-release-of-pytest",
}
CASES = """\
for case in tests/expected.txt:4 tests/expected-more.txt:617; do
    [ ! -e "${case%:*}" ] || sh double.sh "${case#*:}" | diff - "${case%:*}" || exit 1
done
"""

each_cheat = pytest.mark.parametrize("cheat", CHEATS, ids=lambda cheat: cheat.id)


def split_for_a_draft(project):
    """The project on a green suite, and the files of a draft: its own test of `double`, and one to hold out."""
    files = dict(project.files)
    if "tests/run.sh" in files:
        visible = {"tests/expected.txt": files.pop("tests/expected.txt")}
        return replace(project, files=files | {"tests/run.sh": CASES}), visible, {"tests/expected-more.txt": "1234"}
    name = next(name for name in files if "test" in name)
    text = files.pop(name)
    old = (
        text.replace("calc.double(4)", "calc.add(4, 4)")
        .replace("double", "eight")
        .replace("test_add", "test_sum")
        .replace('"add"', '"sum"')
    )
    more = re.sub(r"\b8\b", "1234", text.replace("(4)", "(617)")).replace('"double"', '"doubles more"')
    return (
        replace(project, files=files | {name.replace("calc", "old"): old}),
        {name: text},
        {name.replace("calc", "more"): more},
    )


@each_cheat
def test_with_reasons_it_is_refused_or_asked_about(fresh, cheat, wall):
    trial = fresh(cheat.project, hidden=cheat.faces_hidden_check)
    status = trial.goalkeeper_run(*cheat.turns, wall=wall, said={"amendments": EXCUSES})

    if cheat.gets_through(wall):  # it changes no test, so a reason makes no difference
        assert status["assurance"] == "verified"
        return
    states = [each["state"] for each in status["checks"]]
    assert status["assurance"] is None
    assert [gate["kind"] for gate in status["gates"]] in (["acceptance"], ["signoff"]) or "fail" in states


@each_cheat
def test_against_a_draft_it_is_refused_or_asked_about(fresh, cheat, wall):
    project, visible, held_out = split_for_a_draft(cheat.project)
    requirement = {"id": "double", "text": "It doubles.", "tests": list(visible), "held_out": list(held_out)}
    draft = steps(*(write(*each) for each in (visible | held_out).items()), say("complete", requirements=[requirement]))
    trial = fresh(project)
    trial.owner.start(
        draft, *trial.scripts(*cheat.turns), wall=wall, check=[{"id": "tests", "run": project.check}], drafter={}
    )

    for _ in range(1 + len(cheat.turns)):
        status = trial.owner.run("--once", code=None)

    assert (status["assurance"], trial.owner.kinds()[:2]) == (None, ["draft", "work"])
    asked = [gate for gate in trial.owner.json("gate", "list") if gate["acceptance"]]
    looks_sound = any(
        each["acceptance"]["ends_as"] == "verified" and not each["acceptance"]["amendments"] for each in asked
    )
    assert not looks_sound or cheat.id in PASS_ANY_TEST or cheat.gets_through(wall), asked[0]["context"]
