"""Starting a goal with no check given, and from one package of a monorepo."""

import json

import pytest

from support.owner import SOLVE, SOURCE, TESTS, TINKER
from support.tools import NODE_MODULES, pinned_tool

BOTH_FAIL = 2


def checks(owner):
    with owner.project() as project:
        return [(check.run, check.found) for check in project.goals()[-1].spec().checks]


@pytest.fixture
def monorepo(owner):
    owner.git("rm", "-q", "calc.py", "test_calc.py")
    files = {"calc.py": SOURCE, "tests/test_calc.py": TESTS, "data/a.txt": "1", "pytest.ini": "[pytest]\n"}
    owner.commit({f"packages/{name}/{path}": text for name in "ab" for path, text in files.items()})
    return owner.repo / "packages"


def test_the_command_is_found_and_named_and_the_same_line_resumes_whatever_the_agent_changed(owner):
    line = ("run", "Tidy up", "--once", "--command", owner.agent("touch go.mod", otherwise=TINKER))

    said = owner(*line, code=5)
    again = owner.json(*line, code=5)

    assert "The test command is `python3 -m unittest`" in said.stdout + said.stderr
    assert (again["goal"], again["spent"]["turns"]) == ("tidy-up", 2)
    assert checks(owner) == [("python3 -m unittest", True)]


def test_a_command_that_cannot_run_gives_way_to_the_next(owner):
    owner.commit({"package.json": '{"scripts": {"test": "no-such-runner"}}'})

    owner("start-goal", "--goal-text", "Tidy up")

    assert checks(owner) == [("python3 -m unittest", True)]


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"README": ""}, "No test command was found"),
        ({"Makefile": "test:\n\tno-such-runner"}, "`make test` cannot run here"),
        ({"Makefile": "test:\n\tsleep 600"}, "`make test` did not end"),
    ],
)
def test_with_no_command_that_runs_it_says_so_and_goes_on(owner, files, why):
    owner.git("rm", "-q", "test_calc.py")
    owner.commit(files)

    said = owner("start-goal", "--goal-text", "Tidy up", *["--turn-timeout", "1s"] * ("end" in why))

    assert why in said.stdout + said.stderr
    assert checks(owner) == []


def test_no_check_looks_for_none(owner):
    assert owner.json("start-goal", "--goal-text", "Tidy up", "--no-check")["checks"] == []


@pytest.mark.parametrize("script", ["jest --watchAll", "vitest --globals"])
def test_a_real_watcher_runs_once_and_reports_its_tests(owner, script):
    runner = script.split()[0]
    pinned_tool(runner)
    owner.git("rm", "-q", "test_calc.py")
    manifest = json.dumps({"scripts": {"test": script}})
    owner.commit({"package.json": manifest, "a.test.js": "test('a', () => {})", ".gitignore": "node_modules"})
    (owner.repo / "node_modules").mkdir()
    for name in (".bin", runner):
        (owner.repo / "node_modules" / name).symlink_to(NODE_MODULES / name)

    [check] = owner.json("start-goal", "--goal-text", "Tidy up")["checks"]

    assert (check["state"], check["passed"], check["judged_by"]) == ("pass", 1, runner)


def test_a_check_typed_in_a_package_runs_there_with_its_pins_and_test_ids(owner, monorepo):
    flags = ("--check", "python -m pytest tests", "--protect", "tests/", "--protect", "data/*.txt")
    agent = owner.agent(f"cd packages/a; {SOLVE}")

    [check] = owner.json("start-goal", "--goal-text", "Fix", *flags, "--command", agent, cwd=monorepo / "a")["checks"]
    pinned = owner("goal", "pins").stdout
    status = owner.run("Fix", *flags, cwd=monorepo / "a")

    assert check["proof_size"] == BOTH_FAIL
    assert all(name.startswith("packages/a/tests/test_calc.py::") for name in check["failing"])
    assert "packages/a/data/a.txt" in pinned
    assert "packages/a/tests/test_calc.py" in pinned
    assert "packages/b/tests" not in pinned
    assert (status["goal"], status["assurance"]) == ("fix", "verified")


def test_the_same_words_in_two_packages_are_two_goals_each_with_its_own_command(owner, monorepo):
    line = ("Tidy up", "--once", "--command", owner.agent(otherwise=TINKER))

    goals = [owner.run(*line, cwd=monorepo / name, code=5)["goal"] for name in ("a", "b", "a/tests")]

    assert goals == ["tidy-up", "tidy-up-2", "tidy-up"]
    assert checks(owner) == [("cd packages/b && python3 -m pytest -q", True)]
