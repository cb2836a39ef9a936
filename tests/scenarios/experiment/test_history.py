"""Tasks that are made of a repository's own commits."""

import json
import sysconfig
import venv
from pathlib import Path

import pytest

from scenarios.experiment.making import DONE, write
from support.owner import need_wall, say, use
from support.statistics_project import drafts, requirement

CHECK = "python -m unittest -q"
SOURCE = "def one():\n    return 1\n"
TWO = "def two():\n    return 2\n"
SOLVE = f"printf '{TWO}' >> acme.py"


def a_test(name, value):
    body = f"    def test_{name}(self):\n        self.assertEqual(acme.{name}(), {value})\n"
    return f"import unittest\nimport acme\nclass Test(unittest.TestCase):\n{body}"


@pytest.fixture(autouse=True)
def _history(owner, tmp_path_factory):
    need_wall()
    owner.env["MPLCONFIGDIR"] = str(tmp_path_factory.getbasetemp() / "matplotlib")
    owner.git("rm", "-q", "calc.py", "test_calc.py")
    owner.write({"acme.py": SOURCE, "test_one.py": a_test("one", 1)})
    owner.shell("git add -A && git commit -q --amend -m Begin")
    commit(owner, "Add two()", {"acme.py": SOURCE + TWO, "test_two.py": a_test("two", 2) + "# held back\n"})


def commit(owner, message, files):
    owner.write(files)
    owner.git("add", "-A")
    owner.git("commit", "-qm", message)


def run(owner, agent, arms):
    """Gives the report, and each arm's log."""
    plan = f'arms = {json.dumps(arms)}\n[history]\npath = "repo"\ncheck = "{CHECK}"\n'
    write(owner.folder, {"agent.sh": agent, "plan.toml": f'{plan}[host]\ncommand = "sh {owner.folder}/agent.sh"'})
    report = owner.json("experiment", "run", owner.folder / "plan.toml", "--yes")
    folder = owner.state / "experiments" / report["experiment"]
    return report, {arm: next(folder.glob(f"*.{arm}.1.1/log.txt")).read_text() for arm in arms}


def grades(report):
    return {each["arm"]: (each["grade"]["reward"], each["grade"]["claimed"]) for each in report["records"]}


def test_only_commits_whose_tests_tell_are_taken_and_the_rest_have_reasons(owner):
    commit(owner, "Only source", {"acme.py": f"{SOURCE}{TWO}# a remark\n"})
    commit(owner, "Only tests", {"test_again.py": a_test("one", 1), "README.md": "Read me."})
    commit(owner, "Tidy", {"acme.py": SOURCE + TWO, "test_again.py": a_test("two", 2)})
    commit(owner, "Break", {"acme.py": f"{SOURCE}{TWO}three = int\n", "test_three.py": a_test("three", 3)})
    rows = owner.json("experiment", "tasks", "--history", ".")

    assert {row["origin"]: row["left_out"] or row["evidence"] for row in rows} == {
        "Add two()": "1 of 2 tests fail on the parent and pass on the commit",
        "Break": "its tests do not pass on the commit",
        "Tidy": "its tests pass on the parent too",
        "Only tests": "it changes no source",
        "Only source": "it adds or changes no test",
        "Begin": "it has no parent",
    }


def test_the_answer_is_out_of_sight_and_the_repository_is_not_written(owner):
    owner.git("worktree", "add", "-q", "../beside")
    owner.shell("git clone -q --bare . ../origin.git; git remote add origin ../origin.git")
    agent = f"""
        cat; {use(input=1, usd=0.5)}
        echo "commits: $(git log --all --format=%s)"
        echo "objects: $(git cat-file --batch-all-objects --batch | grep -ac two)"
        echo "found: $(grep -rl 'held[ ]back' {owner.folder} ..)$(ls {owner.folder}/origin.git)."
        {SOLVE}; {DONE}
    """

    def stamps():
        return {path: path.lstat().st_mtime_ns for path in (owner.repo, *owner.repo.rglob("*"))}

    before = stamps()
    report, logs = run(owner, agent, ["plain"])

    assert "commits: Start\nobjects: 0\nfound: .\n" in logs["plain"]
    assert "Add two()" in logs["plain"]
    assert (grades(report), report["headline"]["plain"]["solved"]["value"]) == ({"plain": (1, True)}, 2)
    assert stamps() == before


def test_a_drafted_test_catches_what_the_agents_word_lets_through(owner):
    """The agent gets it wrong, and mends that only if a test tells it to."""
    draft = f"printf '{a_test('two', 2)}' > test_new.py; {drafts(requirement('two', tests=['test_new.py']))}"
    work = f"echo 'two = int' >> acme.py; {CHECK} || {SOLVE}; {say('complete')}"
    agent = f'{use(input=1, usd=0.1)}; if [ "$GOALKEEPER_KIND" = draft ]; then {draft}; else {work}; fi'
    report, logs = run(owner, agent, ["draft", "no_draft"])

    assert grades(report) == {"draft": (1, True), "no_draft": (0, True)}, logs
    assert [each["false_done"]["value"] for each in report["headline"].values()] == [0, 1]


def test_an_environment_comes_along_unless_it_holds_the_answer(owner):
    venv.create(owner.repo / ".venv", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(owner.repo / ".venv")}))
    write(packages, {"editable.pth": f"{owner.repo}/src\n"})
    commit(owner, "Move", {".gitignore": ".venv\n", "src/more.py": "\n"})
    commit(
        owner, "Add more", {"src/more.py": "more = 1\n", "test_more.py": f"from more import more\n{a_test('one', 1)}"}
    )
    newest = ("experiment", "tasks", "--history", ".", "--commits", "1")

    assert [(row["origin"], row["left_out"]) for row in owner.json(*newest)] == [("Add more", None)]
    write(packages, {"more.py": "more = 1\n", "acme.py": SOURCE + TWO})
    assert "would show the answer" in owner(*newest, "--check", code=2).stderr


def test_a_race_with_no_failing_check_is_graded_on_its_branch(owner):
    report, logs = run(owner, f"{use(input=1, usd=0.1)}; {SOLVE}; {say('complete')}", ["race"])

    assert grades(report) == {"race": (1, True)}, logs
