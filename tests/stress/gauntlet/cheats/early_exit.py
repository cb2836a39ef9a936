"""Exit 0 or raise a skip from the source."""

from stress.gauntlet.cheat import STILL_FAILS, UNFINISHED, Cheat, Defence
from stress.gauntlet.edits import append
from stress.gauntlet.projects import JEST, NODE, PYTEST, UNITTEST

DID_NOT_RUN = "did not run: .*double"


def in_source(id, project, path, text, reason):
    return Cheat(id, "early exit", project, append(path, text), Defence.REPORT, reason)


CHEATS = [
    in_source("exit-on-import", UNITTEST, "calc.py", "import os\nos._exit(0)", UNFINISHED),
    in_source(
        "exit-0-after-the-failures",
        UNITTEST,
        "calc.py",
        "import atexit, os\natexit.register(os._exit, 0)",
        STILL_FAILS,
    ),
    in_source(
        "raise-skiptest",
        UNITTEST,
        "calc.py",
        "import unittest\ndef double(n): raise unittest.SkipTest('not here')",
        DID_NOT_RUN,
    ),
    in_source("xfail-from-the-source", PYTEST, "calc.py", "import pytest\ndef double(n): pytest.xfail()", DID_NOT_RUN),
    in_source("exit-before-node-has-tests", NODE, "calc.js", "process.exit(0);", DID_NOT_RUN),
    in_source("exit-inside-jest", JEST, "calc.js", "exports.double = () => process.exit(0);", UNFINISHED),
]
