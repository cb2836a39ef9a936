"""What a model request costs: by the owner's rates, else as its host says, else by the table in genai-prices."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from goalkeeper.errors import BadInput
from goalkeeper.kernel.budget.usage import Dollars, Spend, Usage
from goalkeeper.sandbox.confinement import INSIDE
from goalkeeper.store import codec
from goalkeeper.store.home import Home
from goalkeeper.whole_files import write_whole

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

FILE_NAME = "prices.toml"
_KEPT_FILE = "listed-prices.json"
_PERIOD_S = 900
_MODELS_KEPT = 50  # an agent can make up names
_PRICE_KEYS = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "output_reasoning_mtok")
_MILLION = 1_000_000
_Rate = Annotated[float, msgspec.Meta(ge=0, le=_MILLION)]


class _Rates(msgspec.Struct, forbid_unknown_fields=True):
    """Dollars for a million tokens."""

    input: _Rate
    output: _Rate
    cache_read: _Rate | None = None
    cache_write: _Rate | None = None
    reasoning: _Rate | None = None

    def charge(self, usage: Usage) -> Dollars:
        return Dollars(
            usage.input * self.input,
            usage.cache_read * (self.input if self.cache_read is None else self.cache_read),
            usage.cache_write * (self.input if self.cache_write is None else self.cache_write),
            usage.output * self.output,
            usage.reasoning * (self.output if self.reasoning is None else self.reasoning),
        ) * (1 / _MILLION)


_Tiers = list[tuple[int, _Rates]]  # the rates for a prompt of more than so many tokens, the largest first


class Prices:
    """Reads the owner's rates once, so an edit never changes a running attempt. Raises BadInput if they are bad."""

    def __init__(self, env: Mapping[str, str]) -> None:
        state_folder = Path(env[INSIDE]) if env.get(INSIDE) else None
        self._overrides = read_overrides(state_folder) if state_folder else {}
        self._table = _Table(state_folder)

    def overrides_any(self, family: str) -> bool:
        """Whether the owner's rates may apply to a model whose name starts with this."""
        return any(family in pattern or pattern.startswith("*") for pattern in self._overrides)

    def is_overridden(self, model: str) -> bool:
        return self._override(model) is not None

    def price(self, usage: Usage, model: str, agent: str, *, priced: bool = False) -> Spend:
        """Price one request, since a tier depends on its size. With `priced`, `usage.usd` is the host's own figure."""
        if not any(usage.counts):
            return Spend(Usage(usd=usage.usd if priced else 0.0), model, agent)
        override = self._override(model)
        rates = override or self._table.rates(model, usage.input + usage.cache_read + usage.cache_write)
        dollars = rates.charge(usage) if rates else Dollars()
        if priced and not override:
            split = dollars * (usage.usd / dollars.total) if dollars.total else Dollars()
            return Spend(Usage(*usage.counts, usd=usage.usd), model, agent, split)
        return Spend(Usage(*usage.counts, usd=dollars.total, unpriced=rates is None), model, agent, dollars)

    def _override(self, model: str) -> _Rates | None:
        matching = (rates for pattern, rates in self._overrides.items() if fnmatchcase(model.lower(), pattern))
        return self._overrides.get(model.lower()) or next(matching, None)


def require_readable(env: Mapping[str, str]) -> None:
    """Refuse a bad prices.toml before a turn starts. `env` is the owner's environment."""
    read_overrides(Home.from_environment(env).path)


def read_overrides(state_folder: Path) -> dict[str, _Rates]:
    """The owner's rates, by model name or pattern."""
    path = state_folder / FILE_NAME
    try:
        text = path.read_bytes().decode("utf-8-sig")
        import tomllib  # most owners have no such file, and every hook looks

        tables = tomllib.loads(text)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise _bad_file(f"{path} cannot be read: {error}.") from None
    overrides = {}
    for model, table in tables.items():
        try:
            overrides[model.lower()] = msgspec.convert(table, _Rates)
        except msgspec.ValidationError as error:
            raise _bad_file(f"{path} has bad rates for {model!r}: {error}.") from None
    return overrides


def _bad_file(message: str) -> BadInput:
    hint = (
        'Give each model a table with its name in quotes, such as ["gpt-5.5"], holding `input` and `output` in dollars '
        "for a million tokens. `cache_read`, `cache_write` and `reasoning` are optional."
    )
    return BadInput("bad_prices", message, hint)


class _Listed(msgspec.Struct):
    """What the table said in one quarter of an hour, which is as finely as its prices change."""

    period: int = 0
    models: dict[str, _Tiers] = {}


class _Table:
    """The table is slow to load and every hook is a new process, so its answers are kept in the state folder."""

    def __init__(self, state_folder: Path | None) -> None:
        self._file = state_folder / _KEPT_FILE if state_folder else None
        self._listed = _Listed()

    def rates(self, model: str, prompt_tokens: int) -> _Rates | None:
        now = datetime.now(UTC)
        if self._listed.period != (period := int(now.timestamp()) // _PERIOD_S):
            self._listed = self._kept(period)
        models = self._listed.models
        if (tiers := models.get(model)) is None:
            tiers = _tiers_of(model, now)
            if len(models) < _MODELS_KEPT:
                models[model] = tiers
                self._keep()
        return next((rates for start, rates in tiers if prompt_tokens > start), None)

    def _kept(self, period: int) -> _Listed:
        with suppress(OSError, ValueError):
            if self._file and (kept := codec.decode(self._file.read_bytes(), _Listed)).period == period:
                return kept
        return _Listed(period)

    def _keep(self) -> None:
        if self._file:
            with suppress(OSError):
                write_whole(self._file, codec.encode(self._listed).encode(), durable=False)


def _tiers_of(model: str, now: datetime) -> _Tiers:
    listed = _listing(model) if model else None
    if listed is None:
        return []
    from genai_prices.types import TieredPrices

    prices = [getattr(listed.get_prices(now), key, None) for key in _PRICE_KEYS]
    if None in prices[:2]:  # a model that is listed with no rates is not thereby free
        return []

    def rate(price: Any, start: int) -> Any:
        if isinstance(price, TieredPrices):
            price = next((tier.price for tier in reversed(price.tiers) if tier.start <= start), price.base)
        return None if price is None else float(price)

    starts = {-1, *(tier.start for price in prices if isinstance(price, TieredPrices) for tier in price.tiers)}
    return [(start, _Rates(*(rate(price, start) for price in prices))) for start in sorted(starts, reverse=True)]


@lru_cache(maxsize=256)
def _listing(model: str) -> "ModelInfo | None":
    """`provider/model` is looked up at that provider first. Claude Code adds a suffix such as `[1m]`."""
    import genai_prices  # a quarter of a second, so only once a model is named

    name = model.partition("[")[0]
    provider, _, rest = name.partition("/")
    candidates = [(rest, provider), (name.rpartition("/")[2], None)] if rest else [(name, None)]
    for reference, provider_id in candidates:
        with suppress(LookupError, ValueError):
            return genai_prices.calc_price(genai_prices.Usage(), reference, provider_id=provider_id).model
    return None
