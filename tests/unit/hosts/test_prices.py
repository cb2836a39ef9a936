"""The price of one request, and the owner's rates."""

import subprocess
import sys
from datetime import UTC, datetime
from unittest import mock

import genai_prices
import pytest

from goalkeeper.errors import BadInput
from goalkeeper.hosts import prices
from goalkeeper.hosts.metering import UsageMeter
from goalkeeper.kernel.budget.usage import Dollars, Usage

REQUEST = Usage(1000, 20000, 300, 40, 5)
MINE = '["gpt-*"]\ninput = 1\noutput = 1\n["GPT-5"]\ninput = 2\noutput = 10\ncache_read = 0.5\n'


def meter_with(tmp_path, rates):
    (tmp_path / "prices.toml").write_bytes(rates.encode(errors="surrogateescape"))
    return UsageMeter({"GOALKEEPER_INSIDE": str(tmp_path)})


@pytest.mark.parametrize("model", ["gpt-5", "gpt-6-luna", "claude-sonnet-4-5", "gemini-2.5-pro"])
@pytest.mark.parametrize("cached", [20_000, 900_000])
def test_each_request_costs_what_the_table_says_at_its_own_tier(model, cached):
    meter = UsageMeter({})
    for _ in range(20):
        meter.charge(Usage(1000, cached, 300, 40, 5), model=model)
    inclusive = genai_prices.Usage(
        input_tokens=1300 + cached, cache_read_tokens=cached, cache_write_tokens=300, output_tokens=45
    )

    assert meter.usage.usd == pytest.approx(20 * float(genai_prices.calc_price(inclusive, model).total_price))
    assert meter.spends[0].dollars.total == pytest.approx(meter.usage.usd)


@pytest.mark.parametrize(
    ("model", "unpriced"), [("", True), ("mine", True), ("a/b/", True), ("openai/gpt-5", False), ("x/gpt-5[1m]", False)]
)
def test_an_unknown_price_is_not_zero(model, unpriced):
    (meter := UsageMeter({})).charge(REQUEST, model=model)

    assert (meter.usage.unpriced, meter.usage.usd == 0) == (unpriced, unpriced)


def test_the_hosts_figure_beats_the_table_which_only_splits_it():
    meter = UsageMeter({})
    for model in ("gpt-5", "mine"):
        meter.charge(Usage(input=800, output=100, usd=4.0), model=model, priced=True)

    assert (meter.usage.usd, meter.usage.unpriced) == (8.0, False)
    assert [spend.dollars for spend in meter.spends] == [Dollars(pytest.approx(2), output=pytest.approx(2)), Dollars()]


def test_the_owners_rates_beat_both_and_a_name_beats_a_pattern(tmp_path):
    meter = meter_with(tmp_path, MINE)
    for model in ("gpt-5", "gpt-5-mini"):
        meter.charge(REQUEST + Usage(usd=9.0), model=model, priced=True)

    assert meter.spends[0].dollars.parts == pytest.approx((0.002, 0.01, 0.0006, 0.0004, 0.00005))
    assert meter.spends[1].usage.usd == pytest.approx(0.021345)


@pytest.mark.parametrize(
    "rates",
    [
        *("[m", "m = 3", "\udcff", "[m]\ninput = 1", "[gpt-5.5]\ninput = 1\noutput = 1"),
        *(f"[m]\noutput = 1\ninput = {rest}" for rest in ("-1", "nan", "inf", '"1"', "1\ncached = 1")),
    ],
)
def test_bad_rates_are_an_error_that_names_the_file(tmp_path, rates):
    with pytest.raises(BadInput, match=r"prices\.toml"):
        meter_with(tmp_path, rates)


def test_made_up_names_are_bounded_and_lose_no_tokens():
    meter = UsageMeter({})
    for number in range(500):
        meter.charge(Usage(input=1), model=f"m{number % 50}", agent="\n" + f"a{number}" * 100 * (number % 2))

    assert len(meter.spends) < 45
    assert max(len(spend.agent) for spend in meter.spends) <= 80
    assert sum(spend.usage.input for spend in meter.spends) == meter.usage.input == 500


def test_the_table_is_not_loaded_until_a_model_is_named():
    charge = "from goalkeeper.hosts.metering import *; UsageMeter({}).charge(Usage(1))"
    program = f"import sys; {charge}; print(*sys.modules)"

    assert "genai_prices" not in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_the_table_is_loaded_once_for_all_processes_until_what_was_kept_is_old_or_damaged(tmp_path, monkeypatch):
    looked_up, listing, clock = [], prices._listing, mock.Mock()
    monkeypatch.setattr(prices, "_listing", lambda model: looked_up.append(model) or listing(model))
    monkeypatch.setattr(prices, "datetime", clock)

    def price(minute):
        clock.now.return_value = datetime(2026, 1, 1, 12, minute, tzinfo=UTC)
        usd = prices.Prices({"GOALKEEPER_INSIDE": str(tmp_path)}).price(REQUEST, "claude-sonnet-4-5", "").usage.usd
        return usd, len(looked_up)

    usd, _ = price(0)
    assert usd > 0
    assert [price(14), price(15)] == [(usd, 1), (usd, 2)]
    (tmp_path / "listed-prices.json").write_text("{")
    assert [price(15), price(16)] == [(usd, 3), (usd, 3)]
