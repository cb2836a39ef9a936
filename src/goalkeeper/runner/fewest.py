"""Finding, by halves, the few of many things that something cannot do without."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def fewest(candidates: Sequence[T], passes: Callable[..., bool], given: Sequence[T] = ()) -> list[T]:
    """The candidates that `passes` cannot do without. It must hold with all of them, and not with none."""
    if len(candidates) == 1:
        return list(candidates)
    first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
    for half in (first, second):
        if passes(*given, *half):
            return fewest(half, passes, given)
    of_second = fewest(second, passes, [*given, *first])
    return [*fewest(first, passes, [*given, *of_second]), *of_second]
