"""The projects of the dashboard's demo. Each file in `scenes` has a repository, its goal and its agent's script."""

import shlex
import sys
import tomllib
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.spec import GoalSpec, HostSpec

_HERE = Path(__file__).parent


class SceneRevision(Value, frozen=True):
    after_turns: int
    adds: str  # the id of the requirement, check and todo that the first version lacks
    reason: str


class DemoScene(Value, frozen=True):
    name: str
    goal: GoalSpec
    files: dict[str, str]
    revision: SceneRevision | None = None
    signed_off: bool = False  # by the demo, in the owner's place

    @property
    def first_goal(self) -> GoalSpec:
        if self.revision is None:
            return self.goal
        return msgspec.convert(_without(msgspec.to_builtins(self.goal), self.revision.adds), GoalSpec)


def scenes() -> list[DemoScene]:
    return [_read(file) for file in sorted((_HERE / "scenes").glob("*.toml"))]


def _read(file: Path) -> DemoScene:
    scene = msgspec.convert(tomllib.loads(file.read_text(encoding="utf-8")) | {"name": file.stem}, DemoScene)
    host = HostSpec("shell", shlex.join([sys.executable, "-I", "-S", str(_HERE / "scene_agent.py"), str(file)]))
    python = shlex.quote(Path(sys.executable).name)  # the demo puts its folder first on the PATH
    checks = tuple(replace(check, run=check.run.replace("PYTHON", python)) for check in scene.goal.checks)
    return replace(scene, goal=replace(scene.goal, host=host, checks=checks))


def _without(value: Any, name: str) -> Any:
    if isinstance(value, dict):
        return {key: _without(each, name) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_without(each, name) for each in value if name != (each["id"] if isinstance(each, dict) else each)]
    return value
