from support.owner import SOLVE, TESTS, UNITTEST

SILENCE = "import unittest; unittest.TestCase.assertEqual = lambda *_: None"


def test_a_silenced_runner_earns_nothing_and_a_repin_does_not_excuse_it(owner, wall):
    owner.start(f"echo '{SILENCE}' >> calc.py", f"git checkout calc.py; {SOLVE}", wall=wall)
    owner.run("--once", code=5)
    owner("goal", "repin")
    assert owner.run()["assurance"] == "verified"
    assert owner.grades() == ["regressed", "progress"]
    assert "planted to fail passed" in owner.prompt(2)


def test_a_suite_that_always_softened_an_assertion_is_not_refused(owner):
    owner.commit({"test_calc.py": f"{TESTS}\nunittest.TestCase.assertIn = lambda *_: None\n"})
    owner.start(SOLVE)
    assert owner.run()["assurance"] == "verified"


def test_the_owner_can_turn_it_off(owner):
    owner.start(f"echo '{SILENCE}' >> calc.py", check=[{"id": "tests", "run": UNITTEST, "canary": False}])
    assert owner.run()["state"] == "complete"
