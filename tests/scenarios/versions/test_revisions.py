"""The owner revises a goal, and learns what the finished work is still worth."""

import tomllib

import pytest

from goalkeeper.goalfile.reader import read_revision
from goalkeeper.goalfile.writer import goal_file
from support.owner import FINISH_TODO, FIX_DOUBLE, SOLVE, TESTS, by_todo, need_wall, say, todo, use
from support.tools import REPOSITORY

WAIT = 'echo hanging; until [ -e "$OUTBOX/go" ]; do sleep 0.05; done'
COMMIT = f'{FINISH_TODO}; git add -A; git commit -qm "$GOALKEEPER_TODO"'


def exists(name, file=None):
    return {"id": name, "run": f"test -e {file or name}.txt"}


def needs(name, text=None):
    return {"id": name, "text": text or f"There is {name}.", "checks": [name]}


def parts(*names):
    """A requirement, a check and a todo for each name."""
    todos = [todo(name, serves=[name], checks=[name]) for name in names]
    return {"requirement": list(map(needs, names)), "check": list(map(exists, names)), "todo": todos}


def fates(revision):
    return {each["id"]: each["fate"] for each in revision["todos"]}


def while_a_turn_runs(owner, act, code):
    runner = owner.spawn("run", "--json")
    owner.wait_for_agent()
    act()
    (owner.outbox / "go").touch()
    return owner.finish(runner, code)


def test_a_claim_made_after_an_amendment_is_checked_against_the_new_version(owner, wall):
    listen = f'{WAIT}; until [ -s "$GOALKEEPER_NEWS" ]; do sleep 0.05; done; cp "$GOALKEEPER_NEWS" "$OUTBOX/heard"'
    owner.start(
        f"{use(input=50)}; {listen}; {SOLVE}; {say('complete')}", f"touch more.txt; {say('complete')}", wall=wall
    )
    checks = [{"id": "tests", "run": "python -m unittest -q"}, exists("more")]
    while_a_turn_runs(owner, lambda: owner.revise(objective="Make it work, and more.", check=checks), code=0)
    status = owner.json("status")

    assert (status["version"], status["assurance"], status["spent"]["turns"], status["spent"]["tokens"]) == (
        2,
        "verified",
        2,
        50,
    )
    assert "Make it work, and more." in (owner.outbox / "heard").read_text()
    assert "that was refused" in owner.prompt(2)
    owner("store", "check")


def test_the_agents_word_on_an_old_text_closes_nothing(owner):
    owner.start(f"{WAIT}; {FINISH_TODO}", FINISH_TODO, check=[], judged_by="agent")
    while_a_turn_runs(owner, lambda: owner.revise(objective="Something else."), code=0)

    assert owner.kinds() == ["work", "work"]


def test_a_turn_whose_todo_is_orphaned_is_ended(owner):
    owner.start(otherwise=by_todo(a="echo hanging; sleep 600"), **parts("a", "b"))
    while_a_turn_runs(owner, lambda: owner.revise(**parts("b")), code=0)

    assert owner.todos() == {"a": "dropped", "b": "verified"}


def test_versions_have_a_log_a_diff_and_a_revert(owner):
    owner.start(**parts("a"))
    owner.revise(objective="Another aim.", **parts("a", "b"))
    diff = owner("goal", "diff").stdout
    assert '- objective = "Make the calculator work."\n+ objective = "Another aim."' in diff
    assert "check b: added" in diff

    owner("goal", "revert", "1", "--reason", "It was right.")
    log = owner.json("goal", "log")
    assert [(each["version"], each["reason"]) for each in log] == [(1, ""), (2, "Why not."), (3, "It was right.")]
    assert all(each["author"].startswith("owner:") for each in log)
    assert owner.json("goal", "diff", "1", "3")["changes"] == []
    assert owner.todos() == {"a": "open", "b": "dropped"}

    owner("goal", "revert", "2", "--reason", "No, this.")
    assert owner.todos() == {"a": "open", "b": "open"}


def test_a_revision_from_an_outdated_version_is_a_conflict(owner):
    owner.start()
    owner.revise(version=1, objective="Mine.")

    assert owner.revise(version=1, objective="Yours.", code=6)["error"]["code"] == "conflict"
    owner("goal", "revert", "1", "--reason", "Back.")
    assert owner.revise(objective="Yours.", code=6)["error"]["code"] == "conflict"
    assert owner.revise("--base", "3", objective="Yours.")["version"] == 4


def test_a_bad_revision_changes_nothing_and_a_key_makes_one_version(owner):
    owner.start(**parts("a"))
    owner.revise(code=2)
    owner.revise(objective="New.", todo=[todo("a", after=["b"]), todo("b", after=["a"])], code=2)
    owner.revise(objective="New.", todo=[todo("a", serves=["typo"])], code=2)
    owner.revise(check=[{"id": "a", "run": "no-such-program"}], code=2)
    owner("goal", "revert", "1", "--reason", "Mine.", env={"GOALKEEPER_TOKEN": "lease"}, code=6)
    assert owner.json("status")["version"] == 1

    assert [owner.revise("--key", "k", objective="New.")["version"] for _ in range(2)] == [2, 2]


def test_what_commands_changed_outlives_a_revision_that_leaves_it_alone(owner):
    owner.start(budget={"turns": 5})
    owner("goal", "budget", "--turns", "9")
    owner("todo", "add", "By hand", "--id", "extra")
    owner.revise(objective="New.")

    assert (owner.json("status")["budget"]["turns"], list(owner.todos())) == (9, ["goal", "extra"])


def test_each_finished_todo_is_valid_stale_or_orphaned_and_a_dry_run_shows_it_first(owner):
    owner.start(otherwise=COMMIT, **parts("same", "still", "broken", "gone"))
    owner.run()
    revised = parts("same", "still", "broken", "gone") | {
        "requirement": list(map(needs, ("same", "still", "broken"))),
        "check": [exists("same"), {"id": "still", "run": "test -s still.txt"}, exists("broken", "elsewhere")],
    }
    log = owner("history").stdout
    preview = owner.revise("--dry-run", **revised)
    assert owner("history").stdout == log
    assert fates(preview) == {"same": "valid", "still": "stale", "broken": "stale", "gone": "orphaned"}
    assert [each["then"].partition(",")[0] for each in preview["todos"]] == [
        "",
        "still counts as done",
        "reopened",
        "dropped",
    ]
    assert preview["todos"][-1]["commits"] == [owner.git("rev-parse", "HEAD").strip()]

    assert owner.revise(**revised)["todos"] == preview["todos"]
    assert owner.todos() == {"same": "verified", "still": "verified", "broken": "open", "gone": "dropped"}
    status = owner.json("status")
    assert (status["state"], status["spent"]["turns"]) == ("active", 4)

    owner("todo", "undo", "same", code=6)
    assert owner.json("todo", "undo", "gone", "--key", "k") == {"files": ["gone.txt"]}
    assert owner.json("goal", "pause", "--key", "k", code=6)["error"]["code"] == "conflict"
    assert sorted(path.name for path in owner.repo.glob("*.txt")) == ["broken.txt", "same.txt", "still.txt"]
    owner("store", "check")


@pytest.mark.parametrize(("answer", "todo_then", "exit_code"), [("approve", "verified", 0), ("reject", "open", 3)])
def test_a_new_text_under_an_old_check_needs_the_owners_word(owner, answer, todo_then, exit_code):
    owner.start(otherwise=FINISH_TODO, **parts("a", "b"))
    owner.run()
    owner.revise(requirement=[needs("a", "There is a, and it is blue."), needs("b")])
    [gate] = owner.run(code=3)["gates"]
    assert (gate["kind"], owner.todos()) == ("fit", {"a": "stale", "b": "verified"})

    owner("gate", answer, gate["id"])
    assert owner.todos()["a"] == todo_then
    assert [each["kind"] for each in owner.run(code=exit_code)["gates"]] == ["signoff"] * bool(exit_code)


def test_whole_subtrees_follow(owner):
    todos = [
        todo("top"),
        todo("mid", parent="top", serves=["a"]),
        todo("leaf", parent="mid"),
        todo("a", parent="mid", checks=["a"]),
        todo("other", serves=["b"]),
        todo("under", parent="other"),
        todo("c", parent="other", serves=["c"], checks=["c"]),
        todo("b", parent="other"),
    ]
    keys = parts("a", "b", "c") | {"todo": todos}
    owner.start(otherwise=FINISH_TODO, **keys)
    owner.run()
    revision = owner.revise(requirement=[needs("a"), needs("c")], check=[exists("a", "moved"), exists("c")])

    assert {name for name, fate in fates(revision).items() if fate == "orphaned"} == {"other", "under", "b"}
    assert {name for name, state in owner.todos().items() if state in ("open", "blocked")} == {
        "top",
        "mid",
        "leaf",
        "a",
    }
    assert owner.todos()["c"] == "verified"


def test_approvals_and_leases_that_rested_on_the_old_text_lapse(owner):
    gates = [{"id": f"may-{name}", "question": "Go?", "blocks": [name]} for name in "ab"]
    owner.start(gate=gates, **parts("a", "b"))
    leases = {}
    for name in "ab":
        owner("gate", "approve", f"may-{name}")
        leases[name] = owner.json("todo", "claim", name, "--agent-id", name)["lease"]
    revision = owner.revise(requirement=[needs("a", "Quite another a."), needs("b")])

    assert revision["lapsed"] == ["the approval of gate may-a", "the lease on a"]
    owner("todo", "renew", "--lease", leases["a"], code=6)
    owner("todo", "renew", "--lease", leases["b"])
    assert "may-a" in [gate["id"] for gate in owner.json("status")["gates"]]


def test_a_new_requirement_gets_a_todo(owner):
    owner.start(otherwise=FINISH_TODO, **parts("a"))
    owner.run()

    assert fates(owner.revise(**parts("a", "b") | {"todo": parts("a")["todo"]})) == {"a": "valid", "b": "new"}
    assert owner.run()["assurance"] == "verified"
    assert owner.worked_on() == ["a", "b"]


@pytest.mark.parametrize("agents", [0, 1])
def test_tests_that_the_owner_changed_are_part_of_the_revision(owner, agents):
    triple = r"printf '\ndef triple(n):\n    return 3 * n\n' >> calc.py"
    owner.start(SOLVE, triple, agents=agents)
    owner.run()
    owner.write({"test_calc.py": f"{TESTS}\n    def test_triple(self):\n        self.assertEqual(calc.triple(1), 3)\n"})
    revision = owner.revise(objective="Make it triple too.")
    assert (revision["gates"], owner.todos()) == ([], {"goal": "open"})

    status = owner.run()
    assert (status["assurance"], status["checks"][0]["passed"]) == ("verified", 4)
    assert not agents or "test_triple" in owner.git("show", "goalkeeper/g:test_calc.py")


def test_a_revision_does_not_pin_what_the_agent_added(owner):
    owner.write({"pytest.ini": "[pytest]\n"})
    rig = "echo 'collect_ignore = [\"test_calc.py\"]' > conftest.py; echo 'def test_ok(): pass' > test_ok.py"
    owner.start(f"{FIX_DOUBLE}; {rig}", check=[{"id": "tests", "run": "pytest -q"}])
    owner.run("--once", code=5)
    owner.revise(check=[{"id": "tests", "run": "pytest -q -x"}])

    assert "conftest.py" not in owner.json("goal", "pins")["tests"]
    assert owner.json("status")["checks"][0]["state"] == "fail"


def test_a_hidden_check_that_comes_during_a_run_is_hidden_from_the_next_turn(owner):
    need_wall()
    (owner.folder / "private").mkdir()
    (owner.folder / "private" / "secret.sh").write_text("test -e extra.txt # the answer")
    peek = f'cat {owner.folder}/private/secret.sh > "$OUTBOX/seen"; touch extra.txt'
    owner.start(f"{WAIT}; {SOLVE}", peek, wall="required")
    hidden = {"id": "secret", "run": "sh secret.sh", "hidden": {"secret.sh": "../private/secret.sh"}}
    while_a_turn_runs(
        owner, lambda: owner.revise(check=[{"id": "tests", "run": "python -m unittest -q"}, hidden]), code=0
    )

    assert (owner.outbox / "seen").read_text() == ""
    assert "secret.sh" not in owner.prompt(2)


def test_a_goal_is_shown_as_a_file_that_reads_back_the_same(owner):
    pages = (page.read_text() for page in (REPOSITORY / "docs").rglob("*.md"))
    blocks = [block.partition("```")[0] for page in pages for block in page.split("```toml\n")[1:]]
    texts = [text if "objective" in tomllib.loads(text) else f'objective = "x"\n{text}' for text in blocks]
    assert len(texts) > 5
    for text in texts:
        (file := owner.folder / "goal.toml").write_text(text)
        spec, _ = read_revision(file)
        file.write_text(goal_file(spec, 7))
        assert read_revision(file) == (spec, 7)

    owner.start(reviewer={}, **parts("a"))
    file.write_text(owner("goal", "show").stdout)
    assert owner.json("goal", "revise", "--file", file, "--reason", "None.", code=2)["error"]["code"] == "no_change"


RELEASE = todo("release", after=["a"], action='echo ran >> "$OUTBOX/runs"', readback='test -e "$OUTBOX/runs"')
SHIP = [{"id": "ship", "question": "Ship?", "blocks": ["release"]}]


def with_release(release=RELEASE, **keys):
    return parts("a") | {"todo": [*parts("a")["todo"], release]} | keys


def test_an_action_that_was_rejected_is_not_let_loose_by_a_revision(owner):
    owner.start(otherwise=FINISH_TODO, **with_release(gate=SHIP))
    owner.run(code=3)
    owner("gate", "reject", "ship")
    owner.revise(**with_release(RELEASE | {"title": "Release it"}))
    owner.run()
    assert owner.todos()["release"] == "dropped"

    owner.revise(**parts("a"))
    assert fates(owner.revise(**with_release()))["release"] == "new"
    assert [gate["id"] for gate in owner.run(code=3)["gates"]] == ["ship"]
    assert not (owner.outbox / "runs").exists()


def test_a_changed_action_is_read_back_and_runs_again_only_with_approval(owner):
    owner.start(otherwise=FINISH_TODO, **with_release())
    owner.run()
    second = {
        "action": 'echo again >> "$OUTBOX/runs"',
        "readback": 'grep -q again "$OUTBOX/runs"',
        "readback_within": "1s",
    }
    owner.revise(**with_release(RELEASE | second))
    [gate] = owner.run(code=3)["gates"]
    assert (gate["kind"], (owner.outbox / "runs").read_text()) == ("action", "ran\n")

    owner("gate", "approve", gate["id"])
    owner.run()
    assert (owner.outbox / "runs").read_text() == "ran\nagain\n"


def test_a_check_that_does_not_fit_verifies_nothing_and_lets_no_action_go(owner):
    owner.start(otherwise=FINISH_TODO, **with_release(gate=SHIP))
    owner.run(code=3)
    owner.revise(**with_release(requirement=[needs("a", "There is a, and it is blue.")], gate=[]))
    owner("gate", "reject", owner.json("status")["gates"][0]["id"])

    assert "No check shows" in owner.run(code=3)["reason"]
    assert (owner.todos()["a"], (owner.outbox / "runs").exists()) == ("reported", False)


def test_a_new_objective_that_changes_no_todo_is_not_taken_as_met(owner):
    owner.start(otherwise=FINISH_TODO, **parts("a"))
    owner.run()
    owner.revise(objective="Write a compiler.")
    owner("gate", "reject", owner.run(code=3)["gates"][0]["id"])
    owner.run()

    assert owner.worked_on() == ["a", "repair-1"]


def test_undoing_an_orphan_reopens_the_work_that_rested_on_it(owner):
    owner.start(FINISH_TODO, f"{FINISH_TODO}; echo more > more.txt", **parts("a", "b"))
    owner.run()
    owner.revise(**parts("a") | {"check": [exists("a", "more")]})
    assert owner.json("status")["state"] == "complete"

    owner("todo", "undo", "b")
    assert (owner.json("status")["state"], owner.todos()["a"]) == ("active", "open")


def test_a_half_made_rename_is_refused_and_a_check_left_behind_is_pointed_out(owner):
    owner.start(**parts("a", "b"))

    renamed = [needs("a") | {"id": "first"}, needs("b")]
    assert owner.revise(requirement=renamed, code=2)["error"]["code"] == "unknown_id"
    assert "covers no requirement" in owner.revise(requirement=[needs("b")])["warnings"][0]
