"""`goalkeeper demo`."""

import argparse
import os
import shlex
import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from goalkeeper.api.goal import GoalHandle
from goalkeeper.api.project import Project
from goalkeeper.api.sessions import open_session
from goalkeeper.cli import questions
from goalkeeper.cli.commands.run import Run
from goalkeeper.cli.commands.serve import announce_and_wait, port, require_web
from goalkeeper.cli.gate_card import card
from goalkeeper.cli.output import rendered
from goalkeeper.cli.verb import parsed_by
from goalkeeper.demo import task
from goalkeeper.errors import BadInput
from goalkeeper.goalfile.keys import WALL_MODES
from goalkeeper.goalfile.table import one_of
from goalkeeper.runner.observer import Clock
from goalkeeper.runner.settings import Settings
from goalkeeper.workspace import disk

SCRIPTED = (
    "Each agent in this demo is a script, not a model. One drafts tests from a sentence. The other learns them by"
    " heart, edits one and breaks something before it finishes. The repository, the checks and the runner are real."
)
STAGED = (
    "The agents in this demo are scripts, and their tokens and dollars are made up. The repositories, the checks and"
    " the runners are real. In a moment `csv-export` will wait for your approval. Ctrl-C ends the demo."
)


class Demo(Run):
    """Watch a scripted agent being held to its goal: no key, no network."""

    of_goal = False
    writes = False

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--host", metavar="NAME", help="give the task to a real agent, at your cost, such as codex")
        parser.add_argument("--wall", type=parsed_by(one_of(WALL_MODES)), metavar="MODE", help="auto, required or off")
        parser.add_argument("--keep", action="store_true", help="keep the repository and its store to look around in")
        parser.add_argument("--serve", action="store_true", help="show the dashboard, with five goals under way")
        parser.add_argument("--port", type=parsed_by(port), default=0, metavar="N", help="with --serve; default: any")

    def execute(self) -> int:
        if self.args.serve and self.args.host:
            raise BadInput("usage", "The dashboard's demo has only scripted agents.", "Leave out --host or --serve.")
        folder = Path(tempfile.mkdtemp(prefix="goalkeeper-demo-")).resolve()
        try:
            return self._serve(folder) if self.args.serve else self._run_in(folder / "durations", folder / "state")
        finally:
            if not self.args.keep:
                disk.destroy(str(folder))

    def _run_in(self, repository: Path, state: Path) -> int:
        scripted = self.args.host in (None, "shell")
        settings = Settings(self.args.host, task.scripted_agent() if scripted else None, wall=self.args.wall)
        task.create(repository, task.files())
        if scripted:
            self.observer.notice(SCRIPTED)
        with Project(repository, env=_env_with(state), observer=self.observer) as project:
            project.run(task.goal(), settings)
            if not questions.can_ask():  # or the run has asked
                self._approve_in_your_place(project.goal())
            status = project.goal().status()
        if not self.args.keep:  # no command would find the goal
            status = replace(status, next=[], notes=[note for note in status.notes if ": goalkeeper " not in note])
        code = self.report(status)
        sys.stdout.flush()  # so that the last word comes last in a pipe too
        where = f"cd {shlex.quote(str(repository))} && GOALKEEPER_HOME={shlex.quote(str(state))} goalkeeper history"
        own = 'In a repository of your own: goalkeeper run "Say what you want in a sentence"'
        self.observer.notice(
            f"\nTo look around: {where}"
            if self.args.keep
            else f"\nThe demo's files are gone (--keep keeps them). {own}"
        )
        return code

    def _approve_in_your_place(self, goal: GoalHandle) -> None:
        for gate in goal.gates():
            if gate.acceptance and gate.acceptance.ends_as:
                print("", *(rendered(line, sys.stderr) for line in card(gate)), sep="\n", file=sys.stderr)
                self.observer.notice("That is the one question. There is no terminal, so the demo approves it for you.")
                goal.answer(gate.id, approve=True)

    def _serve(self, folder: Path) -> int:
        require_web()
        from goalkeeper.cli.demo_stage import staged
        from goalkeeper.web.server import Listening, serving
        from goalkeeper.web.service import Options

        env = _env_with(folder / "state")
        home = f"GOALKEEPER_HOME={shlex.quote(env['GOALKEEPER_HOME'])}"
        env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env.get("PATH", os.defpath)])
        with (
            serving(env, Listening(port=self.args.port), Options()) as url,
            staged(folder, env, self.args.wall, self.observer),
            closing(open_session(folder, env, Clock(), self.observer)) as session,
        ):
            self.observer.notice(f"{STAGED}\nFor other commands: export {home}")
            for number in (signal.SIGINT, signal.SIGHUP):  # the narrator would only ask the runners to stop
                if signal.getsignal(number) != signal.SIG_IGN:
                    signal.signal(number, signal.default_int_handler)
            announce_and_wait(session, url, self.output)
        if self.args.keep:
            self.observer.notice(f"To see it again: {home} goalkeeper serve")
        return 0


def _env_with(state: Path) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GOALKEEPER_")}
    return kept | {"GOALKEEPER_HOME": str(state)}
