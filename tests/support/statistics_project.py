"""A small library on a green suite, and what scripted agents and drafters do to it."""

import shlex
from textwrap import dedent

from support.owner import say
from support.roles import by_kind

PYTEST = "python -m pytest -q"
SOURCE = """\
def mean(values):
    return sum(values) / len(values) if values else 0


def total(values):
    return sum(values)


def old_total(values):
    return sum(values)
"""
TESTS = """\
from stats import mean, old_total, total


def test_mean():
    assert mean([1, 3]) == 2


def test_mean_of_nothing():
    assert mean([]) == 0


def test_total():
    assert total([1, 2]) == 3


def test_old_total():
    assert old_total([1, 2]) == 3
"""


def write(path, text):
    return f"mkdir -p $(dirname {path}); printf %s {shlex.quote(dedent(text))} > {path}"


def append(path, text):
    return f"printf '\\n\\n%s\\n' {shlex.quote(dedent(text))} >> {path}"


def change(path, old, new):
    program = (
        "import sys; p, a, b = sys.argv[1:]; s = open(p).read(); assert a in s; open(p, 'w').write(s.replace(a, b))"
    )
    return shlex.join(["python", "-Sc", program, path, old, new])


def steps(*scripts):
    return "\n".join(scripts)


def median_test(name, values, expected):
    return f"from stats import median\n\n\ndef test_{name}():\n    assert median({values}) == {expected}\n"


def requirement(name, text=None, **tests):
    return {"id": name, "text": text or f"{name} works.", **tests}


def drafts(*requirements, **fields):
    return say("complete", requirements=list(requirements), **fields)


DONE = say("complete", summary="Done.")
ADD_MEDIAN = append("stats.py", "def median(values):\n    return sorted(values)[len(values) // 2]")
MEDIAN = requirement(
    "median", "median() gives the middle value.", tests=["tests/test_median.py"], held_out=["tests/test_median_more.py"]
)
WRITE_MEDIAN_TESTS = steps(
    write("tests/test_median.py", median_test("middle", [3, 1, 2], 2)),
    write("tests/test_median_more.py", median_test("unseen", [70, 10, 50, 30, 90], 50)),
)
DRAFT_MEDIAN = steps(WRITE_MEDIAN_TESTS, drafts(MEDIAN, assumptions=["The list has an odd length."]))


class Statistics:
    def __init__(self, owner):
        self.owner = owner
        owner.git("rm", "-q", "calc.py", "test_calc.py")
        owner.commit({"stats.py": SOURCE, "tests/test_stats.py": TESTS, ".gitignore": ".pytest_cache/\n"})

    def start(self, *turns, **keys):
        self.owner.start(*turns, **{"check": [{"id": "tests", "run": PYTEST}]} | keys)

    def start_drafting(self, draft, work, **keys):
        self.start(otherwise=by_kind(draft=draft, work=work, replan=work), drafter={}, **keys)

    def question(self):
        """The only gate that is open."""
        [gate] = self.owner.json("gate", "list")
        return gate

    def run_to_question(self):
        self.owner.run(code=3)
        return self.question()

    def approve(self):
        return self.owner.json("gate", "approve", self.question()["id"])

    def amended(self):
        return [(each["kind"], each["name"]) for each in self.question()["acceptance"]["amendments"]]
