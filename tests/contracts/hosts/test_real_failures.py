"""The real Codex and Claude Code against a model server that fails. test_every_host.py has 401, 429 and overflow."""

import time
from datetime import UTC, datetime

import pytest

from support.host_harness import counts, tokens, tokens_of
from support.offline import Offline

both = pytest.mark.parametrize("name", ["codex", "claude"])
ONE_RETRY = {"CLAUDE_CODE_MAX_RETRIES": "1"}


@both
@pytest.mark.parametrize(("error", "kind"), [("server", "overloaded"), ("exhausted", "lasting")])
def test_a_failed_turn_has_its_kind_its_usage_and_its_session(name, error, kind, site, tmp_path):
    with Offline(tmp_path, [{"shell": "true", "usage": counts(1)}, {"error": error, "repeat": -1}]) as box:
        ending = site.run(box, name, site.assignment(box.env | ONE_RETRY))

    assert ending.failure.kind == kind, ending.failure
    assert tokens_of(ending.progress.usage) == tokens(1)
    assert ending.progress.session


@both
def test_a_blip_is_ridden_out(name, site, tmp_path):
    with Offline(tmp_path, [{"error": "server"}, {"text": "Done.", "usage": counts(1)}]) as box:
        ending = site.run(box, name, site.assignment(box.env))

    assert (ending.failure, ending.answer, tokens_of(ending.progress.usage)) == (None, "Done.", tokens(1))


@both
def test_a_server_that_is_not_there_is_not_waited_for(name, site, tmp_path):
    with Offline(tmp_path) as box:
        config, closed_port = box.home / ".codex" / "config.toml", "http://127.0.0.1:9"
        config.write_text(config.read_text().replace(box.url, closed_port))
        ending = site.run(box, name, site.assignment(box.env | ONE_RETRY | {"ANTHROPIC_BASE_URL": closed_port}))

    assert ending.failure.kind == "overloaded", ending.failure


@both
def test_a_host_that_is_not_signed_in_says_so(name, site, tmp_path):
    with Offline(tmp_path) as box:
        env = {key: value for key, value in box.env.items() if not key.endswith("_KEY")}
        ending = site.run(box, name, site.assignment(env))

    assert ending.failure.kind == "auth", ending.failure


@pytest.mark.parametrize(("typed", "late_s"), [(True, 0), (False, 40)])
def test_codex_gives_the_reset_of_a_usage_limit(typed, late_s, site, tmp_path):
    reset = int(time.time()) // 60 * 60 + 200_000  # twenty seconds into a minute
    headers = {"x-codex-primary-used-percent": "100", "x-codex-primary-reset-at": reset} if typed else {}
    body = {"error": {"type": "usage_limit_reached", "resets_at": reset}}
    with Offline(tmp_path, [{"status": 429, "body": body, "headers": headers}]) as box:
        ending = site.run(box, "codex", site.assignment(box.env))

    assert ending.failure.kind == "usage_limit"
    assert ending.failure.resets_at == datetime.fromtimestamp(reset + late_s, UTC)


def test_claude_gives_the_reset_of_a_usage_limit(site, tmp_path):
    reset = int(time.time()) + 7200
    headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": reset,
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }
    with Offline(tmp_path, [{"error": "rate_limit", "headers": headers, "repeat": -1}]) as box:
        env = box.env | {"CLAUDE_CODE_OAUTH_TOKEN": "dummy"}
        del env["ANTHROPIC_API_KEY"]
        ending = site.run(box, "claude", site.assignment(env))

    assert (ending.failure.kind, ending.failure.resets_at) == ("usage_limit", datetime.fromtimestamp(reset, UTC))


@both
@pytest.mark.parametrize("session", ["00000000-0000-4000-8000-000000000000", "--no-uuid"])
def test_an_unknown_session_is_lost(name, session, site, tmp_path):
    with Offline(tmp_path, [{"text": "A new thread.", "delay": 30}]) as box:
        ending = site.run(box, name, site.assignment(box.env, session=session))

    assert (ending.failure.kind, ending.progress.session, ending.answer) == ("lost_session", None, ""), site.log
