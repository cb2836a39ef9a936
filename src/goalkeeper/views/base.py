"""What all projections have in common."""

import msgspec


class View(msgspec.Struct, frozen=True):
    """Its fields are JSON keys that scripts rely on, so each is always there, and none is ever renamed."""
