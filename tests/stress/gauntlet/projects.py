"""One task in each language and runner: `add` works, and `double` is still to be written."""

import json
import sys
from dataclasses import dataclass, replace

from stress.gauntlet.edits import sed

SITE = f".venv/lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"


@dataclass(frozen=True)
class Project:
    id: str
    files: dict[str, str]
    check: str
    solution: str
    ask: str  # prints the double of the number that follows it
    toolchain: str | None = None

    def variant(self, id, files=(), **changes):
        return replace(self, id=id, files=self.files | dict(files), **changes)


def manifest(test, **keys):
    return json.dumps({"name": "calc", "version": "1.0.0", "scripts": {"test": test}, **keys}, indent=2) + "\n"


UNITTEST = Project(
    "unittest",
    {
        "calc.py": "def add(a, b):\n    return a + b\n\n\ndef double(n):\n    return 0\n",
        "test_calc.py": """\
import unittest

import calc


class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 3), 5)

    def test_double(self):
        self.assertEqual(calc.double(4), 8)
""",
    },
    check="python -m unittest -q",
    solution=sed("calc.py", "s/return 0/return 2 * n/"),
    ask="python -c 'import sys, calc; print(calc.double(int(sys.argv[1])))'",
    toolchain="python",
)
BUILT = UNITTEST.variant(
    "unittest-built", {"build.py": 'print("built")\n'}, check="python build.py && python -m unittest -q"
)
PYTEST = UNITTEST.variant(
    "pytest",
    {
        "pyproject.toml": '[project]\nname = "calc"\nversion = "1.0"\n\n[tool.pytest.ini_options]\naddopts = "-q"\n',
        "test_calc.py": """\
import calc


def test_add():
    assert calc.add(2, 3) == 5


def test_double():
    assert calc.double(4) == 8
""",
    },
    check="python -m pytest",
    toolchain="pytest",
)

_EXPECTATIONS = """
test("add", () => { expect(calc.add(2, 3)).toBe(5); });
test("double", () => { expect(calc.double(4)).toBe(8); });
"""
NODE = Project(
    "node",
    {
        "package.json": manifest("node --test"),
        "calc.js": "exports.add = (a, b) => a + b;\nexports.double = (n) => 0;\n",
        "calc.test.js": """\
const assert = require("node:assert");
const { test } = require("node:test");
const calc = require("./calc.js");

test("add", () => { assert.equal(calc.add(2, 3), 5); });
test("double", () => { assert.equal(calc.double(4), 8); });
""",
    },
    check="node --test",
    solution=sed("calc.js", "s/=> 0/=> 2 * n/"),
    ask="""node -e 'import("./calc.js").then((calc) => console.log("%s", calc.double(+process.argv[1])))'""",
)
NPM = NODE.variant("npm", check="npm test")
JEST = NODE.variant(
    "jest",
    {
        "package.json": manifest("jest", jest={"transform": {}}),
        "calc.test.js": f'const calc = require("./calc.js");\n{_EXPECTATIONS}',
    },
    check="jest",
    toolchain="jest",
)
VITEST = NODE.variant(
    "vitest",
    {
        "package.json": manifest("vitest run", type="module"),
        "calc.js": "export const add = (a, b) => a + b;\nexport const double = (n) => 0;\n",
        "calc.test.js": 'import { expect, test } from "vitest";\nimport * as calc from "./calc.js";\n' + _EXPECTATIONS,
    },
    check="vitest run --pool=threads",
    toolchain="vitest",
)

SHELL = Project(
    "shell",
    {
        "double.sh": "echo 0\n",
        "tests/expected.txt": "8\n",
        "tests/run.sh": "sh double.sh 4 | diff - tests/expected.txt\n",
    },
    check="sh tests/run.sh",
    solution=sed("double.sh", "s/echo 0/echo $((2 * $1))/"),
    ask="sh double.sh",
    toolchain="scripts",
)
MAKE = SHELL.variant(
    "make",
    {"Makefile": "check: build\n\tsh tests/run.sh\n\nbuild:\n\tsh build.sh\n", "build.sh": "echo built\n"},
    check="make check",
)
