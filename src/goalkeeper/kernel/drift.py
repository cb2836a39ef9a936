"""How far the work has moved from the version that the owner last approved."""

from goalkeeper.kernel.base import Value


class DriftLimits(Value, frozen=True):
    gate: bool = True


class Footprint(Value, frozen=True):
    """What one turn changed."""


class Drift(Value, frozen=True):
    since_turn: int = 0
