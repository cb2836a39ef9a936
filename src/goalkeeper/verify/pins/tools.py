"""What is known of the programs that checks run: which ones run tests, and where each reads its configuration."""

from collections.abc import Collection, Iterable
from posixpath import join

from goalkeeper.kernel.base import Value
from goalkeeper.verify.pins.globs import exactly, select
from goalkeeper.verify.pins.model import Role, Setting


class Configuration(Value, frozen=True):
    files: tuple[str, ...] = ()  # patterns
    settings: tuple[Setting, ...] = ()


def _configuration(places: str, role: Role = "checker") -> Configuration:
    """Read a list of file patterns, and of settings written as `file#dotted.key`."""
    parts = [place.partition("#") for place in places.split()]
    return Configuration(
        files=tuple(file for file, _, key in parts if not key),
        settings=tuple(Setting(file, tuple(key.split(".")), role) for file, _, key in parts if key),
    )


MIXED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Cargo.toml")

# A script can start any runner, so a check that runs tests pins the configuration of them all.
RUNNERS = _configuration(
    """
    conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml unittest.cfg nose2.cfg .coveragerc
    pyproject.toml#tool.pytest setup.cfg#tool:pytest tox.ini#pytest
    pyproject.toml#tool.coverage setup.cfg#coverage:* tox.ini#coverage:*
    jest.config.* jest.setup.* setupTests.* /__mocks__/ package.json#jest
    vitest.config.* vitest.workspace.* vitest.projects.* vitest.setup.*
    .mocharc* package.json#mocha ava.config.* package.json#ava .taprc package.json#tap
    .nycrc* package.json#nyc .c8rc* package.json#c8 karma.conf.* playwright.config.* cypress.config.*
    Cargo.toml#test Cargo.toml#lib.test Cargo.toml#lib.doctest Cargo.toml#lib.harness Cargo.toml#package.autotests
    Cargo.toml#profile.test Cargo.toml#workspace.default-members nextest.toml
    .rspec phpunit.xml phpunit.xml.dist
    """,
    role="configuration",
)
# These can put another program in a runner's place, so a new one is never admitted.
LAUNCHERS = _configuration(
    ".npmrc .yarnrc **/.cargo/config **/.cargo/config.toml /sitecustomize.py /src/sitecustomize.py /usercustomize.py"
)

TEST_RUNNERS = {
    *("pytest", "py.test", "unittest", "nose2", "tox", "nox"),
    *("jest", "vitest", "playwright test", "mocha", "ava", "tap", "jasmine", "node --test", "bun test"),
    *("cargo test", "cargo nextest", "go test", "gotestsum", "rspec", "phpunit", "bats"),
}

TASK_RUNNERS = {
    "tox": _configuration(
        """
        tox.toml pyproject.toml#tool.tox tox.ini#tox.env*list tox.ini#testenv*.commands* tox.ini#testenv*.ignore_*
        tox.ini#testenv*.set*env tox.ini#testenv*.change*dir tox.ini#testenv*.platform
        """
    ),
    "nox": _configuration("noxfile.py"),
    "just": _configuration("[Jj]ustfile .justfile"),
    "task": _configuration("[Tt]askfile.y*ml"),
    "rake": _configuration("Rakefile"),
    "invoke": _configuration("/tasks.py"),
    "poe": _configuration("pyproject.toml#tool.poe"),
    "hatch": _configuration("hatch.toml pyproject.toml#tool.hatch.envs.*.scripts"),
    "pdm": _configuration("pyproject.toml#tool.pdm.scripts"),
}

# These read the source and run no tests.
LINTERS = {
    "ruff": _configuration("ruff.toml .ruff.toml pyproject.toml#tool.ruff"),
    "mypy": _configuration("mypy.ini .mypy.ini pyproject.toml#tool.mypy setup.cfg#mypy*"),
    "pyright": _configuration("pyrightconfig.json pyproject.toml#tool.pyright"),
    "ty": _configuration("ty.toml pyproject.toml#tool.ty"),
    "flake8": _configuration(".flake8 setup.cfg#flake8* tox.ini#flake8* pyproject.toml#tool.flake8"),
    "pycodestyle": _configuration("setup.cfg#pycodestyle tox.ini#pycodestyle"),
    "pylint": _configuration("pylintrc .pylintrc pyproject.toml#tool.pylint setup.cfg#pylint* tox.ini#pylint*"),
    "black": _configuration("pyproject.toml#tool.black"),
    "isort": _configuration(".isort.cfg pyproject.toml#tool.isort setup.cfg#*isort tox.ini#*isort"),
    "bandit": _configuration(".bandit pyproject.toml#tool.bandit"),
    "codespell": _configuration(".codespellrc pyproject.toml#tool.codespell setup.cfg#codespell"),
    "lint-imports": _configuration(".importlinter pyproject.toml#tool.importlinter setup.cfg#importlinter*"),
    "pre-commit": _configuration(".pre-commit-config.yaml"),
    "eslint": _configuration(
        "eslint.config.* .eslintrc* .eslintignore package.json#eslintConfig package.json#eslintIgnore"
    ),
    "prettier": _configuration("prettier.config.* .prettierrc* .prettierignore package.json#prettier"),
    "biome": _configuration("biome.json biome.jsonc"),
    "stylelint": _configuration("stylelint.config.* .stylelintrc* .stylelintignore package.json#stylelint"),
    "markdownlint": _configuration(".markdownlint*"),
    "tsc": _configuration("tsconfig*.json"),
    "golangci-lint": _configuration(".golangci.*"),
    "staticcheck": _configuration("staticcheck.conf"),
    "cargo clippy": _configuration(
        "clippy.toml .clippy.toml Cargo.toml#lints Cargo.toml#workspace.lints **/.cargo/config **/.cargo/config.toml"
    ),
    "cargo fmt": _configuration("rustfmt.toml .rustfmt.toml"),
    "rubocop": _configuration(".rubocop*.yml"),
    "shellcheck": _configuration(".shellcheckrc"),
    "yamllint": _configuration(".yamllint*"),
    **dict.fromkeys(("pyflakes", "py_compile", "compileall", "json.tool", "doctest", "gofmt"), Configuration()),
    **dict.fromkeys(("go vet", "go build", "go run", "go generate", "go mod"), Configuration()),
    **dict.fromkeys(("cargo build", "cargo check", "cargo run", "cargo doc"), Configuration()),
}

RUNNER_MODULES = ("pytest", "_pytest", "pytest_*", "unittest", "pluggy", "iniconfig", "xdist", "coverage")
# `python -m` puts the current folder ahead of the standard library, and the runners import these as they start.
START_UP_MODULES = ("argparse", "dataclasses", "difflib", "doctest", "inspect", "pathlib", "traceback", "py")
SHADOWS_AMONG_TESTS = tuple(f"/{folder}/{name}.py" for folder in ("test", "tests") for name in ("pytest", "unittest"))
_HOOKS = ("*.pth", "*.dist-info/", "sitecustomize/", "usercustomize/")


def shadows(modules: Iterable[str], roots: Iterable[str], paths: Collection[str]) -> list[str]:
    """Patterns for what Python would load from these folders in place of the modules, or ahead of them.

    One that matches a file already is dropped: that file is the product, as in the repository of a pytest plugin.
    """
    names = [*_HOOKS, *(form for module in modules for form in (f"{module}.py*", f"{module}/**/*.py*"))]
    patterns = [join(exactly(root), name) for root in sorted(set(roots)) for name in names]
    present = select(patterns, paths)
    return [pattern for pattern in patterns if not select([pattern], present)]
