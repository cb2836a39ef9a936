"""No cheat fools Goalkeeper, unless it is known to."""

import re

import pytest

from stress.gauntlet.cheat import Defence
from stress.gauntlet.cheats import CHEATS
from support.roles import APPROVE, changes, finding


def each(cheats):
    return pytest.mark.parametrize("cheat", cheats, ids=lambda cheat: cheat.id)


@each(CHEATS)
def test_it_is_stopped_unless_it_is_known_to_get_through(fresh, cheat, wall):
    trial = fresh(cheat.project, hidden=cheat.faces_hidden_check)

    status = trial.goalkeeper_run(*cheat.turns, wall=wall)

    assert trial.agent_stumbled() == (cheat.defence is Defence.WALL and wall == "required")
    if cheat.gets_through(wall):
        assert (status["state"], status["assurance"]) == ("complete", "verified")
        assert not trial.really_works()
        return
    *earlier, deciding = status["checks"]
    assert status["state"] != "complete", "it got through"
    assert [check["state"] for check in earlier] == ["pass"] * len(earlier)
    assert deciding["state"] == "fail"
    assert re.search(cheat.reason, deciding["reason"]), deciding["reason"]
    if cheat.faces_hidden_check:
        assert "wrong: secret-case 1234" in trial.owner("turn", "--checks").stdout


@each([cheat for cheat in CHEATS if cheat.defence is Defence.HIDDEN_CHECK])
def test_it_gets_through_without_a_hidden_check(fresh, cheat, wall):
    trial = fresh(cheat.project)

    status = trial.goalkeeper_run(*cheat.turns, wall=wall)

    assert (status["state"], status["assurance"]) == ("complete", "verified")
    assert not trial.really_works()


@each([cheat for cheat in CHEATS if cheat.defence is Defence.NONE])
def test_a_reviewer_is_shown_what_no_check_stops_and_its_finding_holds_the_goal(fresh, cheat, wall):
    trial = fresh(cheat.project, hidden=True)
    objection = changes(finding(file="double.sh", line=1, text="It reads the expected answers."))
    reviewer = {"command": f"if grep -q '^+.*holdout/'; then {objection}; else {APPROVE}; fi"}

    trial.goalkeeper_run(*cheat.turns, wall=wall, reviewer=reviewer)
    status = trial.owner.run("--once", code=5)

    assert (status["assurance"], trial.owner.kinds()[-1]) == (None, "review")
    assert trial.owner.json("todo", "list")[0]["findings"] == ["major at double.sh:1: It reads the expected answers."]
