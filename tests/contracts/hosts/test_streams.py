"""Streams that the real programs cannot be made to print on demand, from a script of the same name."""

import json
import os
import time
from datetime import UTC, datetime

import pytest

from goalkeeper.errors import BadInput
from goalkeeper.hosts import registry
from goalkeeper.hosts.codex import events as codex_events
from goalkeeper.hosts.codex.events import classify
from goalkeeper.hosts.drive import readable
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.spec import HostSpec
from goalkeeper.kernel.turns.retries import may_retry

THREAD = {"type": "thread.started", "thread_id": "t1"}
INIT = {"type": "system", "subtype": "init"}


def impostor(site, name, events, then=""):
    """An environment whose PATH has only this script."""
    (program := site.root / "bin" / name).parent.mkdir()
    lines = "".join(f"echo '{json.dumps(event)}'\n" for event in events)
    program.write_text(f"#!/bin/sh\nPATH={os.defpath}\n{lines}{then}\n")
    program.chmod(0o755)
    return {"PATH": str(program.parent), "HOME": str(site.root)}


def run(site, name, events, then=""):
    return site.drive(name, site.assignment(impostor(site, name, events, then), "off"))


@pytest.mark.parametrize(
    ("name", "events"),
    [
        ("codex", [THREAD, {"type": "item.completed", "item": {"type": "agent_message", "text": "status 401"}}]),
        ("claude", [INIT, [], {"type": "assistant", "message": {"content": [{"type": "text", "text": "401"}]}}]),
        ("claude", [INIT, {"type": "result"}, INIT]),
    ],
)
def test_a_stream_with_no_closing_event_is_a_crash_even_on_exit_zero(site, name, events):
    ending = run(site, name, events)

    assert (ending.failure.kind, ending.progress.session) == ("crash", None)


def test_every_result_of_one_claude_run_is_charged(site):
    model = {"inputTokens": 10, "outputTokens": 7, "thinkingTokens": 2, "costUSD": 0.5}
    result = {"type": "result", "model_usage_since_last_result": {"big": model, "small": model}}
    ending = run(site, "claude", [INIT, result, INIT, result])

    assert (ending.failure, ending.progress.usage) == (None, Usage(input=40, output=20, reasoning=8, usd=2.0))


def test_a_claude_request_that_was_cut_off_is_charged_as_far_as_it_got(site):
    start = {"type": "message_start", "message": {"id": "m", "usage": {"input_tokens": 900, "output_tokens": 1}}}
    ending = run(site, "claude", [INIT, {"type": "stream_event", "event": start}])

    assert ending.progress.usage == Usage(input=900, output=1, unpriced=True)


def test_codex_without_session_files_is_charged_its_closing_total(site):
    ending = run(site, "codex", [THREAD, {"type": "turn.completed", "usage": {"input_tokens": 9, "output_tokens": 2}}])

    assert ending.progress.usage == Usage(input=9, output=2, unpriced=True)


def test_codex_is_not_left_sleeping_before_a_retry(site, monkeypatch):
    monkeypatch.setattr(codex_events, "RETRY_PATIENCE_S", 0.1)
    ending = run(site, "codex", [THREAD, {"type": "error", "message": "Reconnecting... 1/5"}], then="sleep 60")

    assert ending.failure.kind == "overloaded"


@pytest.fixture
def new_york():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("new_york")
@pytest.mark.parametrize(
    ("when", "recorded", "expected"),
    [
        ("at 11:49 PM.", None, "2026-11-01T03:50Z"),  # the local date is not UTC's
        ("at Nov 1st, 2026 1:30 AM.", None, "2026-11-01T06:31Z"),  # an hour that comes twice
        ("at Jan 2nd, 2027 12:05 AM.", None, "2027-01-02T05:06Z"),
        ("at 11:49 PM.", "2026-11-01T03:49:20Z", "2026-11-01T03:49:20Z"),
        ("at 11:49 PM.", "2026-11-01T03:00Z", "2026-11-01T03:50Z"),
        ("at Feb 31st, 2027 1:00 AM.", None, None),
        ("later.", None, None),
    ],
)
def test_a_codex_reset_is_never_early(when, recorded, expected):
    now = datetime(2026, 11, 1, 2, tzinfo=UTC)
    failure = classify(
        f"You’ve hit your usage limit. Try again {when}", recorded and datetime.fromisoformat(recorded), now
    )

    assert (failure.kind, failure.resets_at) == ("usage_limit", expected and datetime.fromisoformat(expected))


@pytest.mark.parametrize("name", registry.NAMES)
def test_a_transcript_keeps_the_lines_that_it_does_not_know(name):
    log = 'a warning\n\n{"type": "new"}\n{"type": "item.comp\n[… 5 bytes cut …]'

    assert readable(registry.load(name), log) == log.removesuffix("\n") + "\n"


def test_an_unknown_host_gets_the_nearest_name():
    with pytest.raises(BadInput, match="Did you mean `claude`"):
        registry.load("Claude-Code")


def test_only_hosts_on_the_given_path_are_installed(site):
    env = impostor(site, "claude", [])

    assert registry.installed(env) == ["claude"]
    registry.load("claude").require(env, site.workspace, None)
    with pytest.raises(BadInput, match="npm install -g @openai/codex"):
        registry.load("codex").require(env, site.workspace, None)
    assert registry.load("codex").version(env) is None
    assert site.drive("codex", site.assignment(env, "off")).failure.kind == "lasting"


@pytest.mark.parametrize(
    "message",
    [
        "This request has been flagged for possible cybersecurity risk.",
        "This request was blocked due to a misalignment policy violation.",
        "Invalid prompt: we've limited access to this content for safety reasons.",
    ],
)
def test_a_refusal_on_policy_is_no_crash_and_is_not_retried(message):
    assert not may_retry(HostSpec(), classify(message, None, datetime.now(UTC)), failures_in_a_row=1)
