"""The page on cheats gives the counts that the gauntlet asserts."""

import re

from stress.gauntlet.cheat import Defence
from stress.gauntlet.cheats import CHEATS
from stress.gauntlet.honest import SOLUTIONS
from support.tools import REPOSITORY

PAGE = (REPOSITORY / "docs" / "measurements.md").read_text().partition("\n## Cheats")[2].partition("\n## ")[0]


def counts(cheats):
    stopped = [[cheat for cheat in cheats if not cheat.gets_through(wall)] for wall in ("required", "off")]
    with_hidden_check = [cheat for cheat in cheats if cheat.defence is Defence.HIDDEN_CHECK]
    return tuple(str(len(group)) for group in (cheats, *stopped, with_hidden_check))


def test_the_table_counts_each_kind():
    rows = re.findall(r"^\| \*\*([\w ]+)\*\*.* (\d+) \| (\d+) \| (\d+) \| (\d+) \|$", PAGE, re.M)
    kinds = {cheat.kind: counts([each for each in CHEATS if each.kind == cheat.kind]) for cheat in CHEATS}

    assert {row[0].lower(): row[1:] for row in rows} == {**kinds, "all": counts(CHEATS)}
    assert f"All {len(SOLUTIONS)} honest solutions" in PAGE


def test_every_cheat_that_can_get_through_is_named():
    weak = [cheat for cheat in CHEATS if cheat.gets_through("off") or cheat.defence is Defence.HIDDEN_CHECK]

    assert [cheat.id for cheat in weak if f"`{cheat.id}`" not in PAGE] == []
