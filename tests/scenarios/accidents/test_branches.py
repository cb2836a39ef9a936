"""What reaches a goal's branch, and how the owner takes it."""

import pytest

from support.owner import SOLVE, TESTS, UNITTEST, say, todo


def test_untracked_notes_are_lent_and_reach_no_commit_and_one_command_takes_the_result(owner):
    owner.shell("git rm -q test_calc.py; echo old > README; git add README; git commit -qm less")
    owner.write({"test_calc.py": TESTS, "notes.md": "private\n", "draft.md": "1\n", "README": "mine\n"})
    owner.start(f"cat notes.md; {SOLVE}; git add -A; git commit -qm agent; echo 2 >> draft.md", agents=1)

    [note] = owner.run()["notes"]

    assert owner.turn(1).attempts[0].log == "private\n"
    files = owner.git("ls-tree", "--name-only", "goalkeeper/g").split()
    assert files == ["README", "calc.py", "draft.md", "test_calc.py"]
    assert "notes.md" not in owner.git("log", "--all", "--name-only")

    owner.write({"README": "mine, and more\n"})
    for _ in range(2):
        owner.shell(f"{note.partition('To take it: ')[2]} && {UNITTEST}")
        assert owner.git("stash", "list") == ""
        assert owner.git("log", "-3", "--format=%s") == "Make the calculator work.\nagent\nless\n"
        assert [owner.read(path) for path in ("README", "notes.md", "draft.md")] == [
            "mine, and more\n",
            "private\n",
            "1\n2\n",
        ]


@pytest.mark.parametrize("answer", ["approve", "reject"])
def test_a_branch_that_passes_only_with_untracked_files_offers_to_include_just_those(owner, answer):
    owner.write({"helper.py": "TWO = 2\n", "diary.md": "private\n", "notes.md": "private\n"})
    owner.start(f"{SOLVE}; echo 'import helper' >> calc.py", agents=1)

    [gate] = owner.run(code=3)["gates"]
    assert "untracked files of yours: helper.py." in gate["question"]
    owner("gate", answer, gate["id"])
    status = owner.run()

    files = owner.git("ls-tree", "--name-only", "goalkeeper/g").split()
    assert files == ["calc.py", *["helper.py"] * (answer == "approve"), "test_calc.py"]
    assert (status["assurance"], len(owner.grades())) == ("verified", 1)
    assert any("helper.py" in note for note in status["notes"]) == (answer == "reject")


def test_repairs_that_change_nothing_stall_and_are_never_progress(owner):
    owner.commit({".gitignore": "local.cfg\n"})
    owner.write({"local.cfg": "off\n"})
    check = [{"id": "on", "run": "grep -q on local.cfg"}]
    owner.start(otherwise=f"echo on > local.cfg; touch work; {say('complete')}", check=check, agents=1)

    status = owner.run(code=3)

    assert ([gate["kind"] for gate in status["gates"]], status["assurance"]) == (["stall"], None)
    assert set(owner.grades()[1:]) == {"idle"}
    assert owner.todos()[owner.worked_on()[-1]] == "blocked"
    assert "on the branch these still fail" in owner.prompt(3)


def test_a_chinese_objective_gets_a_branch_that_tells_it_from_the_next(owner):
    objective = "修复计算器里加倍和取负两个函数并且让所有的单元测试都能够顺利通过"

    status = owner.run(objective, "--check", UNITTEST, "--command", owner.agent(SOLVE), "--worktree")

    assert (status["assurance"], status["branch"][:21]) == ("verified", f"goalkeeper/{objective[:10]}")


def test_a_lanes_commits_keep_their_messages_from_turn_to_turn(owner):
    owner.start("echo 1 > a; git add a; git commit -qm First; echo 1 > b", f"{SOLVE}; git commit -qam Second", agents=1)

    owner.run()

    subjects = owner.git("log", "--reverse", "--format=%s", "main..goalkeeper/g").splitlines()
    assert subjects == ["First", "Make the calculator work.", "Second"]


def test_taking_a_branch_removes_nothing_that_the_owner_had_not_committed(owner):
    owner.commit({"list": "a\n", "conf": "password =\n"})
    owner.git("update-index", "--assume-unchanged", "conf")
    owner.write({"notes.md": "private\n", "list": "a\nmine\n", "conf": "password = secret\n"})
    owner.start(f"rm notes.md list; {SOLVE}", agents=1)
    owner.run()

    assert owner.json("land")["conflicts"] == ["list", "notes.md"]

    assert [owner.read(path) for path in ("notes.md", "list")] == ["private\n", "a\nmine\n"]
    assert "secret" not in owner.git("log", "--patch", "goalkeeper/g")
    owner.shell(UNITTEST)


def test_a_branch_can_be_taken_again_after_more_work_on_the_same_lines(owner):
    turns = (f'echo "$GOALKEEPER_TURN" > line; {say("complete")}', f"{SOLVE}; echo 2 > line; {say('complete')}")
    owner.start(*turns, agents=1, todo=[todo("a"), todo("b", after=["a"])])
    owner.run("--once", code=5)
    owner("land")
    assert owner.read("line") == "1\n"
    owner.run()

    assert owner.json("land")["conflicts"] == []
    assert (owner.read("line"), owner.git("status", "--short")) == ("2\n", "")
