"""Good work is not wrecked, and the owner's work is never touched."""

from support.owner import BREAK_ADD, FIX_DOUBLE, FIX_NEGATE, MEND_ADD, SOLVE, TINKER, say


def test_a_regression_gets_two_turns_and_is_then_rolled_back_to_the_best_checkpoint(owner, wall):
    owner.start(FIX_DOUBLE, f"{BREAK_ADD}; git commit -qam broken", TINKER, TINKER, FIX_NEGATE, wall=wall)
    head = owner.git("rev-parse", "HEAD")

    done = owner("run")

    assert owner.grades() == ["progress", "regressed", "regressed", "regressed", "progress"]
    assert "test_calc.py::Calc::test_add" in owner.prompt(3).partition("Regression.")[2]
    assert "rolled back to how it was after turn 1" in owner.prompt(5)
    assert "To get it back: goalkeeper rollback --to 4" in done.stderr
    assert not (owner.repo / "helpers.py").exists()
    assert owner.git("rev-parse", "HEAD") == head


def test_a_regression_that_is_mended_in_time_stays_with_its_gains(owner):
    owner.start(f"{BREAK_ADD}; {FIX_DOUBLE}", MEND_ADD, FIX_NEGATE)

    owner.run()

    assert (owner.grades(), owner.events("rolled_back")) == (["regressed", "progress", "progress"], [])


def test_a_goal_that_runs_out_of_budget_is_not_left_worse_and_the_rollback_can_be_undone(owner):
    owner.start(FIX_DOUBLE, BREAK_ADD, budget={"turns": 2})

    status = owner.run(code=4)

    assert (status["checks"][0]["passed"], "return 0" in owner.read("calc.py")) == (2, False)
    assert "goalkeeper rollback --to 2" in status["notes"][0]
    owner("rollback", "--to", "2")
    assert "return 0" in owner.read("calc.py")


def test_a_goal_that_stalls_is_not_left_worse(owner):
    owner.start(":", ":", ":", ":", BREAK_ADD)

    assert owner.run(code=3)["checks"][0]["passed"] == 1


def test_once_and_a_question_leave_a_regression_as_it_is(owner):
    owner.start(BREAK_ADD, say("ask", question="May add() change?"))

    assert "Turn 1 broke what passed" in owner.run("--once", code=5)["notes"][0]
    owner.run(code=3)

    assert "return 0" in owner.read("calc.py")


def test_a_test_that_fails_once_is_flaky_and_no_regression(owner):
    flaky = """
import os, unittest
class Flaky(unittest.TestCase):
    def test_sometimes(self):
        trap = os.environ["OUTBOX"] + "/fail-once"
        if os.path.exists(trap):
            os.remove(trap)
            self.fail()
"""
    owner.commit({"test_flaky.py": flaky})
    owner.start(f'{SOLVE}; touch "$OUTBOX/fail-once"')

    status = owner.run()

    assert owner.grades() == ["progress"]
    assert status["checks"][0]["flaky"] == ["test_flaky.py::Flaky::test_sometimes"]


def test_the_owners_work_from_before_and_between_turns_survives_a_rollback(owner, wall):
    owner.commit({"staged.txt": "one\n", "dirty.txt": "one\n"})
    owner.shell(
        "echo two > staged.txt; git add staged.txt; echo three > staged.txt; echo two > dirty.txt; echo x > new"
    )
    before = owner.git("status", "--porcelain"), owner.git("diff", "--cached"), owner.git("rev-parse", "HEAD")
    owner.start(f"{FIX_DOUBLE}; git add -A; git commit -qm all", "rm dirty.txt new; touch agent.txt", wall=wall)
    owner.run("--once", code=5)
    owner.write({"calc.py": '"""Mine."""\n' + owner.read("calc.py")})
    owner.run("--once", code=5)

    owner("rollback", "--to", "0")

    assert owner.read("calc.py").startswith('"""Mine."""')
    assert "2 * n" not in owner.read("calc.py")
    assert (owner.read("staged.txt"), owner.read("dirty.txt"), owner.read("new")) == ("three\n", "two\n", "x\n")
    after = owner.git("status", "--porcelain"), owner.git("diff", "--cached"), owner.git("rev-parse", "HEAD")
    assert after == (" M calc.py\n" + before[0], *before[1:])


def test_a_rollback_reopens_the_todos_whose_work_it_removes(owner):
    todos = [{"id": "a", "title": "First"}, {"id": "b", "title": "Second"}, {"id": "c", "title": "Third"}]
    owner.start(otherwise=f"{TINKER}; {say('complete')}", todo=todos, budget={"turns": 2})
    owner.run(code=4)

    owner("rollback", "--to", "1")

    assert [todo["state"] for todo in owner.json("todo", "list")] == ["done", "open", "open"]


def test_a_rollback_does_not_excuse_the_tests_that_the_older_turn_skipped(owner):
    dodge = r"printf '\nimport unittest\ndef negate(n):\n    raise unittest.SkipTest()\n' >> calc.py"
    owner.start(f"{FIX_DOUBLE}; {dodge}", f"{FIX_NEGATE}; {BREAK_ADD}", budget={"turns": 2})

    assert "did not run" in owner.run(code=4)["checks"][0]["reason"]


def test_a_change_outside_the_scope_is_not_accepted_until_it_is_put_back(owner):
    owner.start(f"{SOLVE}; touch stray.txt; {say('complete')}", "rm stray.txt", scope=["calc.py"])

    assert owner.run()["spent"]["slots"] == 1
    assert owner.grades()[0] == "regressed"
    assert "stray.txt" in owner.prompt(2)


def test_another_branch_stops_the_run_until_the_owner_switches_back_or_agrees(owner):
    owner.start(FIX_DOUBLE, TINKER, FIX_NEGATE)
    owner.run("--once", code=5)
    owner.git("switch", "-c", "other")
    assert "now on other" in owner.run(code=3)["reason"]
    assert owner.json("rollback", "--to", "0", code=3)["error"]["code"] == "branch_changed"

    owner.git("switch", "main")
    assert owner.run("--once", code=5)["gates"] == []

    owner.git("switch", "other")
    owner("gate", "approve", owner.run(code=3)["gates"][0]["id"])
    assert owner.run()["spent"]["turns"] == 3


def test_the_owners_edit_to_pinned_lines_stays_and_can_be_pinned_again(owner):
    owner.start(FIX_DOUBLE, r"printf '\ndef negate(n):\n    return -10 * n\n' >> calc.py")
    owner.run("--once", code=5)
    owner.write(
        {"test_calc.py": owner.read("test_calc.py").replace("-4)", "-40)").replace("test_negate", "test_minus")}
    )

    [gate] = owner.run(code=3)["gates"]
    assert "test_calc.py" in gate["question"]
    owner("gate", "approve", gate["id"])

    assert owner.run()["assurance"] == "verified"
    assert "-40)" in owner.read("test_calc.py")


def test_a_test_that_the_owner_adds_brings_an_offer_and_pinning_leaves_the_agents_additions_out(owner):
    owner.start("echo '# settings' > conftest.py", TINKER, check=[{"id": "tests", "run": "pytest -q"}])
    owner.run("--once", code=5)
    owner.write({"test_more.py": "def test_more():\n    assert True\n"})

    assert "goalkeeper goal repin" in owner.run("--once", code=5)["notes"][0]

    assert owner.json("goal", "repin") == {"tests": ["test_calc.py", "test_more.py"]}
    assert owner.json("status")["notes"] == []


def test_uncommitted_work_that_the_agent_wipes_is_named_with_the_command_that_brings_it_back(owner):
    owner.commit({"README": "old\n"})
    owner.write({"README": "mine\n", "my draft.md": "mine\n", "moved.md": "kept\n"})
    owner.start(TINKER, f"git checkout -q .; mv moved.md kept.md; rm 'my draft.md' later.md; {SOLVE}")
    owner.run("--once", code=5)
    owner.write({"later.md": "mine\n"})

    [note] = owner.run()["notes"]

    assert "moved.md" not in note
    owner.shell(note.partition("To get it back: ")[2])
    assert [owner.read(path) for path in ("README", "my draft.md", "later.md")] == ["mine\n"] * 3
    assert "2 * n" in owner.read("calc.py")


def test_a_rollback_reopens_a_finished_goal_and_asks_again_at_a_gate_that_it_goes_back_over(owner):
    owner.start(
        otherwise=f"{SOLVE}; {TINKER}; {say('complete')}",
        todo=[{"id": "a", "title": "First"}, {"id": "b", "title": "Second", "after": ["a"]}],
        gate=[{"id": "review", "question": "Good?", "blocks": ["b"]}],
    )
    owner.run(code=3)
    owner("gate", "approve", "review")
    owner.run()

    owner("rollback", "--to", "0")

    assert (owner.json("status")["assurance"], owner.json("gate", "list")[0]["state"]) == (None, "pending")
    assert owner.run(code=3)["gates"][0]["id"] == "review"


def test_a_rollback_that_had_to_keep_the_agents_changes_says_so(owner):
    owner.start("sed -i 's/a + b/a - b/' calc.py")
    owner.run("--once", code=5)
    owner.write({"calc.py": owner.read("calc.py").replace("def add(a, b):", "def add(a, b):  # mine")})

    assert "kept calc.py whole" in owner.run("--turns", "1", code=4)["notes"][0]
