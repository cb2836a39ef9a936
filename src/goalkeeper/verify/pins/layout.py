"""Where projects keep their tests, and which of a tree's files are tests."""

import re
from collections.abc import Collection, Iterator
from posixpath import basename, dirname

from goalkeeper.verify.pins.globs import exactly, select
from goalkeeper.verify.pins.model import Tree, contents_of
from goalkeeper.verify.syntax import inline
from goalkeeper.workspace.disk import folders_of, parents

JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
GO_TESTS = "*_test.go"
TEST_NAMES = (
    *("test_*.py", "*_test.py", "tests.py", "/test.py"),
    *(f"*.{kind}.{suffix}" for kind in ("test", "spec") for suffix in ("[jt]s", "[jt]sx", "[cm][jt]s")),
    *("*_test.[jt]s", "/test.[jt]s", "/test.[cm]js", GO_TESTS),
    *("*_spec.rb", "*_test.rb", "*_spec.lua", "*_test.exs", "*_test.dart", "*Test.php", "*Tests.cs"),
    *("*_test.c", "*_test.cc", "*_test.cpp", "*.bats"),
)
FIXTURE_FOLDERS = ("fixtures/", "__fixtures__/", "testdata/")
# Other people's code and generated files, where a project does not ignore them.
NOT_FOREIGN = ("!node_modules/", "!site-packages/", "!/vendor/", "!/target/")
CACHES = ("__pycache__/", ".pytest_cache/", ".DS_Store")

_SUPPORT = (
    *("__tests__/", "__snapshots__/", "__mocks__/", "__fixtures__/", "testdata/", "*.snap", "*.golden"),
    *("*.spec.*-snapshots/", "*.test.*-snapshots/"),  # the screenshots that Playwright compares with
)
_MANIFESTS = {"pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml", "Gemfile", "pom.xml", "mix.exs"}
_TESTS_ANYWHERE = re.compile(r"(.*[-_.])?tests", re.IGNORECASE)
_TESTS_AT_A_PROJECT_ROOT = re.compile(r"test|e2e|cypress|test[-_]?(data|cases)")
_DATA_OR_SOURCE = {"fixtures", "golden", "expected", "cases"}
_TESTS_OR_SOURCE = {"testing", "spec", "specs"}
_PYTHON_TEST = re.compile(rb"def test|class Test|TestCase|^(import|from) (pytest|unittest)|^assert ", re.MULTILINE)


def patterns_for_tests(paths: Collection[str]) -> tuple[str, ...]:
    """Patterns for tests, fixtures and snapshots: the usual names, and the test folders of this tree."""
    return (*TEST_NAMES, *_SUPPORT, *NOT_FOREIGN, *(f"{exactly(folder)}/" for folder in _test_folders(paths)))


def lookalikes(tree: Tree) -> set[str]:
    """Python modules of the product that are only named like tests, such as `shop/ab_test.py`."""
    paths = tree.entries()
    in_folders = [f"!{exactly(folder)}/" for folder in _test_folders(paths)]
    loose = select(["test_*.py", "*_test.py", "tests.py", *NOT_FOREIGN, *in_folders], paths)
    return {path for path, content in contents_of(tree, loose).items() if not _PYTHON_TEST.search(content)}


def looks_like_tests(path: str) -> bool:
    """Whether a file or folder, which need not exist, is named as tests are."""
    return bool(select([*TEST_NAMES, "tests", "/test", "__tests__", "/spec"], [path]))


def with_inline_tests(tree: Tree) -> set[str]:
    """Rust keeps tests inside source files, so only that part of them can be pinned."""
    contents = contents_of(tree, select(["*.rs", *NOT_FOREIGN], tree.entries()))
    return {path for path, content in contents.items() if b"test" in content and inline.tests_part(content)}


def _test_folders(paths: Collection[str]) -> list[str]:
    """The outermost test folders. A name is not enough: `django/test` and `numpy/testing` are products."""
    own = select(["*", *NOT_FOREIGN], paths)
    roots = {"", *(dirname(path) for path in own if basename(path) in _MANIFESTS)}
    # Go tests lie beside the source, so they say nothing of their folder.
    with_tests = {folder for path in select([*TEST_NAMES, f"!{GO_TESTS}"], own) for folder in _test_homes(path)}
    # A folder of Rust modules under `src` is compiled with the crate, so nothing can be left out of it.
    rust_modules = {folder for path in select(["**/src/**/*.rs"], own) for folder in parents(path)}
    packages = {dirname(path) for path in select(["__init__.py", "*.go"], own)}

    def holds_tests(folder: str) -> bool:
        name, at_root = basename(folder), dirname(folder) in roots
        if _TESTS_ANYWHERE.fullmatch(name) or (at_root and _TESTS_AT_A_PROJECT_ROOT.fullmatch(name)):
            return at_root or folder not in rust_modules
        if name in _DATA_OR_SOURCE:
            return at_root and folder not in packages
        if name == "test":
            return folder in with_tests or (basename(dirname(folder)) == "src" and folder not in rust_modules)
        return name in _TESTS_OR_SOURCE and at_root and folder in with_tests

    found = set(filter(holds_tests, folders_of(own)))
    return sorted(folder for folder in found if found.isdisjoint(parents(folder)))


def _test_homes(test: str) -> Iterator[str]:
    """The folders that a test vouches for: `testing/tests/test_a.py` says nothing of `testing`."""
    for folder in parents(test):
        yield folder
        if _TESTS_ANYWHERE.fullmatch(basename(folder)):
            return
