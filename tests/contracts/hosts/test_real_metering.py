"""Limits on the real Codex and Claude Code, with a model that answers at once."""

import json

import pytest

from contracts.hosts.metered import REPORT_BACK, WRAP_UP, costing, run_metered, sub_agent_steps
from contracts.hosts.test_context import WINDOWS
from contracts.hosts.test_news import LONG, conversations, times_in_each
from goalkeeper.hosts.registry import load
from support.offline import Offline

both = pytest.mark.parametrize("name", ["codex", "claude"])

WORK = {"shell": "true"}
FOR_EVER = {"shell": "true", "repeat": -1}


def by_agent(spends):
    return {spend.agent: spend.usage.tokens for spend in spends}


@both
def test_each_request_is_seen_and_acted_on_before_the_next(name, site, tmp_path):
    kid = [costing(2000, WORK), costing(4000, {"text": "kid done"})]
    steps = [*sub_agent_steps(name, *kid), costing(2500, {"shell": "false"}), costing(1000, FOR_EVER)]
    with Offline(tmp_path, steps) as box:
        assignment = site.assignment(box.env, model={"claude": "claude-opus-5"}.get(name))
        ending, seen = run_metered(site, box, name, assignment, limit=10_000)
        requests = conversations(box)
        sent_at = [request["time"] for request in box.requests() if request["api"]]

    assert (ending.failure.kind, len(requests)) == ("budget", len(steps) + 1)
    assert by_agent(ending.progress.spends) == {"": 4600, "kid": 6000}
    assert ending.progress.usage.tokens == 10_600
    assert times_in_each(requests, [WRAP_UP]) == [{0}] * (len(requests) - 2) + [{1}, {1}]
    assert all(seen[tokens] < sent for tokens, sent in zip([6100, 8600, 9600], sent_at[-3:], strict=True))
    assert not ending.progress.usage.unpriced
    assert sum(spend.dollars.total for spend in ending.progress.spends) == pytest.approx(ending.progress.usage.usd)
    assert by_agent(load(name).spends_on_disk(assignment, None)) == by_agent(ending.progress.spends)


@both
def test_a_sub_agent_is_warned_and_stopped_like_the_main_one(name, site, tmp_path):
    steps = sub_agent_steps(name, costing(4300, WORK), costing(4300, WORK), costing(1500, FOR_EVER))
    with Offline(tmp_path, steps) as box:
        ending, _ = run_metered(site, box, name, site.assignment(box.env, "off"), limit=10_000)
        requests = conversations(box)

    assert (ending.failure.kind, len(requests)) == ("budget", len(steps))
    assert by_agent(ending.progress.spends) == {"": 100, "kid": 10_100}
    assert times_in_each(requests, [REPORT_BACK]) == [{0}] * (len(requests) - 1) + [{1}]


def test_two_agents_that_run_at_once_pass_the_limit_by_a_request_each_at_most(site, tmp_path):
    spawn, kid, _ = sub_agent_steps("codex", costing(1000, FOR_EVER))
    with Offline(tmp_path, [spawn, kid, costing(1000, FOR_EVER)]) as box:
        ending, _ = run_metered(site, box, "codex", site.assignment(box.env), limit=6000)

        assert len(conversations(box)) in (7, 8)
        assert by_agent(ending.progress.spends).keys() == {"", "kid"}


@both
def test_a_reviewer_is_stopped_at_the_limit_too(name, site, tmp_path):
    with Offline(tmp_path, [costing(600, FOR_EVER)]) as box:
        ending, _ = run_metered(site, box, name, site.assignment(box.env, kind="review"), limit=1000)

        assert (ending.failure.kind, ending.progress.usage.tokens, len(conversations(box))) == ("budget", 1200, 2)


@both
def test_a_compaction_is_charged_at_once_and_followed_by_the_goal(name, site, tmp_path):
    full = WINDOWS[name] - 5000
    steps = [
        costing(100, WORK),
        {**WORK, "usage": {"cache_read": full, "output": 10}},
        costing(9000, {"text": "<summary>So far, so good.</summary>"}),
        costing(1000, FOR_EVER),
    ]
    with Offline(tmp_path, steps) as box:
        assignment = site.assignment(box.env, reminder="\n".join(LONG))
        ending, _ = run_metered(site, box, name, assignment, limit=10_000)
        requests = conversations(box)

    assert times_in_each(requests, [*LONG, WRAP_UP]) == [{0}, {0}, {0}, {1}]
    assert by_agent(ending.progress.spends) == {"": 1110, "compaction": 9000}


@both
def test_a_goals_token_limit_counts_its_sub_agent_and_is_passed_by_one_request(name, owner):
    steps = sub_agent_steps(name, costing(2000, WORK), costing(4000, {"text": "kid done"}))
    steps += [costing(1500, FOR_EVER)]
    line = ["goalkeeper", "run", "Make it pass", "--check", "false", "--host", name, "--tokens", "10000", "--json"]
    with Offline(owner.folder, steps) as box:
        done = box.run(line, cwd=owner.repo, env={"GOALKEEPER_HOME": owner.state})
        requests = conversations(box)

    assert done.returncode == 4, done.stdout + done.stderr
    spent = json.loads(done.stdout)["spent"]
    assert (spent["turns"], spent["tokens"], len(requests)) == (1, 6100 + 3 * 1500, len(steps) + 2)
    assert ["Wrap up: finish" in json.dumps(request) for request in requests[-2:]] == [False, True]
    bill = owner.json("cost", "--by", "agent")
    assert {row["agent"]: row["tokens"] for row in bill["rows"]} == {
        f"executor ({name})": 4600,
        f"executor ({name}) / kid": 6000,
    }
    assert bill["total"]["usd"] == spent["usd"] > 0


def test_a_dollar_limit_stops_codex_at_the_owners_rates(owner):
    owner.state.mkdir(exist_ok=True)
    (owner.state / "prices.toml").write_text('["gpt-*"]\ninput = 1000\noutput = 1000\n')
    line = ["goalkeeper", "run", "Make it pass", "--check", "false", "--host", "codex", "--usd", "1", "--json"]
    with Offline(owner.folder, [costing(600, FOR_EVER)]) as box:
        done = box.run(line, cwd=owner.repo, env={"GOALKEEPER_HOME": owner.state})

    assert (done.returncode, json.loads(done.stdout)["spent"]["usd"]) == (4, 1.2)
