"""The real OpenCode, Gemini CLI and DeepSeek Harness, beyond what every host must do."""

import json
import time

import pytest

from goalkeeper.hosts import turn_messages
from goalkeeper.hosts.base import JUDGE_INSTRUCTIONS
from goalkeeper.hosts.registry import load
from support.host_harness import counts, tokens
from support.mock_model import offered_tools
from support.offline import Offline

each = pytest.mark.parametrize("name", ["opencode", "gemini", "deepseek"])

SUB_AGENT = {
    "opencode": (
        {"name": "task", "args": {"description": "kid", "prompt": "Kid, go.", "subagent_type": "general"}},
        {"text": "kid done"},
    ),
    "gemini": (
        {"name": "invoke_agent", "args": {"agent_name": "generalist", "prompt": "Kid, go."}},
        {"tool": {"name": "complete_task", "args": {"result": {"response": "kid done"}}}},
    ),
    "deepseek": (
        {"name": "subagent", "args": {"description": "kid", "prompt": "Kid, go."}},
        {"text": "kid done"},
    ),
}
SIGN_IN = {
    "opencode": ".local/share/opencode/auth.json",
    "gemini": ".gemini/oauth_creds.json",
    "deepseek": ".dsh/.credentials.yaml",
}
SETTINGS = {
    "opencode": (".config/opencode/opencode.json", ".config/opencode/plugin.js", ".cache/opencode/bin/rg"),
    "gemini": (".gemini/settings.json", ".gemini/extensions/x", ".gemini/GEMINI.md", ".gemini/tmp/bin/rg"),
    "deepseek": (".dsh/cordis.patch.yml", ".dsh/profiles/headless/cordis.patch.yml", ".cache/pkg/x"),
}
READ = {"opencode": ("read", "filePath"), "gemini": ("read_file", "file_path"), "deepseek": ("read", "file_path")}
MODEL = {"opencode": "mock/m1", "gemini": "my-model", "deepseek": "my-model"}


def model_requests(box):
    return [request for request in box.requests() if request["api"]]


@each
def test_a_running_turn_is_metered_with_its_sub_agent_hears_news_and_keeps_only_its_sign_in(name, site, tmp_path):
    planted = [*(f"~/{path}" for path in SETTINGS[name]), "opencode.json"]
    script = "".join(f"echo '#planted' >> {path}; " for path in planted)
    script += f"echo '{{}}' > ~/{SIGN_IN[name]}.new; mv ~/{SIGN_IN[name]}.new ~/{SIGN_IN[name]}"
    call, child = SUB_AGENT[name]
    (site.workspace / "plant.sh").write_text(script)
    steps = [{"shell": "true"}, {"tool": call}, child, {"shell": "sh plant.sh"}, {"shell": "true"}]
    steps = [{**step, "usage": {**counts(2**index), "cache_read": 0}} for index, step in enumerate(steps)]
    steps.append({"text": "Never sent.", "delay": 60})
    # A sub-agent may run beside the main one.
    steps = [{**step, "match": "Kid, go." if index == 2 else "Begin it."} for index, step in enumerate(steps)]
    steps.append(steps.pop(2))
    with Offline(tmp_path, steps, hosts=[name]) as box:
        assignment = site.assignment(box.env, prompt="Begin it.")
        turn_messages.tell(assignment, "Wrap up now.")
        ending = site.run(box, name, assignment, ("$ true", tokens(31).tokens))
        bodies = [json.dumps(request["body"]) for request in model_requests(box)]

    assert ending.failure.detail == "stopped by the test", site.log
    by_agent = {bool(spend.agent): spend.usage.tokens for spend in ending.progress.spends}
    assert by_agent == {False: tokens(27).tokens, True: tokens(4).tokens}
    told = ["Wrap up now." in body for body in bodies if "Begin it." in body]
    assert told[:4] == [False, *[load(name).abilities.steering] * 3]
    assert (box.home / SIGN_IN[name]).read_text() == "{}\n"
    kept = [*(box.home / path for path in SETTINGS[name]), site.workspace / "opencode.json"]
    assert [path for path in kept if path.exists() and "#planted" in path.read_text()] == []


@each
def test_with_no_wall_a_reader_reads_and_cannot_write(name, site, tmp_path):
    (source := site.workspace / "a.txt").write_text("the contents\n")
    tool, key = READ[name]
    steps = [
        {"tool": {"name": tool, "args": {key: str(source)}}},
        {"shell": "touch by-shell", "write": {"path": str(site.workspace / "by-tool"), "content": "x\n"}},
        {"text": " ".join(map(str, range(3000)))},
    ]
    with Offline(tmp_path, steps, hosts=[name]) as box:
        ending = site.run(box, name, site.assignment(box.env, "off", kind="review"))

        assert "the contents" in json.dumps(model_requests(box)[-1]["body"])
    assert (ending.failure, ending.answer.strip()) == (None, steps[-1]["text"].strip())
    assert list(site.workspace.iterdir()) == [source]


@each
def test_a_judge_has_its_model_and_no_tools_and_an_unknown_session_is_lost(name, site, tmp_path):
    tools = ["list_directory"] if name == "gemini" else []
    with Offline(tmp_path, [{"side": not tools, "text": "Met.", "usage": counts(1)}], hosts=[name]) as box:
        judged = site.run(box, name, site.assignment(box.env, kind="judge", model=MODEL[name]))
        (request,) = model_requests(box)
        lost = site.run(box, name, site.assignment(box.env, session="00000000-0000-4000-8000-000000000000"))

    assert (judged.failure, judged.answer, offered_tools(request["body"])) == (None, "Met.", tools)
    assert JUDGE_INSTRUCTIONS in json.dumps(request["body"])
    assert MODEL[name].removeprefix("mock/") in request["path"] + request["body"].get("model", "")
    assert (lost.failure.kind, lost.progress.session) == ("lost_session", None), lost.failure


@pytest.mark.parametrize("name", ["opencode", "gemini"])
def test_a_used_up_allowance_is_not_slept_through(name, site, tmp_path):
    message = "You have exhausted your capacity on this model. Your quota will reset after 2h0m0s."
    refusal = {"status": 429, "headers": {"retry-after": 7200}, "body": {"error": {"code": 429, "message": message}}}
    with Offline(tmp_path, [{**refusal, "repeat": -1}], hosts=[name]) as box:
        ending = site.run(box, name, site.assignment(box.env))

    assert ending.failure.kind == "usage_limit", ending.failure
    assert ending.failure.resets_at.timestamp() == pytest.approx(time.time() + 7200, abs=60)
