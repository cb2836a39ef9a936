"""What the kernel's types have in common."""

from typing import Literal

import msgspec

WallLevel = Literal["enforced", "host", "off"]
Duty = Literal["plan", "review", "judge", "inspect"]  # turns that only read
TurnKind = Literal["work", "replan", Duty]
Role = Literal["owner", "runner", "agent"]
Assurance = Literal["verified", "approved", "judged", "self-checked", "reported"]
BlobId = str  # the SHA-256 of content that is too large for the log


class Value(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """An immutable record. Defaults are not stored, so a field can be added freely, but a default never changed."""


class Actor(Value, frozen=True):
    role: Role
    name: str

    def __str__(self) -> str:
        return f"{self.role}:{self.name}"
