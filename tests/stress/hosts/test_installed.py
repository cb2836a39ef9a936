"""What the real Codex and Claude Code make of an install."""

import json
import shlex
import subprocess
import sys

import pytest

from goalkeeper.attached.install.installer import Installer
from goalkeeper.attached.install.launcher import Launcher
from support.offline import Offline
from support.owner import SOLVE, UNITTEST

EVENTS = ["start", "prompt", "before-tool", "after-tool", "stop", "end"]
SETTINGS = {"codex": ".codex/hooks.json", "claude": ".claude/settings.json"}
SESSIONS = {
    "codex": ["codex", "exec", "--sandbox=danger-full-access", "$goalkeeper"],
    "claude": ["claude", "--print", "/goalkeeper", "--allowedTools=Bash", "--output-format=stream-json", "--verbose"],
}


def install(box, host):
    """Through a Python that notes each call. Returns a function that lists them."""
    python, calls = box.folder / "noting python", box.folder / "calls"
    python.write_text(f'#!/bin/sh\necho "$*" >> {calls}\nexec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o755)
    Installer(box.env, [host], Launcher.running()._replace(python=str(python))).install()
    return lambda: [line.partition("-m goalkeeper ")[2] for line in calls.read_text().splitlines()[1:]]


def add_stop_hook(box, host, command):
    path = box.home / SETTINGS[host]
    path.parent.mkdir(exist_ok=True)
    settings = json.loads(path.read_text()) if path.exists() else {"hooks": {"Stop": []}}
    settings["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": command}]})
    path.write_text(json.dumps(settings, indent=2))


def codex_hooks(box):
    """As Codex itself lists them."""
    server = box.popen(["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    for message in (
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(box.folder)]}},
    ):
        print(json.dumps(message), file=server.stdin, flush=True)
    (listing,) = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2)["result"]["data"]
    server.communicate()
    assert listing["warnings"] == listing["errors"] == []
    return {hook["command"]: hook for hook in listing["hooks"]}


def trust(box, command):
    hook = codex_hooks(box)[command]
    with (box.home / ".codex/config.toml").open("a") as config:
        config.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


@pytest.mark.parametrize("host", SESSIONS)
def test_a_session_has_the_skill_each_hook_and_the_server_beside_the_users_hook(owner, host):
    theirs = f"touch {owner.outbox}/theirs"
    with Offline(owner.folder, [{"shell": "false"}, {"text": "Done."}]) as box:
        add_stop_hook(box, host, theirs)
        if host == "codex":
            trust(box, theirs)
        calls = install(box, host)

        done = box.run(SESSIONS[host], cwd=owner.repo)
        request = json.dumps([request["body"] for request in box.requests() if request["api"]][-1])

    assert done.returncode == 0, done.stdout + done.stderr
    assert [call for call in calls() if call != "mcp"] == [f"hook {host} {event}" for event in EVENTS]
    assert (owner.outbox / "theirs").exists()
    assert "two loops must not drive one goal" in request
    assert "mcp" in calls()
    assert "mcp__goalkeeper" in request


@pytest.mark.parametrize("host", SESSIONS)
def test_a_driven_run_works_with_everything_installed_and_its_model_is_not_offered_the_skill(owner, host):
    with Offline(owner.folder, [{"shell": SOLVE}, {"text": "Done."}]) as box:
        Installer(box.env, [host]).install()

        line = ["goalkeeper", "run", "Make the tests pass", "--check", UNITTEST, "--host", host, "--json"]
        done = box.run(line, cwd=owner.repo)
        requests = [json.dumps(request["body"]) for request in box.requests() if request["api"]]

    assert done.returncode == 0, done.stdout + done.stderr
    assert (json.loads(done.stdout)["spent"]["turns"], len(requests)) == (1, 2)
    assert "mcp__goalkeeper" in requests[-1]
    assert "Attach this session" not in requests[-1]


def test_codex_trusts_only_our_hooks_and_the_users_keep_their_trust_when_ours_go(owner):
    with Offline(owner.folder) as box:
        (box.home / ".codex").rename(box.folder / "dotfiles")
        (box.home / ".codex").symlink_to(box.folder / "dotfiles")
        add_stop_hook(box, "codex", "never trusted")
        Installer(box.env, ["codex"]).install()
        add_stop_hook(box, "codex", "added later")
        trust(box, "added later")

        untrusted = [command for command, hook in codex_hooks(box).items() if hook["trustStatus"] != "trusted"]
        Installer(box.env, ["codex"]).uninstall()
        left = {command: hook["trustStatus"] for command, hook in codex_hooks(box).items()}

    assert untrusted == ["never trusted"]
    assert left == {"never trusted": "untrusted", "added later": "trusted"}
