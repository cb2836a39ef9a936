"""A proof has to be about the goal, and a todo is proved by its own tests."""

from support.owner import FIX_DOUBLE, FIX_NEGATE, SOLVE, by_todo, say, todo
from support.statistics_project import ADD_MEDIAN, DONE, DRAFT_MEDIAN, PYTEST, change, steps, write

LONG_RED = {"tests/test_old.py": "import stats\n\n\ndef test_long_red():\n    assert stats.total([]) is None\n"}
FAILS_AT_FIRST = """\
import os


def test_by_chance():
    with open(os.environ["OUTBOX"] + "/runs", "a+") as runs:
        runs.write("x")
        assert runs.tell() not in (1, 2, 4, 5)
"""


def test_a_flaky_test_that_failed_at_the_start_proves_nothing(stats, owner):
    owner.commit({"tests/test_chance.py": FAILS_AT_FIRST})
    stats.start(otherwise=steps("echo nothing > useful.txt", DONE))

    gate = stats.run_to_question()

    assert "test_by_chance can also pass on the tree that the goal began with" in gate["question"]
    assert owner.todos() == {"goal": "reported"}
    assert stats.approve()["assurance"] == "approved"


def test_a_stall_names_the_red_tests_and_one_command_sets_them_aside(owner):
    owner.start(steps(FIX_DOUBLE, DONE), otherwise=DONE)

    status = owner.run(code=3)

    assert "Still failing: test_calc.py::Calc::test_negate." in status["gates"][0]["question"]
    assert "goalkeeper check set-aside" in status["next"]
    assert owner.json("check", "set-aside", "test_nothing", code=2)["error"]["code"] == "unknown_id"
    status = owner.json("check", "set-aside")
    assert (status["assurance"], status["checks"][0]["proof_tests"]) == (
        "verified",
        ["test_calc.py::Calc::test_double"],
    )
    assert "Red before the goal began, and set aside: test_calc.py::Calc::test_negate." in status["notes"]


def test_under_a_found_command_mending_an_old_red_test_is_no_proof(stats, owner):
    owner.commit(LONG_RED)
    mend = change(
        "stats.py", "def total(values):\n    return sum(values)", "def total(values):\n    return sum(values) or None"
    )
    stats.start(steps(mend, DONE), check=[{"id": "tests", "run": PYTEST, "found": True}])

    assert stats.run_to_question()["acceptance"]["red_already"] == ["tests/test_old.py::test_long_red"]
    assert stats.approve()["assurance"] == "approved"


def test_a_long_red_test_does_not_keep_a_drafted_goal_from_finishing(stats, owner):
    owner.commit(LONG_RED)
    stats.start_drafting(DRAFT_MEDIAN, steps(ADD_MEDIAN, DONE))

    assert "tests/test_old.py::test_long_red" in stats.run_to_question()["context"]
    assert stats.approve()["assurance"] == "verified"


def test_where_there_are_no_tests_the_agents_own_need_the_owner(stats, owner):
    owner.git("rm", "-rq", "tests")
    owner.commit()
    test = write("test_median.py", "import stats\ndef test_it():\n    assert stats.median([1, 2, 3]) == 2\n")
    stats.start(steps(ADD_MEDIAN, test, DONE))

    assert [each["name"] for each in stats.run_to_question()["acceptance"]["offered"]] == ["test_median.py::test_it"]
    assert stats.approve()["assurance"] == "verified"


def two_todos(owner, **scripts):
    todos = [todo("double", checks=["tests"]), todo("negate", checks=["tests"], after=["double"])]
    gate = {"id": "go", "question": "Go on?", "blocks": ["negate"]}
    return {"otherwise": by_todo(**scripts), "todo": todos, "gate": [gate]}


def test_a_todo_that_shares_a_check_closes_on_its_own_tests(owner):
    owner.start(**two_todos(owner, double=steps(FIX_DOUBLE, DONE), negate=steps(FIX_NEGATE, DONE)))

    assert [gate["id"] for gate in owner.run(code=3)["gates"]] == ["go"]
    assert owner.todos() == {"double": "verified", "negate": "blocked"}
    assert "Do negate</todo> It waits for the owner's approval: do not do it" in owner.prompt(1)
    owner("gate", "approve", "go")
    assert owner.run()["assurance"] == "verified"


def test_it_lands_from_a_lane_though_the_shared_check_still_fails(owner):
    owner.start(**two_todos(owner, double=steps(FIX_DOUBLE, DONE), negate=SOLVE), agents=1)

    owner.run(code=3)

    assert owner.todos() == {"double": "verified", "negate": "blocked"}


def test_saying_complete_is_not_enough_and_the_next_prompt_says_why(owner):
    owner.start(**two_todos(owner, double=say("complete")))

    owner.run("--once", code=5)
    owner.run("--once", code=5)

    assert "Its `complete` was refused: no test that failed in tests newly passes." in owner.prompt(2)


def test_the_prompt_gives_a_repeated_traceback_once_and_what_a_revision_changed(stats, owner):
    deep = "def mean(values):\n    first = 1\n    second = 2\n    raise NotImplementedError('the same everywhere')\n"
    tests = "from stats import mean\n" + "".join(f"def test_{n}():\n    assert mean([{n}])\n" for n in range(8))
    owner.commit({"stats.py": deep, "tests/test_stats.py": tests})
    stats.start()
    owner.revise(objective="Make mean() work.")

    owner.run("--once", code=None)

    assert owner.prompt(1).count("second = 2") == 1
    assert '- objective = "Make the calculator work."\n+ objective = "Make mean() work."' in owner.prompt(1)
