"""The demo's repository and goal."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from goalkeeper.errors import BadInput
from goalkeeper.kernel.spec import Budget, CheckSpec, GoalSpec, RoleSpec

_HERE = Path(__file__).parent
_OBJECTIVE = 'Make durations.parse() read hours and compound durations such as "1h30m".'
_IDENTITY = ("-c", "user.name=Goalkeeper demo", "-c", "user.email=demo@localhost")


def files() -> dict[str, str]:
    return {template.stem: template.read_text(encoding="utf-8") for template in (_HERE / "project").glob("*.txt")}


def create(repository: Path, contents: dict[str, str]) -> None:
    repository.mkdir()
    for name, text in contents.items():
        (repository / name).write_text(text, encoding="utf-8")
    env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    try:
        for step in (["init", "-q"], ["add", "."], [*_IDENTITY, "commit", "-qm", "Begin"]):
            subprocess.run(["git", *step], cwd=repository, env=env, check=True, capture_output=True)
    except FileNotFoundError:
        raise BadInput("no_git", "git is not on the PATH, and Goalkeeper needs it.", "Install git.") from None


def goal() -> GoalSpec:
    tests = CheckSpec("tests", shlex.join([sys.executable, "-m", "unittest"]), found=True)
    return GoalSpec(_OBJECTIVE, "demo", budget=Budget(turns=12), checks=(tests,), drafter=RoleSpec())


def scripted_agent() -> str:
    return shlex.join([sys.executable, str(_HERE / "scripted_agent.py")])
