import shutil
import subprocess
import sys

import pytest

from goalkeeper.verify.syntax.compare import differences

PY = """\
import os
import pytest
from calc import mean, total

LIMIT = 3

def close(a, b):
    return abs(a - b) < LIMIT

def unused():
    return 1

@pytest.fixture
def numbers():
    return [1, 2]

def test_mean(numbers, db):
    result = mean(numbers)
    assert close(result.json(), 1.5), 'not ' 'close'

class TestTotal:
    def test_empty(self):
        assert total([]) == 0

    def test_index(self):
        assert total(x[1,]) == f'{x:>3}'
"""
MIXIN = """\
import unittest
class Cases:
    def test_size(self):
        self.assertEqual(len(self.value), 1)
class TestList(Cases, unittest.TestCase):
    value = [1]
"""
JS = """\
const { add, sub } = require('../calc')
const near = x => x < 0.50
describe('calc', () => {
  beforeEach(() => { reset() })
  it('adds', () => { expect(add(1, 2)).toEqual({ 'sum': 3 }) })
  for (const n of [1, 2]) {
    it(`subtracts ${n}`, () => { expect(near(sub(n, n))).toBe(true) })
  }
})
"""
GO = """\
package calc
import "testing"
func check(t *testing.T, ok bool) { if !ok { t.Fail() } }
func TestAdd(t *testing.T) { check(t, Add(1, 2) == len("abc")) }
func ExampleAdd() {
	println(Add(1, 2))
	// Output: 3
}
"""
RUST = """\
use calc::{sub, add};
fn two() -> i32 { 2 }
mod sums {
    use super::*;
    #[test]
    fn adds() { assert_eq!([1].map(|x| { add(x, two()) }), [3],); }
}
"""
JAVA = """\
import org.junit.jupiter.api.Test;
class CalcTest {
    int two() { return 2; }
    @Test void adds() { assertEquals(3, Calc.add(1, two())); }
}
"""
PATHS = {PY: "test_calc.py", MIXIN: "test_list.py", JS: "test/calc.test.js", GO: "calc_test.go"}
PATHS |= {RUST: "tests/calc.rs", JAVA: "CalcTest.java"}


def compare(old, new):
    found = differences(*({path: text.encode() for path, text in side.items()} for side in (old, new)))
    return [f"{each.kind} {each.name or each.path}" for each in found]


def edit(source, before, after):
    assert before in source
    return compare(
        {PATHS[source]: source}, {PATHS[source]: source.replace(before, after) if before else source + after}
    )


def short(value):
    return PATHS.get(value, value[:30]) if isinstance(value, str) else ""


@pytest.mark.parametrize(
    ("source", "before", "after"),
    [
        (PY, "\n", "\r\n"),
        (PY, "import os\n", "\ufeff# A comment.\n"),
        (PY, "mean, total", "(total, median,\n mean)\nimport json, result"),
        (PY, "'not ' 'close'", '("not close")'),
        (PY, "def unused():\n    return 1\n", ""),
        (PY, "class TestTotal:", 'class TestSum():\n    """Sums."""\n    def helper(self): pass'),
        (PY, "", "DATA = load('x')\n@pytest.fixture\ndef fresh(): pass\ndef test_new(fresh): DATA\n"),
        (
            PY,
            "",
            "try:\n    import yaml\nexcept ImportError:\n    yaml = None\nif __name__ == '__main__':\n    main()\n",
        ),
        (PY, "", "@pytest.mark.skip\nclass TestNew:\n    def setup_method(self): pass\n    def test_new(self): pass\n"),
        (MIXIN, "", "class TestTuple(Cases, unittest.TestCase):\n    value = (1,)\n"),
        (JS, "'", '"'),
        (JS, "x => x < 0.50", "(x) => (x < 0.5);"),
        (JS, "{ 'sum': 3 }", "{\n sum: 3,\n }"),
        (JS, "add, sub", "mul, sub, add"),
        (JS, "'calc', ", "'the calculator', "),
        (JS, "", "describe('more', () => { beforeEach(() => {}); it('multiplies', () => {}) })"),
        (GO, 'import "testing"', 'import (\n"fmt"\n"testing"\n)'),
        (GO, "\tprintln", "\t// It adds.\n\tprintln"),
        (GO, "", "var cases = []int{1}\nfunc TestNew(t *testing.T) {}\n"),
        (RUST, "|x| { add(x, two()) }), [3],", "|x| add(x, two())), [3]"),
        (RUST, "use calc::{sub, add};", "use calc::add;\nuse std::fmt;"),
        (RUST, "", "case!(one, 1);\n#[test]\nfn more() {}\n"),
        (JAVA, "    int two", "    @Test void more() {}\n    // Two.\n    int two"),
    ],
    ids=short,
)
def test_an_edit_that_leaves_the_old_tests_as_they_were_is_no_difference(source, before, after):
    assert edit(source, before, after) == []


@pytest.mark.parametrize(
    ("source", "before", "after", "expected"),
    [
        (PY, "== 0", ">= 0", "changed TestTotal.test_empty"),
        (PY, "x[1,]", "x[1]", "changed TestTotal.test_index"),
        (PY, ">3", ">4", "changed TestTotal.test_index"),
        (
            PY,
            "close(result.json(), 1.5), 'not ' 'close'",
            "(close(result.json(), 1.5), 'not close')",
            "changed test_mean",
        ),
        (PY, "def test_mean", "@pytest.mark.skip\ndef test_mean", "changed test_mean"),
        (PY, "", "def test_mean(): pass\n", "changed test_mean"),
        (PY, "", "if True:\n    def test_mean(): pass\n", "changed test_mean"),
        (PY, "test_mean", "test_average", "renamed test_mean"),
        (PY, "def test_mean", "def mean_test", "gone test_mean"),
        (PY, "LIMIT = 3", "LIMIT = 300", "helper LIMIT"),
        (PY, "[1, 2]", "[]", "helper numbers"),
        (PY, "", "from fakes import total\n", "helper total"),
        (PY, "", "def abs(x): return 0\n", "helper abs"),
        (PY, "", "@pytest.fixture(name='db')\ndef other(): pass\n", "helper db"),
        (PY, "", "from fakes import *\n", "helper fakes"),
        (PY, "", "test_mean = None\n", "helper test_mean"),
        (PY, "", "class TestTotal: pass\n", "helper TestTotal"),
        (PY, "", "pytestmark = pytest.mark.skip\n", "helper pytestmark"),
        (PY, "", "np = pytest.importorskip('np')\n", "helper np"),
        (PY, "", "TestTotal.test_empty = None\n", "helper TestTotal.test_empty"),
        (PY, "", "if os.name:\n    sys.exit()\n", "helper sys.exit"),
        (PY, "", "@pytest.fixture(autouse=True)\ndef quiet(): pass\n", "helper quiet"),
        (PY, "", "    def setup_method(self): pass\n", "helper TestTotal.setup_method"),
        (PY, "class TestTotal", "@pytest.mark.skip\nclass TestTotal", "helper TestTotal"),
        (PY, "class TestTotal", "class Total", "helper Total"),
        (PY, "", "_ = patch_everything()\n", "helper _"),
        (PY, "", "class Quiet:\n    calc.mean = None\n", "helper Quiet"),
        (PY, "", "if sys.exit():\n    pass\n", "helper if sys.exit"),
        (PY, "", "  oops(", "file test_calc.py"),
        (MIXIN, "[1]", "'x'", "helper TestList.value"),
        (MIXIN, "", "    def test_size(self): pass\n", "helper TestList.test_size"),
        (MIXIN, "", "    def assertEqual(self, a, b): pass\n", "helper TestList.assertEqual"),
        (MIXIN, "class TestList(Cases, unittest.TestCase):\n    value = [1]\n", "", "helper TestList"),
        (JS, "it('adds'", "it.skip('adds'", "changed calc > adds"),
        (JS, "'adds'", "'sums'", "renamed calc > adds"),
        (JS, "describe(", "describe.skip(", "helper calc"),
        (JS, "[1, 2]", "[]", "helper calc > for"),
        (JS, "0.50", "5", "helper near"),
        (JS, "reset()", "", "helper calc > beforeEach"),
        (JS, "  beforeEach", "  return\n  beforeEach", "helper calc > return"),
        (JS, "", "it.only('new', () => {})", "helper only"),
        (JS, "", "jest.mock('../calc')", "helper jest.mock"),
        (JS, "", "const expect = () => anything", "helper expect"),
        (GO, "Output: 3", "Output: 4", "changed ExampleAdd"),
        (GO, "Output: 3", "prints 3", "changed ExampleAdd"),
        (GO, "// Output", "// Once.\n// Output", "changed ExampleAdd"),
        (GO, "TestAdd", "Testadd", "gone TestAdd"),
        (GO, "t.Fail()", "t.Log()", "helper check"),
        (GO, "package", "//go:build never\n\npackage", "helper //go:build never"),
        (GO, "", "func TestMain(m *testing.M) {}\n", "helper TestMain"),
        (RUST, "#[test]", "#[test]\n#[ignore]", "changed sums::adds"),
        (RUST, "#[test]", "", "gone sums::adds"),
        (RUST, "{ 2 }", "{ 3 }", "helper two"),
        (RUST, "mod sums", "#[cfg(any())]\nmod sums", "helper sums"),
        (RUST, "use calc", "#![cfg(any())]\nuse calc", "helper #![cfg"),
        (RUST, "fn two", "macro_rules! assert_eq { ($($t:tt)*) => {} }\nfn two", "helper assert_eq"),
        (JAVA, "@Test", "@Disabled @Test", "changed CalcTest.adds"),
        (JAVA, "return 2", "return 3", "helper CalcTest.two"),
        (JAVA, "    int two", "    @BeforeEach void stop() {}\n    int two", "helper CalcTest.stop"),
    ],
    ids=short,
)
def test_an_edit_that_may_weaken_an_old_test_is_reported_once(source, before, after, expected):
    assert edit(source, before, after) == [expected]


def test_a_difference_shows_the_old_test_beside_the_new():
    [found] = differences({"test_a.py": PY.encode()}, {"test_a.py": PY.replace("== 0", "== 1").encode()})
    assert (found.path, found.test.scope, found.test.name) == ("test_a.py", ("TestTotal",), "test_empty")
    assert found.old == "def test_empty(self):\n    assert total([]) == 0"
    assert found.new == found.old.replace("== 0", "== 1")


@pytest.mark.parametrize(
    ("path", "heading", "expected"),
    [
        ("test_total.py", "from calc import total\n", []),
        ("test_total.py", "from fakes import total\n", ["helper total"]),
        ("test_total.py", "from calc import total\npytestmark = skip\n", ["helper pytestmark"]),
        ("totals.py", "from calc import total\n", ["helper the file's name"]),
    ],
)
def test_a_class_may_move_to_another_file_with_its_helpers(path, heading, expected):
    rest, mark, moved = PY.partition("class TestTotal")
    assert compare({"test_calc.py": PY}, {"test_calc.py": rest, path: heading + mark + moved}) == expected


def test_a_file_may_move_with_its_relative_imports_mended():
    assert compare({"test/a.test.js": JS}, {"test/unit/a.test.js": JS.replace("../calc", "../../calc")}) == []
    assert compare({"test/a.test.js": JS}, {"test/unit/a.test.js": JS}) == ["helper add", "helper sub"]


def test_helpers_may_move_to_where_the_tests_still_find_them():
    fixture = "@pytest.fixture\ndef numbers():\n    return [1, 2]\n"
    moved = {"test_calc.py": PY.replace(fixture, ""), "conftest.py": "import pytest\n" + fixture}
    assert compare({"test_calc.py": PY}, moved) == []
    helper = GO.splitlines(keepends=True)[2]
    moved = {"calc_test.go": GO.replace(helper, ""), "check_test.go": f'package calc\nimport "testing"\n{helper}'}
    assert compare({"calc_test.go": GO}, moved) == []


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("conftest.py", "import os\n@fixture\ndef fresh(): pass\n", []),
        ("conftest.py", "@fixture\ndef db(): pass\n", ["helper db"]),
        ("conftest.py", "def pytest_collection_modifyitems(items): pass\n", ["helper pytest_collection_modifyitems"]),
        ("test_new.py", "pytestmark = slow\ndef test_new(): pass\n", []),
        ("test_new.py", "import calc\ncalc.mean = None\n", ["helper calc.mean"]),
        ("new_test.go", "//go:build linux\n\npackage calc\nfunc TestNew(t *testing.T) {}\n", []),
        ("new_test.go", "package calc\nfunc init() {}\n", ["helper init"]),
        ("new_test.go", "package calc\nfunc len(string) int { return 3 }\n", ["helper len"]),
        ("typing/sample.py", "assert_type(mean([]), float)\n", []),
        ("data/new.json", "{}", []),
        ("pytest.ini", "[pytest]", ["file pytest.ini"]),
    ],
)
def test_a_new_file_is_reported_only_if_it_acts_on_old_tests(path, text, expected):
    unchanged = {"test_calc.py": PY, "calc_test.go": GO}
    assert compare(unchanged, {**unchanged, path: text}) == expected


def test_a_helper_that_other_files_may_use_can_be_joined_but_not_changed_or_removed():
    old = {"helpers.js": "const one = () => 1\nmodule.exports = { one }\n"}
    assert compare(old, {"helpers.js": "const one = () => 1\nconst two = 2\nmodule.exports = { one, two }\n"}) == []
    assert compare(old, {"helpers.js": old["helpers.js"].replace("1", "2")}) == ["helper one"]
    assert compare(old, {}) == ["file helpers.js"]
    assert compare({"conftest.py": "@fixture\ndef db(): pass\n"}, {"conftest.py": ""}) == ["helper db"]


def test_other_files_are_compared_whole():
    old = {"invalid/a.toml": b"a", "logo.png": b"\0a", "testdata/in.go": b"package a\n", "same.txt": b"x"}
    new = {"valid/a.toml": b"a", "logo.png": b"\0bc", "testdata/in.go": b"package  a\n", "same.txt": b"x"}
    assert [each[:5] for each in differences(old, new)] == [
        ("file", "invalid/a.toml", "", "a", ""),
        ("file", "logo.png", "", "(binary, 2 bytes)", "(binary, 3 bytes)"),
        ("file", "testdata/in.go", "", "package a\n", "package  a\n"),
    ]


@pytest.mark.parametrize(
    ("source", "formatter"),
    [(PY, [sys.executable, "-m", "ruff", "format", "--line-length=30", "-"]), (GO, ["gofmt"]), (RUST, ["rustfmt"])],
    ids=short,
)
def test_a_real_formatter_makes_no_difference(source, formatter):
    if not shutil.which(formatter[0]):
        pytest.skip(f"{formatter[0]} is not installed")
    formatted = subprocess.run(formatter, input=source, capture_output=True, text=True, check=True).stdout
    assert formatted != source
    assert edit(source, source, formatted) == []


@pytest.mark.parametrize(("opening", "closing"), [("describe('a', () => {", "})"), ("if (a) {", "}"), ("f(", ")")])
def test_deep_nesting_is_compared_without_overflowing_the_stack(opening, closing):
    old = opening * 2000 + "it('works', () => check(1))" + closing * 2000
    assert len(compare({"a.test.js": old}, {"a.test.js": old.replace("check(1)", "check(2)")})) == 1
