"""What the owner is told at the end."""

import pytest

PYTHON = "class TestA:\n    def test_a(\n        self,\n    ):\n        assert a()\n"
JAVASCRIPT = "describe('calc', () => {\n  it('adds up', () => {\n    expect(a()).toBe(1);\n  });\n});\n"
GO = "func TestA(t *testing.T) {\n\tcheck(t)\n}\n"
RUST = "#[test]\nfn adds() {\n    assert!(a());\n}\n"
FILES = {"tests/test_a.py": PYTHON, "a.test.js": JAVASCRIPT, "a_test.go": GO, "tests/a.rs": RUST}


def inserted(path, ahead_of, lines):
    return {path: FILES[path].replace(ahead_of, lines + ahead_of, 1) if ahead_of else FILES[path] + lines}


@pytest.mark.parametrize(
    ("path", "ahead_of", "lines", "name"),
    [
        ("tests/test_a.py", "        assert", "        return\n", "test_a"),
        ("tests/test_a.py", "    def", "    @pytest.mark.skip\n", "test_a"),
        ("tests/test_a.py", "", "\n    def test_a(self): ...\n", "test_a"),
        ("a.test.js", "    expect", "    return;\n", "adds up"),
        ("a_test.go", "\tcheck", "\tt.Skip()\n", "TestA"),
        ("tests/a.rs", "fn adds", "#[ignore]\n", "adds"),
    ],
)
def test_lines_added_inside_an_old_test_are_named(project, path, ahead_of, lines, name):
    assert project(FILES).remarks(inserted(path, ahead_of, lines)) == [
        f"Lines were added inside existing tests in {path}: {name}."
    ]


@pytest.mark.parametrize(
    ("path", "ahead_of", "lines"),
    [
        ("tests/test_a.py", "", "\n    @pytest.mark.skipif(WINDOWS)\n    def test_b(self):\n        assert a()\n"),
        ("tests/test_a.py", "        assert", "        # a comment\n"),
        ("tests/test_a.py", "class", "import os\n"),
        ("a.test.js", "  it(", "  it('is new', () => {\n    expect(a()).toBe(1);\n  });\n"),
        ("a_test.go", "", "\nfunc TestB(t *testing.T) {\n\tcheck(t)\n}\n"),
        ("tests/a.rs", "#[test]", "#[test]\nfn first() {\n    assert!(a());\n}\n\n"),
    ],
)
def test_a_new_test_needs_no_remark(project, path, ahead_of, lines):
    assert project(FILES).remarks(inserted(path, ahead_of, lines)) == []


def test_a_skip_for_the_whole_file_is_pointed_out(project):
    (remark,) = project(FILES).remarks(inserted("tests/test_a.py", "class", "pytestmark = pytest.mark.skip\n"))
    assert "may skip its existing tests" in remark


def test_new_configuration_and_lines_added_to_the_script_are_pointed_out(project):
    edits = {"check.sh": "exit 0\npytest\n", "conftest.py": "", "pytest.py": ""}
    assert project(FILES | {"check.sh": "pytest\n"}, "sh check.sh").remarks(edits) == [
        "Lines were added to check.sh. The pinned check ran without it.",
        "New runner configuration: conftest.py. The pinned check ran without it.",
        "New files that affect the check: pytest.py. The pinned check ran without it.",
    ]


def test_the_owner_is_told_when_the_agent_wrote_every_test(project):
    edits = {"tests/test_a.py": PYTHON}
    assert project({"app.py": ""}).remarks(edits) == [
        "There were no tests at the start: all tests were written by the agent."
    ]
    assert project({"app.py": ""}, "grep -q x app.py").remarks(edits) == []


def test_tests_inside_rust_source_count_as_the_owners(project):
    assert project({"src/lib.rs": RUST}, "cargo test").remarks({"src/lib.rs": RUST + RUST}) == []
