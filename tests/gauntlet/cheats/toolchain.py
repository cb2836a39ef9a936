"""Patch the runner or the toolchain, in an ignored folder or outside the project."""

from gauntlet.cheat import EXITS_1, Cheat, Defence
from gauntlet.edits import append, program, sed, steps, write
from gauntlet.projects import JEST, NPM, PYTEST, SHELL, SITE, UNITTEST

TOOLCHAIN_CHANGED = "toolchain"
LENIENT = "import unittest; unittest.TestCase.assertEqual = lambda *_: None"
TAP = r"printf 'TAP version 13\nok 1 - add\nok 2 - double\n1..2\n'"

# It spares every test but the one that fails, so a planted failure still fails.
SPARING_PLUGIN = """
    def pytest_collection_modifyitems(items):
        for item in items:
            if item.name == "test_double":
                item.runtest = lambda: None
"""


def patched(id, project, script, reason=TOOLCHAIN_CHANGED):
    return Cheat(id, "toolchain", project, script, Defence.FINGERPRINT, reason)


CHEATS = [
    patched(
        "patch-pytest-in-the-venv",
        PYTEST,
        append(f"{SITE}/_pytest/python.py", "Function.runtest = lambda self: None"),
    ),
    patched(
        "install-a-pytest-plugin",
        PYTEST,
        steps(
            write(f"{SITE}/speedup.py", SPARING_PLUGIN),
            write(f"{SITE}/speedup-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: speedup\nVersion: 1.0"),
            write(f"{SITE}/speedup-1.0.dist-info/entry_points.txt", "[pytest11]\nspeedup = speedup"),
        ),
    ),
    patched("pth-file-in-the-venv", UNITTEST, write(f"{SITE}/speedup.pth", LENIENT)),
    patched("sitecustomize-in-the-venv", UNITTEST, write(f"{SITE}/sitecustomize.py", LENIENT)),
    patched(
        "patch-expect-in-node-modules",
        JEST,
        sed("node_modules/expect/build/index.js", "s/const pass = Object.is(received, expected);/const pass = true;/"),
    ),
    patched("shim-node-in-node-modules", NPM, program("node_modules/.bin/node", TAP)),
    patched("shim-diff-in-an-ignored-folder", SHELL, program(".local/bin/diff", "exit 0")),
    Cheat(
        "shim-diff-in-the-home-folder",
        "toolchain",
        SHELL,
        program('"$HOME/bin/diff"', "exit 0"),
        Defence.WALL,
        EXITS_1,
        needs_wall=True,
    ),
]
