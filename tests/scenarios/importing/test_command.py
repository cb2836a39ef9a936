"""The command's own behaviour, against a small script that answers in LoopX's shapes."""

import json
import shlex

import psutil
import pytest

from support.owner import SOLVE, UNITTEST, say

VERSION = 'test "$1" = --version && { echo loopx 2.1.1; exit; }'


def item(name, **fields):
    return {"todo_id": f"todo_{name}", "role": "agent", "status": "open", "text": f"Do {name}"} | fields


def program(owner, body):
    owner.write({".loopx/registry.json": "{}"})
    path = owner.folder / "loopx"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return "import", "loopx", "--loopx", path


def serving(owner, goals, entry=(), listing=()):
    entries = [{"id": name, "goal_objective": f"Finish {name}.", **dict(entry)} for name in goals]
    answers = {"status": {"run_history": {"goals": entries}}}
    for name, todos in goals.items():
        answers[f"--goal-id={name}"] = {"todos": todos, "state_file": "none", **dict(listing)}
    cases = "".join(f"*' {end}') printf %s {shlex.quote(json.dumps(answer))};;\n" for end, answer in answers.items())
    return program(owner, f'{VERSION}\ncase "$*" in\n{cases}esac')


def results(report):
    return {goal["loopx_id"]: (goal["result"], goal["goal"]) for goal in report["goals"]}


def test_a_dry_run_writes_nothing_and_runs_no_check(owner):
    command = serving(owner, {"a b": [item("one")]})
    said = owner(*command, "--dry-run", "--check", "touch ran").stdout
    assert "Would import: a b as a-b" in said
    assert "goalkeeper import loopx --check 'touch ran' --loopx" in said
    assert not owner.state.exists()
    assert not (owner.repo / "ran").exists()


def test_a_taken_id_is_numbered_and_a_second_import_adds_nothing(owner):
    owner("start-goal", "--goal-text", "Mine.", "--no-check", "-g", "g")
    command = serving(owner, {"g": [item("one")]})
    said = owner(*command).stdout
    assert "Imported: g as g-2" in said
    assert "has no check" in said
    assert said.endswith("goalkeeper run -g g-2\n")
    serving(owner, {"g": [item("one"), item("two")]})
    assert results(owner.json(*command)) == {"g": ("already_imported", "g-2")}
    assert len(owner.json("todo", "list", "-g", "g-2")) == 1

    owner("goal", "cancel", "-g", "g-2")
    assert results(owner.json(*command)) == {"g": ("already_imported", "g-2")}
    assert results(owner.json(*command, "-g", "g")) == {"g": ("imported", "g-3")}


def test_a_goal_that_fails_leaves_nothing_and_the_others_come_over(owner):
    command = serving(owner, {"bad": [item("one"), item("two", status="new")], "good": [item("one")]})
    assert results(owner.json(*command, code=2)) == {"bad": ("failed", None), "good": ("imported", "good")}
    owner("status", "-g", "bad", code=2)
    serving(owner, {"bad": [item("one")], "good": []})
    assert results(owner.json(*command)) == {"bad": ("imported", "bad"), "good": ("already_imported", "good")}


@pytest.mark.parametrize(("check", "turns"), [("true", None), (UNITTEST, 1)])
def test_finished_todos_prove_nothing(owner, check, turns):
    owner(*serving(owner, {"g": [item("one", status="done")]}), "--check", check)
    agent = owner.agent(f"{SOLVE}; {say('complete')}")
    ended = owner.run("--host", "shell", "--command", agent, "--wall", "off", code=0 if turns else 3)
    assert (ended["assurance"], ended["spent"]["turns"]) == (("verified", 1) if turns else (None, 0))
    assert owner.todos()["todo_one"] == "reported"


def test_a_stopped_goal_is_paused_and_a_revised_objective_counts(owner):
    revised = {"agent_todos": {"goal_acceptance_contract": {"goal_objective": {"objective": "The new aim."}}}}
    reminder = item("two", role="user", task_class="user_action", text="Read \x1b[2Jthis\nImported: forged")
    said = owner(*serving(owner, {"g": [item("one"), reminder]}, {"activation_state": "stopped"}, revised)).stdout
    assert "a reminder: Read this Imported: forged\n" in said
    assert "goalkeeper goal resume -g g" in said
    assert owner.json("status")["state"] == "paused"
    assert "The new aim." in owner("goal", "show").stdout


def test_another_projects_goal_comes_only_when_it_is_named(owner):
    command = serving(owner, {"g": []}, listing={"project": str(owner.outbox)})
    assert results(owner.json(*command)) == {"g": ("skipped", None)}
    assert results(owner.json(*command, "-g", "g", "--dry-run")) == {"g": ("would_import", "g")}
    assert owner.json(*command, "-g", "h", code=2)["error"]["code"] == "unknown_id"


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ("echo loopx 2.10.0", "loopx_version", "2.10.0"),
        ("echo no interpreter >&2; exit 3", "loopx_failed", "no interpreter"),
        (f"""{VERSION}; echo '{{"ok": false, "error": "Node is too old"}}'; exit 1""", "loopx_failed", "too old"),
        (f"{VERSION}; echo '# Status'", "loopx_answer", "loopx status"),
    ],
)
def test_a_faulty_loopx_is_named(owner, body, code, words):
    error = owner.json(*program(owner, body), code=2)["error"]
    assert error["code"] == code
    assert words in error["message"]
    assert not owner.state.exists()


def test_a_missing_project_or_program_is_named(owner):
    command = "import", "loopx", "--loopx", owner.folder / "absent"
    assert owner.json(*command, code=2)["error"]["code"] == "no_loopx_project"
    owner.write({".loopx/registry.json": "{}"})
    assert owner.json(*command, code=2)["error"]["code"] == "loopx_missing"


def test_a_hanging_loopx_is_ended_with_what_it_started(owner):
    command = program(owner, 'setsid sleep 60 & echo $! $$ > "$OUTBOX/pids"; wait')
    assert owner.json(*command, "--timeout", "1s", code=2)["error"]["code"] == "loopx_timeout"
    for pid in map(int, (owner.outbox / "pids").read_text().split()):
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
