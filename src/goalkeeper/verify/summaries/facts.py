"""What is known after a turn."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple


class Facts(NamedTuple):
    passing_tests: Collection[str]  # ids as runners give them
    failing_tests: Collection[str]  # may be only a sample of `failed`
    failed: int
    checks: Mapping[str, bool]  # check id -> passes
    todos: Mapping[str, bool]  # todo id -> is finished
    own_todo: str  # the id of the todo that the turn worked on
    files: Collection[str]  # paths of the tree after the turn
    removed: Collection[str]  # paths that existed before and do not now
    is_ignored_file: Callable[[str], bool]  # exists on disk though not in the tree
    has_commit: Callable[[str], bool]
    blockers: Sequence[str]  # open now: a reason for being blocked, an open question, a regression
