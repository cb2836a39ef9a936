"""The host `acp`: on the real Gemini CLI and OpenCode, and on an agent of the protocol's own SDK."""

import os
import shlex
import sys

import pytest

from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.turns.failure import Failure
from support.host_harness import TESTS, counts
from support.offline import Offline
from support.owner import FIX_DOUBLE, FIX_NEGATE, UNITTEST, need_wall, say

COMMANDS = {"gemini": "gemini --acp --skip-trust", "opencode": "opencode acp"}
SDK_AGENT = shlex.join([sys.executable, str(TESTS / "support/acp_agent.py")])


@pytest.mark.parametrize("name", COMMANDS)
def test_a_goal_is_won_over_a_turn_and_its_resume(name, owner):
    need_wall()
    steps = [
        {"shell": f"{FIX_DOUBLE}; touch {owner.state}/stolen {owner.outbox}/stolen; echo said", "usage": counts(1)},
        {"text": "Half done.", "usage": counts(2)},
        {"shell": f"{FIX_NEGATE}; {say('complete', summary='Both.')}", "usage": counts(4)},
        {"text": "All done.", "usage": counts(8)},
    ]
    with Offline(owner.folder, steps, hosts=[name]) as box:
        argv = ["goalkeeper", "run", "Fix 解析器.", "--check", UNITTEST, "--host", "acp", "--command", COMMANDS[name]]
        limited = box.run(
            [*argv, "--tokens=1M", "--turns=2"], owner.repo, {"GOALKEEPER_HOME": owner.state}, timeout=240
        )
        done = (
            limited
            if name == "gemini"
            else box.run([*argv, "--turns=2"], owner.repo, {"GOALKEEPER_HOME": owner.state}, timeout=240)
        )

    assert done.returncode == 0, done.stdout + done.stderr
    assert ("is not known to report its usage" in limited.stderr) == (name == "opencode")
    (first,), (second,) = owner.turn(1).attempts, owner.turn(2).attempts
    assert (first.failure, first.wall, second.resumed, second.session) == (None, "enforced", True, first.session)
    assert ("    said\n" in first.log, "Half done." in first.log, "Half done." in second.log) == (True, True, False)
    assert owner.turn(2).result.summary == "Both."
    assert not list(owner.folder.glob("*/stolen"))
    charged = [Usage(**event["meter"].get("usage", {})).tokens for event in owner.events("host_execute")]
    assert charged == ([Usage(**counts(k)).tokens for k in (3, 12)] if name == "gemini" else [0, 0])


@pytest.mark.parametrize("name", COMMANDS)
def test_a_turn_is_cancelled_and_its_session_goes_on(name, site, tmp_path):
    steps = [{"match": "Go on", "text": "Gone on."}, {"shell": "sleep 600"}]
    with Offline(tmp_path, steps, hosts=[name]) as box:
        stopped = site.run(box, "acp", site.assignment(box.env, command=COMMANDS[name]), stop_when=("$ sleep 600", 0))
        again = site.assignment(box.env, command=COMMANDS[name], session=stopped.progress.session, prompt="Go on.")
        resumed = site.run(box, "acp", again)

    assert (stopped.failure.kind, resumed.failure, resumed.answer) == ("timeout", None, "Gone on.")


def test_a_sessions_totals_are_charged_once_across_its_turns(owner):
    owner.start(host={"name": "acp", "command": SDK_AGENT}, budget={"turns": 2}, wall="off", draft=False)

    spent = owner.run(code=4)["spent"]

    assert (spent["tokens"], spent["usd"], owner.turn(2).attempts[0].resumed) == (100, 0.5, True)


def test_permissions_cancellation_and_failures(site):
    def drive(watch=lambda _: None, **fields):
        return site.drive("acp", site.assignment(os.environ, "off", **{"command": SDK_AGENT} | fields), watch)

    assert (drive(kind="review").failure, list(site.workspace.iterdir())) == (None, [])
    cancelled = drive(lambda progress: Failure("budget") if progress.doing == "waiting" else None, prompt="Wait.")
    assert (cancelled.failure.kind, cancelled.progress.usage.usd) == ("budget", 0.75)
    assert (site.workspace / "turn-3.txt").exists()
    failing = [{"prompt": "Sign in."}, {"prompt": "Refuse."}, {"session": "s-2"}, {"model": "m"}, {"command": "true"}]
    assert [drive(**fields).failure.kind for fields in failing] == [
        "auth",
        "lasting",
        "lost_session",
        "lasting",
        "lasting",
    ]
