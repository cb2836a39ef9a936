"""Turns of the real Codex and Claude Code, and what they are charged."""

import pytest

from goalkeeper.kernel.budget.usage import Usage
from support.host_harness import ask_host, counts, tokens
from support.offline import Offline

both = pytest.mark.parametrize("name", ["codex", "claude"])

HANG = "touch started; while true; do sleep 0.1; done"
USD_PER_K = 0.0104  # Claude Code's own price for `counts(1)` on its default model


SUB_AGENT = {
    "codex": [
        {"tool": {"name": "spawn_agent", "namespace": "collaboration", "args": {"task_name": "kid", "message": "Go."}}},
        {"match": "NEW_TASK\\nTask name: /root/kid", "text": "kid done"},
        {"tool": {"name": "wait_agent", "namespace": "collaboration", "args": {}}},
    ],
    "claude": [
        {"tool": {"name": "Agent", "args": {"description": "kid", "prompt": "Go."}}},
        {"text": "kid done"},
        {"shell": "true"},
    ],
}


@both
def test_a_sub_agent_is_charged_and_known_while_the_turn_runs(name, site, tmp_path):
    steps = [{"shell": "true"}, *SUB_AGENT[name], {"shell": HANG}]
    steps = [{**step, "usage": {**counts(2**i), "cache_read": 0}} for i, step in enumerate(steps)]
    with Offline(tmp_path, steps) as box:
        ending = site.run(box, name, site.assignment(box.env), (f"$ {HANG}", tokens(31).tokens))

    assert ending.failure.detail == "stopped by the test"
    assert ending.progress.usage.tokens == tokens(31).tokens
    assert not ending.progress.usage.unpriced


def test_claude_does_not_wait_for_a_server_that_it_started(site, tmp_path):
    in_background = {"name": "Bash", "args": {"command": "sleep 1000", "run_in_background": True}}
    with Offline(tmp_path, [{"tool": in_background}, {"shell": "sleep 1000 &"}, {"text": "Done."}]) as box:
        ending = site.run(box, "claude", site.assignment(box.env))

    assert (ending.failure, ending.answer) == (None, "Done.")


def test_claude_stops_at_the_dollars_left(site, tmp_path):
    with Offline(tmp_path, [{"shell": "true", "usage": counts(1), "repeat": -1}]) as box:
        ending = site.run(box, "claude", site.assignment(box.env, usd_left=2.5 * USD_PER_K))

    assert ending.failure.kind == "budget"
    assert ending.progress.usage == tokens(3) + Usage(usd=round(3 * USD_PER_K, 9))


@both
def test_the_model_is_passed_on_and_the_version_is_read(name, site, tmp_path):
    with Offline(tmp_path, [{"text": "ok"}]) as box:
        site.run(box, name, site.assignment(box.env, "off", model="my-model"))

        assert box.requests()[-1]["body"]["model"] == "my-model"
        assert ask_host(box, name, "version") in box.run([name, "--version"]).stdout.split()
