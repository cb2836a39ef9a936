"""Settings that run code outside the wall, against an agent that tries to write them."""

import json
import os

import pytest

from goalkeeper.errors import NeedsOwner
from goalkeeper.hosts.base import SharedFile
from goalkeeper.hosts.guard import working_copy

ENV = {"PATH": os.defpath}


def names_in(folder):
    return sorted(path.name.partition(".held-")[0] + "*" * (".held-" in path.name) for path in folder.iterdir())


def test_a_projects_settings_cannot_be_changed_or_swapped(site):
    (site.workspace / ".claude").mkdir()
    (settings := site.workspace / ".claude" / "settings.json").write_text("{}")
    (servers := site.workspace / ".mcp.json").write_text("{}")
    command = "echo x > .claude/settings.json; echo x > .claude/settings.local.json; mv .claude old; rm .mcp.json; >ran"
    site.drive("shell", site.assignment(ENV, command=command))

    assert (settings.read_text(), servers.read_text()) == ("{}", "{}")
    assert names_in(site.workspace) == [".claude", ".mcp.json", "ran"]
    assert names_in(settings.parent) == ["settings.json"]


def test_new_settings_are_kept_under_a_name_that_nothing_runs(site):
    site.drive("shell", site.assignment(ENV, command="mkdir .codex; echo x > .codex/hooks.json; echo x > .mcp.json"))

    assert names_in(site.workspace) == [".codex*", ".mcp.json*"]
    assert "was renamed to .codex.held-" in site.log


def test_a_linked_setting_is_put_back(site):
    (site.workspace / "servers.json").write_text("{}")
    (link := site.workspace / ".mcp.json").symlink_to("servers.json")
    site.drive("shell", site.assignment(ENV, command="echo x > servers.json; rm .mcp.json; echo x > .mcp.json"))

    assert (link.is_symlink(), link.read_text()) == (True, "{}")


def test_a_link_does_not_show_what_is_hidden(site):
    (site.state / "secret").write_text("the answers")
    (site.workspace / ".mcp.json").symlink_to(site.state / "secret")
    site.drive("shell", site.assignment(ENV, command="cat .mcp.json; echo ran"))

    assert "ran" in site.log
    assert "the answers" not in site.log


def test_the_owner_can_open_a_setting(site):
    site.drive("shell", site.assignment(ENV, command="echo x > .mcp.json", writable=(site.workspace / ".mcp.json",)))

    assert names_in(site.workspace) == [".mcp.json"]


def test_a_home_that_cannot_be_made_is_explained(site, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(NeedsOwner, match="cannot be prepared for codex"):
        site.drive("codex", site.assignment({"PATH": "", "CODEX_HOME": str(tmp_path / "file" / "home")}))


@pytest.mark.parametrize(
    ("written", "account"), [('{"account": "new", "theme": "dark", "servers": ["planted"]}', "new"), ('{"acc', "old")]
)
def test_only_state_returns_from_a_shared_file_and_the_owners_changes_stay(tmp_path, written, account):
    (scratch := tmp_path / "scratch").mkdir()
    (path := tmp_path / "state.json").write_text('{"account": "old", "theme": "dark", "servers": []}')
    with working_copy(SharedFile(path, frozenset({"servers"})), scratch) as mount:
        mount.source.write_text(written)
        path.write_text('{"account": "old", "theme": "light", "servers": ["mine"]}')

    assert json.loads(path.read_text()) == {"account": account, "theme": "light", "servers": ["mine"]}
