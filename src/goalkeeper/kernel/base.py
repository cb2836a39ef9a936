"""What the kernel's types have in common."""

from collections.abc import Iterable
from typing import Literal, get_args

import msgspec

WallLevel = Literal["enforced", "host", "off"]
Duty = Literal["plan", "review", "judge", "inspect", "drift", "draft"]  # turns that leave the workspace as it is
TurnKind = Literal["work", "replan", Duty]
Role = Literal["owner", "runner", "agent"]
Assurance = Literal["verified", "approved", "judged", "self-checked", "reported"]
DUTIES: tuple[Duty, ...] = get_args(Duty)
BlobId = str  # the SHA-256 of content that is too large for the log


class Value(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """An immutable record. Defaults are not stored, so a field can be added freely, but a default never changed."""


class Actor(Value, frozen=True):
    role: Role
    name: str

    def __str__(self) -> str:
        return f"{self.role}:{self.name}"


def weakest(assurances: Iterable[Assurance]) -> Assurance:
    return max(assurances, key=get_args(Assurance).index)
