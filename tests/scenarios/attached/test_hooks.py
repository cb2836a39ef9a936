"""What the hooks do, on a real store and real checks. The tests stand in for the host."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest

from goalkeeper.runner.attached.attachment import attached_turn, attachment_note
from goalkeeper.runner.observer import Clock, Observer
from goalkeeper.runner.session import Session
from scenarios.attached.sessions import Hooks, context
from support.owner import FIX_DOUBLE, SOLVE, TESTS, todo

OWNERS_TESTS = TESTS.replace("calc.add(2, 3), 5", "calc.add(3, 3), 6")


@pytest.fixture
def a(owner):
    return Hooks(owner)


def start(owner, **keys):
    return owner.start(**{"wall": "off"} | keys)


def spend(owner, session, **counts):
    """A request, as Claude Code writes it to its transcript."""
    file = owner.folder / "home" / ".claude" / "projects" / "p" / f"{session}.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    now = datetime.now(UTC).isoformat()
    message = {"id": now, "model": "m", "usage": counts, "stop_reason": "tool_use"}
    with file.open("a") as opened:
        opened.write(json.dumps({"type": "assistant", "timestamp": now, "message": message}) + "\n")


def test_only_the_attached_session_is_held(owner, a):
    assert "goalkeeper start-goal" in a.type("/goalkeeper")["systemMessage"]
    start(owner)
    assert a.type("What does /goalkeeper do?") == a("prompt", prompt="/goalkeeper", agent_id="sub") == a.stop() == {}
    assert "accident, not intent" in a.attach()["systemMessage"]
    before = owner("history", "--json").stdout

    assert Hooks(owner, "B").stop() == Hooks(owner, None).stop() == Hooks(owner, "A", "codex").stop() == {}
    assert a("stop", env={"GOALKEEPER_INSIDE": str(owner.state)}) == {}
    assert Hooks(owner, "B").denial("Bash", command="goalkeeper goal cancel") is None
    assert owner("history", "--json").stdout == before

    session = Session(owner.repo, owner.env, Clock(), Observer())
    turn = attached_turn(session)
    assert turn.result_file == a.result
    assert "claude session is attached by hooks alone" in attachment_note(session, turn.ref)
    assert a.stop("complete")["decision"] == "block"
    assert "let go" in a.type("/goalkeeper stop")["systemMessage"]
    assert (a.stop(), attached_turn(session), attachment_note(session, turn.ref)) == ({}, None, None)
    session.close()


def test_revisions_and_notes_reach_the_turn_once(owner, a):
    start(owner)
    a.attach()
    owner("note", "Use no lambdas.")
    owner.revise(scope=["*.py"])
    news = context(a("after-tool"))
    assert "<scope>*.py</scope>" in news
    assert "<note>Use no lambdas.</note>" in news
    assert a("after-tool") == {}

    owner("note", "Be brief.")
    owner.revise(objective="Make the calculator right. " + "Mind the details. " * 900)
    spend(owner, "A", input_tokens=70)
    news = context(a.work(FIX_DOUBLE))
    assert len(news) < 10_000
    assert "Make the calculator right." in news
    whole = next(a.result.parent.glob("brief-*")).read_text()
    assert "New: <note>Be brief.</note>" in whole
    assert "New: <note>Use no lambdas." not in whole
    spent = owner.json("status")["spent"]
    assert (owner.grades(), spent["turns"], spent["tokens"]) == (["progress"], 2, 70)


def test_it_lets_go_at_a_gate_and_goes_on_once_that_is_answered(owner, a):
    start(owner)
    a.attach()
    reply = a.stop("ask")
    [gate] = owner.json("status")["gates"]
    assert "decision" not in reply
    assert f"goalkeeper gate approve {gate['id']}" in reply["systemMessage"]
    assert a.denial("Bash", command=f"goalkeeper gate approve {gate['id']}")

    owner("gate", "approve", gate["id"], "--note", "The first.")
    assert "The first." in context(a.type("Go on."))
    a.work(SOLVE)
    assert "complete (verified)" in a.stop()["systemMessage"]
    assert a.type("Thanks.") == {}


def test_an_agent_that_can_do_nothing_is_let_go_within_a_few_turns(owner, a):
    start(owner)
    a.attach()
    replies = [a.stop() for _ in range(5)]
    assert [reply.get("decision") for reply in replies] == ["block"] * 4 + [None]
    assert "stalled" in replies[-1]["systemMessage"]


def test_it_waits_for_a_monitor_and_leaves_a_review_to_the_runner(owner, a):
    soon = {"id": "soon", "delay": "1s", "blocks": ["b"]}
    start(owner, check=[], todo=[todo("a"), todo("b", after=["a"])], monitor=[soon])
    a.attach()
    assert "Do b" in a.stop("complete")["reason"]

    owner("goal", "cancel")
    start(owner, id="h", reviewer={"host": "shell", "command": "true"})
    a.type("/goalkeeper h")
    a.work(SOLVE)
    reply = a("stop", last_assistant_message='{"outcome": "complete", "summary": "Both work."}')
    assert "decision" not in reply
    assert "goalkeeper run --once -g h" in reply["systemMessage"]


def test_usage_is_charged_as_it_happens_with_a_wrap_up_and_then_a_stop(owner, a):
    start(owner, budget={"tokens": 1000})
    spend(owner, "A", input_tokens=5000)  # before it was attached
    a.attach()
    spend(owner, "A", input_tokens=900)
    assert "Wrap up" in context(a.work(FIX_DOUBLE))
    assert owner.json("status")["spent"]["tokens"] == 900

    spend(owner, "A", input_tokens=200)
    reply = a("after-tool")
    assert reply["continue"] is False
    assert "goalkeeper goal budget --tokens " in reply["stopReason"]
    assert (owner.grades(), owner.json("status")["spent"]["tokens"]) == (["progress"], 1100)


def test_a_hosts_own_limit_holds_in_an_attached_session(owner, a):
    start(owner, agent_budget={"claude": {"tokens": 100}})
    a.attach()
    spend(owner, "A", input_tokens=150)

    reply = a.work(FIX_DOUBLE)

    assert reply["continue"] is False
    assert "--agent claude" in reply["stopReason"]


def test_a_model_with_no_price_stops_at_a_dollar_limit_until_the_owner_allows_it(owner, a):
    start(owner, budget={"usd": 1})
    a.attach()
    spend(owner, "A", input_tokens=150)
    assert a.work(FIX_DOUBLE)["continue"] is False

    [gate] = owner.json("status")["gates"]
    assert "no price for m," in gate["question"]
    owner("gate", "approve", gate["id"])
    a.attach()
    spend(owner, "A", input_tokens=150)
    assert "continue" not in a("after-tool")


@pytest.mark.parametrize("how", ["interrupted", "closed", "idle", "taken over"])
def test_what_the_user_changes_after_the_agent_stopped_stays_the_owners(owner, a, how):
    start(owner)
    a.attach()
    spend(owner, "A", input_tokens=30)
    a.work(FIX_DOUBLE)
    spend(owner, "A", input_tokens=40)
    owner.write({"test_calc.py": OWNERS_TESTS})
    if how == "interrupted":
        a.type("Go on.")
    elif how == "closed":
        a("end")
    elif how == "taken over":
        Hooks(owner, "B").type("/goalkeeper")
        assert a.stop() == {}
    else:
        with mock.patch.object(Clock, "now", return_value=datetime.now(UTC) + timedelta(hours=1)):
            a.type("I am back.")

    assert owner.read("test_calc.py") == OWNERS_TESTS
    assert owner.grades() == ["progress"]
    status = owner.json("status")
    assert (status["spent"]["turns"], status["spent"]["tokens"]) == (1, 70)
    assert "test_calc.py" in status["gates"][0]["question"]


def test_what_cannot_be_held_or_metered_says_so(owner):
    start(owner, budget={"tokens": 1000})
    cursor = Hooks(owner, host="cursor")
    assert "cannot be metered" in cursor.type("/goalkeeper")["user_message"]
    start(owner, id="h")
    assert "/goalkeeper and one of: g, h" in cursor.type("/goalkeeper")["user_message"]
    assert "not metered" in cursor.type("/goalkeeper h")["user_message"]
    assert "Make the calculator work." in cursor("after-tool")["additional_context"]
    assert cursor("before-tool", tool_input={"command": "goalkeeper verify"})["permission"] == "deny"
    assert "FAILS" in cursor.stop()["followup_message"]


def test_the_hosts_own_goal_loop_is_warned_of(owner, a):
    start(owner)
    transcript = owner.folder / "home" / ".claude" / "t.jsonl"
    transcript.parent.mkdir()
    transcript.write_text(json.dumps({"attachment": {"type": "goal_status", "met": False, "sentinel": True}}) + "\n")
    assert "/goal clear" in a("prompt", prompt="/goalkeeper", transcript_path=str(transcript))["systemMessage"]
    transcript.write_text(transcript.read_text() + json.dumps({"attachment": {"type": "goal_status", "met": True}}))
    assert a("prompt", prompt="Go on.", transcript_path=str(transcript)) == {}


def test_nothing_broken_blocks_the_host(owner, a):
    start(owner)
    a.attach()
    for garbage in (b"", b"[]", b"\xff", b'{"session_id": 5}', b"[" * 100_000):
        assert a.raw("stop", garbage) == {}
    assert a.denial("Bash", command="goalkeeper goal cancel \ud83d")
    for file in owner.state.glob("store.db*"):
        file.write_bytes(b"not a database" * 1000)

    assert a.denial("Bash", command="rm test_calc.py") is None
    assert a("after-tool") == {}
    assert a.stop().keys() == {"systemMessage"}
    a.type("/goalkeeper stop")
    assert a.stop() == {}


def test_accidents_are_denied_and_honest_work_is_not(owner, a):
    start(owner)
    a.attach()
    denied = [
        "goalkeeper goal budget --turns 99",
        "cd sub && X=1 uv run goalkeeper -g g gate approve ship",
        "bash -lc 'python -m goalkeeper goal repin'",
        "true\ngoalkeeper todo drop goal",
        f"sqlite3 {owner.state}/store.db .dump",
        'rm -rf "$GOALKEEPER_HOME"',
    ]
    allowed = [
        "goalkeeper status --json",
        "grep -r goalkeeper . | head; git commit -m 'goalkeeper goal cancel'",
        "cat > notes.md <<'E'\ngoalkeeper goal cancel\nrm test_calc.py\nE",
        "sed -i 's/8/9/' test_calc.py",
        "echo 'unclosed",
    ]
    assert [command for command in denied if not a.denial("Bash", command=command)] == []
    assert [command for command in allowed if a.denial("Bash", command=command)] == []
    assert a.denial("Read", file_path=str(owner.state / "store.db"))
    assert not a.denial("Write", file_path=str(owner.repo / "test_calc.py"), content="import calc\n")


def test_a_hook_with_nothing_to_verify_loads_neither_the_store_nor_the_parser(owner, a):
    start(owner)
    a.attach()
    script = "import sys; from goalkeeper.cli.main import main; main(); print(*sys.modules, file=sys.stderr)"
    for session, event in (("B", "stop"), ("B", "prompt"), ("A", "before-tool")):
        call = {"session_id": session, "prompt": "Hi", "tool_name": "Bash", "tool_input": {"command": "ls > a.txt"}}
        argv = [sys.executable, "-c", script, "hook", "claude", event]
        done = subprocess.run(argv, input=json.dumps(call), env=owner.env, text=True, capture_output=True, check=True)
        loaded = set(done.stderr.split())
        assert ("goalkeeper.attached.guard" in loaded) == (session == "A")
        assert not loaded & {"apsw", "argparse", "subprocess", "socket", "psutil", "rich", "goalkeeper.kernel.goal"}
