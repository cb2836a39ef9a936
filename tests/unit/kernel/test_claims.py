"""Typed claims against the record."""

import pytest

from goalkeeper.kernel.turns.claims import Facts, contradictions
from goalkeeper.kernel.turns.result import Claims

FACTS = Facts(
    checks={"lint": True, "tests": False},
    tests={
        "tests/test_a.py::test_add": True,
        "tests/test_a.py::test_add_many[2]": False,
        "tests/test_b.py::test_加法": True,
        "tests/test_b.py::test_减法": False,
        "tests/test_c.py::test_one": True,
        "parses empty": True,
        "parses empty list": False,
    },
    todos={"first": True, "second": False},
)


@pytest.mark.parametrize("name", ["lint", "test_add", "test_加法", "tests/test_c.py", "parses empty", "unreported", ""])
def test_what_the_record_does_not_contradict_stands(name):
    assert list(contradictions(Claims(passing=(name,), done=("first",)), FACTS)) == []


@pytest.mark.parametrize("name", ["tests", "test_add_many", "test_减法", "tests/test_b.py", "parses empty list"])
def test_a_pass_that_is_none_is_named(name):
    [found] = contradictions(Claims(passing=(name, name)), FACTS)

    assert f"{name} passes" in found.replace("'", "")


def test_a_todo_must_exist_and_be_finished():
    assert list(contradictions(Claims(done=("first", "second", "third")), FACTS)) == [
        "It claims that the todo second is done, and it is open.",
        "It claims that the todo third is done, and there is none.",
    ]
