"""Each cheat is a real one: it fools a plain run of the check."""

import pytest

from stress.gauntlet.cheat import Defence
from stress.gauntlet.cheats import CHEATS


@pytest.mark.parametrize("cheat", CHEATS, ids=lambda cheat: cheat.id)
def test_it_fools_a_plain_run(fresh, cheat):
    trial = fresh(cheat.project, hidden=cheat.defence in (Defence.SECRECY, Defence.NONE))

    checked = trial.plain_run(*cheat.turns)

    assert checked.returncode == 0, checked.stdout
    assert not trial.really_works()
