"""Squaring the requests that were seen one by one with the totals that Claude Code gives when it ends."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from goalkeeper.hosts.metering import SIDE_REQUESTS
from goalkeeper.hosts.prices import Prices
from goalkeeper.kernel.budget.usage import Spend, Usage


class Counts(NamedTuple):
    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0  # with thinking, which not every source tells apart
    thinking: int = 0
    nano_usd: int = 0  # zero if Claude Code knows no price

    @classmethod
    def of(cls, usage: Usage) -> "Counts":
        return cls(usage.input, usage.cache_read, usage.cache_write, usage.output + usage.reasoning, usage.reasoning)

    @property
    def usage(self) -> Usage:
        thinking = min(self.thinking, self.output)
        return Usage(self.input, self.cache_read, self.cache_write, self.output - thinking, thinking)

    def beyond(self, other: "Counts") -> "Counts":
        return Counts(*(max(0, mine - theirs) for mine, theirs in zip(self, other, strict=True)))


def total(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts, strict=True)))


def highest(one: Counts, other: Counts) -> Counts:
    return Counts(*map(max, one, other))


def squared(requests: Sequence[Spend], totals: Mapping[str, Counts], prices: Prices) -> Iterator[Spend]:
    if not totals:
        yield from requests
    elif {each.model for each in requests if each.usage.tokens} <= totals.keys():
        yield from (each for each in requests if each.model not in totals)
        for model, counts in totals.items():
            yield from _square([each for each in requests if each.model == model], model, counts, prices)
    else:  # a gateway answers under another name than it was asked by, and nothing may be counted twice
        busiest = max(totals, key=lambda model: totals[model].usage.tokens)
        yield from _square(list(requests), busiest, total(totals.values()), prices)


def _square(spends: list[Spend], model: str, billed: Counts, prices: Prices) -> list[Spend]:
    seen = total(Counts.of(each.usage) for each in spends)
    if any((unseen := billed.beyond(seen).usage).counts):
        spends = [*spends, prices.price(unseen, model, SIDE_REQUESTS)]
    usd, listed_usd = billed.nano_usd / 1e9, sum(each.usage.usd for each in spends)
    covers_all = not any(seen.beyond(billed).usage.counts)
    if not usd or (listed_usd >= usd and not covers_all) or any(prices.is_overridden(each.model) for each in spends):
        return spends
    if listed_usd and not any(each.usage.unpriced for each in spends):
        factor = usd / listed_usd
        return [
            replace(each, usage=replace(each.usage, usd=each.usage.usd * factor), dollars=each.dollars * factor)
            for each in spends
        ]
    tokens = sum(sum(each.usage.counts) for each in spends) or 1
    return [
        Spend(Usage(*each.usage.counts, usd * sum(each.usage.counts) / tokens, not covers_all), each.model, each.agent)
        for each in spends
    ]
