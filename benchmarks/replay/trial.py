"""One change, taken through the installed command as its owner would take it."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, Literal, NamedTuple

from replay import registries, trees
from replay.corpus import HERE, Change
from replay.drafts import draft_of
from replay.trees import Tree

Arm = Literal["whole", "drafted"]

GOALKEEPER = Path(sys.executable).with_name("goalkeeper")
NEEDS_OWNER = 3
TROUBLE = {"ask", "blocked", "draft", "stall", "host", "drift", "merge"}  # gates that say that the work went wrong
MOST_WORK_TURNS = 2
MOST_APPROVALS = 3  # more than a success may take, so that a failure shows how it would have ended
TURN_BUDGET = 6
COMMAND_LIMIT_S = 600


class Outcome(NamedTuple):
    change: Change
    arm: Arm
    faults: list[str]  # none: it succeeded
    verified: bool = False
    questions: int = 0


class Trial:
    def __init__(self, change: Change, arm: Arm) -> None:
        self.change, self.arm = change, arm
        self.folder = registries.CACHE / "trials" / f"{change} {arm}".replace("/", "-").replace(" ", "-")
        self._repo, self._script = self.folder / "repo", self.folder / "script"
        self._questions = 0

    def run(self) -> Outcome:
        """The folder of one that fails is kept, with its repository, its store and its log."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self._repo.mkdir(parents=True)
        try:
            outcome = self._drive(self._prepare())
        except (registries.Unavailable, subprocess.SubprocessError) as error:
            outcome = Outcome(self.change, self.arm, [str(error)])
        if not outcome.faults:
            shutil.rmtree(self.folder)
        return outcome

    def _prepare(self) -> Tree:
        """Commits the old release and lays out the agent's script. Gives the tree that should result."""
        project = self.change.project
        old, new = (trees.read(registries.release(project, each)) for each in (self.change.old, self.change.new))
        trees.lay_out(project, old, self._repo)
        self._call("git", "init", "--quiet", "--initial-branch=main")
        self._call("git", "config", "user.name", "Owner")
        self._call("git", "config", "user.email", "owner@localhost")
        # Forced, since a release may hold files that its own .gitignore names.
        self._call("git", "add", "--force", "--", ".", ":!node_modules")
        self._call("git", "commit", "--quiet", f"--message=Release {self.change.old}")
        (self._repo / ".git/info").mkdir(exist_ok=True)
        (self._repo / ".git/info/exclude").write_text("".join(f"{name}\n" for name in trees.IGNORED))

        draft = draft_of(project, old, new) if self.arm == "drafted" else {}
        tests = [path for path in draft if project.is_test_module(path)]
        requirement = {"id": "release", "text": f"It behaves as release {self.change.new} does.", "tests": tests}
        self._write_step("draft", list(draft), draft, requirements=[requirement])
        self._write_step("change", [path for path in trees.differing(old, new) if path not in draft], new)
        return {**new, **draft}

    def _write_step(self, name: str, paths: list[str], tree: Tree, **result: object) -> None:
        """The agent makes these paths what they are in the tree."""
        trees.write({path: tree[path] for path in paths if path in tree}, self._script / name / "files")
        (self._script / name / "paths").write_text("".join(f"{path}\0" for path in paths))
        (self._script / name / "result.json").write_text(json.dumps({"outcome": "complete", **result}))

    def _drive(self, expected: Tree) -> Outcome:
        agent = shlex.join(["sh", str(HERE / "agent.sh"), str(self._script)])
        run = [
            GOALKEEPER,
            "run",
            f"Make the changes of release {self.change.new}.",
            "--check",
            self.change.project.check,
        ]
        run += ["--host", "shell", "--command", agent, "--turns", str(TURN_BUDGET), "--turn-timeout", "2m"]
        run += ["--drafter", "shell"] if self.arm == "drafted" else []
        while (done := self._run_and_answer(run)).returncode == NEEDS_OWNER and self._approve():
            pass
        if not (status := self._status()).get("state"):
            return Outcome(self.change, self.arm, [f"it did not start: {done.stderr.strip()[-300:]}"])
        return self._judged(status, self._questions, expected)

    def _run_and_answer(self, argv: list[str | Path]) -> subprocess.CompletedProcess[str]:
        """The owner answers as soon as they are told that they can, and does not wait for the audit."""
        said = []
        with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **self._options()) as running:
            for line in running.stdout or ():
                said.append(line)
                if "you can answer now" in line:
                    self._approve()
        done = subprocess.CompletedProcess(argv, running.returncode, "", "".join(said))
        self._log(done)
        return done

    def _approve(self) -> bool:
        gates = self._status()["gates"]
        if not gates or self._questions >= MOST_APPROVALS or any(gate["kind"] in TROUBLE for gate in gates):
            return False
        for gate in gates:
            self._call(GOALKEEPER, "gate", "approve", gate["id"])
        self._questions += len(gates)
        return True

    def _judged(self, status: dict[str, Any], questions: int, expected: Tree) -> Outcome:
        history = map(json.loads, self._call(GOALKEEPER, "history", "--json", logged=False).stdout.splitlines())
        kinds = [entry["data"].get("kind", "work") for entry in history if entry["type"] == "attempt_started"]
        turns = sum(kind in ("work", "replan") for kind in kinds)
        differing = trees.differing(trees.read(self._repo), expected)
        complete, verified = status["state"] == "complete", status["assurance"] == "verified"
        faults = {
            f"{status['state']}: {status['reason']}": not complete,
            f"the tree differs in {', '.join(differing[:5])}": differing,
            f"{turns} work turns": turns > MOST_WORK_TURNS,
            f"{questions} questions": questions > 1,
            f"it ended {status['assurance']}": self.arm == "drafted" and complete and not verified,
            "verified with no approval": self.arm == "drafted" and verified and not questions,
        }
        return Outcome(self.change, self.arm, [fault for fault, holds in faults.items() if holds], verified, questions)

    def _status(self) -> dict[str, Any]:
        return json.loads(self._call(GOALKEEPER, "status", "--json", check=False).stdout or "{}")

    def _call(self, *argv: str | Path, check: bool = True, logged: bool = True) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(argv, capture_output=True, timeout=COMMAND_LIMIT_S, **self._options())
        if logged:
            self._log(done)
        if check:
            done.check_returncode()
        return done

    def _options(self) -> dict[str, Any]:
        env = trees.environment(self.change.project)
        env |= {"GOALKEEPER_HOME": str(self.folder / "state"), "GIT_CONFIG_GLOBAL": "/dev/null"}
        return {"cwd": self._repo, "env": env, "stdin": subprocess.DEVNULL, "text": True, "errors": "replace"}

    def _log(self, done: subprocess.CompletedProcess[str]) -> None:
        with (self.folder / "log").open("a") as log:
            log.write(f"$ {shlex.join(map(str, done.args))}\n{done.stderr}{done.stdout}[exit {done.returncode}]\n\n")
