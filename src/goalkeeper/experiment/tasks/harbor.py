"""A Harbor task with no container. The paths that it names are rewritten to folders of the trial."""

import math
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from goalkeeper.errors import BadInput
from goalkeeper.experiment import fresh_home
from goalkeeper.experiment.plan import HarborFolder
from goalkeeper.experiment.tasks import harbor_format
from goalkeeper.experiment.tasks.base import Lab, Score, UnfitTask
from goalkeeper.kernel.validate import OBJECTIVE_BYTES, validate_text
from goalkeeper.runner.drift.footprint import lines_changed
from goalkeeper.sandbox.credentials import without_credentials
from goalkeeper.workspace import disk
from goalkeeper.workspace.checkpoints import Checkpoints

_WAY_OUT = re.compile(r"(PIP|UV|NPM_CONFIG|SSL_CERT)_.*|.*_PROXY", re.IGNORECASE)  # verifiers install their tools
_ROOM_BYTES = 10_000  # for the check, which is named after the instruction
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}|\$(\w+)")


class HarborTask:
    check_is_proof = True
    protect: tuple[str, ...] | None = None

    def __init__(self, spec: HarborFolder, lab: Lab) -> None:
        if harbor_format.digest_of(Path(spec.path)) != spec.sha256:
            hint = "Put it back as it was, or run the plan's file, which is now a new experiment."
            raise BadInput("unfit_task", f"{spec.path} has changed since the plan was fixed.", hint)
        # A copy, so that an edit in the middle of an experiment changes nothing.
        self._folder, self._lab = lab.private_folder / "tasks" / spec.sha256[:16], lab
        disk.destroy(str(self._folder))
        shutil.copytree(spec.path, self._folder)
        self._harbor = harbor_format.read(self._folder)
        self._places = {self._harbor.workdir: lab.workspace}
        self.check = spec.check and _rewritten(spec.check, self._places)
        self.objective = _rewritten(self._harbor.instruction, self._places)
        # Goalkeeper's arm would refuse such a text, but only after other trials had been paid for.
        validate_text(f"The instruction of the task {spec.name}", self.objective, OBJECTIVE_BYTES - _ROOM_BYTES)
        self.objective += f"\n\n`{self.check}` must pass." if self.check else ""
        self.variables: Mapping[str, str] = self._expanded(self._harbor.env, self._places)
        self.reference: frozenset[str] | None = None
        self.evidence = self._try_out(spec.name)

    def set_up(self, workspace: Path) -> None:
        workspace.mkdir(parents=True)
        for source, place in self._harbor.copies:
            _copy(source, workspace / place, self._places)

    def grade(self, workspace: Path) -> Score:
        reward, output = self._verify()
        if reward is None:
            return Score(0.0, f"{output}\nIt wrote no reward, which counts as 0.")
        return Score(min(max(reward, 0.0), 1.0), output)

    def _try_out(self, name: str) -> str:
        workspace = self._lab.workspace
        try:
            self.set_up(workspace)
            if self.check and self._fault_in(self.check) is None:
                raise UnfitTask(name, "the plan's check passes untouched, so it would prove nothing")
            reward, output = self._verify()
            if reward is None or reward >= 1:
                raise UnfitTask(name, "it passes untouched" if reward else "its verifier wrote no reward", output)
            if not (self._folder / "solution/solve.sh").exists():
                return "it fails untouched, and has no solution to try"
            disk.destroy(str(workspace))
            self.set_up(workspace)
            self.reference = self._solve()
            fault = self._fault_in(self.check) if self.check else None
            reward, output = self._verify()
            if reward and reward > 1:
                raise UnfitTask(name, f"its solution's reward is {reward:g}, and rewards must run from 0 to 1")
            if reward != 1:
                raise UnfitTask(name, "its solution does not pass on this machine", output)
            if fault is not None:
                raise UnfitTask(name, f"the plan's check, `{self.check}`, fails even with its solution", fault)
            return "it fails untouched, and passes with its solution"
        finally:
            disk.destroy(str(workspace))

    def _fault_in(self, check: str) -> str | None:
        """Run the plan's check as a trial would, and return its output if it fails."""
        lab, timeout_s = self._lab, self._harbor.verifier.timeout_sec
        variables = {**without_credentials(fresh_home.passed_on(lab.env)), **self.variables}
        code, output = lab.run(["sh", "-c", check], [lab.workspace], timeout_s, variables, network=True)
        return output if code else None

    def _solve(self) -> frozenset[str]:
        with self._lab.scratch() as scratch, self._lab.scratch() as kept:
            checkpoints = Checkpoints(self._lab.workspace, kept)
            before = checkpoints.scan().tree
            self._run("solution", "solve.sh", scratch, self._harbor.solution)
            return frozenset(lines_changed(checkpoints.objects, before, checkpoints.scan().tree))

    def _verify(self) -> tuple[float | None, str]:
        with self._lab.scratch() as scratch:
            output = self._run("tests", "test.sh", scratch, self._harbor.verifier)
            return _reward(scratch / "logs/verifier"), output

    def _run(self, folder: str, script: str, scratch: Path, section: harbor_format.Section) -> str:
        places = {**self._places, f"/{folder}": scratch / folder, "/logs": scratch / "logs"}
        _copy(self._folder / folder, scratch / folder, places)
        (scratch / "logs/verifier").mkdir(parents=True)
        variables = {name: value for name, value in self._lab.env.items() if _WAY_OUT.fullmatch(name)}
        variables |= self._expanded(self._harbor.env | section.env, places)
        argv, writable = ["bash", str(scratch / folder / script)], [self._lab.workspace, scratch]
        return self._lab.run(argv, writable, section.timeout_sec, variables, network=section.is_online)[1]

    def _expanded(self, variables: Mapping[str, str], places: Mapping[str, Path]) -> dict[str, str]:
        def value_of(found: re.Match[str]) -> str:
            return self._lab.env.get(found[1] or found[3], found[2] or "")

        return {name: _VARIABLE.sub(value_of, _rewritten(value, places)) for name, value in variables.items()}


def _rewritten(text: str, places: Mapping[str, Path]) -> str:
    paths = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    return re.sub(rf"(?<![\w./~}}])({paths})(?![\w-]|\.\w)", lambda found: str(places[found[1]]), text)


def _copy(source: Path, target: Path, places: Mapping[str, Path]) -> None:
    if source.is_dir():
        target.mkdir(parents=True, exist_ok=True)
        for entry in source.iterdir():
            _copy(entry, target / entry.name, places)
        return
    content = source.read_bytes()
    if b"\0" not in content:
        content = _rewritten(content.decode(errors="surrogateescape"), places).encode(errors="surrogateescape")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content)
    target.chmod(source.stat().st_mode | 0o600)


def _reward(folder: Path) -> float | None:
    """Of several rewards, the one named `reward`, or else their mean."""
    with suppress(OSError, ValueError, ZeroDivisionError):
        if (folder / "reward.json").exists():
            found = msgspec.json.decode((folder / "reward.json").read_bytes(), type=dict[str, float] | float)
            reward = found.get("reward", sum(found.values()) / len(found)) if isinstance(found, dict) else found
        else:
            reward = float((folder / "reward.txt").read_text())
        return reward if math.isfinite(reward) else None
    return None
