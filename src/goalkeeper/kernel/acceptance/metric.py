"""A number that a check prints, and what counts as better."""

from typing import Literal

from goalkeeper.kernel.base import Value

Direction = Literal["lower", "higher"]


class Metric(Value, frozen=True):
    direction: Direction  # which way is better
    target: float
    noise: float = 0  # a difference up to this is no change
    pattern: str | None = None  # a regular expression whose group is the number; none: the last line is

    def is_met(self, value: float) -> bool:
        return self._lead(value, self.target) >= 0

    def beats(self, value: float, other: float) -> bool:
        return self._lead(value, other) > self.noise

    def worst(self, values: list[float]) -> float:
        return max(values) if self.direction == "lower" else min(values)

    @property
    def aim(self) -> str:
        return f"{self.target:.10g} or {self.direction}"

    def _lead(self, value: float, other: float) -> float:
        return other - value if self.direction == "lower" else value - other
