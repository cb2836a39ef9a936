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

    @property
    def counts(self) -> tuple[int, int, int, int, int]:
        return self.input, self.cache_read, self.cache_write, self.output, self.reasoning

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


class Dollars(Value, frozen=True):
    """What each of the five kinds of token cost."""

    input: float = 0.0
    cache_read: float = 0.0
    cache_write: float = 0.0
    output: float = 0.0
    reasoning: float = 0.0

    @property
    def parts(self) -> tuple[float, ...]:
        return self.input, self.cache_read, self.cache_write, self.output, self.reasoning

    @property
    def total(self) -> float:
        return sum(self.parts)

    def __add__(self, other: "Dollars") -> "Dollars":
        return Dollars(*(mine + theirs for mine, theirs in zip(self.parts, other.parts, strict=True)))

    def __mul__(self, factor: float) -> "Dollars":
        return Dollars(*(part * factor for part in self.parts))


class Spend(Value, frozen=True):
    """The part of an attempt's usage that one agent had of one model."""

    usage: Usage
    model: str = ""
    agent: str = ""  # a sub-agent, or a side job of the host such as compaction; empty is the main conversation
    dollars: Dollars = Dollars()  # less than `usage.usd` where a host named a cost for a model with no known rates
