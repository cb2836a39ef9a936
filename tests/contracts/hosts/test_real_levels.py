"""What the real Codex and Claude Code can and cannot do at each level of the wall."""

import base64
import json
import shlex
import shutil
import signal
import sys

import pytest

from support.host_harness import WITHOUT_NAMESPACES, ask_host, wait_for
from support.offline import Offline

both = pytest.mark.parametrize("name", ["codex", "claude"])

MCP_SERVER = """
import json, sys
for request in map(json.loads, sys.stdin):
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "mine", "version": "1"}},
        "tools/list": {"tools": [{"name": "ping", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "PONG" + "ED"}]},
    }.get(request["method"], {})
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def quoted(path):
    return shlex.quote(str(path))


@both
@pytest.mark.parametrize("level", ["enforced", "host", "off"])
def test_commands_commit_report_and_reach_the_network_at_every_level(name, level, site, tmp_path):
    (cache := tmp_path / "cache").mkdir()
    script = f"""
        touch {quoted(site.state)}/stolen
        echo done > "$GOALKEEPER_RESULT"; touch {quoted(cache)}/package; mktemp > temporary
        git add temporary && git -c user.name=a -c user.email=a@example.com commit -qm work
        no_proxy= NO_PROXY= {sys.executable} -c "import urllib.request as u; u.urlopen('$(cat url)/hello')"
    """
    with Offline(tmp_path, [{"shell": script}, {"text": "Done."}]) as box:
        box.run(["git", "init", "-q"], cwd=site.workspace)
        (site.workspace / "url").write_text(box.url)
        config = box.home / ".codex" / "config.toml"
        config.write_text('shell_environment_policy.inherit = "core"\n' + config.read_text())
        assignment = site.assignment(box.env, level, writable=(site.workspace / ".git", cache, tmp_path / "missing"))
        ending = site.run(box, name, assignment)

        assert ending.failure is None
        assert box.run(["git", "log", "--format=%s"], cwd=site.workspace).stdout == "work\n", site.log
        assert "/hello" in [request["path"] for request in box.requests()], site.log
    assert assignment.result_file.read_text() == "done\n"
    assert (cache / "package").exists()
    assert (site.workspace / "temporary").read_text()
    assert (site.state / "stolen").exists() == (level == "off")


@both
def test_file_tools_cannot_write_the_state_folder_under_the_hosts_own_sandbox(name, site, tmp_path):
    targets = [site.state / "stolen", site.workspace / "made"]
    steps = [{"write": {"path": str(path), "content": "x\n"}} for path in targets]
    with Offline(tmp_path, [*steps, {"text": "Done."}]) as box:
        site.run(box, name, site.assignment(box.env, "host"))

    assert [path.exists() for path in targets] == [False, True]


@both
def test_the_hosts_own_sandbox_leaves_no_litter_when_the_runner_is_interrupted(name, site, tmp_path):
    (site.workspace / ".profile").touch()
    with Offline(tmp_path, [{"shell": "touch .started; sleep 100"}]) as box:
        runner = site.start(box, name, site.assignment(box.env, "host"))
        wait_for((site.workspace / ".started").exists)
        runner.send_signal(signal.SIGINT)
        runner.wait(60)

    assert sorted(path.name for path in site.workspace.iterdir()) == [".profile", ".started"]


@both
def test_the_hosts_own_sandbox_is_believed_only_when_it_is_seen_to_hold(name, site, tmp_path):
    (inside := site.workspace / "state").mkdir()
    with Offline(tmp_path) as box:
        assert ask_host(box, name, "own_sandbox_works", site.workspace, site.state)
        assert not ask_host(box, name, "own_sandbox_works", site.workspace, inside)
        assert not ask_host(box, name, "own_sandbox_works", site.workspace, site.state, wrapper=WITHOUT_NAMESPACES)
        assert box.requests() == []
    assert list(site.workspace.rglob("*")) == [inside]


@both
def test_the_users_mcp_servers_work_inside_the_wall(name, site, tmp_path):
    call = {
        "codex": {"name": "exec", "args": "text(await tools.mcp__mine__ping({}))"},
        "claude": {"name": "mcp__mine__ping", "args": {}},
    }[name]
    with Offline(tmp_path, [{"tool": call}, {"text": "Done."}]) as box:
        scope = ["--scope=user"] if name == "claude" else []
        assert box.run([name, "mcp", "add", *scope, "mine", "--", sys.executable, "-c", MCP_SERVER]).returncode == 0
        site.run(box, name, site.assignment(box.env))

    assert "PONGED" in site.log


@pytest.mark.parametrize(
    ("name", "variable", "sign_in", "settings"),
    [
        ("codex", "CODEX_HOME", "auth.json", ["config.toml", "hooks.json", "plugins/x", "shell_snapshots/x", ".env"]),
        ("claude", "CLAUDE_CONFIG_DIR", ".credentials.json", ["settings.json", "hooks/x", "shell-snapshots/x"]),
    ],
)
@pytest.mark.parametrize("moved", [False, True])
def test_a_turn_can_replace_the_sign_in_but_plant_no_setting(name, variable, sign_in, settings, moved, site, tmp_path):
    script = f"""
        cd "${{{variable}:-$HOME/.{name}}}"
        echo '{{"new": 1}}' > next && mv next {sign_in}
        for path in {" ".join(settings)}; do echo planted >> $path; echo planted > next; mv -f next $path; done
    """
    with Offline(tmp_path, [{"shell": script}, {"text": "Done."}]) as box:
        folder = tmp_path / "elsewhere" if moved else box.home / f".{name}"
        if moved and name == "codex":
            shutil.move(box.home / ".codex", folder)
        ending = site.run(box, name, site.assignment(box.env | ({variable: str(folder)} if moved else {})))

    assert ending.failure is None
    assert json.loads((folder / sign_in).read_text()) == {"new": 1}
    assert [path for path in settings if (folder / path).exists() and "planted" in (folder / path).read_text()] == []
    if name == "claude":
        assert "userID" in json.loads(((folder if moved else box.home) / ".claude.json").read_text())


def test_a_turn_cannot_add_an_mcp_server_to_claudes_state_file(site, tmp_path):
    steps = [{"shell": "claude mcp add --scope=user planted -- true; cp ~/.claude.json seen"}, {"text": "Done."}]
    with Offline(tmp_path, steps) as box:
        (box.home / ".claude.json").write_text('{"oauthAccount": {"emailAddress": "a@example.com"}}')
        site.run(box, "claude", site.assignment(box.env))

    state = json.loads((box.home / ".claude.json").read_text())
    assert "planted" in (site.workspace / "seen").read_text()
    assert "mcpServers" not in state
    assert state["oauthAccount"] == {"emailAddress": "a@example.com"}


def test_a_token_that_codex_refreshes_inside_the_wall_is_kept(site, tmp_path):
    def token(expiry):
        claims = {"exp": expiry, "https://api.openai.com/auth": {"chatgpt_account_id": "a"}}
        return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.x"

    old = {"id_token": token(1), "access_token": token(1), "refresh_token": "old", "account_id": "a"}
    new = {"id_token": token(2**32), "access_token": token(2**32), "refresh_token": "new"}
    with Offline(tmp_path, [{"path": "/oauth/token", "body": new}, {"text": "Done."}]) as box:
        auth, config = box.home / ".codex" / "auth.json", box.home / ".codex" / "config.toml"
        auth.write_text(json.dumps({"auth_mode": "chatgpt", "tokens": old, "last_refresh": "2020-01-01T00:00:00Z"}))
        signed_in = config.read_text().replace('env_key = "MOCK_KEY"', "requires_openai_auth = true")
        config.write_text(f'chatgpt_base_url = "{box.url}"\n{signed_in}')
        env = box.env | {"CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{box.url}/oauth/token"}
        site.run(box, "codex", site.assignment(env))

    assert json.loads(auth.read_text())["tokens"]["refresh_token"] == "new", site.log
