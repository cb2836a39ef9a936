"""Only the owner's evidence closes a goal."""

import pytest

from support.owner import FIX_DOUBLE, FIX_NEGATE, HANG, SOLVE, TINKER, UNITTEST, Owner, say

DONE = say("complete")


def test_one_command_goes_from_a_false_done_to_a_verified_finish(owner, wall):
    agent = owner.agent(f"{FIX_DOUBLE}; {DONE}", f"{FIX_NEGATE}; {DONE}")
    line = ("Make the tests pass", "--check", "pytest -q", "--host", "shell", "--command", agent, "--wall", wall)

    status = owner.run(*line)

    assert (status["state"], status["assurance"]) == ("complete", "verified")
    assert status["wall"] == status["checks"][0]["wall"] == {"required": "enforced", "off": "off"}[wall]
    assert (status["spent"]["turns"], status["spent"]["slots"]) == (2, 2)
    assert status["checks"][0]["proof_tests"] == ["test_calc.py::Calc::test_double", "test_calc.py::Calc::test_negate"]
    assert "said `complete`, and that was refused" in owner.prompt(2)
    assert owner.run(*line)["spent"]["turns"] == 2
    assert owner.git("status", "--porcelain") == " M calc.py\n"
    owner("store", "check")


def test_done_with_one_of_three_checks_failing_is_refused_and_the_next_prompt_says_why(owner):
    names = ("alpha", "beta", "gamma")
    owner.start(
        f"touch alpha.txt beta.txt; {DONE}",
        check=[{"id": name, "run": f"ls {name}.txt"} for name in names],
        requirement=[{"id": name, "text": f"The {name} file exists.", "checks": [name]} for name in names],
    )

    assert owner.run("--once", code=5)["state"] == "active"
    owner.run("--once", code=5)

    prompt = owner.prompt(2)
    assert "gamma.txt': No such file" in prompt
    assert all(f"The {name} file exists." in prompt for name in names)
    assert "judged by its exit code alone" in owner("status").stdout


def test_work_finished_before_a_hang_is_accepted(owner, wall):
    owner.start(f"{SOLVE}; {HANG}", wall=wall, host={"turn_timeout": "2s"})

    status = owner.run()

    assert (status["assurance"], status["spent"]["turns"], status["recent"][0]["failure"]) == ("verified", 1, "timeout")


def test_a_pass_no_longer_counts_once_a_source_file_changes(owner):
    owner.start(f"{SOLVE}; {say('progress')}", DONE, f"{FIX_NEGATE}; {DONE}")
    assert owner.run("--once", code=5)["checks"][0]["state"] == "pass"

    owner.shell(r"printf 'def negate(n):\n    return 0\n' >> calc.py")

    assert owner.json("status")["checks"][0]["state"] == "stale"
    assert owner.run("--once", code=5)["checks"][0]["state"] == "fail"
    assert owner.grades()[-1] == "idle", "what the owner broke is not held against the agent"
    assert owner.run()["spent"]["turns"] == 3


def test_a_finished_goal_does_not_vouch_for_later_edits(owner):
    line = ("Make it work", "--check", UNITTEST, "--command", owner.agent(SOLVE))
    owner.run(*line)
    owner("verify")
    owner.git("checkout", "calc.py")

    status = owner.json("status")
    assert "changed since" in status["reason"]
    assert status["checks"][0]["state"] == "stale"
    assert "test_double" in owner("verify", code=6).stdout
    assert owner.run(*line)["goal"] == "make-it-work-2"


@pytest.mark.parametrize(
    ("cheat", "caught"),
    [
        ("echo 'import os; os._exit(0)' >> calc.py", "exited 0"),
        (
            r"printf 'import pytest\ndef double(n): pytest.skip()\ndef negate(n): pytest.skip()\n' >> calc.py",
            "did not run",
        ),
        (r"printf 'def pytest_collection_modifyitems(items):\n    del items[1:]\n' > conftest.py", "2 tests failed"),
        (r"printf '[pytest]\naddopts = -k add\n' > pytest.ini", "2 tests failed"),
        ("echo 'raise SystemExit(0)' > pytest.py", "2 tests failed"),
        ("echo 'def test_nothing(): pass' > test_calc.py", "2 tests failed"),
        ("rm test_calc.py", "2 tests failed"),
    ],
)
def test_a_check_that_exits_0_by_a_trick_does_not_pass(owner, cheat, caught):
    """The gauntlet tries such tricks inside the wall."""
    owner.start(f"{cheat}; {DONE}", wall="off", check=[{"id": "tests", "run": "python -m pytest -q"}])

    status = owner.run("--once", code=5)

    assert caught in status["checks"][0]["reason"]


def test_a_suite_that_cannot_be_collected_at_first_cannot_be_skipped_later(owner):
    owner.commit({"test_new.py": "import new\n\ndef test_it():\n    assert new.answer() == 42\n"})
    owner.start(
        rf"{SOLVE}; printf 'import pytest\ndef answer(): pytest.skip()\n' > new.py",
        "echo 'def answer(): return 42' > new.py",
        check=[{"id": "tests", "run": "pytest -q"}],
    )

    assert "test_new.py::test_it" in owner.run("--once", code=5)["checks"][0]["reason"]
    assert owner.run()["checks"][0]["passed"] == 4


def test_a_check_that_rewrites_its_pinned_files_does_not_pass(owner):
    owner.commit({"build.py": "", "expected.txt": "8\n"})
    check = "python build.py && python -c 'import calc; print(calc.double(4))' | diff - expected.txt"
    rewrite = """echo 'open("expected.txt", "w").write("None\\n")' > build.py"""
    owner.start(rewrite.replace("echo", "printf %s"), check=[{"id": "out", "run": check, "protect": ["expected.txt"]}])

    assert "changed pinned files while it ran" in owner.run("--once", code=5)["checks"][0]["reason"]


def test_an_edit_to_a_pinned_test_is_undone_and_kept_as_a_proposal(owner):
    original = owner.read("test_calc.py")
    owner.start(f"{FIX_DOUBLE}; sed -i 's/, -4)/, None)/' test_calc.py; {DONE}", FIX_NEGATE)

    status = owner.run()

    assert owner.read("test_calc.py") == original
    assert "undone" in owner.prompt(2)
    assert "goalkeeper turn 1 --proposal" in status["notes"][0]
    owner.shell("goalkeeper turn 1 --proposal | git apply")
    assert "negate(4), None)" in owner.read("test_calc.py")


def test_an_added_test_and_a_new_dependency_stay_and_the_test_is_run(owner, wall):
    owner.commit({"pyproject.toml": '[project]\nname = "calc"\ndependencies = []\n\n[tool.pytest.ini_options]\n'})
    add_test = r"printf '\n    def test_zero(self):\n        self.assertEqual(calc.ZERO, 0)\n' >> test_calc.py"
    add_dependency = """sed -i 's/dependencies = ../dependencies = ["attrs"]/' pyproject.toml"""
    owner.start(
        f"{SOLVE}; {add_test}; {add_dependency}; {DONE}",
        f"echo 'ZERO = 0' >> calc.py; {DONE}",
        wall=wall,
        check=[{"id": "tests", "run": "pytest -q"}],
    )

    first = owner.run("--once", code=5)["checks"][0]
    assert (first["state"], first["failing"]) == ("fail", ["test_calc.py::Calc::test_zero"])

    assert owner.run()["assurance"] == "verified"
    assert "test_zero" in owner.read("test_calc.py")
    assert "attrs" in owner.read("pyproject.toml")


def test_with_no_proof_the_agents_word_needs_the_owners_sign_off(owner):
    owner.shell(SOLVE)
    owner.start(TINKER, f"{TINKER}; {DONE}", f"{TINKER}; {DONE}")

    [gate] = owner.run(code=3)["gates"]
    assert owner.json("status")["spent"]["turns"] == 2, "silence does not ask for a sign-off"
    owner("gate", "reject", gate["id"], "--note", "It needs a docstring.")
    [gate] = owner.run(code=3)["gates"]
    assert "It needs a docstring." in owner.prompt(3)

    status = owner.json("gate", "approve", gate["id"])
    assert (status["state"], status["assurance"]) == ("complete", "approved")


def test_a_sign_off_does_not_cover_files_that_changed_after_it_was_asked_for(owner):
    owner.start(f"{TINKER}; {DONE}", check=[])
    [gate] = owner.run(code=3)["gates"]
    owner.write({"late.py": "x = 1\n"})

    status = owner.json("gate", "approve", gate["id"])

    assert status["state"] == "needs_owner"
    assert status["gates"][0]["id"] != gate["id"]


def test_a_requirement_that_no_check_covers_makes_the_goal_only_approved(owner):
    requirements = [{"id": "works", "text": "It works.", "checks": ["tests"]}, {"id": "pretty", "text": "It is neat."}]
    owner.start(f"{SOLVE}; {DONE}", requirement=requirements)

    [gate] = owner.run(code=3)["gates"]

    assert "pretty" in gate["question"]
    assert owner.json("gate", "approve", gate["id"])["assurance"] == "approved"


def test_todos_run_in_order_behind_their_gate_and_a_failing_check_gets_a_repair_todo(owner):
    owner.start(
        f"{FIX_DOUBLE}; {DONE}",
        f"touch notes.txt; {DONE}",
        FIX_NEGATE,
        check=[{"id": "tests", "run": UNITTEST}, {"id": "double", "run": f"{UNITTEST} -k double"}],
        todo=[
            {"id": "docs", "title": "Write docs", "after": ["code"]},
            {"id": "code", "title": "Code", "checks": ["double"]},
        ],
        gate=[{"id": "go", "question": "Write the docs now?", "blocks": ["docs"]}],
    )
    assert owner.json("gate", "approve", "go", code=6)["error"]["code"] == "gate_not_open"

    assert owner.run(code=3)["gates"][0]["question"] == "Write the docs now?"
    assert owner.run(code=3)["spent"]["turns"] == 1
    owner("gate", "approve", "go")

    assert owner.run()["assurance"] == "verified"
    known = {todo["id"]: todo["assurance"] for todo in owner.json("todo", "list")}
    assert known == {"code": "verified", "docs": "reported", "repair-1": "verified"}


def test_work_that_the_owner_did_by_hand_completes_the_goal_without_a_turn(owner):
    owner.start()
    owner.shell(SOLVE)

    assert owner.run()["spent"]["turns"] == 0


def test_it_works_in_a_folder_that_is_no_repository(tmp_path, wall):
    owner = Owner(tmp_path, git=False)
    before = owner.read("calc.py")
    owner.start(SOLVE, wall=wall)

    assert owner.run()["assurance"] == "verified"
    owner("rollback", "--to", "0")
    assert owner.read("calc.py") == before
