"""A project made by the real LoopX, imported and driven to its end. It is one test, because making it is slow."""

import json
import os
import shlex
from contextlib import suppress

import psutil
import pytest

from support.offline import Offline
from support.owner import BIN, FINISH_TODO, SOLVE, UNITTEST
from support.tools import REPOSITORY, unavailable

TOOLS = REPOSITORY / ".tools" / "loopx" / "bin"
OBJECTIVE = "Make the calculator work.\n\n" + "- Mind the `$(details)`.\n" * 60 + "The end."
LONG = "Write negate $(touch ran) " + "with care " * 120 + "to the last word"


class RealLoopx:
    def __init__(self, owner, box):
        self.owner, self.box = owner, box
        self.tmp = owner.folder / "tmp"
        self.tmp.mkdir()
        self.env = owner.env | {
            "PATH": os.pathsep.join(map(str, (TOOLS, BIN, "/usr/bin", "/bin"))),
            "TMPDIR": self.tmp,
            "LOOPX_USAGE_PING": "0",
            "DO_NOT_TRACK": "1",
        }

    def __call__(self, words, *args, goal="team:calc"):
        return self.run("loopx", "--format", "json", *shlex.split(words), "--goal-id", goal, *args)

    def run(self, *argv):
        done = self.box.run(list(argv), cwd=self.owner.repo, env=self.env)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def add(self, text, flags=""):
        return self(f"todo add {flags if '--role' in flags else f'--role agent {flags}'}", "--text", text)["todo_id"]

    def close(self, verb, todo, *args):
        lease = f"--agent-id a1 --todo-id {todo} --task-lease-idempotency-key key-{todo}"
        self(f"todo claim {lease} --claimed-by a1")
        self(f"todo {verb} {lease} --task-lease-expected-version 1", *args)

    def servers(self):
        return {json.loads(file.read_text())["pid"] for file in self.tmp.glob("loopx-effect-runtime-*/runtime-*.json")}

    def processes(self):
        """Those that are alive and have this test's home."""
        found = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == self.env["HOME"]:
                    found.add(process.pid)
        return found

    def files(self):
        roots = (self.owner.repo / ".loopx", self.owner.folder / "home" / ".loopx")
        paths = (path for root in roots for path in root.rglob("*") if path.is_file())
        # SQLite's readers write to its shared memory.
        return {path: path.read_bytes() for path in paths if not path.name.endswith("-shm")}


@pytest.fixture
def loopx(owner, tmp_path):
    if not (TOOLS / "loopx").exists():
        unavailable("LoopX is not in .tools: run `make loopx`")
    with Offline(tmp_path) as box:
        made = RealLoopx(owner, box)
        try:
            yield made
        finally:
            for pid in made.servers() & made.processes():
                psutil.Process(pid).kill()


@pytest.mark.long
def test_a_real_project_comes_over_and_runs_to_a_verified_end(owner, loopx):
    owner.commit({".gitignore": ".loopx/\n"})
    loopx("bootstrap", "--objective", OBJECTIVE)
    loopx("register-agent --agent-id a1 --execute")
    archived = loopx.add("Write add", "--validation-command true")
    loopx.close("complete", archived, "--evidence", "tests pass")
    loopx("todo archive-completed --max-active-done 0 --execute")
    loopx.close("supersede", loopx.add("Use a table"), "--reason", "too slow")
    double = loopx.add("Write double", "--priority P2 --note 'Shift left' --validation-command 'touch ran'")
    negate = loopx.add(LONG, "--priority P0")
    release = loopx.add("Release", f"--status deferred --resume-when todo_done:{double}")
    gate = loopx.add("Ship?", f"--role user --task-class user_gate --blocks-agent a1 --unblocks-todo-id {release}")
    loopx("operator-gate --decision defer --reason-summary later", "--operator-question", "May work begin?")
    before, running = loopx.files(), loopx.processes()
    assert running == loopx.servers() != set()

    [outcome] = loopx.run("goalkeeper", "import", "loopx", "--json")["goals"]

    assert loopx.files() == before
    assert loopx.processes() == running  # the user's own server lives, and the import's is gone
    assert (outcome["result"], outcome["loopx_id"], outcome["goal"]) == ("imported", "team:calc", "team-calc")
    assert outcome["left_behind"] == ["a superseded todo: Use a table", f"the validation command of {double}"]
    assert owner.todos() == {archived: "reported", negate: "blocked", double: "blocked", release: "blocked"}
    assert [each["question"] for each in owner.json("status")["gates"]] == ["May work begin?"]

    file = owner.folder / "goal.toml"
    file.write_text(owner("goal", "show").stdout + f'\n[[check]]\nid = "tests"\nrun = "{UNITTEST}"\n')
    owner("goal", "revise", "--file", file, "--reason", "Add a check")
    owner("gate", "approve", "operator-1")
    agent = owner.agent(FINISH_TODO, f"{SOLVE}; {FINISH_TODO}", otherwise=FINISH_TODO)
    stopped = owner.run("--host", "shell", "--command", agent, "--wall", "off", code=3)
    assert [(each["id"], each["question"]) for each in stopped["gates"]] == [(gate, "Ship?")]
    owner("gate", "approve", gate)

    assert owner.run()["assurance"] == "verified"
    assert owner.worked_on() == [negate, double, release]
    assert owner.todos()[archived] == "reported"
    assert OBJECTIVE in owner.prompt(1)
    assert LONG in owner.prompt(1)
    assert "Shift left" in owner.prompt(2)
    assert not (owner.repo / "ran").exists()
    owner("store", "check")
