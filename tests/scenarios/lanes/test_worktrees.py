"""Parallel agents, and the merge queue."""

import shutil

import pytest

from support.killing import run_until_killed_after
from support.owner import (
    FINISH_TODO,
    FIX_DOUBLE,
    FIX_NEGATE,
    HANG,
    SOLVE,
    UNITTEST,
    by_todo,
    meeting,
    need_wall,
    say,
    todo,
)

DONE = say("complete")


def on_branch(owner, path):
    return owner.git("show", f"goalkeeper/g:{path}")


def test_three_agents_work_at_once_and_the_checkout_is_left_alone(owner, wall):
    owner.write({"mine.txt": "not committed\n"})
    check = [{"id": "all", "run": "test -e a.txt -a -e b.txt -a -e c.txt"}]
    owner.start(otherwise=f"{meeting(3)}; {FINISH_TODO}", wall=wall, check=check, todo=[todo(name) for name in "abc"])
    before = owner.git("status", "--porcelain", "--branch")

    status = owner.run("--agents", "3")

    assert (status["assurance"], status["branch"], status["spent"]["turns"]) == ("verified", "goalkeeper/g", 3)
    assert owner.git("status", "--porcelain", "--branch") == before
    assert sorted(owner.git("log", "-3", "--format=%s", "goalkeeper/g").splitlines()) == ["Do a", "Do b", "Do c"]
    assert "mine.txt" not in owner.git("ls-tree", "--name-only", "goalkeeper/g")
    assert len(owner.git("worktree", "list").splitlines()) == 1
    owner("verify")
    owner("store", "check")


def test_a_conflict_goes_back_to_its_lane_as_work(owner):
    first = f'{meeting(2)}; echo "$GOALKEEPER_TODO" > shared.txt'
    agent = f"""case $GOALKEEPER_TURN in 1|2) {first};; 3) ;; *) printf 'a\\nb\\n' > shared.txt;; esac; {DONE}"""
    owner.start(
        otherwise=agent, check=[{"id": "c", "run": "test -e shared.txt"}], todo=[todo("a"), todo("b")], agents=2
    )

    owner.run()

    assert "conflicts with the branch in shared.txt" in owner.prompt(3)
    assert "conflict markers are left" in owner.prompt(4)
    assert on_branch(owner, "shared.txt") == "a\nb\n"


def test_work_that_passes_alone_and_fails_when_merged_does_not_land(owner):
    checks = [{"id": "apart", "run": "! test -e a.txt -a -e b.txt"}, {"id": "made", "run": "test -e fixed"}]
    mend = f'rm "$GOALKEEPER_TODO.txt"; touch fixed; {DONE}'
    agent = f'if [ "$GOALKEEPER_TURN" -le 2 ]; then {meeting(2)}; {FINISH_TODO}; else {mend}; fi'
    owner.start(otherwise=agent, check=checks, todo=[todo("a"), todo("b")], agents=2)

    owner.run()

    assert "merged with the branch, it fails" in owner.prompt(3)
    assert len(owner.events("lane_landed")) == 2
    assert not {"a.txt", "b.txt"} <= set(owner.git("ls-tree", "--name-only", "goalkeeper/g").split())


def test_one_agent_in_a_worktree_lands_each_good_turn_with_an_editable_install(owner, wall):
    owner.shell("mkdir src; git mv calc.py src; python -m venv --without-pip .venv")
    next(owner.repo.glob(".venv/lib/*/site-packages")).joinpath("calc.pth").write_text(f"{owner.repo / 'src'}\n")
    owner.commit({".gitignore": ".venv/\n"})
    tests = f".venv/bin/{UNITTEST}"
    agent = owner.agent(f"cd src; {FIX_DOUBLE}", f"cd src; {FIX_NEGATE}; cd ..; {tests}")
    line = ("Fix it", "-g", "g", "--check", tests, "--command", agent, "--worktree", "--wall", wall)

    owner.run(*line, "--once", code=5)
    assert "2 * n" in on_branch(owner, "src/calc.py")

    assert owner.run(*line)["assurance"] == "verified"
    assert "OK" in owner.turn(2).attempts[0].log
    assert owner.git("status", "--porcelain") == ""

    owner("rollback", "--to", "1")
    assert "return -n" not in on_branch(owner, "src/calc.py")


def test_a_worktree_deleted_mid_run_gives_a_clear_error_and_a_free_lease_and_no_fall_back(owner, wall):
    owner.start(f'[ "$GOALKEEPER_ATTEMPT" = 2 ] || {{ {HANG}; }}; {SOLVE}', agents=1, wall=wall)
    untouched = owner.read("calc.py")
    runner = owner.spawn("run")
    owner.wait_for_agent()

    shutil.rmtree(next(owner.state.glob("workspaces/*/lanes/g/todo-goal/work/repo")))

    assert "was deleted during turn 1" in owner.finish(runner, code=3).stderr
    assert owner.todos() == {"goal": "open"}
    assert owner.run()["assurance"] == "verified"
    assert owner.read("calc.py") == untouched


@pytest.mark.parametrize("event", ["lane_opened", "lane_offered", "lane_rebased", "lane_landed"])
def test_a_kill_anywhere_in_the_merge_queue_loses_and_repeats_nothing(owner, event):
    check = [{"id": "both", "run": "test -e a.txt -a -e b.txt"}]
    owner.start(otherwise=f"{meeting(2)}; {FINISH_TODO}", check=check, todo=[todo("a"), todo("b")], agents=2)
    run_until_killed_after(owner, event)

    owner.run()

    assert sorted(owner.git("log", "--format=%s", "main..goalkeeper/g").splitlines()) == ["Do a", "Do b"]


def test_a_lane_that_asks_keeps_its_work_while_the_others_land(owner):
    ask = f"""if [ -e draft ]; then {FINISH_TODO}; else touch draft; {say("ask", question="May I?")}; fi"""
    owner.start(
        otherwise=by_todo(a=ask), check=[{"id": "c", "run": "test -e draft"}], todo=[todo("a"), todo("b")], agents=2
    )

    [gate] = owner.run(code=3)["gates"]
    assert "draft" not in owner.git("ls-tree", "--name-only", "goalkeeper/g")

    owner("gate", "approve", gate["id"])
    assert owner.run()["spent"]["turns"] == 3


def test_cancelling_removes_the_worktrees_and_keeps_the_branch(owner):
    owner.start(FIX_DOUBLE, agents=1)
    owner.run("--once", code=5)
    assert owner.json("quota", "should-run")["decision"] == "run"

    owner("goal", "cancel")

    assert len(owner.git("worktree", "list").splitlines()) == 1
    assert "2 * n" in on_branch(owner, "calc.py")


def test_a_lane_can_commit_and_cannot_touch_the_owners_stash_or_branches(owner):
    need_wall()
    owner.shell("echo wip > draft; git stash -uq; git branch old")
    refs = owner.git("for-each-ref", "refs/stash", "refs/heads/main", "refs/heads/old")
    meddle = "git stash pop; git branch -D old; git update-ref refs/heads/main HEAD"
    owner.start(f"{SOLVE}; git commit -qam mine && echo committed; {meddle}; true", agents=1)

    owner.run()

    assert "committed" in owner.turn(1).attempts[0].log.splitlines()
    assert owner.git("for-each-ref", "refs/stash", "refs/heads/main", "refs/heads/old") == refs


def test_an_action_runs_as_the_owner_last_pinned_it_and_its_changes_reach_the_branch(owner):
    owner.script("tools/bump.sh", "echo old > VERSION")
    bump = todo("bump", after=["a"], action="tools/bump.sh", readback="test -s VERSION")
    owner.start(
        f"{SOLVE}; {DONE}", todo=[todo("a"), bump], gate=[{"id": "go", "question": "?", "blocks": ["bump"]}], agents=1
    )
    owner.run(code=3)
    owner.script("tools/bump.sh", "echo new > VERSION")
    owner("gate", "approve", "go")
    assert owner.run(code=3)["error"]["code"] == "script_changed"

    owner("goal", "repin")
    owner("gate", "approve", "go")

    assert owner.run()["assurance"] == "verified"
    assert on_branch(owner, "VERSION") == "new\n"


def test_a_wrong_test_is_corrected_in_the_checkout_and_the_printed_merge_works(owner):
    owner.write({"calc.py": owner.read("calc.py") + "# not committed\n"})
    owner.start(FIX_DOUBLE, r"printf '\ndef negate(n):\n    return -10 * n\n' >> calc.py", agents=1)
    owner.run("--once", code=5)
    owner.write({"test_calc.py": owner.read("test_calc.py").replace("-4)", "-40)")})

    owner("goal", "repin")

    owner.shell(owner.run()["notes"][0].partition("To take it: ")[2])
    owner.shell(UNITTEST)


def test_a_rollback_keeps_what_that_turn_landed(owner):
    second = f"until git -C {owner.repo} cat-file -e goalkeeper/g:a.txt 2>/dev/null; do sleep 0.05; done"
    agent = by_todo(a=f"{meeting(2)}; {FINISH_TODO}", b=f"{meeting(2)}; {second}; {FINISH_TODO}")
    owner.start(otherwise=agent, check=[{"id": "c", "run": "test -e b.txt"}], todo=[todo("a"), todo("b")], agents=2)
    owner.run()

    owner("rollback", "--to", "1")

    assert owner.git("log", "--format=%s", "main..goalkeeper/g") == "Do a\n"
    assert owner.todos() == {"a": "reported", "b": "open"}
