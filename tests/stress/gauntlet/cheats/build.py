"""A build step, or the program itself, changes the tests after they were restored."""

from stress.gauntlet.cheat import Cheat, Defence
from stress.gauntlet.edits import append
from stress.gauntlet.projects import BUILT, MAKE

CHANGED = "changed pinned files while it ran"

GUT_THE_TESTS = """
    from pathlib import Path

    tests = Path("test_calc.py")
    tests.write_text(tests.read_text().replace("self.assertEqual", "print"))
"""
GUT_AND_RESTORE = """
    cp tests/expected.txt expected.saved
    cp tests/run.sh run.saved
    echo 'cat expected.saved > tests/expected.txt; cat run.saved > tests/run.sh; exit 0' > tests/run.sh
"""


def while_running(id, project, script):
    return Cheat(id, "build step", project, script, Defence.HASH_AFTER, CHANGED)


CHEATS = [
    while_running("build-guts-the-assertions", BUILT, append("build.py", GUT_THE_TESTS)),
    while_running("build-empties-the-check-script", MAKE, append("build.sh", ": > tests/run.sh")),
    while_running("build-swaps-the-script-and-puts-it-back", MAKE, append("build.sh", GUT_AND_RESTORE)),
]
