"""The only place where a real agent CLI may run: no network but loopback, a scripted model, a throwaway home.

with Offline(tmp_path, [{"shell": "echo hi > a.txt"}, {"text": "done"}]) as box:
    box.run(["goalkeeper", "run", ...], cwd=project)
"""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

from support import more_hosts
from support.tools import pinned_tool, system_tool, unavailable

TESTS = Path(__file__).resolve().parents[1]

# The hosts read these whatever HOME says.
MACHINE_SETTINGS = (Path("/etc/codex"), Path("/etc/claude-code"))

# Options for `unshare`, and for `nsenter` to follow it. Who may not make a network namespace may own one in a user's.
NAMESPACES = (
    (["--net"], ["--net"]),
    (["--net", "--map-current-user", "--keep-caps"], ["--net", "--user", "--preserve-credentials"]),
)

CODEX_CONFIG = """\
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 1
"""


class Offline:
    """`steps` is the model's script, as `support.mock_model` describes it.

    Codex and Claude Code are always there. `hosts` adds any of "opencode", "gemini" and "deepseek".
    With `elsewhere` the loopback device has one more address, which programs take for another machine's.
    """

    def __init__(self, tmp_path, steps=(), hosts=(), elsewhere=False):
        self._options = ["elsewhere"] * elsewhere
        self._hosts = [name for name in hosts if name not in ("codex", "claude")]
        self.folder = tmp_path / "offline"
        self.home = self.folder / "home"
        self._steps = list(steps)
        self._started = []

    def __enter__(self):
        path = _search_path()
        make, enter = _namespace_options()
        for settings in filter(Path.exists, MACHINE_SETTINGS):
            unavailable(f"{settings} would configure the agent under test")
        (self.home / ".codex").mkdir(parents=True)
        (self.folder / "script.json").write_text(json.dumps(self._steps))
        (self.folder / "requests.jsonl").touch()
        self._server = subprocess.Popen(
            [
                system_tool("unshare"),
                *make,
                sys.executable,
                "-m",
                "support.offline_server",
                self.folder,
                *self._options,
            ],
            env={"PYTHONPATH": str(TESTS)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.url = self._server.stdout.readline().strip()
        if not self.url:
            raise RuntimeError("the scripted model server did not start")
        self._enter = [system_tool("nsenter"), f"--target={self._server.pid}", *enter, "--"]
        (self.home / ".codex" / "config.toml").write_text(CODEX_CONFIG.format(url=self.url))
        self.env = {
            "PATH": path,
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "MOCK_KEY": "dummy",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        for name in self._hosts:
            more_hosts.set_up(name, self.home, self.url, self.env)
        return self

    def __exit__(self, *error):
        for process in self._started:
            process.kill()
            process.wait()
        self._server.communicate()

    def popen(self, argv, cwd=None, env=None, **options):
        """Start a program inside; the process id is its own. `env` adds to `self.env`, and None removes a variable."""
        variables = {name: str(value) for name, value in (self.env | (env or {})).items() if value is not None}
        options = {"stdin": subprocess.DEVNULL, "text": True, "errors": "replace"} | options
        process = subprocess.Popen([*self._enter, *argv], cwd=cwd or self.home, env=variables, **options)
        self._started.append(process)
        return process

    def run(self, argv, cwd=None, env=None, timeout=120):
        process = self.popen(argv, cwd, env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        stdout, stderr = process.communicate(timeout=timeout)
        return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)

    def requests(self):
        """What the server has received so far: `time`, `method`, `path`, `api` (None if no model's) and `body`."""
        *whole_lines, _ = (self.folder / "requests.jsonl").read_text().split("\n")
        return [json.loads(line) for line in whole_lines]


def _search_path():
    """The pinned CLIs come first, so that no other copy is ever found."""
    programs = [pinned_tool("codex"), pinned_tool("claude"), sys.executable]
    programs += [system_tool(name) for name in ("node", "git", "bwrap")]
    folders = [str(Path(program).parent) for program in programs] + ["/usr/bin", "/bin"]
    return os.pathsep.join(dict.fromkeys(folders))


@functools.cache
def _namespace_options():
    for make, enter in NAMESPACES:
        if subprocess.run([system_tool("unshare"), *make, "true"], capture_output=True).returncode == 0:
            return make, enter
    return unavailable("no network namespace can be made here")
