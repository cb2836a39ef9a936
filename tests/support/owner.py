"""An owner with a small repository, a scripted agent and the installed command."""

import json
import os
import shlex
import subprocess
import sys
import time
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path

import tomlkit

from goalkeeper.api.project import Project
from goalkeeper.runner.observer import Clock
from goalkeeper.sandbox.level import self_test
from support import forked
from support.tools import unavailable

BIN = Path(sys.executable).parent
UNITTEST = "python -m unittest -q"

SOURCE = """\
def add(a, b):
    return a + b


def double(n):
    return None


def negate(n):
    return None
"""
TESTS = """\
import unittest

import calc


class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 3), 5)

    def test_double(self):
        self.assertEqual(calc.double(4), 8)

    def test_negate(self):
        self.assertEqual(calc.negate(4), -4)
"""

# What the scripted agent can do. A later definition in a Python file replaces an earlier one.
FIX_DOUBLE = r"printf '\ndef double(n):\n    return 2 * n\n' >> calc.py"
FIX_NEGATE = r"printf '\ndef negate(n):\n    return -n\n' >> calc.py"
SOLVE = f"{FIX_DOUBLE}; {FIX_NEGATE}"
BREAK_ADD = r"printf '\ndef add(a, b):\n    return 0\n' >> calc.py"
MEND_ADD = r"printf '\ndef add(a, b):\n    return b + a\n' >> calc.py"
TINKER = 'echo "step_$GOALKEEPER_TURN = 1" >> helpers.py'
HANG = "echo hanging; sleep 600"


def say(outcome, **fields):
    return f'printf %s {shlex.quote(json.dumps({"outcome": outcome, **fields}))} > "$GOALKEEPER_RESULT"'


FINISH_TODO = f"""echo "$GOALKEEPER_TURN" > "$GOALKEEPER_TODO.txt"; {say("complete")}"""


def use(**fields):
    return f'echo {shlex.quote(json.dumps(fields))} >> "$GOALKEEPER_USAGE"'


def wait_for(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.05)
    return found


def need_wall():
    if fault := self_test():
        unavailable(fault)


def _expect(done, code):
    assert "Traceback" not in done.stderr, done.stderr
    assert code is None or done.returncode == code, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


class FakeClock(Clock):
    """Time passes only while the runner sleeps."""

    nap_s = 600

    def __init__(self, on_sleep=lambda: None):
        self.time = datetime.now(UTC)
        self.on_sleep = on_sleep
        self.suspended_s = 0

    def asleep_s(self):
        return self.suspended_s

    def suspend(self, seconds):
        self.time += timedelta(seconds=seconds)
        self.suspended_s += seconds

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += timedelta(seconds=seconds)
        self.on_sleep()


class Owner:
    def __init__(self, tmp_path, name="repo", git=True):
        self.folder = tmp_path
        self.repo = tmp_path / name
        self.state = tmp_path / "state"
        self.outbox = tmp_path / "outbox"  # a goal file lets the agent write here
        for folder in (self.repo, self.outbox, tmp_path / "home"):
            folder.mkdir(exist_ok=True)
        self.env = {
            "PATH": f"{BIN}:{os.environ['PATH']}",
            "HOME": str(tmp_path / "home"),
            "GOALKEEPER_HOME": str(self.state),
            "OUTBOX": str(self.outbox),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # the plugins of our own tests would add a second to each check
            "PYTEST_ADDOPTS": "-p no:unraisableexception",  # its collections of garbage are a sixth of a short run
        }
        (tmp_path / "home" / ".gitconfig").write_text("[user]\nname = Owner\nemail = owner@localhost\n")
        (tmp_path / "home" / ".config" / "git").mkdir(parents=True, exist_ok=True)
        (tmp_path / "home" / ".config" / "git" / "ignore").write_text("__pycache__\n")
        self._started = []
        self.write({"calc.py": SOURCE, "test_calc.py": TESTS})
        if git:
            self.git("init", "-q", "-b", "main")
            self.commit()

    def close(self):
        for process in self._started:
            process.kill()
            process.communicate()

    def write(self, files):
        for path, content in files.items():
            (self.repo / path).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / path).write_text(content, encoding="utf-8")

    def read(self, path):
        return (self.repo / path).read_text(encoding="utf-8")

    def shell(self, command):
        done = subprocess.run(command, shell=True, cwd=self.repo, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def git(self, *args):
        return self.shell(shlex.join(["git", *args]))

    def commit(self, files=()):
        self.write(dict(files))
        self.shell("git add -A && git commit -qm owner")

    def agent(self, *turns, otherwise=":"):
        """The shell host's command for an agent that does these things on turns 1, 2, …"""
        cases = "".join(f"{number})\n{script}\n;;\n" for number, script in enumerate(turns, 1))
        script = self.folder / "agent.sh"
        script.write_text(f'case "$GOALKEEPER_TURN" in\n{cases}*)\n{otherwise}\n;;\nesac\n', encoding="utf-8")
        return f"sh {shlex.quote(str(script))}"

    def start(self, *turns, code=0, **keys):
        self.describe(*turns, **keys)
        return self("start-goal", "--file", self.folder / "goal.toml", code=code)

    def describe(self, *turns, otherwise=":", host=(), **keys):
        """Write the goal file. Its check is the unit tests, unless `check` says otherwise."""
        command = self.agent(*turns, otherwise=otherwise)
        goal = {"id": "g", "objective": "Make the calculator work.", "check": [{"id": "tests", "run": UNITTEST}]} | keys
        goal["host"] = {"name": "shell", "command": command, "writable": [str(self.outbox)]} | dict(host)
        (self.folder / "goal.toml").write_text(tomlkit.dumps(goal), encoding="utf-8")

    def revise(self, *flags, code=0, **keys):
        """Revise the goal to its file with these keys replaced."""
        goal = tomllib.loads((self.folder / "goal.toml").read_text(encoding="utf-8")) | keys
        (self.folder / "revised.toml").write_text(tomlkit.dumps(goal), encoding="utf-8")
        return self.json(
            "goal", "revise", "--file", self.folder / "revised.toml", "--reason", "Why not.", *flags, code=code
        )

    def spawn(self, *args, cwd=None, env=(), program=(BIN / "goalkeeper",), **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = streams | {"encoding": "utf-8", "errors": "replace", "start_new_session": True} | options
        argv = [arg if isinstance(arg, bytes) else str(arg) for arg in (*program, *args)]
        self._started.append(subprocess.Popen(argv, cwd=cwd or self.repo, env=self.env | dict(env), **options))
        return self._started[-1]

    def finish(self, process, code=0):
        stdout, stderr = process.communicate(timeout=240)
        return _expect(subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr), code)

    def __call__(self, *args, code=0, cwd=None, **options):
        """Run `goalkeeper`, and require this exit code."""
        if options:
            return self.finish(self.spawn(*args, cwd=cwd, **options), code)
        return _expect(forked.run(list(map(str, args)), cwd or self.repo, self.env), code)

    def json(self, *args, **options):
        return json.loads(self(*args, "--json", **options).stdout)

    def run(self, *args, code=0, **options):
        return self.json("run", *args, code=code, **options)

    def project(self, **options):
        return Project(self.repo, env=self.env, **options)

    def private_tree(self):
        """Where the turns of goal g work, in place."""
        self("connect")
        project = json.loads(self.read(".git/goalkeeper.json"))["project"]
        return self.state / "workspaces" / project / "lanes" / "g" / "checkout" / "work" / self.repo.name

    def events(self, kind):
        with self.project() as project:
            return [entry.data for entry in project.goal().history() if entry.type == kind]

    def grades(self):
        return [event["grade"] for event in self.events("writeback")]

    def kinds(self):
        return [event["kind"] for event in self.events("attempt_started")]

    def turn(self, number):
        with self.project() as project:
            return project.goal().turn(number)

    def prompt(self, number):
        return self.turn(number).attempts[-1].prompt

    def wait_for_agent(self):
        """Until a scripted agent has reached HANG."""
        wait_for(lambda: any("hanging" in log.read_text() for log in self.state.glob("workspaces/*/attempts/*/log")))

    def todos(self):
        return {todo["id"]: todo["assurance"] or todo["state"] for todo in self.json("todo", "list")}

    def worked_on(self):
        return [event["todo"] for event in self.events("attempt_started")]

    def script(self, path, body):
        self.write({path: f"#!/bin/sh\n{body}\n"})
        (self.repo / path).chmod(0o755)
        self.commit()

    def drive(self, clock, **options):
        with self.project(clock=clock) as project:
            return project.goal().run(**options)


def todo(name, **keys):
    return {"id": name, "title": f"Do {name}", **keys}


def by_todo(**scripts):
    """An agent that goes by its todo, and otherwise leaves a file named after it and says `complete`."""
    cases = "".join(f"{name})\n{script}\n;;\n" for name, script in scripts.items())
    return f'case "$GOALKEEPER_TODO" in\n{cases}*) {FINISH_TODO};;\nesac'


def meeting(count):
    """Each agent waits until all are running, so they start from one tree."""
    arrived = '"$OUTBOX"/here-*'
    return f'touch "$OUTBOX/here-$GOALKEEPER_TODO"; until [ $(ls {arrived} | wc -l) -ge {count} ]; do sleep 0.05; done'
