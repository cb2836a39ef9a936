"""What the kernel's types have in common."""

from typing import Literal

import msgspec

WallLevel = Literal["enforced", "host", "off"]
TurnKind = Literal["work", "plan", "replan", "review"]


class Value(msgspec.Struct, frozen=True, omit_defaults=True):
    """An immutable record. Defaults are not stored, so a field can be added without a migration."""
