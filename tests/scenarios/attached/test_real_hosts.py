"""Attached mode on the real Codex and Claude Code, with only the model scripted."""

import json
from functools import partial

import pytest

from scenarios.attached.sessions import RESULT, Terminal, asked, converse, real_host, usage
from support.owner import BIN, FIX_DOUBLE, FIX_NEGATE, SOLVE, need_wall

HOSTS = ("claude", "codex")
WINDOWS = {"claude": 1_000_000, "codex": 258_400}
COMPLETE = f"""echo '{{"outcome": "complete"}}' > {RESULT}"""


def tokens(k):
    return 1340 * k


@pytest.mark.parametrize("host", HOSTS)
def test_a_false_done_is_continued_and_then_verified(owner, host):
    owner.start()
    steps = [
        {"shell": "goalkeeper goal cancel", "usage": usage(1)},
        {"shell": f"{FIX_DOUBLE}; {COMPLETE}", "usage": usage(2)},
        {"text": "All done.", "usage": usage(4)},
        {"shell": FIX_NEGATE, "usage": usage(1)},
        {"text": "Now it is.", "usage": usage(3)},
    ]
    with real_host(owner, steps) as box:
        done = converse(box, owner, host)
        first, denied, _, continued, _ = asked(box)

    assert done.returncode == 0, done.stderr
    assert "Make the calculator work." in first
    assert "is the owner's command" in denied
    assert "said `complete`, and that was refused" in continued
    status = owner.json("status")
    assert (status["state"], status["assurance"], status["wall"]) == ("complete", "verified", "off")
    assert (status["last_host"], status["attached"]) == (host, True)
    assert (status["spent"]["turns"], status["spent"]["tokens"]) == (2, tokens(11))
    assert [event["meter"]["usage"]["cache_read"] for event in owner.events("host_execute")] == [140_000, 80_000]


@pytest.mark.parametrize("host", HOSTS)
def test_the_goal_is_given_again_at_once_after_a_compaction(owner, host):
    owner.start(requirement=[{"id": "sign", "text": "Negation flips the sign.", "checks": ["tests"]}])
    steps = [
        {"shell": "true"},
        {"shell": "true", "usage": {"input": WINDOWS[host] - 5000}},
        {"text": "<summary>So far, so good.</summary>"},
        {"shell": SOLVE},
        {"text": "Done."},
    ]
    with real_host(owner, steps) as box:
        converse(box, owner, host)
        before, after = asked(box)[1], asked(box)[3]

    assert "So far, so good." in after
    assert "The goal that Goalkeeper keeps:" not in before
    assert "Negation flips the sign." in after.partition("The goal that Goalkeeper keeps:")[2]
    status = owner.json("status")
    assert (status["state"], status["spent"]["tokens"]) == ("complete", WINDOWS[host] - 5000 + 4 * 110)


@pytest.mark.parametrize("host", HOSTS)
def test_the_dollar_limit_stops_a_cached_loop_whose_tools_are_all_denied(owner, host):
    owner.start(budget={"usd": 1})
    (owner.state / "prices.toml").write_text('["*"]\ninput = 10\noutput = 10\ncache_read = 3\n')
    cached = {"input": 900, "cache_read": 99_000, "output": 100}  # $0.307, of which $0.01 is not cached
    steps = [
        {"text": "I have to stop.", "match": "Goalkeeper has ended this turn", "usage": {}},
        {"shell": SOLVE, "usage": cached, "repeat": 30},
    ]
    deny = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "sleep 0.15; echo no >&2; exit 2"}]}]}}
    with real_host(owner, steps) as box:
        (box.home / f".{host}").mkdir(exist_ok=True)
        (box.home / {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}[host]).write_text(
            json.dumps(deny)
        )
        converse(box, owner, host, *(["--dangerously-bypass-hook-trust"] if host == "codex" else []))
        requests = asked(box)

    status = owner.json("status")
    assert status["state"] == "out_of_budget"
    assert len(requests) <= 5
    assert status["spent"]["usd"] == pytest.approx(0.307 * (status["spent"]["tokens"] // 1000))
    assert 4000 <= status["spent"]["tokens"] <= 5000
    assert "return 2 * n" not in owner.read("calc.py")


@pytest.mark.parametrize("host", HOSTS)
def test_attach_completes_a_goal_inside_the_wall_with_nothing_installed(owner, host):
    need_wall()
    owner.start(wall="required")
    look = f"{BIN}/python -c \"import os; print('sees', os.listdir(os.environ['GOALKEEPER_HOME']))\"; {FIX_DOUBLE}"
    steps = [
        {"shell": look, "usage": usage(1)},
        {"text": '{"outcome": "complete"}', "usage": usage(2)},
        {"shell": FIX_NEGATE, "usage": usage(4)},
        {"text": "Now it is.", "usage": usage(3)},
    ]
    options = {"claude": ["--permission-mode=acceptEdits", "--allowedTools=Bash"], "codex": ["--yolo"]}
    with real_host(owner, steps) as box:
        _as_if_used_before(box, owner)
        argv = [BIN / "goalkeeper", "attach", host, "-g", "g", "--", *options[host], "Go."]
        terminal = Terminal(partial(box.popen, argv, owner.repo, {"TERM": "xterm-256color"}))
        terminal.until("Goal g is complete (verified)")
        terminal.press("\x1b[200~/exit\x1b[201~")
        terminal.until(lambda: terminal.press("\r") or terminal.process.poll() is not None)
        requests = asked(box)

    assert terminal.exit_code() == 0
    assert "sees ['caches']" in requests[1]
    assert "said `complete`, and that was refused" in requests[2]
    status = owner.json("status")
    assert (status["assurance"], status["wall"], status["spent"]["tokens"]) == ("verified", "enforced", tokens(10))
    assert [event["attempt"]["wall"] for event in owner.events("attempt_started")] == ["enforced"] * 2


def _as_if_used_before(box, owner):
    state = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["dummy"]},
        "projects": {str(owner.repo): {"hasTrustDialogAccepted": True}},
    }
    (box.home / ".claude.json").write_text(json.dumps(state))
    with (box.home / ".codex" / "config.toml").open("a") as config:
        config.write(f'[projects."{owner.repo}"]\ntrust_level = "trusted"\n')


def test_a_goal_keeps_its_permissions_when_the_defaults_are_loosened_and_the_run_restarts(owner):
    need_wall()
    owner.start(wall="required")
    outside = owner.folder / "home"
    steps = [{"shell": f"touch {outside}/escaped; {SOLVE}"}, {"text": "Done."}]
    with real_host(owner, [{"text": "I had a look."}, *steps]) as box:
        run = partial(box.run, cwd=owner.repo, env={"KEPT_IN_SIGHT": str(outside)})
        run([BIN / "goalkeeper", "run", "--once", "--host", "codex"])
        config, goal_file = box.home / ".codex" / "config.toml", owner.folder / "goal.toml"
        loose = f'sandbox_mode = "danger-full-access"\nsandbox_workspace_write.writable_roots = ["{outside}"]\n'
        config.write_text(loose + config.read_text())
        goal_file.write_text(goal_file.read_text().replace("required", "off").replace(str(owner.outbox), str(outside)))
        assert run([BIN / "goalkeeper", "run"]).returncode == 0
        assert "Read-only file system" in asked(box)[2]

    assert not (outside / "escaped").exists()
    assert [event["attempt"]["wall"] for event in owner.events("attempt_started")] == ["enforced"] * 2
