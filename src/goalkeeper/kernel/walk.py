"""Looking through a record for the records inside it."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import astuple


def values_in(value: object) -> Iterator[Struct]:
    """Every record in `value` at any depth, and `value` itself if it is one."""
    if isinstance(value, Struct):
        yield value
        value = astuple(value)
    if isinstance(value, dict | tuple | list):
        for item in value.values() if isinstance(value, dict) else value:
            if isinstance(item, Struct | dict | tuple | list):
                yield from values_in(item)
