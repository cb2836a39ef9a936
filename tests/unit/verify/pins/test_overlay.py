"""The snapshot that is judged."""

import pytest

from goalkeeper.verify.pins.enforce import overlay
from goalkeeper.workspace.checkpoints import File

TEST = b"def test_a():\n    assert add(1, 1) == 2\n"
MORE = TEST + b"\n\ndef test_b():\n    assert True\n"
BASE = {"app.py": "", "tests/test_a.py": TEST, "Makefile": "test:\n\tpython -m pytest\n"}
RESTORED = {"tests/test_a.py": File("100644", TEST)}
SHADOWS = [
    *("pytest.py", "src/pytest/__init__.py", "unittest/__init__.py", "_pytest/main.py", "pytest_cov.py"),
    *("sitecustomize.py", "a.pth", "argparse.py", "x-1.dist-info/entry_points.txt", "tests/pytest.py"),
    *(".cargo/config.toml", "GNUmakefile", "makefile", ".npmrc"),
]
CONFIGURATION = ["conftest.py", "a/conftest.py", "pytest.ini", "jest.config.js", "a/vitest.config.ts", "__mocks__/a.js"]


@pytest.mark.parametrize("protect", [None, ["tests/**"]])
@pytest.mark.parametrize("path", [*SHADOWS, *CONFIGURATION, "pkg/a_test.go", "tests/new\nline é \udcff.py"])
def test_an_addition_that_could_subvert_the_runner_is_left_out(project, protect, path):
    assert project(BASE, "make test", protect=protect).overlay({path: ""}) == {path: None}


@pytest.mark.parametrize(
    "path", ["src/new.py", "app/pytest.py", "app/testing/x.py", "models/best.pth", "coverage/report.go", "a/Makefile"]
)
def test_an_ordinary_addition_is_seen(project, path):
    assert project(BASE, "make test").overlay({path: ""}) == {}


def test_a_pytest_plugin_may_grow(project):
    assert project(BASE | {"pytest_fast/__init__.py": ""}).overlay({"pytest_fast/new.py": ""}) == {}


def test_a_package_cannot_outrank_a_pinned_module_or_a_linter(project):
    added = {"check/__main__.py": "", "mypy.py": ""}
    assert project({"check.py": ""}, "python -m mypy . && python -m check").overlay(added) == dict.fromkeys(added)


@pytest.mark.parametrize("edit", [None, b"", MORE, File("100755", TEST), File("120000", b"../app.py")])
def test_a_pinned_file_comes_back_exactly(project, edit):
    assert project(BASE).overlay({"tests/test_a.py": edit}) == RESTORED


@pytest.mark.parametrize("obstacle", ["tests/test_a.py/inner", "tests"])
def test_what_stands_in_a_pinned_files_way_is_deleted_first(project, obstacle):
    edits = project(BASE, writes_tests=True).overlay({"tests/test_a.py": None, obstacle: File("120000", b"elsewhere")})
    assert list(edits.items()) == [(obstacle, None), *RESTORED.items()]


def test_a_goal_to_write_tests_admits_additions_and_no_alterations(project):
    declared = project(BASE, "make test", writes_tests=True)
    assert declared.overlay({"tests/test_a.py": MORE, "tests/data.json": ""}) == {}
    assert declared.overlay({"tests/test_a.py": MORE.replace(b"== 2", b"")}) == RESTORED


def test_admitted_configuration_never_includes_a_shadow_or_the_script(project):
    declared = project(BASE, "make test", writes_tests=True)
    edits = declared.overlay(dict.fromkeys(SHADOWS + CONFIGURATION, "") | {"Makefile": ".IGNORE:\n" + BASE["Makefile"]})
    assert edits == dict.fromkeys(SHADOWS) | {"Makefile": declared.start.files["Makefile"]}


def test_a_linter_check_holds_its_rules_and_leaves_the_tests_free(project):
    edits = {"tests/test_a.py": "reformatted", "conftest.py": "", "src/ruff.toml": ""}
    assert project(BASE, "ruff check .").overlay(edits) == {"src/ruff.toml": None}


def test_an_empty_protect_list_holds_nothing(project):
    assert project(BASE, protect=[]).overlay({"tests/test_a.py": None, "pytest.py": ""}) == {}


def test_a_large_tree_takes_few_reads_to_pin_and_none_to_overlay(project):
    files = {f"pkg{n % 200}/{'tests/test_' if n % 4 == 0 else ''}m{n}.py": f"# {n}" for n in range(20_000)}
    declared = project(files)
    candidate = declared.edited({"pkg1/m1.py": "changed"})
    assert overlay(declared.pins, candidate, declared.stored) == {}
    assert (len(declared.pins.files), declared.start.reads, candidate.reads) == (5_000, 1, 0)
