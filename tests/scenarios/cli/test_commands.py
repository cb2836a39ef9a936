import json
import os
import pty
import shutil
import sys
from unicodedata import east_asian_width

import pytest

from goalkeeper.cli.parsing import load, parser_for
from goalkeeper.cli.table import COMMANDS
from support.owner import BIN, FIX_DOUBLE, SOLVE, TINKER, UNITTEST, say, use
from support.tools import system_tool


def log_of(owner):
    return owner("history", "--json", "-g", "g").stdout


def cell_len(text):
    return sum(2 if east_asian_width(c) == "W" else 1 for c in text)


def only_these_programs(owner, *names):
    folder = owner.folder / "only"
    folder.mkdir()
    for name in names:
        (folder / name).symlink_to(system_tool(name))
    owner.env["PATH"] = str(folder)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (["stauts"], "Did you mean `goalkeeper status`?"),
        (["pause"], "Did you mean `goalkeeper goal pause`?"),
        (["goal"], "goal pause"),
        (["goal", "list"], "Did you mean `goalkeeper status`?"),
        (["help", "gaet"], "Did you mean `goalkeeper help gate`?"),
        (["help", "wall"], "`goalkeeper help` takes the name of one"),
        (["run", "New", "--chek", "true"], "Did you mean `--check`?"),
        (["status", "-g", "gg"], "Did you mean 'g'?"),
        (["gate", "approve", "nope"], "There are no open gates"),
        (["turn", "7"], "has no turn 7"),
        (["rollback", "--to", "7"], "Choose from 0"),
        (["goal", "budget", "--turns", "-3"], "a whole number above 0"),
        (["run", "--check", "true"], "without an objective"),
        (["run", " ", "--command", "true"], "The objective is empty"),
        (["run", "New", "--host", "codx"], "Did you mean `codex`?"),
        (["run", "New", "--host", "shell"], "--command"),
        (["run", "New", "--command", "no-such-agent"], "no-such-agent"),
        (["run", "New", "--command", "true", "--check", "pytset -q"], "Install it or correct the command"),
        (["run", "New", "--command", "true", "--check", "pytest nope.py"], "runs from the project's root"),
        (["run", "New", "--command", "true", "--check", "python -m pytset"], "No module named pytset"),
        (["run", "New", "--command", "true", "--check", "./tests.sh"], "If the agent is to create tests.sh"),
        (["run", "New", "--command", "true", "--check", "sh chek.sh"], "If the agent is to create chek.sh"),
        (["run", "New", "--command", "true", "--check", "node chek.js"], "If the agent is to create chek.js"),
        (["run", "New", "--command", "true", "--check", "echo 'unclosed"], "The shell cannot read"),
        (["start-goal", "--file", "missing.toml"], "Check the goal file's path"),
        (["start-goal", "--goal-text", "New", "--guided"], "there is no terminal"),
        (["store", "restore", "calc.py"], "The present store was left as it is"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_input_names_the_cause_and_the_fix_and_changes_nothing(owner, line, said):
    owner.start(check=[])
    before = owner.json("store", "check")

    error = owner.json(*line, code=2)["error"]

    assert said in f"{error['message']} {error['hint']}"
    assert owner.json("store", "check") == before


def test_a_missing_host_is_reported_before_any_store_is_made(owner):
    only_these_programs(owner, "git")

    assert "npm install" in owner("run", "Fix it", "--check", "true", code=2).stderr
    assert "@openai/codex" in owner("run", "Fix it", "--check", "true", "--host", "codex", code=2).stderr
    assert not (owner.state / "store.db").exists()


def test_a_check_may_run_a_script_that_the_objective_asks_for(owner):
    agent = owner.agent("printf '#!/bin/sh\\n' > build.sh; chmod +x build.sh")

    assert owner.run("Write build.sh", "--check", "./build.sh", "--command", agent)["assurance"] == "verified"


def test_the_fixed_json_keys_are_there(owner):
    owner.start(say("ask", question="Why?"))
    owner.run(code=3)

    status = owner.json("status")
    assert {"goal", "version", "state", "reason", "assurance", "wall", "gates", "spent"} <= status.keys()
    assert {"turns", "slots", "tokens", "usd", "seconds"} <= status["spent"].keys()
    assert {"id", "question"} <= status["gates"][0].keys()
    assert {"id", "title", "state", "assurance", "holder"} <= owner.json("todo", "list")[0].keys()
    history = [json.loads(line) for line in log_of(owner).splitlines()]
    assert [entry["seq"] for entry in history] == list(range(1, len(history) + 1))
    assert all(entry["at"].endswith("Z") and entry["actor"] and entry["type"] for entry in history)


def test_status_fits_one_screen_and_leads_with_what_needs_the_owner(owner):
    owner.start(
        say("ask", question="Which format? " * 200),
        objective="A long objective.\n" * 200,
        check=[{"id": f"c{number}", "run": "false"} for number in range(8)],
        todo=[{"id": "first", "title": "First"}]
        + [{"id": f"t{n}", "title": "T", "after": ["first"]} for n in range(200)],
    )
    owner.run(code=3)
    owner.env["COLUMNS"] = "80"

    lines = owner("status").stdout.splitlines()

    assert lines[0] == "g: needs you"
    assert "gate approve ask-1" in lines[5]
    assert (len(lines) <= 24, max(map(len, lines)) <= 80) == (True, True)


def test_wide_characters_fit_the_screen_and_line_up_in_tables(owner):
    todos = [{"id": name, "title": "标题"} for name in ("first", "导出报表")]
    owner.start(check=[], objective="导出所有的报表。" * 50, todo=todos, gate=[{"id": "go", "question": "可以吗" * 99}])
    owner.env["COLUMNS"] = "80"

    assert 78 <= max(map(cell_len, owner("status").stdout.splitlines())) <= 80
    assert len({cell_len(row.partition("标题")[0]) for row in owner("todo", "list").stdout.splitlines()}) == 1


def test_the_reasons_in_the_list_of_todos_line_up(owner):
    later = [{"id": name, "title": title, "after": ["a"]} for name, title in (("b", "B"), ("c", "A longer title"))]
    owner.start(check=[], todo=[{"id": "a", "title": "A"}, *later])

    assert len({row.index(" It ") for row in owner("todo", "list").stdout.splitlines()[1:]}) == 1


def test_a_refused_claim_is_told_once_and_a_new_command_is_named(owner):
    owner.start(budget={"turns": 1})
    command = owner.agent(say("complete", summary="All done.", claims={"done": ["export"]}))

    told = owner("run", "--command", f"true; {command}", code=4).stderr

    assert "The agent's settings are now: host shell, command `true; " in told
    assert "Its `complete` was refused" in told
    assert "part of its report is not true: It claims that the todo export is done, and there is none.\n" in told


def test_a_log_of_a_run_says_each_thing_once(owner):
    owner.start(FIX_DOUBLE, SOLVE)

    done = owner("run")

    assert done.stderr.count("the agent is working") == 1
    assert "left in the budget" not in done.stderr
    assert ("Turns" in done.stdout, "Turns" in owner("status").stdout) == (False, True)


def test_an_approval_that_completes_the_goal_says_so_once(owner):
    owner.start(f"{SOLVE}; {say('complete')}", check=[])
    [gate] = owner.run(code=3)["gates"]

    done = owner("gate", "approve", gate["id"])

    assert (done.stderr + done.stdout).count("complete") == 1


def test_a_question_about_the_whole_goal_names_no_todo(owner):
    owner.start(say("ask", question="Which format?"))
    owner.run(code=3)

    assert "ask-1 (open; blocks the whole goal)" in owner("gate", "list").stdout


def test_the_status_suggests_no_run_while_a_custom_runner_holds_the_turn(owner):
    owner.start(SOLVE)

    owner("todo", "claim", "--agent-id", "mine")

    assert owner.json("status")["next"] == []


def test_a_key_makes_a_write_idempotent(owner):
    start = ("start-goal", "--goal-text", "Work", "--command", owner.agent(otherwise=TINKER), "--key", "k1", "-g", "g")
    for line, code in [
        (start, 0),
        (("run", "--once", "--key", "k2"), 5),
        (("rollback", "--to", "0", "--key", "k3"), 0),
    ]:
        owner(*line, code=code)
        before = log_of(owner)
        owner(*line, code=code)
        assert log_of(owner) == before

    owner("goal", "pause", "--key", "k4")
    owner("goal", "resume")
    assert owner.json("goal", "pause", "--key", "k4")["state"] == "active"
    assert owner.json("goal", "cancel", "--key", "k4", code=6)["error"]["code"] == "conflict"


def test_a_goal_is_named_only_when_several_are_unfinished(owner):
    for name in ("one", "two"):
        owner("start-goal", "--goal-text", name, "--no-check")

    assert "one, two" in owner("goal", "pause", code=2).stderr
    assert [status["next"] for status in owner.json("status")] == [["goalkeeper run -g one"], ["goalkeeper run -g two"]]
    owner("-g", "one", "goal", "cancel")
    assert owner.json("status")["goal"] == "two"


def test_the_project_is_found_from_a_subfolder_a_worktree_and_after_a_move_but_a_copy_is_its_own(owner):
    owner.start(FIX_DOUBLE, SOLVE)
    owner.run("--once", code=5)
    (owner.repo / "deep" / "er").mkdir(parents=True)
    owner.git("worktree", "add", "../linked")
    shutil.copytree(owner.repo, owner.folder / "copy")

    for folder in (owner.repo / "deep" / "er", owner.folder / "linked"):
        assert owner.json("status", cwd=folder)["goal"] == "g"
    assert owner.json("status", cwd=owner.folder / "copy") == []

    owner.repo = owner.repo.rename(owner.folder / "moved")
    assert owner.run()["spent"]["turns"] == 2
    owner("rollback", "--to", "1")


def test_a_goal_started_in_a_worktree_works_there_from_anywhere(owner):
    owner.git("worktree", "add", "../linked")
    linked, untouched = owner.folder / "linked", owner.read("calc.py")
    agent = owner.agent(f"{SOLVE}; git commit -qam done")
    owner("start-goal", "--goal-text", "Fix", "--check", UNITTEST, "--command", agent, cwd=linked)

    assert owner.run()["assurance"] == "verified"
    assert owner.read("calc.py") == untouched
    assert owner.git("log", "-1", "--format=%s", "linked") == "done\n"


def test_a_backup_holds_all_that_a_new_machine_needs(owner):
    original = owner.read("calc.py")
    owner.start(FIX_DOUBLE, SOLVE)
    owner.run("--once", code=5)
    owner("store", "backup", owner.folder / "backup")
    owner.env["GOALKEEPER_HOME"] = str(owner.folder / "elsewhere")

    owner("store", "restore", owner.folder / "backup")

    assert "2 * n" in owner("turn", "1", "--diff").stdout
    assert owner.run()["spent"]["turns"] == 2
    owner("rollback", "--to", "0")
    assert owner.read("calc.py") == original


def test_only_the_owners_word_replaces_a_lost_store(owner):
    owner.start(check=[])
    shutil.rmtree(owner.state)
    only_these_programs(owner, "git")  # `doctor` would start any agent CLI that it found

    assert owner.json("connect", code=7)["error"]["code"] == "store_vanished"
    assert owner.json("doctor", code=7)["ok"] is False
    assert owner.json("connect", "--fresh")["goals"] == []


def test_a_project_that_lost_its_marker_can_take_its_goals_up_again(owner):
    owner.start(check=[])
    project = owner.json("connect")["project_id"]
    (owner.repo / ".git" / "goalkeeper.json").unlink()

    assert owner.json("connect", "--as", project)["goals"] == ["g"]


def test_a_state_folder_inside_the_workspace_is_refused(owner):
    owner.env["GOALKEEPER_HOME"] = str(owner.repo / "state")

    assert owner.json("start-goal", "--goal-text", "x", code=2)["error"]["code"] == "store_in_workspace"


def test_the_markdown_projection_is_kept_current_never_committed_and_never_read(owner):
    owner.start(f"{SOLVE}; git add -A; git commit -qm all; {say('complete', summary='<b>[x](y)</b>')}")
    owner("refresh-state")
    owner.write({"ACTIVE_GOAL_STATE.md": owner.read("ACTIVE_GOAL_STATE.md").replace("active", "complete")})
    assert owner.json("status")["state"] == "active"

    owner.run()

    assert "# g: complete, ✔ verified" in owner.read("ACTIVE_GOAL_STATE.md")
    assert r"\<b\>\[x\](y)" in owner.read("ACTIVE_GOAL_STATE.md")
    assert owner.git("ls-files") == "calc.py\ntest_calc.py\n"
    assert owner.events("owner_edited") == []


def test_guided_suggests_the_projects_test_command(owner):
    ours, theirs = pty.openpty()
    process = owner.spawn("start-goal", "--guided", "--json", stdin=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, f"Fix the calculator\n\nshell\n{owner.agent(SOLVE)}\nmany\n4\n".encode())

    status = json.loads(process.communicate(timeout=60)[0])
    os.close(ours)

    assert (status["objective"], status["budget"]["turns"]) == ("Fix the calculator", 4)
    assert (status["checks"][0]["proof_size"], status["host"]) == (2, "shell")


def test_doctor_says_what_is_missing(owner):
    only_these_programs(owner, "git")

    diagnosis = owner.json("doctor")

    findings = {finding["subject"]: finding for finding in diagnosis["findings"]}
    assert (diagnosis["wall"], findings["git"]["state"]) == ("off", "ok")
    assert "bubblewrap" in findings["wall"]["detail"]
    assert "@anthropic-ai/claude-code" in findings["agent"]["detail"]
    assert "claude" not in findings


def test_the_demo_tells_its_whole_story_and_leaves_no_trace(owner):
    done = owner("demo", env={"TMPDIR": str(owner.outbox)})

    story = [
        "is a script, not a model",
        "says that it is done",
        "kept from the agent failed",
        "was undone",
        "made things worse",
        "Rolled back",
        "old (-) beside new (+)",
        "✔ verified",
    ]
    positions = [done.stderr.index(step) for step in story]
    assert positions == sorted(positions)
    assert "goalkeeper " not in done.stdout  # no command would find the goal
    assert (list(owner.outbox.iterdir()), owner.state.exists()) == ([], False)


def test_every_command_has_help_and_completion(owner):
    completion = owner.json("completion", "bash")["script"]
    assert "usage: goalkeeper goal revise" in owner("goal", "revise", "--help").stdout
    for command in COMMANDS:
        parser = parser_for(command, load(command))
        assert f"usage: goalkeeper {command}" in parser.format_help()
        assert [action.dest for action in parser._actions if not action.help] == [], command
        assert command.split()[-1] in completion


def test_the_help_fits_one_screen_and_leads_to_every_command(owner):
    screen = owner("--help").stdout
    assert len(screen.splitlines()) <= 24
    assert {command.split()[0] for command in COMMANDS} <= set(screen.replace(",", " ").split())
    assert "goal repin" in owner("help", "goal").stdout


@pytest.mark.parametrize("words", ["status", "gate list", "check list", "metrics", "goal pause"])
def test_reading_and_steering_load_nothing_that_runs_or_checks(owner, words):
    owner.start()

    done = owner("-X", "importtime", BIN / "goalkeeper", *words.split(), "--json", program=(sys.executable,))

    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "goalkeeper.views.status" in loaded
    assert not loaded & {"rich", "psutil", "pathspec", "subprocess", "goalkeeper.hosts", "goalkeeper.verify"}


def test_the_note_on_unknown_rates_stands_apart(owner):
    owner.start(f"{use(input=5, model='unknown')}; {SOLVE}")
    owner.run()

    assert "\n\nSome models have no known rates." in owner("cost", "--all", "--by", "goal").stdout
