"""Turns of the real Codex and Claude Code, and what they are charged."""

import json

import pytest

from goalkeeper.hosts.drive import readable
from goalkeeper.hosts.registry import load
from goalkeeper.kernel.usage import Usage
from goalkeeper.sandbox.process import end_marked
from hosts.harness import ask_host, counts, tokens, tokens_of, wait_for
from support.offline import Offline

both = pytest.mark.parametrize("name", ["codex", "claude"])

REPORT = 'echo "$GOALKEEPER_GOAL $GOALKEEPER_TODO $GOALKEEPER_TURN $GOALKEEPER_ATTEMPT" > "$GOALKEEPER_RESULT"'
HANG = "touch started; while true; do sleep 0.1; done"
USD_PER_K = 0.0104  # Claude Code's own price for `counts(1)` on its default model


@both
def test_a_turn_and_its_resume_are_each_charged_exactly(name, site, tmp_path):
    steps = [
        {"shell": f"{REPORT}; echo 'hit your usage limit'", "usage": counts(1)},
        {"write": {"path": str(site.workspace / "b.txt"), "content": "two\n"}, "usage": counts(2)},
        {"text": "All done.", "usage": counts(4)},
        {"text": "Done again.", "usage": counts(8)},
    ]
    with Offline(tmp_path, steps) as box:
        assignment = site.assignment(box.env, prompt="Fix 解析器 and $(this).")
        first = site.run(box, name, assignment)
        log = site.log
        second = site.run(box, name, site.assignment(box.env, session=first.progress.session))
        last_request = json.dumps(box.requests()[-1]["body"], ensure_ascii=False)

    assert (first.failure, first.answer, second.failure, second.answer) == (None, "All done.", None, "Done again.")
    assert second.progress.session == first.progress.session
    assert "Fix 解析器 and $(this)." in last_request
    assert "create_goal" not in last_request
    assert assignment.result_file.read_text() == "g t 3 2\n"
    assert [path.name for path in site.workspace.iterdir()] == ["b.txt"]
    if name == "codex":
        assert first.progress.usage == Usage(**counts(7), unpriced=True)
        assert second.progress.usage == Usage(**counts(8), unpriced=True)
    else:
        assert first.progress.usage == tokens(7) + Usage(usd=round(7 * USD_PER_K, 9))
        assert second.progress.usage == tokens(8) + Usage(usd=round(8 * USD_PER_K, 9))
    assert "stream_event" not in log
    transcript = readable(load(name), log)
    assert (
        f"$ {REPORT}; echo 'hit your usage limit'\n    hit your usage limit\nedit {site.workspace}/b.txt" in transcript
    )
    assert transcript.endswith("\nAll done.\n")
    assert '"type"' not in transcript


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
    assert ending.progress.usage.unpriced == (name == "codex")


@both
def test_after_a_kill_the_usage_is_on_disk_and_the_session_resumes(name, site, tmp_path):
    steps = [
        {"text": "first", "usage": counts(1)},
        {"shell": "true", "usage": counts(2)},
        {"shell": HANG, "usage": counts(4)},
        {"text": "third", "usage": counts(8)},
    ]
    host = load(name)
    with Offline(tmp_path, steps) as box:
        first = site.assignment(box.env)
        ending = site.run(box, name, first)
        session = ending.progress.session
        assert host.usage_on_disk(first, None) == ending.progress.usage

        killed = site.assignment(box.env, session=session)
        runner = site.start(box, name, killed)
        wait_for(lambda: (site.workspace / "started").exists() and host.usage_on_disk(killed, session).input == 6000)
        runner.kill()
        end_marked(killed.marker)
        on_disk = host.usage_on_disk(killed, session)
        third = site.run(box, name, site.assignment(box.env, session=session))

    assert (tokens_of(on_disk), on_disk.unpriced) == (tokens(6), True)
    assert (third.failure, third.progress.session, tokens_of(third.progress.usage)) == (None, session, tokens(8))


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
