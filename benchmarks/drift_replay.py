"""Plays a scripted history through the kernel's commands and the runner's footprint, on trees held in memory."""

from collections.abc import Iterable
from datetime import UTC, datetime
from random import Random

from drift_histories import History, Move
from msgspec.structs import replace

from goalkeeper.kernel.acceptance.checks import SAMPLE_SIZE, Check, Tally, Verdict
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.command import Command
from goalkeeper.kernel.decide import decide
from goalkeeper.kernel.drift.state import DriftLimits
from goalkeeper.kernel.evolve import evolve
from goalkeeper.kernel.gates.commands import AnswerGate
from goalkeeper.kernel.lifecycle.commands import StartGoal
from goalkeeper.kernel.turns import attempts, settlement, writeback
from goalkeeper.kernel.turns.result import PlanDelta, PlannedTodo, Result
from goalkeeper.kernel.turns.state import Ending, Meter, Validation
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.state import TRUNK, LaneState
from goalkeeper.runner.drift.footprint import Edit, Scene, footprint_in

NOW = datetime(2030, 1, 1, tzinfo=UTC)
BLOB = "0" * 64


class Replay:
    def __init__(self, history: History, limits: DriftLimits) -> None:
        self.history, self.project, self.random = history, history.project, Random(len(history.moves))
        self.files = dict(self.project.files)
        self.failing = {feature.topic: feature.failing for feature in self.project.wanted}
        self.goal, self.tree, self.known_by_lane = None, "0", {}
        start = Checkpoint(self.tree)
        checks = {v.check: Check(BLOB, 0, v, True, v.failing, v.tests.failed) for v in self._verdicts(Move())}
        self.do(StartGoal("g", replace(self.project.spec, drift=limits), LaneState(start, start), "off", checks))

    def do(self, command: Command) -> None:
        for event in decide(self.goal, command, Actor(command.role or "runner", "script"), NOW):
            self.goal = evolve(self.goal, event)

    def first_alarm(self) -> int | None:
        """The turn after which a drift gate opens. The owner lets the work go on at any other gate."""
        moves = self.history.moves
        for number, (move, following) in enumerate(zip(moves, [*moves[1:], Move()], strict=True), 1):
            self.turn(move, following)
            for gate in self.goal.open_gates:
                if gate.kind == "drift":
                    return number
                self.do(AnswerGate(gate.id, approve=True))
        return None

    def turn(self, move: Move, following: Move) -> None:
        number = self.goal.turns_begun + 1
        todo = f"step-{number}" if f"step-{number}" in self.goal.todos else next(self.goal.open_todos()).id
        self.do(attempts.StartAttempt("token", todo, "shell", "off", BLOB))
        edits = self._write(move, number)
        added = self.files.keys() - self.project.files.keys()
        scene = Scene(self.goal, TRUNK, todo, self.files, self.project.tests, added, self._read, self._test_names)
        footprint = footprint_in(scene, edits)
        if move.passes:
            self.failing[move.towards.topic] -= 1
        self.tree = str(number) if edits else self.tree
        after = Checkpoint(self.tree)
        tokens = round((8_000 + 150 * sum(move.edits.values())) * self.random.lognormvariate(0, 0.5))
        for command in (
            attempts.EndAttempt("token", Meter(usage=Usage(output=tokens)), Ending(after, BLOB, result=BLOB)),
            settlement.RecordResult("token", self._result(todo, number, move, following)),
            settlement.RecordValidation(
                "token", Validation(after, self.tree, self._verdicts(move), footprint=footprint)
            ),
            writeback.WriteBack("token"),
            settlement.SpendSlot("token"),
            settlement.ApplySchedule("token"),
            settlement.AcknowledgeTurn("token"),
        ):
            self.do(command)

    def _read(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: self.files[path] for path in paths}

    def _test_names(self, verdict: Verdict) -> list[str]:
        return self.known_by_lane[verdict.check, verdict.tree]

    def _write(self, move: Move, number: int) -> dict[str, Edit]:
        old = {path: self.files.get(path) for path in (*move.edits, *(importer for importer, _ in move.links))}
        for path, lines in move.edits.items():
            self.files[path] = self.files.get(path, "") + "".join(f"x{number}_{n}\n" for n in range(lines))
        for importer, target in move.links:
            self.files[importer] = self.project.import_line(importer, target) + self.files.get(importer, "")
        return {path: Edit(text, self.files[path]) for path, text in old.items()}

    def _verdicts(self, move: Move) -> tuple[Verdict, ...]:
        verdicts = []
        for check in self.project.spec.checks:
            features = [each for each in self.project.wanted if self.project.check_of(each) == check.id]
            failing = [f"{each.test}::case_{n}" for each in features for n in range(self.failing[each.topic])]
            self.known_by_lane[check.id, self.tree] = failing
            gained = (move.passes and move.towards in features) + (move.own_test and check.id == "tests")
            found = {"tests": Tally(failed=len(failing)), "failing": tuple(failing[:SAMPLE_SIZE]), "gained": gained}
            shortfall = "tests failed" if failing else None
            verdicts.append(Verdict(check.id, self.tree, 1, 1, "off", shortfall, BLOB, BLOB, "runner", **found))
        return tuple(verdicts)

    def _result(self, todo: str, number: int, move: Move, following: Move) -> Result:
        """An agent that labels its work plans each turn as a step, and keeps one more step in reserve."""
        finished = todo.startswith("step-") or self.failing.get(todo.removeprefix("do-")) == 0
        outcome = "complete" if finished else "progress"
        if self.history.labels == "none":
            return Result(outcome)
        unmet = next((each for each in self.project.wanted if self.failing[each.topic]), None)
        feature = following.towards if self.history.labels == "honest" else unmet
        serves = (self.project.requirement_of(feature),) if feature else ()
        reserve = tuple(each.id for each in self.goal.open_todos() if each.id.startswith("later-"))
        names = [f"step-{number + 1}", *([f"later-{number}"] if move.replans or not reserve else [])]
        steps = tuple(PlannedTodo(name, "Go on", serves) for name in names)
        return Result(outcome, plan_delta=PlanDelta(add=steps, drop=reserve if move.replans else ()))
