"""What model requests consumed."""

from goalkeeper.kernel.base import Value


class Usage(Value, frozen=True):
    """Five disjoint token counts, and what they cost as far as a price is known."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    reasoning: int = 0
    usd: float = 0.0
    unpriced: bool = False  # some of these tokens have no known price, so `usd` is a lower bound

    @property
    def tokens(self) -> int:
        """The count that a token budget is charged: everything but cache reads."""
        return self.input + self.cache_write + self.output + self.reasoning

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.output + other.output,
            self.reasoning + other.reasoning,
            self.usd + other.usd,
            self.unpriced or other.unpriced,
        )

    def __sub__(self, other: "Usage") -> "Usage":
        return self + Usage(
            -other.input, -other.cache_read, -other.cache_write, -other.output, -other.reasoning, -other.usd
        )


class Spend(Value, frozen=True):
    """The part of an attempt's usage that one agent had of one model."""

    usage: Usage
    model: str = ""
    agent: str = ""  # a sub-agent, or a side job of the host such as compaction; empty is the main conversation
