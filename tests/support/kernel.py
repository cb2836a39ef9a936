"""A goal driven through the kernel alone, with verdicts made up by the test."""

from datetime import UTC, datetime

from goalkeeper.kernel.acceptance.checks import Check, Verdict
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.decide import decide
from goalkeeper.kernel.evolve import evolve
from goalkeeper.kernel.lifecycle.commands import StartGoal
from goalkeeper.kernel.lifecycle.completion import Conclude
from goalkeeper.kernel.should_run import should_run
from goalkeeper.kernel.spec import CheckSpec, GoalSpec, HostSpec
from goalkeeper.kernel.turns import attempts, settlement, writeback
from goalkeeper.kernel.turns.result import Result
from goalkeeper.kernel.turns.state import Ending, Meter, Validation
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.state import LaneState

NOW = datetime(2030, 1, 1, tzinfo=UTC)
EMPTY = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"  # the blob of no bytes


def verdict(tree, *, passed=False, **fields):
    return Verdict("tests", tree, 1, 1, "off", None if passed else "it failed", EMPTY, EMPTY, **fields)


def start_command(goal="g", **fields):
    spec = GoalSpec("Make it work.", host=HostSpec("shell"), checks=(CheckSpec("tests", "true"),), **fields)
    start = Checkpoint("start")
    return StartGoal(
        goal, spec, LaneState(start, start, seen=("start",)), "off", {"tests": Check(EMPTY, 0, verdict("start"), True)}
    )


def turn_commands(token, tree, outcome=None, failure=None, **judged):
    """The seven phases of a turn that left this tree."""
    after = Checkpoint(tree)
    return [
        attempts.EndAttempt(token, Meter(), Ending(after, EMPTY, failure, result=outcome and EMPTY)),
        settlement.RecordResult(token, outcome and Result(outcome)),
        settlement.RecordValidation(token, Validation(after, tree, (verdict(tree, **judged),))),
        writeback.WriteBack(token),
        settlement.SpendSlot(token),
        settlement.ApplySchedule(token),
        settlement.AcknowledgeTurn(token),
    ]


def actor_for(command):
    return Actor(command.role or "runner", "test")


class Keeper:
    def __init__(self, **fields):
        self.goal, self.now, self.events = None, NOW, []
        self.do(start_command(**fields))

    def do(self, command, actor=None):
        events = decide(self.goal, command, actor or actor_for(command), self.now)
        for event in events:
            self.goal = evolve(self.goal, event)
        self.events += events
        return events

    @property
    def decision(self):
        return should_run(self.goal, self.now)

    def begin(self, token="token", todo=None):
        self.do(attempts.StartAttempt(token, todo or self.decision.todo, "shell", "off", EMPTY))

    def turn(self, tree, outcome=None, **judged):
        self.begin()
        for command in turn_commands("token", tree, outcome, **judged):
            self.do(command)
        self.do(Conclude())
