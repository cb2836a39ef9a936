"""`goalkeeper cost`, over the logs of real runs."""

import csv
import io
from datetime import datetime

import pytest

from goalkeeper.kernel.budget.usage import Spend, Usage
from goalkeeper.kernel.turns import events as turns
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.state import Attempt, Ending, Meter
from goalkeeper.views.charges import charges_of
from goalkeeper.views.cost import KINDS, bill
from support.owner import HANG, SOLVE, Owner, say, use, wait_for

RATES = "[big]\ninput = 1000\ncache_read = 100\ncache_write = 2000\noutput = 5000\nreasoning = 6000\n"
BIG = use(input=1000, cache_read=8000, cache_write=1000, output=100, reasoning=50, model="big")  # $4.60
FORMULA = '=HYPERLINK("x", "a;b")'


def set_rates(owner, rates=RATES):
    owner.state.mkdir(exist_ok=True)
    (owner.state / "prices.toml").write_text(rates)


def column(owner, by, field, *flags):
    return {row[by]: row[field] for row in owner.json("cost", "--by", by, *flags)["rows"]}


def test_the_bill_splits_what_status_shows_and_is_never_priced_again(owner):
    set_rates(owner)
    owner.start(BIG, f"{BIG}; {use(output=850, usd=0.8, model='+small', agent=FORMULA)}; {SOLVE}; {say('complete')}")
    spent = owner.run()["spent"]
    set_rates(owner, "[big]\ninput = 0\noutput = 0\n")
    total = owner.json("cost")["total"]

    assert (total["tokens"], total["usd"]) == (spent["tokens"], spent["usd"]) == (5150, 10.0)
    assert [tuple(total[kind].values()) for kind in KINDS] == [
        (2000, 2),
        (16000, 1.6),
        (2000, 4),
        (1050, 1),
        (100, 0.6),
    ]
    assert (total["unsplit_usd"], total["cache_hit_rate"], total["not_accepted_share"]) == (0.8, 0.8, 0.46)
    assert column(owner, "turn", "not_accepted_share") == {1: 1, 2: 0}
    assert column(owner, "model", "usd") == {"big": 9.2, "+small": 0.8}
    assert column(owner, "agent", "tokens") == {"executor (shell)": 4300, f"executor (shell) / {FORMULA}": 850}
    assert list(column(owner, "todo", "usd", "--since", "1h", "-g", "g").values()) == [10.0]
    assert owner("cost", "--since", "2999-01-01").stdout.startswith("No usage is recorded since 2999-01-01")
    screen = owner("cost", "--by", "turn", "--by", "model").stdout
    assert all(text in screen for text in ("16,000", "$10.00", "Cache hit rate: 80.0%", "accepted: 46.0%"))
    rows = list(csv.DictReader(io.StringIO(owner("cost", "--csv", "--by", "model", "--by", "agent").stdout)))
    assert [(row["model"], row["agent"], row["output_usd"]) for row in rows] == [
        ("'+small", f"executor (shell) / {FORMULA}", ""),
        ("big", "executor (shell)", "1.000000"),
    ]


def test_all_projects_are_told_apart_and_a_running_turn_counts(owner):
    other = Owner(owner.folder, 'a "b",\nc')
    other.start(f"{use(input=7)}; {SOLVE}; {say('complete')}")
    other.run()
    owner.start(f"{use(input=5)}; {HANG}")
    running = owner.spawn("run")
    wait_for(lambda: owner.json("status")["spent"]["tokens"])
    rows = list(csv.DictReader(io.StringIO(owner("cost", "--all", "--by", "turn", "--csv").stdout)))
    running.terminate()
    running.wait()

    assert {row["project"]: (row["tokens"], row["usd"], row["not_accepted_tokens"]) for row in rows} == {
        str(other.repo): ("7", "", "0"),
        str(owner.repo): ("5", "", "0"),
    }
    assert "unpriced" in owner("cost").stdout


def test_bad_rates_stop_a_run_before_any_turn(owner):
    owner.start(SOLVE)
    set_rates(owner, "[big]\ninput = 1")

    assert owner.run(code=2)["error"]["code"] == "bad_prices"
    assert owner.json("status")["spent"]["turns"] == 0


@pytest.mark.parametrize("flags", [(), ("--since", "2026"), ("--by", "week"), ("--csv",), ("--all", "-g", "g")])
def test_bad_requests_are_refused(owner, flags):
    assert owner.json("cost", *flags, code=2)["error"]["code"] == ("usage" if flags else "no_goal")


def test_days_failed_attempts_readers_and_late_prices():
    def started(turn, kind="work"):
        return turns.AttemptStarted(turn, "t", kind, Attempt(1, 1, "claude", "off", before, "", None, model="m"), None)

    def meter(tokens, usd=0.0):
        return Meter(usage=(usage := Usage(tokens, usd=usd, unpriced=not usd)), spends=(Spend(usage),))

    before, after = (datetime.fromisoformat(text).astimezone() for text in ("2030-01-01T23:59", "2030-01-02T00:01"))
    ending = Ending(None, "")
    evening = [started(1), turns.AttemptFailed(1, meter(1, 1.0), ending)]
    evening += [started(1), turns.Metered(1, meter(2, 2.0)), turns.LeaseEnded(1, Failure("timeout"))]
    evening += [started(1), turns.Metered(1, meter(4))]
    night = [turns.HostExecuted(1, meter(12, 12.0), ending), turns.WrittenBack(1, "progress")]
    night += [started(2, "review"), turns.AttemptFailed(2, Meter(usage=Usage(16, usd=15.0)), ending)]
    charges = list(charges_of("", "g", [*((before, each) for each in evening), *((after, each) for each in night)]))
    cost = bill(charges, ["day", "agent", "model"], None)

    assert [(row.day, row.agent, row.model, row.tokens) for row in cost.rows] == [
        ("2030-01-01", "executor (claude)", "m", 7),
        ("2030-01-02", "executor (claude)", "m", 8),
        ("2030-01-02", "reviewer (claude)", "m", 16),
    ]
    assert (cost.total.unpriced, cost.total.not_accepted_tokens, cost.total.not_accepted_share) == (False, 3, 0.1)
    assert bill(charges, [], after).total.tokens == 24
