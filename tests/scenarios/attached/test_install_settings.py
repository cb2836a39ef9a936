"""`workflow-skills` on the files of a throwaway home."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from goalkeeper.attached.install.installer import Installer
from goalkeeper.attached.install.launcher import Launcher
from goalkeeper.attached.install.targets import TARGETS
from goalkeeper.errors import BadInput

SECRET = "hunter2-hunter2"
THEIR_HOOK = {"hooks": [{"type": "command", "command": f"notify --key {SECRET}"}]}
THEIRS = {
    ".claude/settings.json": json.dumps({"env": {"KEY": SECRET}, "hooks": {"Stop": [THEIR_HOOK]}}, indent=4),
    ".claude.json": f'{{"key":"{SECRET}","mcpServers":{{ }}}}',
    ".codex/config.toml": f'# Mine\nmodel = "é"\n\n[mcp_servers.db]\nenv = {{ KEY = "{SECRET}" }}',
    ".codex/hooks.json": '{\r\n\t"hooks": {\r\n\t\t"Stop": []\r\n\t}\r\n}\r\n',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "goalkeeper hook cursor stop"}]}}\n',
    ".cursor/mcp.json": "",
    ".gemini/settings.json": f'\ufeff{{\n  // Mine\n  "key": "{SECRET}", /* too */\n  "hooks": null\n}}\n',
    ".config/opencode/opencode.jsonc": '{\n  "mcp": {\n    // none yet\n  },\n}\n',
}
HERE = Launcher.running()
INSTALLED = dict.fromkeys(("skill", "hooks", "mcp"), "installed")


@pytest.fixture
def home(owner):
    owner.env["PATH"] = str(owner.folder / "bin")
    return Path(owner.env["HOME"])


def write(home, files):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def everything(home):
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in home.rglob("*")}


def states(report):
    return {host["host"]: host["parts"] for host in report["hosts"]}


def stop_hooks(path):
    return [hook["command"] for group in json.loads(path.read_text())["hooks"]["Stop"] for hook in group["hooks"]]


@pytest.mark.parametrize("files", [{}, THEIRS], ids=["new home", "home in use"])
def test_twice_changes_nothing_and_uninstalling_gives_the_first_bytes_back(owner, home, files):
    write(home, files)
    first = everything(home)

    report = owner.json("workflow-skills", "--install", "--host", *TARGETS)
    installed = everything(home)
    assert states(report) == dict.fromkeys(TARGETS, INSTALLED)
    assert owner.json("workflow-skills", "--install")["changes"] == []
    assert everything(home) == installed

    owner("workflow-skills", "--uninstall", "--host", "codex")
    assert states(owner.json("workflow-skills"))["claude"] == INSTALLED
    owner("workflow-skills", "--uninstall")
    assert everything(home) == first


def test_a_dry_run_writes_nothing_and_shows_no_secret(owner, home):
    write(home, THEIRS)
    first = everything(home)

    adding = owner("workflow-skills", "--install", "--dry-run").stdout
    assert (everything(home), owner.state.exists()) == (first, False)
    owner("workflow-skills", "--install")
    with (home / ".codex/config.toml").open("a") as config:
        config.write(f'env = {{ KEY = "{SECRET}" }}\n')  # in our own server's table
    removing = owner("workflow-skills", "--uninstall", "--dry-run").stdout

    assert "\n+hooks.Stop: " in adding
    assert "\n-mcp_servers.goalkeeper.command: " in removing
    assert SECRET not in adding + removing
    assert states(owner.json("workflow-skills")) == dict.fromkeys(TARGETS, INSTALLED)


def test_hosts_are_found_by_path_or_folder_and_never_started(owner, home):
    write(owner.folder, {"bin/gemini": f"#!/bin/sh\n: > {owner.folder}/started\n"})
    (owner.folder / "bin/gemini").chmod(0o755)
    for variable in ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", "GEMINI_CLI_HOME"):
        owner.env[variable] = str(owner.folder / variable)
    for folder in ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME/opencode"):
        (owner.folder / folder).mkdir(parents=True)
    first = everything(home)

    report = owner.json("workflow-skills", "--install")

    assert list(states(report)) == ["claude", "codex", "gemini", "opencode"]
    assert str(owner.folder / "CLAUDE_CONFIG_DIR/.claude.json") in [change["path"] for change in report["changes"]]
    assert (everything(home), (owner.folder / "started").exists()) == (first, False)


def test_with_no_host_or_no_authority_nothing_is_installed(owner, home):
    assert owner.json("workflow-skills", "--install", code=2)["error"]["code"] == "no_host"
    owner("workflow-skills", "--install", "--host", "claude", code=6, env={"GOALKEEPER_TOKEN": "an-agent's"})
    assert not (home / ".claude").exists()


def test_a_linked_file_stays_a_link_and_keeps_its_mode(owner, home):
    write(home, {"dotfiles/claude.json": "{}\n"})
    (home / "dotfiles/claude.json").chmod(0o664)
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").symlink_to("../dotfiles/claude.json")

    Installer(owner.env).install()

    assert (home / ".claude/settings.json").is_symlink()
    assert len(stop_hooks(home / "dotfiles/claude.json")) == 1
    assert [(home / name).stat().st_mode & 0o777 for name in ("dotfiles/claude.json", ".claude.json")] == [0o664, 0o600]


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        (".gemini/settings.json", f'{{\n"key": {SECRET}}}', "is not JSON at line 2, column 8"),
        (".gemini/settings.json", "[]", "does not hold a JSON object"),
        (".gemini/settings.json", '{"hooks": {"AfterAgent": {}}}', "`hooks.AfterAgent` that is not a list"),
        (".gemini/settings.json", '{"hooks": {}, "hooks": {}}', "`hooks` twice"),
        (".gemini/settings.json", "{}".encode("utf-16"), "is not UTF-8"),
        (".codex/hooks.json", "{} // Codex would skip this file", "is not JSON at line 1"),
        (".codex/config.toml", f"key = {SECRET}", "is not TOML at line 1"),
        (".codex/config.toml", "hooks = 1", "`hooks` that is not a table"),
    ],
)
def test_a_file_that_cannot_be_used_stops_everything(owner, home, name, text, fault):
    write(home, {**THEIRS, name: text})
    first = everything(home)

    with pytest.raises(BadInput, match=fault) as refusal:
        Installer(owner.env).install()

    assert str(home / name) in refusal.value.message
    assert SECRET not in str(refusal.value)
    assert everything(home) == first
    assert any(fault in note for host in Installer(owner.env).status().hosts for note in host.notes)


def test_a_read_only_file_is_left_alone(owner, home):
    write(home, THEIRS)
    (home / ".gemini/settings.json").chmod(0o444)

    with pytest.raises(BadInput, match="read-only"):
        Installer(owner.env).install()


def test_a_write_that_fails_undoes_those_before_it(owner, home, monkeypatch):
    write(home, THEIRS)
    first, replace = everything(home), os.replace

    def full_disk(source, target):
        if target.name == "opencode.jsonc":
            raise OSError("no space left")
        replace(source, target)

    monkeypatch.setattr(os, "replace", full_disk)
    with pytest.raises(OSError, match="no space"):
        Installer(owner.env).install()

    assert everything(home) == first


def test_after_a_move_the_entries_are_updated_in_place(owner, home):
    write(home, THEIRS)
    first = everything(home)
    Installer(owner.env).install()
    fresh = everything(home)
    Installer(owner.env).uninstall()
    (old := owner.folder / "the old place").symlink_to(sys.prefix)
    Installer(owner.env, launcher=HERE._replace(python=str(old / "bin/python"))).install()

    assert {host.parts["hooks"] for host in Installer(owner.env).status().hosts} == {"outdated"}
    Installer(owner.env).install()
    assert everything(home) == fresh
    Installer(owner.env).uninstall()
    assert everything(home) == first


def test_what_the_user_added_since_stays_even_with_no_receipt(owner, home):
    Installer(owner.env, ["claude"]).install()
    settings = json.loads((path := home / ".claude/settings.json").read_text())
    settings["hooks"]["Stop"][0]["hooks"] += THEIR_HOOK["hooks"]
    path.write_text(json.dumps({**settings, "model": "x"}))
    shutil.rmtree(owner.state)

    Installer(owner.env).uninstall()

    assert json.loads(path.read_text()) == {"hooks": {"Stop": [THEIR_HOOK]}, "model": "x"}


def test_the_users_own_skill_and_server_of_that_name_are_left_alone(owner, home):
    theirs = {".claude/skills/goalkeeper/SKILL.md": "Mine", ".claude.json": '{"mcpServers": {"goalkeeper": {}}}'}
    write(home, theirs)

    (claude,) = Installer(owner.env).install().hosts
    Installer(owner.env).uninstall()

    assert claude.parts == {"skill": "unavailable", "hooks": "installed", "mcp": "unavailable"}
    assert ["left alone" in note for note in claude.notes] == [True, True]
    assert {name: (home / name).read_text() for name in theirs} == theirs


def test_a_skill_that_the_user_edited_is_neither_replaced_nor_removed(owner, home):
    installer = Installer(owner.env, ["codex", "claude"])
    installer.install()
    edited, resaved = (home / host / "skills/goalkeeper/SKILL.md" for host in (".codex", ".claude"))
    edited.write_text(edited.read_text() + "Answer in French.\n")
    resaved.write_bytes(resaved.read_bytes().replace(b"\n", b"\r\n"))
    theirs = everything(edited.parent)

    assert [host.parts["skill"] for host in installer.status().hosts] == ["edited", "outdated"]
    installer.install()
    codex, _ = installer.uninstall().hosts

    assert everything(edited.parent) == theirs
    assert f"{edited} has your edits" in codex.notes[0]
    assert not resaved.exists()


def test_it_says_what_will_not_work(owner, home):
    write(home, {".codex/config.toml": "features.hooks = false\n"})
    Installer(owner.env).install()

    (codex,) = Installer(owner.env, launcher=HERE._replace(has_mcp=False)).install().hosts

    assert "mcp_servers" not in tomllib.loads((home / ".codex/config.toml").read_text())
    assert "needs the `mcp` extra" in codex.notes[0]
    assert "hooks feature is off" in codex.notes[1]


def test_a_hook_needs_no_path_is_not_shadowed_and_is_silent_once_goalkeeper_is_gone(owner, home):
    (place := owner.folder / "it's a $place").symlink_to(sys.prefix)
    (witness := owner.folder / "witness").touch()
    Installer(owner.env, ["claude"], Launcher(str(place / "bin/python"), str(witness), True)).install()
    (command,) = stop_hooks(home / ".claude/settings.json")
    owner.write({"goalkeeper/__init__.py": "print('shadowed')"})

    def call():
        env, line = {"PATH": "", "PYTHONPATH": "."}, command.replace("claude stop", "claude --help")
        done = subprocess.run(line, shell=True, cwd=owner.repo, env=env, input="{}", capture_output=True, text=True)
        return done.returncode, (done.stdout + done.stderr)[:22]

    assert call() == (0, "usage: goalkeeper hook")
    witness.unlink()
    assert call() == (0, "")
    witness.touch()
    place.unlink()
    assert call() == (0, "")
