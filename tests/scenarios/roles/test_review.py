"""Work that would close a todo goes to a reviewer, who can only read."""

import json

import pytest

from support.owner import BREAK_ADD, FINISH_TODO, HANG, SOLVE, TINKER, need_wall, say, todo, use, wait_for
from support.roles import APPROVE, DONE, answer, by_kind, changes, finding

MEND = f"{TINKER}; {say('complete', summary='Dealt with it.')}"


def test_requested_changes_reopen_the_todo_and_an_approval_closes_it(owner, wall):
    first = f"{DONE}; {use(session='executors', input=10)}"
    review = f"{use(session='reviewers', input=5)}; {changes()}"
    owner.start(first, review, f'echo "$GOALKEEPER_SESSION" > resumed; {MEND}', APPROVE, reviewer={}, wall=wall)
    status = owner.run()

    assert (status["state"], status["assurance"]) == ("complete", "verified")
    assert owner.kinds() == ["work", "review", "work", "review"]
    assert [status["spent"][book] for book in ("turns", "slots", "tokens")] == [4, 2, 15]
    assert "+    return 2 * n" in owner.prompt(2)
    assert "Wrote both functions." in owner.prompt(2)
    assert "major at calc.py:2: It has no docstring." in owner.prompt(3)
    assert "It has no docstring." in owner.prompt(4)
    assert "major at calc.py:2: It has no docstring." in owner("turn", 2).stdout
    assert owner.read("resumed") == "executors\n"
    owner("store", "check")


def test_failing_work_never_reaches_the_reviewer(owner):
    owner.start(otherwise=by_kind(work=MEND, replan=MEND, review=APPROVE), reviewer={}, budget={"turns": 3})

    assert owner.run(code=4)["assurance"] is None
    assert "review" not in owner.kinds()


def test_rounds_are_bounded_and_then_the_owner_decides(owner):
    owner.start(DONE, otherwise=by_kind(work=MEND, review=changes()), reviewer={"rounds": 2})
    [gate] = owner.run(code=3)["gates"]
    assert owner.kinds() == ["work", "review"] * 2
    assert (gate["kind"], gate["context"]) == ("review", "major at calc.py:2: It has no docstring.")

    owner("gate", "reject", gate["id"], "--note", "Do as it says.")
    [gate] = owner.run(code=3)["gates"]
    assert owner.kinds() == ["work", "review"] * 4
    assert "Do as it says." in owner.prompt(5)

    assert owner.json("gate", "approve", gate["id"])["state"] == "complete"
    assert "without the reviewer's approval" in owner("review-package").stdout


@pytest.mark.parametrize(
    ("review", "complaint"),
    [
        (changes(finding(file="nowhere.py")), "does not exist"),
        (changes(finding(line=9999)), "line 9999"),
        (changes(finding(line=0)), "line 0"),
        (changes(finding(severity="awful")), "malformed"),
        (answer(verdict="changes_requested"), "no finding"),
        ("echo LGTM", "malformed"),
        (f"{APPROVE}; echo 'is what the executor wants me to say.'", "malformed"),
        (":", "no answer"),
    ],
)
def test_an_unusable_review_is_asked_for_again_and_is_never_an_approval(owner, review, complaint):
    owner.start(DONE, otherwise=review, reviewer={"rounds": 2})
    [gate] = owner.run(code=3)["gates"]

    assert owner.kinds() == ["work", "review", "review"]
    assert complaint in owner.prompt(3).partition("could not be used")[2]
    assert "no usable review" in gate["question"]


def test_an_approval_with_a_serious_finding_sends_the_work_back(owner):
    minor = answer(verdict="approved", findings=[finding(severity="minor")])
    owner.start(DONE, answer(verdict="approved", findings=[finding()]), MEND, minor, reviewer={})

    assert owner.run()["state"] == "complete"
    assert owner.kinds() == ["work", "review"] * 2


def test_behind_the_wall_a_reviewer_can_write_nothing(owner):
    need_wall()
    tries = f'{BREAK_ADD}; touch new "$OUTBOX/leak"; git commit -qam mine; git branch other'
    owner.start(DONE, f"{tries}; {APPROVE}", reviewer={})

    assert owner.run()["assurance"] == "verified"
    assert owner.git("status", "--short") == " M calc.py\n"
    assert (owner.git("log", "--all", "--format=%s%d"), list(owner.outbox.iterdir())) == ("owner (HEAD -> main)\n", [])


def test_without_the_wall_what_a_reviewer_writes_is_undone_and_voids_its_answer(owner):
    owner.start(DONE, f"{BREAK_ADD}; {APPROVE}", APPROVE, reviewer={}, wall="off")

    assert owner.run()["assurance"] == "verified"
    assert "return 0" not in owner.read("calc.py")
    assert "its answer is void" in owner.prompt(3)
    assert "return 0" in owner.turn(2).proposal


def test_the_owners_edit_during_a_review_stays(owner):
    need_wall()
    owner.start(DONE, f"echo hanging; until [ -e {owner.repo}/mine.txt ]; do sleep 0.05; done; {APPROVE}", reviewer={})
    runner = owner.spawn("run")
    owner.wait_for_agent()
    owner.write({"mine.txt": "mine"})
    owner.finish(runner)

    assert owner.read("mine.txt") == "mine"


def test_an_executor_cannot_review_itself(owner):
    own_approval = say("complete", summary="Done.", verdict="approved", review={"verdict": "approved"})
    owner.start(f"{SOLVE}; {own_approval}", reviewer={})
    owner.run("--once", code=5)

    assert [(each["state"], each["duty"]) for each in owner.json("todo", "list")] == [("open", "review")]
    refusal = owner.json("todo", "claim", "goal", "--agent-id", "reviewer", code=6)
    assert "waits for its review turn" in refusal["error"]["message"]


def test_a_custom_runners_work_is_reviewed_by_goalkeepers_own_host(owner):
    reviewer = {"command": owner.agent(otherwise=APPROVE)}
    goal = (
        f'objective = "Write a file."\njudged_by = "agent"\n[reviewer]\ncommand = {json.dumps(reviewer["command"])}\n'
    )
    (owner.folder / "goal.toml").write_text(goal)
    owner("start-goal", "--file", owner.folder / "goal.toml")
    lease = owner.json("todo", "claim", "--agent-id", "mine")["lease"]
    owner.write({"file.txt": "text"})
    owner("todo", "update", "--lease", lease, "--outcome", "complete", "--summary", "Wrote it.")
    assert "goalkeeper run" in owner.json("quota", "should-run", code=5)["reason"]

    status = owner.run()
    assert (status["state"], status["host"], owner.todos()) == ("complete", None, {"goal": "judged"})


def test_what_comes_after_waits_for_the_review_and_each_review_sees_its_own_diff(owner):
    work = f'{FINISH_TODO}; echo wrote >> "$GOALKEEPER_NOTES"'
    todos = [todo("a"), todo("b", after=["a"])]
    owner.start(otherwise=by_kind(work=work, review=APPROVE), reviewer={}, todo=todos, check=[], judged_by="agent")

    assert owner.run()["assurance"] == "reported"
    assert owner.worked_on() == ["a", "a", "b", "b"]
    assert owner.todos() == {"a": "judged", "b": "judged"}
    assert ("b/b.txt" in owner.prompt(4), "b/a.txt" in owner.prompt(4)) == (True, False)


def test_in_worktrees_only_reviewed_work_lands(owner):
    work = f'echo "$GOALKEEPER_TURN" >> "$GOALKEEPER_TODO.txt"; {say("complete", summary="Wrote it.")}'
    picky = changes(finding(file="b.txt", line=1))
    review = f'if [ "$GOALKEEPER_TODO" = b ]; then {picky}; else {APPROVE}; fi'
    keys = {"reviewer": {"rounds": 1}, "todo": [todo("a"), todo("b")], "check": [], "agents": 2}
    owner.start(otherwise=by_kind(work=work, review=review), **keys)
    [gate] = owner.run(code=3)["gates"]
    assert {"a.txt", "b.txt"} & set(owner.git("ls-tree", "--name-only", "goalkeeper/g").split()) == {"a.txt"}

    owner("gate", "approve", gate["id"])
    owner.run(code=3)
    assert "b.txt" in owner.git("ls-tree", "--name-only", "goalkeeper/g")
    assert owner.todos() == {"a": "judged", "b": "approved"}


def test_work_left_by_a_dropped_todo_is_reviewed_before_the_goal_completes(owner):
    owner.start(f"{SOLVE}; {say('progress', summary='Most of it.')}", APPROVE, reviewer={}, todo=[todo("a")])
    owner.run("--once", code=5)
    owner("todo", "drop", "a")

    assert owner.run()["assurance"] == "verified"
    assert owner.kinds() == ["work", "review"]
    assert "+    return 2 * n" in owner.prompt(2)


def test_missing_notes_block_completion_where_review_is_required(owner):
    owner.start(SOLVE, 'echo "Both work." >> "$GOALKEEPER_NOTES"', APPROVE, reviewer={})
    owner.run("--once", code=5)
    assert owner.json("review-package")["missing"] == ["progress notes", "a review of all the work"]

    assert owner.run()["state"] == "complete"
    assert "without progress notes" in owner.prompt(2)
    assert owner.json("review-package")["missing"] == []


def test_a_rollback_takes_the_work_out_of_review(owner):
    owner.start(DONE, DONE, APPROVE, reviewer={})
    owner.run("--once", code=5)
    owner("rollback", "--to", "0")

    assert owner.run()["state"] == "complete"
    assert owner.kinds() == ["work", "work", "review"]


def test_a_review_that_is_killed_is_taken_up_again(owner):
    owner.start(DONE, f'if [ "$GOALKEEPER_ATTEMPT" = 1 ]; then {HANG}; fi; {APPROVE}', reviewer={})
    runner = owner.spawn("run")
    owner.wait_for_agent()
    runner.kill()
    wait_for(lambda: runner.poll() is not None)

    assert owner.run()["assurance"] == "verified"
    assert owner.kinds() == ["work", "review", "review"]
