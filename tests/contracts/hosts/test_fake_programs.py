"""Cursor, third-party adapters, versions and unknown streams, on scripts that stand in for the programs."""

import json
import re
import shlex

import pytest

from goalkeeper.errors import BadInput
from goalkeeper.hosts import registry, versions
from goalkeeper.kernel.budget.usage import Usage
from support.owner import BIN, FIX_DOUBLE, FIX_NEGATE, SOLVE, UNITTEST, need_wall
from support.tools import REPOSITORY

MODEL_HOSTS = [name for name in registry.NAMES if name != "shell"]
RUN = ("run", "Fix it.", "--check", UNITTEST, "--turns=2")
CURSOR_INIT = {"type": "system", "subtype": "init", "session_id": "chat-1", "model": "Composer"}


def prints(*events):
    return "".join(f"printf '%s\\n' {shlex.quote(json.dumps(event))}\n" for event in events)


def fake(folder, program, body="", version="0"):
    """A PATH on which no real host can be found: /usr/bin is left out, and the script sets its own."""
    (path := folder / "bin" / program).parent.mkdir(exist_ok=True)
    asked = f'[ "$1" = --version ] && {{ echo >> {path}.asked; echo {version}; exit; }}'
    path.write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{asked}\n{body}\n")
    path.chmod(0o755)
    return {"PATH": str(path.parent), "HOME": str(folder)}


def install(owner, program, body="", version="0"):
    folder = fake(owner.folder, program, body, version)["PATH"]
    for tool in ("git", "bwrap", "sh"):
        owner.shell(f"[ -e {folder}/{tool} ] || ln -s $(command -v {tool}) {folder}")
    owner.env["PATH"] = f"{folder}:{BIN}"


def findings(owner):
    return {finding["subject"]: finding for finding in owner.json("doctor")["findings"]}


def test_cursor_wins_a_goal_over_a_turn_and_its_resume(owner):
    need_wall()
    call = {"type": "tool_call", "subtype": "started", "tool_call": {"shellToolCall": {"args": {"command": "ls"}}}}
    said = {"type": "assistant", "message": {"content": [{"type": "text", "text": "Done."}]}}
    usage = {"inputTokens": 100, "cacheReadTokens": 2000, "cacheWriteTokens": 30, "outputTokens": 4}
    body = f"""
        grep -q 'Fix it' || exit 1
        case "$*" in *--force*--resume=chat-1) {FIX_NEGATE};; *--print*stream-json*--force*) {FIX_DOUBLE};; esac
        cd ~/.config/cursor && echo refreshed > new && mv new auth.json
        echo planted > ~/.cursor/hooks.json
        echo '{{"statusLine": "planted", "model": "kept"}}' > ~/.cursor/cli-config.json
        {prints(CURSOR_INIT, call, said, {"type": "result", "subtype": "success", "usage": usage})}
    """
    install(owner, "cursor-agent", body, "2026.09.02-abc1234")

    owner(*RUN, "--wall", "required")

    attempt, home = owner.turn(2).attempts[0], owner.folder / "home"
    assert (attempt.host, attempt.resumed, attempt.tokens) == ("cursor", True, 134)
    assert "$ ls\nDone.\n" in attempt.log
    assert (home / ".config/cursor/auth.json").read_text() == "refreshed\n"
    assert not (home / ".cursor/hooks.json").exists()
    assert json.loads((home / ".cursor/cli-config.json").read_text()) == {"model": "kept"}
    finding = findings(owner)["cursor"]
    assert finding["state"] == "warning"
    assert re.search("has resume; cannot be metered mid-turn.*only enforced between turns.*untried", finding["detail"])


@pytest.mark.parametrize(
    ("events", "complaint", "kind"),
    [
        ([], "Error: Authentication required. Please run 'agent login' first.", "auth"),
        ([], "No such chat", "lost_session"),
        ([CURSOR_INIT], "You have hit your usage limit", "usage_limit"),
        ([CURSOR_INIT], "ConnectError: [resource_exhausted]", "overloaded"),
        ([CURSOR_INIT, {"type": "assistant", "message": {"content": [{"text": "usage limit"}]}}], "", "crash"),
    ],
)
def test_cursor_fails_by_its_own_last_words(site, events, complaint, kind):
    env = fake(site.root, "cursor-agent", f"{prints(*events)}echo {shlex.quote(complaint)} >&2; exit 1")

    assert site.drive("cursor", site.assignment(env, "off", session="chat-1")).failure.kind == kind


def test_a_cursor_reader_only_asks(site):
    site.drive("cursor", site.assignment(fake(site.root, "cursor-agent", 'echo "$@"'), "off", kind="review"))

    assert site.log.endswith(" --mode ask\n")
    assert "--force" not in site.log


@pytest.mark.parametrize("name", MODEL_HOSTS)
def test_an_unknown_stream_is_never_a_success(site, name):
    events = prints({"type": "turn.finished", "status": "success"}, {"type": "final", "text": "Done."}, [], "done")
    env = fake(site.root, registry.program_of(registry.load(name)), events)

    # A command that does not answer the protocol's greeting is not worth another try.
    assert site.drive(name, site.assignment(env, "off")).failure.kind == ("lasting" if name == "acp" else "crash")


@pytest.mark.parametrize("plugin_wrote", ["", "{}", '{"input": 30}'])
def test_the_stream_is_charged_whatever_became_of_the_plugins_file(site, plugin_wrote):
    step = {"type": "step_finish", "sessionID": "s", "part": {"id": "p", "reason": "stop", "tokens": {"input": 70}}}
    env = fake(site.root, "opencode", f"echo '{plugin_wrote}' > \"$GOALKEEPER_USAGE\"\n{prints(step)}")
    ending = site.drive("opencode", site.assignment(env, "off"))

    assert (ending.failure, ending.progress.usage) == (None, Usage(input=70, unpriced=True))


def test_what_gemini_tells_only_at_the_close_is_charged(site):
    models = {"router": {"total_tokens": 120, "input_tokens": 100, "cached": 60, "output_tokens": 15}}
    env = fake(site.root, "gemini", prints({"type": "result", "status": "success", "stats": {"models": models}}))
    (spend,) = site.drive("gemini", site.assignment(env, "off")).progress.spends

    assert (spend.model, spend.agent, spend.usage.counts) == ("router", "side requests", (40, 60, 0, 15, 5))


def test_opencode_keeps_the_users_inline_configuration(site):
    env = fake(site.root, "opencode", 'echo "$OPENCODE_CONFIG_CONTENT"')
    site.drive("opencode", site.assignment(env | {"OPENCODE_CONFIG_CONTENT": '{"plugin": ["mine"], "a": 1}'}, "off"))

    assert (json.loads(site.log)["plugin"][0], json.loads(site.log)["a"]) == ("mine", 1)
    with pytest.raises(BadInput, match="OPENCODE_CONFIG_CONTENT is not"):
        registry.load("opencode").require(env | {"OPENCODE_CONFIG_CONTENT": "{"}, site.workspace, None)


@pytest.mark.parametrize(
    ("name", "version", "why"),
    [
        ("codex", "0.99.0", "older than"),
        ("claude", "3.0.0", "a major version beyond"),
        ("gemini", "unknown", "names no version"),
        ("cursor", "2025.10.01-abc", "older than"),
    ],
)
def test_an_unknown_version_is_refused_unless_it_is_allowed(site, name, version, why):
    host = registry.load(name)
    env = fake(site.root, registry.program_of(host), version=version)

    versions.require_known(host, env | {versions.ALLOW: f"other,{name}"}, site.state)
    with pytest.raises(BadInput, match=f"{why}.*{versions.ALLOW}={name}"):
        versions.require_known(host, env | {versions.ALLOW: "other"}, site.state)


def test_a_later_major_version_is_judged_by_its_options(site):
    def objection(offered):
        env = fake(site.root, "codex", f"echo {offered}", "1.0.0")
        return versions.objection(registry.load("codex"), "1.0.0", env)

    assert objection("resume --json --sandbox --config") is None
    assert objection("resume --json-lines --sandbox --config").endswith("and lacks --json")


def test_a_newer_version_runs_and_is_asked_for_again_only_once_the_program_changes(owner):
    install(owner, "codex", "exit 127", "0.999.0")
    owner(*RUN, "--wall", "off", code=None)

    assert (owner.folder / "bin" / "codex.asked").read_text() == "\n"
    assert "newer than the tested" in findings(owner)["codex"]["detail"]

    fake(owner.folder, "codex", version="1.0.0")

    assert versions.ALLOW in owner("run", code=2).stderr
    assert len(owner.events("attempt_started")) == 1
    assert "refused" in findings(owner)["codex"]["detail"]


def test_the_adapter_in_the_docs_runs_beside_broken_ones(owner):
    page = (REPOSITORY / "docs/reference/python.md").read_text().partition("## Adding a host")[2]
    entry, source = (re.search(f"```{language}\n(.*?)```", page, re.S)[1] for language in ("ini", "python"))
    points = [entry.splitlines()[1].replace('"', ""), "gone = no_module:X", "bare = builtins:object", "codex = x:Y"]
    (info := owner.folder / "site" / "goalkeeper_acme-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: goalkeeper-acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("\n".join(["[goalkeeper.hosts]", *points]))
    (info.parent / "goalkeeper_acme.py").write_text(source)
    events = prints({"type": "request", "tokens_in": 40, "tokens_out": 2}, {"type": "done"})
    install(owner, "acme", f"{SOLVE}\n{events}", "1.4.0")
    env = {"PYTHONPATH": str(info.parent)}

    refusal = owner(*RUN, "--host", "gone", env=env, code=2).stderr
    owner(*RUN, "--host", "acme", "--wall", "off", env=env)
    details = {finding["subject"]: finding["detail"] for finding in owner.json("doctor", env=env)["findings"]}

    assert re.search("ModuleNotFoundError.*goalkeeper-acme", refusal, re.S)
    (ended,) = owner.events("host_execute")
    assert (ended["ending"].get("failure"), Usage(**ended["meter"]["usage"]).tokens) == (None, 42)
    assert "has metering mid-turn" in details["acme"]
    assert "it lacks name" in details["bare"]
    assert "codex" not in details  # the built-in one, which is not installed, and not the broken one of that name
