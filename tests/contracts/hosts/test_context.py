"""How full a session is, as each host tells it."""

import pytest

from contracts.hosts.test_real_turns import SUB_AGENT
from contracts.hosts.test_shell import reporting, run
from support.host_harness import counts
from support.offline import Offline

WINDOWS = {"codex": 258_400, "claude": 1_000_000}


def fullness(ending):
    return ending.progress.context, ending.progress.window, ending.progress.compactions


@pytest.mark.parametrize("name", WINDOWS)
def test_a_compaction_counts_in_its_own_attempt_and_a_sub_agent_is_no_context(name, site, tmp_path):
    window = WINDOWS[name]
    spawn, kid, wait = SUB_AGENT[name]
    steps = [
        {"shell": "true"},
        {"shell": "true", "usage": {"input": window - 5000}},
        {"text": "<summary>So far, so good.</summary>", "usage": counts(1)},
        {"text": "Done.", "usage": counts(2)},
        {**spawn, "usage": counts(3)},
        {**kid, "usage": counts(5), "delay": 0.3},
        *([{**wait, "usage": counts(3)}] if name == "codex" else []),
        {"error": "auth", "repeat": -1},  # so the sub-agent's request is the last with any tokens
    ]
    with Offline(tmp_path, steps) as box:
        env = box.env | {"CLAUDE_CODE_MAX_RETRIES": "0"}
        first = site.run(box, name, site.assignment(env))
        second = site.run(box, name, site.assignment(env, session=first.progress.session))

    assert (first.answer, fullness(first)) == ("Done.", (sum(counts(2).values()), window, 1))
    assert fullness(second) == (sum(counts(3).values()), window, 0)
    assert second.progress.usage.input >= counts(3 + 5)["input"]


def test_the_shell_host_takes_the_lines_that_name_no_agent(site):
    lines = [{**counts(4), "window": 200_000}, {"compacted": True}, counts(1), {"session": "s"}]
    ending = run(site, reporting(*lines, {**counts(2), "agent": "kid", "window": 9, "compacted": True}))

    assert fullness(ending) == (sum(counts(1).values()), 200_000, 1)
    assert ending.progress.usage.input == counts(7)["input"]
