"""`goalkeeper demo`."""

import argparse
import os
import shlex
import tempfile
from pathlib import Path

from goalkeeper.api.project import Project
from goalkeeper.api.settings import Settings
from goalkeeper.cli.commands.run import Run
from goalkeeper.cli.verb import parsed_by
from goalkeeper.demo import task
from goalkeeper.goalfile.reader import WALL_MODES
from goalkeeper.goalfile.table import one_of
from goalkeeper.workspace import disk

SCRIPTED = (
    "The agent in this demo is a script, not a model. It claims to be done too early, edits a test and breaks"
    " something before it finishes. The repository, the checks and the runner are real."
)


class Demo(Run):
    of_goal = False
    writes = False

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--host", metavar="NAME", help="give the task to a real agent, at your cost: codex or claude"
        )
        parser.add_argument("--wall", type=parsed_by(one_of(WALL_MODES)), metavar="MODE", help="auto, required or off")
        parser.add_argument("--keep", action="store_true", help="keep the repository and its store to look around in")

    def execute(self) -> int:
        folder = Path(tempfile.mkdtemp(prefix="goalkeeper-demo-")).resolve()
        try:
            return self._run_in(folder / "durations", folder / "state")
        finally:
            if not self.args.keep:
                disk.destroy(str(folder))

    def _run_in(self, repository: Path, state: Path) -> int:
        scripted = self.args.host in (None, "shell")
        settings = Settings(self.args.host, task.scripted_agent() if scripted else None, wall=self.args.wall)
        task.create(repository)
        if scripted:
            self.observer.notice(SCRIPTED)
        env = {name: value for name, value in os.environ.items() if not name.startswith("GOALKEEPER_")}
        with Project(repository, env=env | {"GOALKEEPER_HOME": str(state)}, observer=self.observer) as project:
            code = self.report(project.run(task.goal(), settings))
        where = f"cd {shlex.quote(str(repository))} && GOALKEEPER_HOME={shlex.quote(str(state))} goalkeeper history"
        own = 'In a repository of your own: goalkeeper run "Make the tests pass" --check "pytest -q"'
        self.observer.notice(
            f"\nTo look around: {where}"
            if self.args.keep
            else f"\nThe demo's files are gone (--keep keeps them). {own}"
        )
        return code
