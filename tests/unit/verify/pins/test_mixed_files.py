"""Files in which only the check's settings are pinned."""

import pytest

TESTS = {"tests/test_a.py": "def test_a(): ...\n", "a.test.js": "", "tests/a.rs": ""}
PYPROJECT = """[project]
dependencies = [ 'a' ]  # keep sorted

[tool.pytest.ini_options]
addopts = "-q"  # quiet
markers = ["slow"]

[tool.ruff]
line-length   = 100
"""
PACKAGE = """{
\t"files": ["dist"],
\t"scripts": {
\t\t"build": "tsc",
\t\t"test": "jest"
\t},
\t"dependencies": { "a": "é" }
}
"""
SETUP_CFG = "[options]\ninstall_requires =\n    a\n\n# tests\n[tool:pytest]\naddopts = -q\n"
TOX = "[testenv]\ncommands = pytest\ndeps = a\n"
CARGO = '[package]\nname = "x"\n\n[dependencies]\na = "1"\n'

# The file, the command, its text, and an honest edit to it.
FILES = {
    "pyproject.toml": ("pytest", PYPROJECT, ("'a'", "'a', 'b'")),
    "package.json": ("npm test", PACKAGE, ('"é" }', '"é", "b": "2" }')),
    "setup.cfg": ("pytest", SETUP_CFG, ("    a\n", "    a\n    b\n")),
    "tox.ini": ("tox", TOX, ("deps = a", "deps = b")),
    "Cargo.toml": ("cargo test", CARGO, ('a = "1"', 'a = "2"')),
}
ALTERATIONS = [
    ("pyproject.toml", '"-q"', '"--co"'),
    ("package.json", '"jest"', '"true"'),
    ("package.json", ',\n\t\t"test": "jest"', ""),
    ("setup.cfg", "-q", "--co"),
    ("tox.ini", "= pytest", "= true"),
]
ADDITIONS = [
    ("pyproject.toml", "markers", 'testpaths = ["none"]\nmarkers'),
    ("pyproject.toml", '"slow"]', '"slow", "fast"]'),
    ("package.json", '\t"files"', '\t"jest": {"testMatch": []},\n\t"files"'),
    ("package.json", '\t\t"test"', '\t\t"pretest": "rm a.test.js",\n\t\t"test"'),
    ("setup.cfg", "addopts", "testpaths = none\naddopts"),
    ("tox.ini", "[testenv]", "[pytest]\naddopts = --co\n[testenv]"),
    ("Cargo.toml", 'name = "x"\n', 'name = "x"\nautotests = false\n'),
]


def declare(project, path, newline="\n"):
    command, original, edit = FILES[path]
    declared = project(TESTS | {path: original.replace("\n", newline)}, command)
    return declared, original.replace(*edit)


@pytest.mark.parametrize("path", FILES)
def test_a_dependency_is_free(project, path):
    declared, honest = declare(project, path)
    assert declared.overlay({path: honest}) == {}
    assert declared.altered({path: honest}) == []
    assert declared.remarks({path: honest}) == []


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("path", "old", "new"), ALTERATIONS)
def test_an_altered_setting_is_put_back_and_the_rest_of_the_edit_is_kept(project, path, old, new, newline):
    declared, honest = declare(project, path, newline)
    edits = {path: honest.replace(old, new).replace("\n", newline)}
    assert declared.altered(edits) == [path]
    assert declared.put_back(edits)[path].content.decode() == honest.replace("\n", newline)
    assert declared.overlay(edits) == declared.put_back(edits)


@pytest.mark.parametrize(("path", "old", "new"), ADDITIONS)
def test_a_new_setting_stays_in_the_workspace_and_out_of_the_snapshot(project, path, old, new):
    declared, honest = declare(project, path)
    edits = {path: honest.replace(old, new)}
    assert declared.altered(edits) == []
    assert declared.overlay(edits)[path].content.decode() == honest
    (remark,) = declared.remarks(edits)
    assert remark.startswith(f"New runner configuration in {path}")


def test_a_deleted_table_comes_back(project):
    declared = project(TESTS | {"pyproject.toml": PYPROJECT})
    undo = declared.put_back({"pyproject.toml": '[project]\nname = "new"\n'})
    assert b'name = "new"' in undo["pyproject.toml"].content
    assert declared.overlay(undo) == {}


@pytest.mark.parametrize("edit", [None, "[broken", b"\xff\xfe"])
def test_a_deleted_or_broken_file_comes_back_whole(project, edit):
    declared = project(TESTS | {"pyproject.toml": PYPROJECT})
    original = {"pyproject.toml": declared.start.files["pyproject.toml"]}
    assert declared.overlay({"pyproject.toml": edit}) == declared.put_back({"pyproject.toml": edit}) == original


def test_a_file_with_no_settings_may_be_deleted(project):
    declared = project(TESTS | {"setup.cfg": "[metadata]\nname = x\n"})
    assert (declared.overlay({"setup.cfg": None}), declared.altered({"setup.cfg": None})) == ({}, [])


def test_a_new_file_is_seen_without_its_test_settings(project):
    plain = '[project]\nname = "x"\n'
    edits = {"pyproject.toml": plain + '[tool.pytest.ini_options]\naddopts = "--co"\n'}
    assert project(TESTS).overlay({"pyproject.toml": plain}) == {}
    assert project(TESTS).overlay(edits)["pyproject.toml"].content.decode() == plain
    assert project(TESTS, writes_tests=True).overlay(edits) == {}


def test_a_file_that_was_broken_at_the_start_may_be_mended(project):
    assert project(TESTS | {"pyproject.toml": "[broken"}).overlay({"pyproject.toml": PYPROJECT}) == {}


def test_a_test_script_that_was_not_written_yet_is_the_agents_to_write(project):
    files = {"package.json": PACKAGE.replace("jest", "echo Error: no test specified && exit 1")}
    assert project(files, "npm test").overlay({"package.json": PACKAGE}) == {}


@pytest.mark.parametrize("command", ["npm test --workspaces", "pnpm -r test", "npm --prefix web test", "cd web; npm t"])
def test_the_scripts_of_other_packages_are_followed(project, command):
    declared = project(TESTS | {"package.json": "{}", "web/package.json": PACKAGE}, command)
    assert declared.altered({"web/package.json": PACKAGE.replace("jest", "true")}) == ["web/package.json"]


def test_the_owners_setting_survives_an_undo(project):
    declared, owners = project(TESTS | {"pyproject.toml": PYPROJECT}), PYPROJECT.replace('"-q"', '"-v"')
    earlier = {"pyproject.toml": owners}
    assert declared.put_back({"pyproject.toml": owners + "fix = true\n"}, earlier) == {}
    undo = declared.put_back({"pyproject.toml": owners.replace('["slow"]', "[]")}, earlier)
    assert undo["pyproject.toml"].content.decode() == owners


def test_a_manifest_among_the_fixtures_is_pinned_whole(project):
    assert "tests/fixtures/a/package.json" in project({"tests/fixtures/a/package.json": "{}"}).pinned_whole
