"""`goalkeeper mcp` as a user's own agent starts it."""

import json
import re
import signal
import subprocess
import sys

import pytest

from goalkeeper.api import agent_tools
from goalkeeper.errors import BadInput, Refused
from goalkeeper.mcp import catalog, greeting
from goalkeeper.mcp.claimant import Claimant
from goalkeeper.runner.attached import attachment
from goalkeeper.runner.observer import Clock, Observer
from goalkeeper.runner.session import Session
from goalkeeper.runner.tools import calls
from scenarios.mcp_tools.client import ENVELOPE, OPENING, SECRET, connected, hide_a_check
from support.owner import FIX_DOUBLE, FIX_NEGATE, UNITTEST, todo, wait_for

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def exchange(server, method, **params):
    print(
        json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}), file=server.stdin, flush=True
    )
    reply = json.loads(server.stdout.readline())
    assert reply["id"] == method
    return reply["result"]


@pytest.fixture
def call(owner):
    """The same tools without the protocol, which takes a second to start."""
    claimant = Claimant(owner.repo, owner.env, None, "me", (), 600)
    yield lambda tool, **arguments: claimant({"tool": tool, "arguments": arguments}, lambda: False)
    claimant.close()


def test_the_definitions_are_small_and_match_what_is_accepted():
    # A token for each sign and for each started four letters is more than any model's tokenizer needs.
    assert len(re.findall(r"\w{1,4}|\S", json.dumps(catalog.ON_ITS_OWN))) < 2000
    assert [tool["name"] for tool in catalog.ON_ITS_OWN] == list(calls.SHAPES)
    for tool in catalog.ON_ITS_OWN:
        assert tool["inputSchema"]["properties"].keys() <= set(calls.SHAPES[tool["name"]].__struct_fields__)


def test_an_agent_claims_checks_and_finishes_a_goal_that_was_started_after_the_server(owner):
    with connected(owner, "--agent-id", "me") as tools:
        assert tools.listed() == catalog.ON_ITS_OWN
        assert "no Goalkeeper goal" in tools("claim")
        assert not owner.state.exists()
        owner.start(check=[{"id": "tests", "run": UNITTEST}, hide_a_check(owner)])

        assert "Call `claim` first" in tools("note", text="Too early.", fails=True)
        assert "Make the calculator work." in tools("claim")
        assert "claimed by me" in tools("todos")
        tools("note", text="Doubling first.")
        tools("propose", text="Tests run fast.", kind="lesson")
        owner.shell(f"{FIX_DOUBLE}; sed -i s/-4/None/ test_calc.py")
        tried = tools("run_checks")
        assert "test_negate" in tried
        assert "test_double" not in tried
        assert "say why in `amendments`: <names>test_calc.py" in tried
        assert "holdout: FAILS" in tried, "it would pass by now, if it were run"
        assert "holdout: FAILS" in tools("run_checks", checks=["holdout"])
        assert "tests: FAILS" in tools("status")
        assert owner.events("validation") == []

        assert "no such tool" in tools("gate_approve", fails=True)
        assert "not verdict" in tools("report", outcome="complete", verdict="pass", fails=True)
        assert "$.outcome" in tools("report", outcome="verified", fails=True)
        assert "is not done" in tools("report", outcome="complete", summary="Half.")
        assert "that was refused" in tools("claim")
        owner.shell(FIX_NEGATE)
        assert "is done (verified)" in tools("report", outcome="complete", summary="All.")

    assert SECRET not in "".join(tools.heard)
    assert owner.events("progress_noted")[0]["notes"] == ("Doubling first.",)
    status = owner.json("status")
    assert (status["state"], [idea["text"] for idea in status["proposals"]]) == ("complete", ["Tests run fast."])


def test_on_the_newest_protocol_a_cancelled_check_stops_and_leaving_releases_the_claim(owner):
    started = owner.outbox / "started"
    owner.start(check=[{"id": "slow", "run": f"test -e hang && touch {started} && sleep 600"}])
    with connected(owner, mode="auto") as tools:
        assert tools.client.protocol_version not in greeting.PROTOCOLS
        assert tools.listed() == catalog.ON_ITS_OWN
        tools("claim")
        owner.write({"hang": ""})
        running = tools.portal.start_task_soon(tools.client.call_tool, "run_checks")
        wait_for(started.exists)
        assert "You hold turn 1" in tools("status")
        running.cancel()
        wait_for(lambda: not list(owner.state.glob("workspaces/*/trial/under-way")))

    assert list(owner.todos().values()) == ["open"]


def test_the_lease_is_renewed_and_a_signal_releases_it(owner):
    owner.start()
    server = owner.spawn("mcp", "--ttl", "3s", stdin=subprocess.PIPE)
    assert exchange(server, "initialize", **HELLO)["protocolVersion"] == "2025-06-18"
    print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin)
    greeted = exchange(server, "tools/list")
    assert not exchange(server, "tools/call", name="claim")["isError"]
    assert exchange(server, "tools/list") == greeted, "the SDK says what was said before it was loaded"
    wait_for(lambda: owner.events("lease_granted"))

    server.send_signal(signal.SIGTERM)

    assert server.wait(30) == 0
    assert "released" in json.dumps(owner.events("lease_ended"))


def test_the_newest_protocols_greeting_is_the_sdks_own(owner):
    server = owner.spawn("mcp", stdin=subprocess.PIPE)
    greeted = [exchange(server, method, **ENVELOPE) for method in OPENING]
    exchange(server, "tools/call", name="none", **ENVELOPE)

    assert [exchange(server, method, **ENVELOPE) for method in OPENING] == greeted


def test_without_the_sdk_the_command_says_how_to_install_it(owner):
    hidden = "import sys; sys.modules['mcp'] = None; from goalkeeper.cli.main import main; sys.exit(main(['mcp']))"

    assert "'goalkeeper[mcp]'" in owner(hidden, program=(sys.executable, "-c"), code=2).stderr


@pytest.mark.parametrize(
    ("tool", "arguments", "complaint"),
    [
        ("report", {"outcome": "blocked"}, "needs a `reason`"),
        ("report", {"outcome": "progress", "summary": "x" * 1_000_001}, "larger than 1 MB"),
        ("report", {"outcome": "progress", "plan_delta": {"drop": ["nothing"]}}, "plan change was refused"),
        ("ask", {"question": " "}, "needs a `question`"),
        ("note", {"text": "x" * 3000}, "The note"),
        ("note", {}, "`text`"),
        ("propose", {"text": ""}, "A proposal"),
        ("run_checks", {"checks": ["lint"]}, "lint"),
    ],
    ids=range(8),
)
def test_a_bad_call_writes_nothing(owner, call, tool, arguments, complaint):
    owner.start(check=[], wall="off")
    call("claim")
    with owner.project() as project:
        before = len(list(project.goal().history()))
        with pytest.raises(BadInput, match=complaint):
            call(tool, **arguments)

        assert len(list(project.goal().history())) == before


def test_a_question_and_a_larger_budget_only_open_gates(owner, call):
    owner.start(check=[], wall="off", todo=[todo("a"), todo("b")], budget={"turns": 5})
    call("claim", todo="a")
    with pytest.raises(Refused, match="You hold 'a'"):
        call("claim", todo="b")
    call("release", note="Over to you.")
    assert "Over to you." in call("claim", todo="a")
    call("ask", question="Which base?", options=["2", "10"])
    call("claim")
    call("report", outcome="progress", reason="It is long.", plan_delta={"budget": {"turns": 500}})

    assert "Which base?" in call("status")
    assert "3 of 5 turns" in call("status")
    assert sorted(gate["kind"] for gate in owner.json("gate", "list")) == ["ask", "direction"]


def test_one_of_several_goals_is_chosen_by_its_id(owner, call):
    owner.start(check=[], wall="off")
    owner.start(check=[], wall="off", id="h", objective="Another.")
    with pytest.raises(BadInput, match="`id` of one: g, h"):
        call("status")

    assert "Another." in call("goal", id="h")
    assert "Goal h" in call("status")


def test_in_an_attached_session_the_hooks_claim_is_used_and_the_result_is_left_for_them(owner, call):
    owner.start(check=[], wall="off")
    session = Session(owner.repo, owner.env, Clock(), Observer())
    ref = session.ref_of(None)
    with pytest.raises(Refused, match="no turn under way"):
        agent_tools.handle(session, {"tool": "claim"})
    with owner.project() as project:
        claim = project.goal().custom_runner("hooks").claim()
    turn = attachment.OpenTurn(claim.lease, claim.turn, claim.todo, 1, session.clock.now(), claim.expires_at, 1)
    binding = attachment.Binding("claude", "s", *ref, str(owner.repo), str(owner.outbox), turn=turn)
    attachment.Slot(session.home, "claude", "s").write(binding)
    owner.write({"precious": "kept"})
    binding.result_file.symlink_to(owner.repo / "precious")

    call("note", text="From the session.")
    agent_tools.handle(session, {"tool": "ask", "arguments": {"question": "Which base?"}})
    session.close()

    assert owner.events("progress_noted")[0]["notes"] == ("From the session.",)
    assert json.loads(binding.result_file.read_text()) == {"outcome": "ask", "question": "Which base?"}
    assert owner.read("precious") == "kept"
    with pytest.raises(Refused, match="holds the claim"):
        call("release")
    assert list(owner.todos().values()) == ["claimed"]
