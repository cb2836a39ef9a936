"""Which blobs an event names."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from goalkeeper.kernel.todos.state import Todo

_LISTS_OF_FILES = {"pins", "hidden", "scripts"}
_LISTS_OF_TESTS = {"known_tests", "test_ids", "proof_names", "aside"}
_OTHERS = {"toolchain", "output", "prompt", "log", "result", "patch", "exhibit", "memory", "blob", "runs"}
_FIELDS = _LISTS_OF_FILES | _LISTS_OF_TESTS | _OTHERS


class BlobReference(NamedTuple):
    digest: str
    field: str
    within: str  # the field that holds that one

    @property
    def is_prunable(self) -> bool:
        """Whether no rule needs it. The output of a baseline or a self-check stays, since a rule may yet need it."""
        nested = (self.within, self.field) in (("verdicts", "output"), ("verdicts", "runs"), ("artifacts", "blob"))
        return nested or self.field in ("prompt", "log")

    @property
    def lists_files(self) -> bool:
        """Whether the blob is a list that names further blobs."""
        return self.field in _LISTS_OF_FILES


def references(value: object, within: str = "") -> Iterator[BlobReference]:
    if isinstance(value, Struct):
        for name, field in asdict(value).items():
            if isinstance(field, str) and (name in _FIELDS or (name == "detail" and isinstance(value, Todo))):
                yield BlobReference(field, name, within)
            elif name == "scripts" and isinstance(field, dict):
                yield from (BlobReference(digest, name, within) for digest in field.values())
            else:
                yield from references(field, name)
    elif isinstance(value, dict | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from references(item, within)
