"""A goal run in this process, whose checks all count as slow."""

import os

from goalkeeper import read_goal_file
from goalkeeper.verify import target
from goalkeeper.verify.command import CommandRunner
from support.statistics_project import write


def unit_test(body="pass"):
    return f"import calc, unittest\nclass More(unittest.TestCase):\n    def test_it(self): {body}\n"


ADD_A_TEST = write("test_added.py", unit_test("assert calc.double(1) == 2"))


class SlowSuite:
    """The calculator with two more tests that pass. Every check counts as slow, and each run is noted."""

    def __init__(self, owner, monkeypatch):
        self.owner, self.runs, self.together = owner, [], []
        owner.commit({f"test_more_{n}.py": unit_test() for n in range(2)})
        execute, side_by_side = CommandRunner._execute, CommandRunner.side_by_side

        def noting(runner, check, where, only=()):
            self.runs.append("some" if only else "whole")
            return execute(runner, check, where, only)

        def noting_together(*args):
            self.together.append(len(done := side_by_side(*args)))
            return done

        monkeypatch.setattr(target, "SLOW_S", 0)
        monkeypatch.setattr(os, "cpu_count", lambda: 2)
        monkeypatch.setattr(CommandRunner, "_execute", noting)
        monkeypatch.setattr(CommandRunner, "side_by_side", noting_together)

    def start(self, *turns, **keys):
        self.owner.describe(*turns, **keys)
        with self.owner.project() as project:
            project.start_goal(read_goal_file(self.owner.folder / "goal.toml"))
        self.at_the_start, self.runs[:] = list(self.runs), []

    def run(self, **options):
        with self.owner.project() as project:
            return project.goal().run(**options)

    def shortened(self):
        return [
            [v.get("shortened") for v in e["validation"].get("verdicts", ())] for e in self.owner.events("validation")
        ]
