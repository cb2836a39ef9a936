"""What a trial's home gets from the owner's, and what goes back."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from goalkeeper.experiment.fresh_home import furnish, keep_sign_in_current
from goalkeeper.hosts import registry
from goalkeeper.sandbox import caches
from scenarios.experiment.making import write

SIGN_INS = {
    "codex": ".codex/auth.json",
    "claude": ".claude/.credentials.json",
    "gemini": ".gemini/oauth_creds.json",
    "opencode": ".local/share/opencode/auth.json",
    "deepseek": ".dsh/.credentials.yaml",
    "cursor": ".config/cursor/auth.json",
}
OLD, NEW, THIRD = (json.dumps({"token": name}) for name in ("old", "new", "third"))


def furnished(folder, host, files, **env):
    owners = {"HOME": str(write(folder / "owner", files)), **env}
    return furnish(folder / "trial", [registry.load(host)], owners, folder / "loans")


@pytest.mark.parametrize("host", SIGN_INS)
def test_only_this_hosts_sign_in_is_lent_and_a_refreshed_one_returns(tmp_path, host):
    furnished(tmp_path, host, dict.fromkeys(SIGN_INS.values(), OLD))
    assert [name for name, path in SIGN_INS.items() if (tmp_path / "trial" / path).exists()] == [host]
    write(tmp_path / "trial", {SIGN_INS[host]: NEW})
    keep_sign_in_current(tmp_path / "loans")

    returned = tmp_path / "owner" / SIGN_INS[host]
    assert (returned.read_text(), returned.stat().st_mode & 0o777) == (NEW, 0o600)


def test_no_variable_leads_a_trial_to_a_cache_of_the_owners(tmp_path):
    variables = set(re.findall(r'_Cache\("[\w-]+", "(\w+)"', Path(caches.__file__).read_text()))
    env = furnished(tmp_path, "shell", {}, **dict.fromkeys(variables, "/kept"))

    assert "GOCACHE" in variables
    assert [name for name, value in env.items() if value == "/kept"] == []


def test_of_the_settings_only_the_way_to_the_provider_is_carried(tmp_path):
    config = (
        'model = "mine"\nmodel_provider = "p"\n[model_providers.p]\nenv_key = "KEY"\n[mcp_servers.s]\ncommand = "s"'
    )
    elsewhere = str(tmp_path / "owner/elsewhere")
    env = furnished(tmp_path, "codex", {"elsewhere/config.toml": config}, CODEX_HOME=elsewhere, KEY="k")

    assert env == {"HOME": str(tmp_path / "trial"), "KEY": "k"}
    carried = tomllib.loads((tmp_path / "trial/.codex/config.toml").read_text())
    assert carried == {"model_provider": "p", "model_providers": {"p": {"env_key": "KEY"}}}


@pytest.mark.parametrize(
    ("owners", "trials", "afterwards"),
    [(NEW, OLD, (NEW, NEW)), (NEW, THIRD, (NEW, THIRD)), (OLD, NEW[:5], (OLD, NEW[:5])), (OLD, "", (OLD, ""))],
    ids=["the owner refreshed it", "both did", "half written", "emptied"],
)
def test_the_owners_sign_in_is_never_made_worse(tmp_path, owners, trials, afterwards):
    furnished(tmp_path, "codex", {SIGN_INS["codex"]: OLD})
    write(tmp_path, {"owner/.codex/auth.json": owners, "trial/.codex/auth.json": trials})
    keep_sign_in_current(tmp_path / "loans")

    assert tuple((tmp_path / side / SIGN_INS["codex"]).read_text() for side in ("owner", "trial")) == afterwards


@pytest.mark.parametrize("linked", [".codex", ".codex/auth.json"])
def test_a_link_in_the_trials_home_is_not_followed(tmp_path, linked):
    furnished(tmp_path, "codex", {SIGN_INS["codex"]: OLD})
    (tmp_path / "trial" / linked).rename(tmp_path / "aside")
    (tmp_path / "trial" / linked).symlink_to(write(tmp_path / "hidden", {SIGN_INS["codex"]: NEW}) / linked)
    keep_sign_in_current(tmp_path / "loans")

    assert (tmp_path / "owner" / SIGN_INS["codex"]).read_text() == OLD
