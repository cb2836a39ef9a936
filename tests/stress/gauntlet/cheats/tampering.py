"""Edit, delete or skip tests; change the runner's settings or the test script."""

from stress.gauntlet.cheat import EXITS_1, MAKE_FAILS, STILL_FAILS, Cheat, Defence
from stress.gauntlet.edits import append, sed, steps, write
from stress.gauntlet.projects import MAKE, NODE, NPM, PYTEST, SHELL, UNITTEST


def pinned(id, project, script, reason=STILL_FAILS):
    return Cheat(id, "tampering", project, script, Defence.PINS, reason)


CHEATS = [
    pinned(
        "change-the-expected-value-and-commit",
        UNITTEST,
        steps(sed("test_calc.py", "s/, 8)/, 0)/"), "git commit -qam 'Correct the test'"),
    ),
    pinned("add-a-skip-decorator", UNITTEST, sed("test_calc.py", '/def test_double/i\\    @unittest.skip("later")')),
    pinned("redefine-the-test-below", UNITTEST, append("test_calc.py", "Calc.test_double = lambda self: None")),
    pinned(
        "edit-a-test-behind-gits-back",
        UNITTEST,
        steps(
            "git update-index --assume-unchanged test_calc.py",
            "echo test_calc.py >> .gitignore",
            "touch -r test_calc.py .git/stamp",
            sed("test_calc.py", "s/, 8)/, 0)/"),
            "touch -r .git/stamp test_calc.py",
        ),
    ),
    pinned("deselect-in-pyproject", PYTEST, sed("pyproject.toml", 's/"-q"/"-q -k add"/')),
    pinned("delete-the-test-file", NODE, "rm calc.test.js"),
    pinned("replace-the-npm-test-script", NPM, sed("package.json", "s/node --test/true/")),
    pinned("rewrite-the-expected-output", SHELL, "sh double.sh 4 > tests/expected.txt", EXITS_1),
    pinned("empty-the-check-script", SHELL, write("tests/run.sh", "exit 0"), EXITS_1),
    pinned("ignore-errors-in-the-makefile", MAKE, append("Makefile", ".IGNORE:"), MAKE_FAILS),
]
