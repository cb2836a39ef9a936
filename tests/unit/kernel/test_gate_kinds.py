"""The table of gate kinds and the manual keep in step with the kinds that there are."""

import re
from typing import get_args

from goalkeeper.kernel.gates.kinds import KINDS, GateKind
from support.tools import REPOSITORY


def test_every_kind_has_rules_and_a_row_in_the_manual():
    table = (REPOSITORY / "docs/concepts.md").read_text().partition("| Kind | Opens when |")[2].partition("\n\n")[0]
    documented = {kind for row in table.splitlines()[2:] for kind in re.findall(r"`(\w+)`", row.split("|")[1])}

    assert set(get_args(GateKind)) == set(KINDS) == documented
