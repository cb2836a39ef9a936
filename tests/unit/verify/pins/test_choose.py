"""What is pinned at declaration."""

import pytest

from goalkeeper.errors import BadInput
from goalkeeper.workspace.checkpoints import File

TEST = "def test_a():\n    assert True\n"
BASE = {"app.py": "print(1)\n", "tests/test_a.py": TEST}


def tree_of(paths):
    return {path: "{}" if path.endswith(".json") else TEST if "test_" in path else "" for path in paths.split()}


LAYOUTS = {
    "flask": (
        "tests/conftest.py tests/test_app.py tests/static/index.html examples/blog/tests/data.sql",
        "src/flask/app.py src/flask/testing.py docs/testing.rst examples/blog/blog/db.py",
    ),
    "django": (
        "tests/runtests.py tests/admin/models.py tests/admin/fixtures/a.json js_tests/core.test.js",
        "django/__init__.py django/test/client.py django/test/testcases.py django/core/checks/urls.py "
        "django/contrib/sites/fixtures/initial.json",
    ),
    "numpy": (
        "numpy/testing/tests/test_utils.py numpy/conftest.py pytest.ini",
        "numpy/testing/__init__.py numpy/testing/_private/utils.py numpy/_pytesttester.py",
    ),
    "pytest": ("testing/test_mark.py testing/python/collect.py", "src/_pytest/main.py src/pytest/__init__.py"),
    "a package named testing": ("tests/test_db.py", "testing/__init__.py testing/db.py"),
    "an app named cases": ("fixtures/a.json cases/test_views.py", "cases/__init__.py cases/models.py"),
    "express": ("test/app.js test/support/env.js .mocharc.yml", "lib/express.js index.js examples/auth/index.js"),
    "react": (
        "src/App.test.tsx src/__tests__/a.js src/__snapshots__/App.snap src/setupTests.ts jest.config.js",
        "src/App.tsx src/commands/test/index.ts src/spec/parser.ts openapi.spec.yaml vite.config.ts tsconfig.json "
        "node_modules/x/test/a.test.js node_modules/x/jest.config.js",
    ),
    "go": (
        "cmd/root_test.go cmd/testdata/a.txt pkg/testing/fake_test.go",
        "go.mod cmd/root.go pkg/testing/fake.go vendor/x/x_test.go",
    ),
    "rust": (
        "tests/cli.rs crates/core/tests/a.rs src/snapshots/a.snap .cargo/config.toml",
        "src/lib.rs src/tests.rs src/parser/tests/mod.rs benches/a.rs crates/core/src/lib.rs",
    ),
    "maven": ("src/test/java/a/ATest.java src/test/resources/a.xml", "pom.xml src/main/java/a/A.java"),
    "rails": ("spec/models/user_spec.rb spec/spec_helper.rb .rspec", "Gemfile app/models/user.rb"),
    "unignored caches": ("tests/test_a.py", "tests/__pycache__/a.pyc .venv/lib/site-packages/x/tests/test_x.py"),
}


@pytest.mark.parametrize(("pinned", "free"), LAYOUTS.values(), ids=LAYOUTS)
def test_tests_are_pinned_and_the_product_is_not(project, pinned, free):
    assert project(tree_of(f"{pinned} {free}"), "run-the-suite").pinned_whole == set(pinned.split())


def test_a_module_that_is_only_named_like_a_test_is_free(project):
    shop = project({"shop/ab_test.py": "def split(): ...\n", "shop/cart_test.py": TEST})
    assert shop.pinned_whole == {"shop/cart_test.py"}
    assert shop.overlay({"shop/ab_test.py": "changed"}) == {}


def test_a_vite_configuration_is_pinned_when_it_holds_the_test_settings(project):
    assert project({"vite.config.ts": "export default { test: {} }"}, "vitest run").pinned_whole == {"vite.config.ts"}


def test_playwrights_settings_and_expected_screenshots_are_pinned(project):
    pinned = {"ci.config.ts", "playwright.config.ts", "src/a.spec.ts", "src/a.spec.ts-snapshots/home-linux.png"}
    files = dict.fromkeys([*pinned, "src/a.ts"], "x")
    assert project(files, "npx playwright test -c ci.config.ts").pinned_whole == pinned


SCRIPTS = {
    "check.sh": "#!/bin/sh\n./greet.sh World | grep -q Hello\n",
    "greet.sh": "echo Hello $1\n",
    "build.sh": "cc -o app app.c\n",
    "run.sh": "#!/bin/sh\ngrep -q x app.py\n",
    "run-tests.sh": '#!/bin/sh\ncd "$(dirname "$0")"\npython -m pytest "$@"\n',
    "ci/all": '#!/bin/bash\nROOT=$(cd "$(dirname "$0")/.." && pwd)\n"$ROOT/run-tests.sh"\n',
    "Makefile": "RUN = ./run-tests.sh\nall: lint\ntest: app\n\t@$(RUN)\napp:\n\t./build.sh\nlint:\n\truff check\n",
    "sub/Makefile": "include rules.mk\n",
    "sub/rules.mk": "verify: ; ./probe.sh\n",
    "sub/probe.sh": "test -f done\n",
    "package.json": '{"scripts": {"test": "node scripts/go.js", "lint": "eslint .", "all": "npm run lint && npm t"}}',
    "scripts/go.js": "require('../index')\n",
    "checks/run.py": "import app\n",
    "checks/data.txt": "",
    "fib.py": "def fib(n): ...\nassert fib(1) == 1\n",
    "oracle.py": "import fib\nassert fib.table() == open('expected.txt').read()\n",
    "spell_check.py": "print(1)\n",
    "src/tool/check.py": "",
    "expected.txt": "1\n",
    "out-expected/a": "",
    "input.txt": "",
    "out.txt": "",
    "result.txt": "",
    "README.md": "",
    "ruff.toml": "",
    "ci.ini": "",
    "eslint.config.js": "",
    "link.sh": File("120000", b"run.sh"),
    "my check.sh": "",
}
TESTS = "tests/test_a.py"


@pytest.mark.parametrize(
    ("command", "pinned"),
    [
        ("./check.sh", ["check.sh"]),
        ("bash -euo pipefail run.sh && echo fine", ["run.sh"]),
        ("sh 'my check.sh'", ["my check.sh"]),
        ("./link.sh", ["link.sh", "run.sh"]),
        ("./build.sh && ./run-tests.sh 2>&1 | tail", ["run-tests.sh", TESTS]),
        ("ci/all", ["ci/all", "run-tests.sh", TESTS]),
        ("make -j 4 test", ["Makefile", "run-tests.sh", TESTS]),
        ("make", ["Makefile", "ruff.toml"]),
        ("make -C sub verify", ["sub/Makefile", "sub/rules.mk", "sub/probe.sh"]),
        ("cd sub && ./probe.sh", ["sub/probe.sh"]),
        ("(cd sub && true); sh -c 'FAST=1 timeout 60 ./check.sh'", ["check.sh"]),
        ("npm test", ["scripts/go.js", TESTS]),
        ("yarn lint", ["eslint.config.js"]),
        ("pnpm run all", ["eslint.config.js", "scripts/go.js", TESTS]),
        ("uv run --with x python -m checks.run", ["checks/run.py", "checks/data.txt", TESTS]),
        ("python oracle.py", ["oracle.py", "expected.txt", TESTS]),
        (".venv/bin/pytest -c ci.ini", ["ci.ini", TESTS]),
        ("pytest --doctest-modules src app.py", [TESTS]),
        ("pytest checks", ["checks/run.py", "checks/data.txt", TESTS]),
        ("go test ./checks/...", [TESTS]),
        ("coverage run -m pytest", [TESTS]),
        ("python app.py < input.txt | diff - expected.txt", ["expected.txt", "input.txt"]),
        ("python app.py > out.txt && cmp out.txt result.txt", ["result.txt"]),
        ("diff <(python spell_check.py) result.txt", ["result.txt"]),
        ('test "$(./greet.sh)" = "$(cat expected.txt)"', ["expected.txt"]),
        ("diff -r built out-expected", ["out-expected/a"]),
        ('for f in tests/*.in; do python app.py < "$f" | diff - "$f.out"; done', [TESTS]),
        ("python app.py | diff - README.md", []),
        ("diff out.txt result.txt", []),
        ("grep -q x app.py && test -f README.md", []),
        ("ruff check src tests", ["ruff.toml"]),
        ("python fib.py", []),
        ("python -m tool.check", []),
        ("bash -n check.sh", []),
        ("echo done | diff - result.txt", []),
        ("echo 'unclosed ((( `", [TESTS]),
    ],
)
def test_the_command_pins_its_checkers_and_not_the_program(project, command, pinned):
    assert project(BASE | SCRIPTS, command).pinned_whole == set(pinned)


def test_scripts_that_call_each_other_are_followed_once(project):
    files = {"check.sh": "./check-b.sh\n", "check-b.sh": "./check.sh\n"}
    assert project(files, "./check.sh").pinned_whole == set(files)


@pytest.mark.parametrize(("scope", "pinned"), [([TESTS], set()), (["tests/**", "tests", "*.py"], {TESTS})])
def test_only_an_exact_path_in_scope_frees_a_file(project, scope, pinned):
    assert project(BASE, scope=scope).pinned_whole == pinned


@pytest.mark.parametrize(
    ("protect", "pinned"),
    [
        (["data/**"], "data/a data/b check.sh conftest.py"),
        (["./data", "!data/b", "!conftest.py"], "data/a check.sh"),
        (["tests/", "pyproject.toml"], f"{TESTS} check.sh conftest.py"),
        (["!check.sh"], f"{TESTS} a_test.go conftest.py"),
        ([], ""),
    ],
)
def test_protect_replaces_the_choice_of_tests(project, protect, pinned):
    files = BASE | tree_of("data/a data/b conftest.py pyproject.toml a_test.go") | {"check.sh": "pytest\n"}
    declared = project(files, "./check.sh", protect=protect)
    assert declared.pinned_whole == set(pinned.split())
    assert declared.overlay({}) == {}


def test_a_test_that_is_run_as_a_script_stays_pinned_beside_a_protect_list(project):
    assert project(BASE, f"python {TESTS}", protect=["data/"]).pinned_whole == {TESTS}


def test_what_the_owner_protects_stays_pinned_whatever_the_scope_lists(project):
    assert project(BASE, protect=["tests/"], scope=[TESTS]).pinned_whole == {TESTS}


@pytest.mark.parametrize("pattern", ["", "!", "tests\\", "[z-a]"])
def test_a_pattern_that_is_no_glob_is_refused(project, pattern):
    with pytest.raises(BadInput, match="not a valid glob"):
        project(BASE, protect=[pattern])


@pytest.mark.parametrize(("writes_tests", "left_out"), [(True, {}), (False, {"tests/test_new.py": None})])
def test_new_tests_are_admitted_only_where_the_owner_says_so(project, writes_tests, left_out):
    for files in (BASE, {"app.py": ""}):
        assert project(files, writes_tests=writes_tests).overlay({"tests/test_new.py": ""}) == left_out
