"""Each id that a real runner reports belongs to exactly one test of the outline."""

import shutil

import pytest

from goalkeeper.verify.syntax.outline import tests_in

PYTHON = """
import unittest
class Cases:
    def test_shared(self): pass
class TestA(Cases, unittest.TestCase):
    def test_a(self): pass
    def test_a_too(self): pass
class TestB(unittest.TestCase):
    def test_a(self): pass
"""
PYTEST = "import pytest\n@pytest.mark.parametrize('x', ['a::b', '[c]'])\ndef test_a(x): pass\n"
EACH = """
describe("calc", () => {
  it("doesn't add", () => {});
  it.each([[1, 2], [3, 4]])("adds %i and %i", () => {});
  describe.each([{ n: 1 }])("with $n", () => { test("works", () => {}); });
  for (const n of [1, 1]) it(`counts ${n}`, () => {});
});
"""
NODE = """
const { describe, it, test } = require("node:test");
test("outer", async (t) => { await t.test("inner", () => {}); });
describe("calc", () => { it("adds #1", () => {}); });
"""
GO = 'package %s\nimport "testing"\nfunc TestA(t *testing.T) { t.Run("b c", func(*testing.T) {}) }\n'
RUST = "#[cfg(test)]\nmod tests { #[test] fn a() {} }\n"
CARGO = '[package]\nname = "my-calc"\nversion = "0.1.0"\n'


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("pytest", {"t/test_a.py": PYTHON, "t/test_b.py": PYTHON + PYTEST}),
        ("python -m unittest", {"test_a.py": PYTHON, "test_b.py": PYTHON}),
        ("jest", {"a.test.js": EACH, "b.test.js": EACH}),
        ("vitest run --globals", {"a.test.ts": EACH}),
        ("node --test", {"a.test.js": NODE}),
        ("go test ./...", {"go.mod": "module m\n", "a/a_test.go": GO % "a", "b/b_test.go": GO % "b"}),
        (
            "cargo test",
            {"Cargo.toml": CARGO, "src/lib.rs": RUST + "mod b;", "src/b.rs": RUST, "tests/c-d.rs": "#[test] fn a() {}"},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_reported_id_is_a_case_of_one_test(node_project, command, files):
    if not shutil.which(command.split()[0], path=node_project.env["PATH"]):
        pytest.skip("the runner is not installed")
    node_project.write(files)
    ids = set(node_project.check(command, canary=False).tests) - {"calc"}  # node reports a suite too
    tests = [test for path, text in files.items() for test in tests_in(path, text.encode())]
    owners = {each: [test for test in tests if test.is_reported_as(each)] for each in ids}
    assert {each: len(found) for each, found in owners.items()} == dict.fromkeys(ids, 1)
    assert {found[0] for found in owners.values()} == set(tests)
