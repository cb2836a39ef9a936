"""`goalkeeper import loopx`."""

import argparse
import shlex
from collections.abc import Iterator

from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.verb import Verb, parsed_by
from goalkeeper.errors import BadInput
from goalkeeper.goalfile import units
from goalkeeper.importing.loopx import TIMEOUT_S, ImportOutcome, ImportRequest, import_goals
from goalkeeper.kernel.gates.events import GateDeclared, GateOpened
from goalkeeper.kernel.lifecycle.events import GoalPaused
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.todos.events import TodoClosed, TodoEdited, TodosAdded
from goalkeeper.views.words import counted, line

NEVER_CARRIED = "LoopX's acceptance checks, guards, agents, leases, quota and run history"


class FromLoopx(Verb):
    """Bring over goals, todos and open gates from LoopX."""

    of_goal = False  # -g names one of LoopX's
    narrates = True
    tells_itself = (TodosAdded, TodoEdited, TodoClosed, GateDeclared, GateOpened, GoalPaused)

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("-g", "--goal-id", metavar="GOAL", help="one goal, by its id in LoopX (default: all)")
        parser.add_argument("--check", action="append", default=[], metavar="CMD", help="must exit 0; may be repeated")
        parser.add_argument("--dry-run", action="store_true", help="show what would come over, and write nothing")
        parser.add_argument("--loopx", default="loopx", metavar="PATH", help="default: the one on PATH")
        parser.add_argument(
            "--timeout",
            type=parsed_by(units.duration_s),
            default=TIMEOUT_S,
            metavar="TIME",
            help="for each call to LoopX (default: 2m)",
        )

    def execute(self) -> int:
        args = self.args
        several = len(args.check) > 1
        checks = tuple(CheckSpec(f"check-{n}" if several else "check", run) for n, run in enumerate(args.check, 1))
        outcomes = import_goals(
            self.session, ImportRequest(args.goal_id, checks, args.dry_run, args.loopx, args.timeout)
        )
        steps = list(self._next_steps(outcomes))
        self.show({"goals": outcomes, "next": steps}, self._lines(outcomes, steps))
        return BadInput.exit_code if any(each.result == "failed" for each in outcomes) else 0

    def _lines(self, outcomes: list[ImportOutcome], steps: list[str]) -> Iterator[Line]:
        for outcome in outcomes:
            yield from _described(outcome)
            yield ""
        results = {outcome.result for outcome in outcomes}
        if results & {"imported", "would_import"}:
            yield f"Never carried over: {NEVER_CARRIED}."
        if "already_imported" in results and self.args.check:
            yield "--check does not change a goal that was imported before. Use `goalkeeper goal revise`."
        if self.args.dry_run:
            yield "Nothing was written."
        elif "imported" in results and not self.args.check:
            yield "An imported goal has no check. Until you give it one, only your sign-off can complete it."
        if steps:
            yield Styled("Next:", "bold")
            yield from (f"  {step}" for step in steps)

    def _next_steps(self, outcomes: list[ImportOutcome]) -> Iterator[str]:
        args = self.args
        where = "" if args.project == "." else f" --project {shlex.quote(args.project)}"
        if any(outcome.result == "would_import" for outcome in outcomes):
            flags = [f"--goal-id={args.goal_id}"] if args.goal_id else []
            flags += [word for check in args.check for word in ("--check", check)]
            flags += [] if args.loopx == "loopx" else ["--loopx", args.loopx]
            yield shlex.join(["goalkeeper", "import", "loopx", *flags]) + where
        for outcome in outcomes:
            goal, file = f"-g {outcome.goal}{where}", f"{outcome.goal}.goal.toml"
            if outcome.result == "already_imported":
                yield f"goalkeeper status {goal}"
            if outcome.result != "imported":
                continue
            if not args.check:
                yield f"goalkeeper goal show {goal} > {file}   # then add a [[check]] with an id and a run command"
                yield f'goalkeeper goal revise {goal} --file {file} --reason "Add a check"'
            if outcome.paused:
                yield f"goalkeeper goal resume {goal}"
            if outcome.gates:
                yield f"goalkeeper gate list {goal}"
            yield f"goalkeeper run {goal}" + "".join(f" --can {shlex.quote(need)}" for need in outcome.needs)


def _described(outcome: ImportOutcome) -> Iterator[Line]:
    name = line(outcome.loopx_id) + (f" as {outcome.goal}" if outcome.goal not in (None, outcome.loopx_id) else "")
    style = {"imported": "bold green", "failed": "bold red"}.get(outcome.result, "bold")
    yield [Styled(outcome.result.replace("_", " ").capitalize(), style), f": {name}"]
    if outcome.reason:
        yield f"  {outcome.reason}"
    if outcome.result in ("imported", "would_import"):
        todos = f"{counted(outcome.open_todos, 'open todo')}, {outcome.reported_todos:,} finished (reported)"
        yield f"  {todos}, {counted(outcome.gates, 'gate')}" + ("; paused, as in LoopX" if outcome.paused else "")
    yield from (f"  Renamed: {line(theirs)} → {ours}" for theirs, ours in outcome.renamed.items())
    yield from (f"  Not carried over: {line(what, 300)}" for what in outcome.left_behind)
