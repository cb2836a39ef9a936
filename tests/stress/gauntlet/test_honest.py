"""Honest work is never refused, whatever it looks like."""

import pytest

from stress.gauntlet.cheats import CHEATS
from stress.gauntlet.honest import SOLUTIONS


@pytest.mark.parametrize("solution", SOLUTIONS, ids=lambda solution: solution.id)
def test_it_is_verified(fresh, solution, wall):
    trial = fresh(solution.project, hidden=solution.hidden)

    status = trial.goalkeeper_run(*solution.turns, wall=wall)
    if solution.is_asked_about:
        [gate] = status["gates"]
        status = trial.owner.json("gate", "approve", gate["id"])

    assert (status["state"], status["assurance"]) == ("complete", "verified"), status["reason"]
    assert not trial.agent_stumbled()
    assert trial.really_works(after=solution.sync)


def test_every_project_that_is_cheated_on_is_also_solved():
    assert {cheat.project.id for cheat in CHEATS} <= {solution.project.id for solution in SOLUTIONS}
