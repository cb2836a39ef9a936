"""Where the record contradicts what a handoff claims in typed fields. The summary's words are never read."""

from collections.abc import Collection, Iterator, Mapping

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.turns.result import Claims


class Facts(Value, frozen=True):
    """What is known after a turn."""

    checks: Mapping[str, bool]  # whether each passes
    tests: Mapping[str, bool]  # the same, for the tests of the visible checks
    todos: Mapping[str, bool]  # whether each is finished


def contradictions(claims: Claims, facts: Facts) -> Iterator[str]:
    """A test that no check reports may well pass, so it is not held against the agent."""
    for name in dict.fromkeys(claims.passing):
        if name in facts.checks:
            if not facts.checks[name]:
                yield f"It claims that the check {name!r} passes, and it fails."
        elif failing := [test for test in _tests_called(name, facts.tests) if not facts.tests[test]]:
            yield f"It claims that {name} passes, and {min(failing)} does not."
    for name in dict.fromkeys(claims.done):
        if not facts.todos.get(name):
            state = "it is open" if name in facts.todos else "there is none"
            yield f"It claims that the todo {name} is done, and {state}."


def _tests_called(name: str, tests: Collection[str]) -> list[str]:
    """A name may be a test's whole id, its last parts, or the file or group that the id begins with."""
    if name in tests:
        return [name]
    starts, ends = tuple(name + mark for mark in ":./["), tuple(mark + name for mark in ":./ ")
    return [test for test in tests if test.startswith(starts) or test.partition("[")[0].endswith(ends)] if name else []
