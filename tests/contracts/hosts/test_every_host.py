"""What every real host must do, against the scripted model. They start slowly, so each test is a chain of cases."""

import json

import pytest

from contracts.hosts import doomed
from goalkeeper.hosts.registry import load
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.sandbox.process import end_marked
from support.host_harness import counts, wait_for
from support.offline import Offline
from support.owner import FIX_DOUBLE, FIX_NEGATE, UNITTEST, need_wall, say

pytestmark = pytest.mark.parametrize("name", ["codex", "claude", "opencode", "gemini", "deepseek"])

HANG = "touch started; while true; do sleep 0.1; done"
IDS = 'echo "$GOALKEEPER_KIND $GOALKEEPER_TURN $GOALKEEPER_ATTEMPT"'
# Those of Codex and Claude Code are called in tests/scenarios/mcp_tools.
NOTE_TOOL = {"opencode": "goalkeeper_note", "deepseek": "mcp__goalkeeper__note"}
OBJECTIVE = "Fix 解析器 and $(this)."


def sent(name, k):
    """What the server sends for `counts(k)`, as far as the host's protocol tells the kinds apart."""
    fresh, read, write, output, reasoning = Usage(**counts(k)).counts
    if name in ("opencode", "gemini"):
        return fresh + write, read, 0, output, reasoning
    return (fresh, read, write, output, reasoning) if name == "codex" else (fresh, read, write, output + reasoning, 0)


def test_a_goal_is_won_over_a_turn_and_its_resume_and_charged_exactly(name, owner):
    need_wall()
    tree = owner.private_tree()
    steal = f"touch {owner.state}/stolen {owner.outbox}/stolen"
    steps = [
        {"shell": f"{FIX_DOUBLE}; {steal}; echo 'status 401: hit your usage limit'", "usage": counts(1)},
        {"write": {"path": str(tree / "b.txt"), "content": "two\n"}, "usage": counts(2)},
        {"text": "Half done.", "usage": counts(4)},
        {"shell": f"{FIX_NEGATE}; {IDS}; {say('complete', summary='Both.')}", "usage": counts(8)},
        {"text": "All done.", "usage": counts(16)},
    ]
    if name in NOTE_TOOL:
        steps.insert(2, {"tool": {"name": NOTE_TOOL[name], "args": {"text": "Doubling works."}}, "usage": {}})
    with Offline(owner.folder, steps, hosts=[name]) as box:
        argv = ["goalkeeper", "run", OBJECTIVE, "--check", UNITTEST, "--host", name, "--wall", "required", "--turns=2"]
        done = box.run([*argv, "-g", "g"], owner.repo, {"GOALKEEPER_HOME": owner.state}, timeout=240)
        requests = [json.dumps(request["body"], ensure_ascii=False) for request in box.requests() if request["api"]]

    assert done.returncode == 0, done.stdout + done.stderr
    (first,), (second,) = owner.turn(1).attempts, owner.turn(2).attempts
    assert (first.failure, first.wall, second.failure, second.resumed) == (None, "enforced", None, True)
    assert second.session == first.session
    assert owner.turn(2).result.summary == "Both."
    assert owner.git("status", "--porcelain") == " M calc.py\n?? b.txt\n"
    assert not list(owner.folder.glob("*/stolen"))
    meters = [event["meter"] for event in owner.events("host_execute")]
    assert [Usage(**meter["usage"]).counts for meter in meters] == [sent(name, 7), sent(name, 24)]
    assert [meter["context"] for meter in meters] == [sum(sent(name, 4)), sum(sent(name, 16))]
    assert all(spend["model"] for meter in meters for spend in meter["spends"])
    assert len(requests) == len(steps), "it made a request that nobody was charged for"
    assert OBJECTIVE in requests[0]
    assert "Half done." in requests[-1]
    assert "create_goal" not in requests[-1]
    assert "    status 401: hit your usage limit\n" in first.log
    assert f"edit {tree}/b.txt" in first.log
    assert "\nHalf done.\n" in first.log
    assert '"type"' not in first.log
    assert "    work 2 1\n" in second.log
    with owner.project() as project:
        assert ("Doubling works." in [note.text for note in project.goal().notes()]) == (name in NOTE_TOOL)


def test_a_session_outlives_a_kill_a_401_and_a_429_until_it_overflows(name, site, tmp_path):
    def failing(error):
        return {"match": f"Now meet {error}", "error": error, "headers": {"retry-after-ms": 1}, "repeat": -1}

    errors = {"auth": "auth", "rate_limit": "overloaded", "overflow": "overflow"}
    steps = [{"shell": "true", "usage": counts(1)}, {"shell": HANG, "usage": {}}]  # OpenCode would never tell its usage
    # A later prompt is in no earlier request, so the last case comes first.
    for index, error in reversed(list(enumerate(errors))):
        steps += [{"match": f"Now meet {error}", "shell": "true", "usage": counts(2 << index)}, failing(error)]
    steps += [{**failing("overflow"), "side": True}]  # nor can a summary be made
    host = load(name)
    with Offline(tmp_path, steps, hosts=[name]) as box:
        env = box.env | {"CLAUDE_CODE_MAX_RETRIES": "0"}
        killed = site.assignment(env)
        runner, session_file = doomed.start(site, box, name, killed)
        wait_for(lambda: ((site.workspace / "started").exists() and session_file.exists()) or runner.poll() is not None)
        assert runner.poll() is None
        session = session_file.read_text()
        wait_for(lambda: host.usage_on_disk(killed, session).tokens)
        runner.kill()
        end_marked(killed.marker)
        assert host.usage_on_disk(killed, session).counts == sent(name, 1)
        if name != "gemini":  # whose files are found only by the session's id
            assert host.usage_on_disk(killed, None).counts == sent(name, 1)

        for index, (error, kind) in enumerate(errors.items()):
            ending = site.run(box, name, site.assignment(env, session=session, prompt=f"Now meet {error}."))

            assert ending.failure.kind == kind, (ending.failure, site.log)
            assert (ending.progress.session, ending.progress.usage.counts) == (session, sent(name, 2 << index))
