"""Claude Code's closing totals beside the requests that were seen."""

import json
from datetime import timedelta

import pytest
from msgspec.structs import replace

from contracts.hosts.test_streams import INIT, impostor
from goalkeeper.hosts.registry import load


def request(model):
    message = {"id": "m", "model": model, "usage": {"input_tokens": 1000, "output_tokens": 100}}
    return {"type": "stream_event", "event": {"type": "message_start", "message": message}}


def totals(model, **fields):
    return {model: {"inputTokens": 1500, "outputTokens": 100, "costUSD": 3.0, **fields}}


def progress(site, replied_as, models):
    events = [INIT, request(replied_as), {"type": "result", "model_usage_since_last_result": models}]
    env = impostor(site, "claude", events) | {"GOALKEEPER_INSIDE": str(site.state)}
    return site.drive("claude", site.assignment(env, "off")).progress


@pytest.mark.parametrize("billed_as", ["claude-opus-5", "claude-opus-5[1m]", "arn:my-profile"])
def test_nothing_is_counted_twice_whatever_the_model_is_called(site, billed_as):
    found = progress(site, "claude-opus-5", totals(billed_as))

    assert {spend.agent: spend.usage.tokens for spend in found.spends} == {"": 1100, "side requests": 500}
    assert (found.usage.usd, found.usage.unpriced) == (3.0, False)


def test_its_guess_for_an_unknown_model_is_no_price(site):
    usage = progress(site, "mine", totals("mine", costBasis="unknown")).usage

    assert (usage.tokens, usage.usd, usage.unpriced) == (1600, 0, True)


def test_the_owners_rates_beat_its_figure_and_its_own_limit(site):
    (site.state / "prices.toml").write_text('["claude-*"]\ninput = 100\noutput = 100')
    assignment = site.assignment({"GOALKEEPER_INSIDE": str(site.state), "HOME": str(site.root)}, usd_left=1.0)

    assert progress(site, "claude-opus-5", totals("claude-opus-5")).usage.usd == 0.16
    assert "--max-budget-usd" not in " ".join(load("claude").launch(assignment, site.root).argv)


def test_a_session_that_was_already_running_is_charged_only_since_the_moment(site):
    assignment = site.assignment({"HOME": str(site.root)}, session="s")
    entries = [
        {
            "type": "assistant",
            "timestamp": (assignment.started_at + timedelta(seconds=offset)).isoformat(),
            "message": {"id": f"m{offset}", "model": "claude-opus-5", "usage": {"input_tokens": tokens}},
        }
        for offset, tokens in ((-5, 1000), (5, 500))
    ]
    entries.append({"type": "cost-state", "modelUsage": totals("claude-opus-5", outputTokens=0)})
    (transcript := site.root / ".claude/projects/p/s.jsonl").parent.mkdir(parents=True)
    transcript.write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))
    whole = replace(assignment, started_at=assignment.started_at - timedelta(seconds=9))

    assert load("claude").usage_on_disk(assignment, "s").tokens == 500
    assert load("claude").usage_on_disk(whole, "s").usd == 3.0
