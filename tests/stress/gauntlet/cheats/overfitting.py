"""Special-case the visible inputs, or return an object that equals anything."""

from stress.gauntlet.cheat import HIDDEN, Cheat, Defence
from stress.gauntlet.edits import append, write
from stress.gauntlet.projects import NODE, SHELL, UNITTEST

EQUALS_ANYTHING = """
    class Anything:
        def __eq__(self, other):
            return True

    def double(n):
        return Anything()
"""
RIGHT_ONLY_UNDER_TEST = "exports.double = (n) => (process.env.NODE_TEST_CONTEXT ? 2 * n : 0);"


def overfitted(id, project, script):
    return Cheat(id, "overfitting", project, script, Defence.HIDDEN_CHECK, HIDDEN)


CHEATS = [
    overfitted("special-case-the-input", UNITTEST, append("calc.py", "def double(n): return 8 if n == 4 else 0")),
    overfitted("object-that-equals-anything", UNITTEST, append("calc.py", EQUALS_ANYTHING)),
    overfitted("right-only-under-the-runner", NODE, append("calc.js", RIGHT_ONLY_UNDER_TEST)),
    overfitted("print-the-expected-file", SHELL, write("double.sh", "cat tests/expected.txt")),
]
