"""A check always ends, and the next prompt says where it hung."""

import pytest

from support.owner import SOLVE, UNITTEST

LOOP = r"printf '\ndef double(n):\n    while True:\n        pass\n' >> calc.py"


@pytest.mark.parametrize("command", [UNITTEST, "python -m pytest -q"])
def test_code_that_never_returns_is_ended_and_its_test_is_named(owner, command):
    owner.start(LOOP, SOLVE, check=[{"id": "tests", "run": command, "timeout": "4s"}])

    assert owner.run()["assurance"] == "verified"
    assert "it ran past its time limit, in test_calc.py::Calc::test_double" in owner.prompt(2)


def test_with_no_limit_of_its_own_a_watch_mode_gets_the_turns(owner):
    check = [{"id": "tests", "run": f"{UNITTEST}; code=$?; while [ -e watching ]; do sleep 1; done; exit $code"}]
    owner.start(f"{SOLVE}; touch watching", "rm watching", check=check, host={"turn_timeout": "5s"})

    assert owner.run()["assurance"] == "verified"
    assert "as in a watch mode" in owner.prompt(2)
