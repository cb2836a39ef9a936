"""Reading what was done overnight, taking it, asking for a change, and going back and forth."""

import pytest

from support.owner import FINISH_TODO, FIX_DOUBLE, FIX_NEGATE, HANG, SOLVE, TINKER, by_todo, say, todo, use
from support.statistics_project import ADD_MEDIAN, DONE, DRAFT_MEDIAN, Statistics, steps

TWO_TODOS = {"todo": [todo("a"), todo("b", after=["a"])], "otherwise": f"{SOLVE}; {FINISH_TODO}"}


def test_the_latest_goal_is_meant_and_its_change_leaves_out_the_owners_edits(owner):
    owner.start(FIX_DOUBLE, f"{FIX_NEGATE}; {TINKER}")
    owner.run("--once", code=5)
    owner.write({"mine.txt": "An edit between turns.\n"})
    owner.run()
    owner.start(f"echo new > new.txt; {say('complete')}", id="later", judged_by="agent")
    owner.run()

    assert [owner.json("status", *flag)["changed_files"] for flag in ([], ["-g", "g"])] == [
        ["new.txt"],
        ["calc.py", "helpers.py"],
    ]
    for words in (["status"], ["status", "--all"]):
        assert "2 files: calc.py, helpers.py" in owner(*words).stdout.partition("Finished in the last day")[2]
    assert "helpers.py | 1 +" in owner("diff", "--stat", "-g", "g").stdout
    owner.shell("goalkeeper diff -g g | git apply -R")
    assert owner.git("status", "--short").split() == ["??", "mine.txt", "??", "new.txt"]


def test_a_branch_lands_as_one_commit_of_the_owners_around_their_uncommitted_work(owner):
    owner.write({"test_calc.py": owner.read("test_calc.py") + "# uncommitted before the goal\n"})
    owner.start(f"{FIX_DOUBLE}; git commit -qam 'Fix double'", f"{FIX_NEGATE}; git commit -qam 'Fix negate'")
    owner.run("--worktree")
    owner.shell("echo 1 > other.txt; git add other.txt; git commit -qm meanwhile other.txt; echo 2 > other.txt")

    assert [owner.json("land", "--squash")["conflicts"] for _ in range(2)] == [[], []]

    assert owner.git("log", "--format=%an: %s").splitlines() == [
        "Owner: Make the calculator work.",
        "Owner: meanwhile",
        "Owner: owner",
    ]
    assert owner.git("log", "-1", "--format=%b").split("\n")[:2] == ["- Fix double", "- Fix negate"]
    assert owner.git("status", "--short").splitlines() == [" M other.txt", " M test_calc.py"]
    assert "return -n" in owner.read("calc.py")


def test_a_complete_goal_is_reopened_with_its_context_and_the_old_proof_does_not_cover_the_change(owner):
    owner.start(f"{SOLVE}; {say('complete', summary='Both are in calc.py.')}", f"{TINKER}; {say('complete')}")
    assert owner.json("goal", "reopen", "Sooner.", code=6)["error"]["code"] == "not_complete"
    owner.run()

    for _ in range(2):
        owner("goal", "reopen", "Put the helpers in a file of their own.", "--key", "once")
    [question] = owner.run(code=3)["gates"]

    for told in ("Put the helpers in a file of their own.", "Make the calculator work.", "Both are in calc.py."):
        assert told in owner.prompt(2)
    assert "no check covers change-1" in question["question"]
    status = owner.json("gate", "approve", question["id"])
    assert (status["assurance"], status["version"], status["spent"]["turns"]) == ("approved", 2, 2)


def test_one_turn_is_undone_and_the_later_ones_stay(owner):
    owner.start(FINISH_TODO, **TWO_TODOS)
    owner.run()

    assert owner.json("undo", "7", code=2)["error"]["hint"] == "These turns changed files: 1, 2."
    assert owner.json("undo", "1")["files"] == ["a.txt"]

    assert owner.todos() == {"a": "open", "b": "reported"}
    assert owner.json("diff")["files"] == ["b.txt", "calc.py"]
    owner("rollback", "--to", "2")
    assert (owner.json("status")["state"], owner.read("a.txt")) == ("complete", "1\n")


def test_a_turn_that_later_ones_built_on_is_not_undone(owner):
    owner.start(TINKER, f"{TINKER}; {SOLVE}")
    owner.run()

    assert "helpers.py" in owner.json("undo", "1", code=6)["error"]["message"]
    assert owner.json("status")["assurance"] == "verified"


def test_rolling_back_shows_the_tree_as_it_is_and_rolling_forward_costs_no_turn(owner):
    owner.start(**TWO_TODOS)
    owner.run()

    owner("rollback", "--to", "0")
    [check] = owner.json("status")["checks"]
    assert (check["state"], check["passed"], owner.todos()) == ("fail", 1, {"a": "open", "b": "blocked"})

    owner("rollback", "--to", "2")
    status = owner.json("status")
    assert (status["assurance"], status["spent"]["turns"]) == ("verified", 2)
    owner("rollback", "--to", "1")
    assert owner.todos() == {"a": "reported", "b": "open"}
    owner("store", "check")


def test_each_of_two_lines_of_work_has_its_own_todos(owner):
    owner.start(todo=[todo("a"), todo("b"), todo("c")], otherwise=FINISH_TODO)
    owner.run("--once", code=5)
    owner("rollback", "--to", "0")
    owner("todo", "edit", "b", "--priority", "9")
    owner.run("--once", code=5)

    finished = []
    for turn in ("1", "2"):
        owner("rollback", "--to", turn)
        finished.append([name for name, state in owner.todos().items() if state != "open"])

    assert finished == [["a"], ["b"]]


def test_rolling_forward_brings_back_what_drafted_tests_had_shown(owner):
    stats = Statistics(owner)
    stats.start_drafting(DRAFT_MEDIAN, steps(ADD_MEDIAN, DONE))
    stats.run_to_question()
    stats.approve()

    owner("rollback", "--to", "0")
    assert owner.json("status")["state"] == "active"
    owner("rollback", "--to", "2")

    status = owner.json("status")
    assert (status["assurance"], status["spent"]["turns"]) == ("verified", 2)


def test_a_proposal_goes_with_the_work_that_is_rolled_back(owner):
    owner.start(f"{FIX_DOUBLE}; sed -i 's/negate(4), -4/negate(4), None/' test_calc.py")
    assert len(owner.run("--once", code=5)["optional_gates"]) == 1

    owner("rollback", "--to", "0")

    assert owner.json("gate", "list") == []


def test_the_owners_pause_costs_no_turn_and_its_tokens_count(owner):
    owner.start(f"{use(output=7)}; {HANG}", budget={"turns": 1})
    for _ in range(2):
        running = owner.spawn("run")
        owner.wait_for_agent()
        owner("goal", "pause")
        owner.finish(running, code=3)
        owner("goal", "resume")

    status = owner.json("status")
    assert (status["state"], status["charged"]["turns"], status["charged"]["tokens"]) == ("active", 0, 14)
    assert status["spent"]["turns"] == 2


def test_nothing_lands_over_the_owners_change_to_the_same_lines(owner):
    owner.start(f"echo new > new.txt; {FIX_DOUBLE}; {FIX_NEGATE}")
    owner.run("--worktree")
    owner.write({"calc.py": "mine = 1\n"})
    before = owner.git("rev-parse", "HEAD")

    assert "same lines in calc.py" in owner("land", code=6).stderr

    assert (owner.git("rev-parse", "HEAD"), owner.git("status", "--short")) == (before, " M calc.py\n")


def test_an_undo_and_a_rollback_of_the_branch_land_too(owner):
    owner.commit({"list": "a\n" + "\n" * 9 + "b\n"})
    owner.start("sed -i s/a/A/ list", f"sed -i s/b/B/ list; {FIX_DOUBLE}; {FIX_NEGATE}")
    owner.run("--worktree")
    assert ("on your branch" in owner("land").stdout, "already" in owner("land").stdout) == (True, True)

    owner("undo", "1")
    owner("land")
    assert (owner.read("list").split(), owner.git("log", "-1", "--format=%s").strip()) == (["a", "B"], "Undo turn 1")

    owner("rollback", "--to", "0")
    assert "yours to commit: changed calc.py, list." in owner("land").stdout
    assert owner.read("list").split() == ["a", "b"]


def test_no_commit_of_an_agents_work_closes_an_issue_or_skips_ci(owner):
    commit = "git commit -qam 'Fixes #7 [skip ci]' -m 'Closes:  a/b#8' -m 'Thanks: a@b.test'"
    owner.start(f"{FIX_DOUBLE}; {commit}; {FIX_NEGATE}", objective="Resolve #9")
    owner.run("--worktree")

    assert owner.git("log", "-2", "--format=%B", "goalkeeper/g").split() == (
        [
            "Resolve",
            "item",
            "#9",
            "Fixes",
            "item",
            "#7",
            "(skip",
            "ci)",
            "Closes",
            "item",
            "a/b#8",
            "Thanks:",
            "a@b.test",
        ]
    )


def test_the_status_offers_a_branch_only_until_it_has_landed(owner):
    owner.start(f"echo new > new.txt; {FIX_DOUBLE}", FIX_NEGATE)
    owner.run("--worktree")
    assert "To take it" in owner("status").stdout
    assert "The work breaks nothing when merged" in owner("history").stdout

    owner("land", "--squash")

    assert owner.json("status")["notes"] == ["The branch's work has landed in your checkout."]
    owner("rollback", "--to", "1")
    assert "has landed" not in owner("status").stdout


@pytest.mark.parametrize("words", [("rollback", "--to", "0"), ("undo", "1")])
def test_going_back_on_a_branch_says_that_the_checkout_keeps_what_has_landed(owner, words):
    owner.start(f"echo new > new.txt; {SOLVE}")
    assert owner.run("--worktree")["next"] == ["goalkeeper land", "goalkeeper diff"]
    owner("land")
    assert owner.json("status")["next"] == ["goalkeeper diff"]

    told = owner(*words).stdout

    behind = "Your checkout still has the work as you last landed it. To bring the change over: goalkeeper land"
    notes = owner.json("status")["notes"]
    assert ("on branch goalkeeper/g" in told, behind in told, behind in notes) == (True, True, True)
    assert "The files are as" not in " ".join(notes)
    if words[0] == "rollback":
        assert "yours to commit: changed calc.py; deleted new.txt." in owner("land").stdout


def test_land_says_where_the_work_is_while_none_has_reached_the_branch(owner):
    owner.start(otherwise=by_todo(a="echo 1 > a.txt", b=":"), todo=[todo("a"), todo("b")], agents=2)
    owner.run("--once", code=5)

    nothing, unfinished, see = owner("land").stdout.splitlines()

    assert nothing.startswith("Nothing has reached the branch yet")
    assert unfinished.startswith("Todo a holds unfinished work")
    assert "a.txt" in owner.shell(see.partition("To see it: ")[2])
    assert "has landed" not in owner("status").stdout


def test_a_rollback_to_the_same_turn_offers_no_way_back(owner):
    owner.start(FIX_DOUBLE)
    owner.run("--once", code=5)

    assert "To get it back" not in owner("rollback", "--to", "1").stdout
    assert "turn 1 · made progress" in owner("status").stdout
    assert "To get it back: goalkeeper rollback --to 1" in owner("rollback", "--to", "0").stdout
