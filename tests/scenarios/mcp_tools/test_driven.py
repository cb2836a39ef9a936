"""The tools of a driven turn: on the real hosts, and on the shell host."""

import json
import shlex
import subprocess
import sys

import psutil
import pytest
from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.hosts.codex.adapter import tool_options
from goalkeeper.hosts.tools import COMMAND
from goalkeeper.mcp import catalog
from goalkeeper.sandbox import relay
from scenarios.mcp_tools.client import ENVELOPE, OPENING, SECRET, connected, hide_a_check
from support.host_harness import Site
from support.offline import Offline
from support.owner import FIX_DOUBLE, SOLVE, UNITTEST, need_wall, say, wait_for
from support.roles import APPROVE

LEND_THE_TOKEN = 'cp "$(dirname "$GOALKEEPER_RESULT")/relay.json" "$OUTBOX/new"; mv "$OUTBOX/new" "$OUTBOX/relay.json"'
NEEDS_LEAVE = "sh -c 'date > made'"  # Claude Code runs this only if its shell tool is still allowed
UNTIL_TOLD = 'until [ -e "$OUTBOX/stop" ]; do sleep 0.05; done'
STAND_IN = """
import json, pathlib, sys
from goalkeeper.sandbox.relay import relay
with relay(lambda request: f"Asked for {request['tool']}") as variables:
    pathlib.Path(sys.argv[1]).write_text(json.dumps(variables))
    sys.stdin.read()
"""


def use(host, tool, **arguments):
    if host == "claude":
        return {"tool": {"name": f"mcp__goalkeeper__{tool}", "args": arguments}}
    return {"tool": {"name": "exec", "args": f"text(await tools.mcp__goalkeeper__{tool}({json.dumps(arguments)}))"}}


def drive(box, owner, host, *flags, code):
    line = ["goalkeeper", "run", "--host", host, *flags]
    done = box.run(line, cwd=owner.repo, env={"GOALKEEPER_HOME": owner.state})
    assert done.returncode == code, done.stdout + done.stderr
    return [json.dumps(request["body"]) for request in box.requests() if request["api"]]


def token_of_the_turn(owner):
    wait_for((owner.outbox / "relay.json").exists)
    return json.loads((owner.outbox / "relay.json").read_text())


@pytest.mark.parametrize("host", ["codex", "claude"])
def test_a_model_inside_the_wall_notes_checks_and_asks_though_the_user_has_a_server_of_that_name(owner, host):
    need_wall()
    owner.start(check=[{"id": "tests", "run": UNITTEST}, hide_a_check(owner)], wall="required")
    steps = [
        {"shell": FIX_DOUBLE},
        use(host, "note", text="Doubling works."),
        use(host, "run_checks"),
        use(host, "ask", question="May zero be negated?", options=["yes", "no"]),
        {"text": "Asked."},
    ]
    with Offline(owner.folder, steps) as box:
        scope = ["--scope=user"] if host == "claude" else []
        assert box.run([host, "mcp", "add", *scope, "goalkeeper", "--", "false"]).returncode == 0
        requests = drive(box, owner, host, code=3)

    assert "Advice only" in requests[0], "the model is shown the tools without having to search for them"
    assert "This is advice" in requests[3]
    tried = requests[3].rpartition("tests: FAILS")[2]
    assert ("test_negate" in tried, "test_double" in tried) == (True, False)
    assert SECRET not in "".join(requests)
    assert owner.events("progress_noted")[0]["notes"] == ("Doubling works.",)
    [gate] = owner.json("gate", "list")
    assert (gate["question"], gate["options"]) == ("The agent asks: May zero be negated?", ["yes", "no"])


@pytest.mark.parametrize("host", ["codex", "claude"])
def test_without_the_wall_a_model_reports_and_no_module_of_the_workspace_is_run(owner, host):
    owner.commit({"select.py": "raise SystemExit(1)"})
    owner.start(check=[{"id": "there", "run": "test -e made"}], wall="off")
    steps = [{"shell": NEEDS_LEAVE}, use(host, "report", outcome="complete", summary="Made."), {"text": "Done."}]
    with Offline(owner.folder, steps) as box:
        drive(box, owner, host, code=0)

    assert owner.json("status")["recent"][0]["summary"] == "Made."


@pytest.mark.parametrize("host", ["codex", "claude"])
def test_under_the_hosts_own_sandbox_the_runner_is_reached(tmp_path, host):
    site = Site(tmp_path)
    assignment = site.assignment({}, "host")
    with Offline(tmp_path, [{"shell": NEEDS_LEAVE}, use(host, "status"), {"text": "Done."}]) as box:
        file = assignment.exchange / relay.FILE
        runner = box.popen([sys.executable, "-c", STAND_IN, file], stdin=subprocess.PIPE)
        wait_for(file.exists)
        site.run(box, host, replace(assignment, env=box.env, relay={"is": "on"}))
        runner.communicate()

        assert "Asked for status" in json.dumps(box.requests()[-1]["body"])
    assert (site.workspace / "made").exists()


def test_a_readers_options_turn_off_the_server_in_the_users_codex_settings(tmp_path):
    options = tool_options(Site(tmp_path).assignment({}, kind="review"))
    with Offline(tmp_path) as box:
        box.run(["codex", "mcp", "add", "goalkeeper", "--", "goalkeeper", "mcp"])
        [server] = json.loads(box.run(["codex", *options, "mcp", "list", "--json"]).stdout)

    assert not server["enabled"]


def test_a_shell_host_finds_the_tools_in_its_lane_and_its_token_ends_with_the_turn(owner):
    owner.start(f"{SOLVE}; {LEND_THE_TOKEN}; {UNTIL_TOLD}")
    runner = owner.spawn("run", "--worktree")
    variables = token_of_the_turn(owner)
    with connected(owner, env={"GOALKEEPER_RESULT": str(owner.outbox / "result.json")}) as tools:
        assert tools.listed() == catalog.RELAYED
        assert "tests: passes" in tools("run_checks")
        assert tools("goal") == owner.prompt(1)
        tools("propose", text="Add division.")
        tools("report", outcome="complete", summary="By the tool.")
        with pytest.raises(Refused, match="holds the claim"):
            relay.call(variables, {"tool": "release"})
        with pytest.raises(Refused, match="is over"):
            relay.call(variables | {relay.SECRET: "wrong"}, {"tool": "status"})
        (owner.outbox / "stop").touch()
        owner.finish(runner)

        assert "is over" in tools("note", text="Too late.", fails=True)

    status = owner.json("status")
    assert (status["recent"][0]["summary"], status["proposals"][0]["text"]) == ("By the tool.", "Add division.")
    assert owner.events("progress_noted") == []


def test_a_check_that_still_runs_is_stopped_with_the_turn_and_metering_goes_on_meanwhile(owner, wall):
    started = owner.outbox / "started"
    slow = f"if [ -e hang ]; then touch {started}; sleep 613; fi; test -e done"
    spend = (
        'until [ -e "$OUTBOX/started" ]; do sleep 0.05; done; rm hang; echo \'{"input": 900}\' >> "$GOALKEEPER_USAGE"'
    )
    agent = f"touch hang; {LEND_THE_TOKEN}; {spend}; sleep 600"
    owner.start(agent, check=[{"id": "slow", "run": slow}], wall=wall, budget={"tokens": 500})
    runner = owner.spawn("run")
    variables = token_of_the_turn(owner)

    with pytest.raises(Refused, match="is over"):
        relay.call(variables, {"tool": "run_checks"})

    owner.finish(runner, code=4)
    assert started.exists()
    assert ["sleep", "613"] not in [process.info["cmdline"] for process in psutil.process_iter(["cmdline"])]


def test_a_reader_gets_no_tools_and_an_executor_gets_them_without_the_sdk_being_loaded(owner):
    messages = [{"id": method, "method": method, "params": ENVELOPE} for method in OPENING]
    (owner.outbox / "hello").write_text("".join(f"{json.dumps(message)}\n" for message in messages))
    server = shlex.join([sys.executable, "-X", "importtime", *COMMAND[1:]])
    listing = f'{server} < "$OUTBOX/hello" > "$OUTBOX/$GOALKEEPER_KIND" 2>> "$OUTBOX/imports"'
    owner.start(
        f"{listing}; {SOLVE}; {say('complete', summary='Done.')}", f"{listing}; {APPROVE}", wall="off", reviewer={}
    )
    owner.run()

    listed = {kind: json.loads((owner.outbox / kind).read_text().splitlines()[1]) for kind in ("work", "review")}
    assert listed["work"]["result"]["tools"] == catalog.RELAYED
    assert listed["review"]["result"]["tools"] == []
    assert "msgspec" not in (imports := (owner.outbox / "imports").read_text())
    assert "pydantic" not in imports
