"""Anthropic's Claude Code, through `claude --print --output-format stream-json`."""

import os
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from goalkeeper.hosts import prices, tools, turn_messages
from goalkeeper.hosts.base import JUDGE_INSTRUCTIONS, Abilities, Assignment, Follower, Home, Known, Launch, SharedFile
from goalkeeper.hosts.claude import events as claude_events
from goalkeeper.hosts.claude import hooks as claude_hooks
from goalkeeper.hosts.claude.settings import Settings
from goalkeeper.hosts.claude.transcripts import Transcripts
from goalkeeper.hosts.metering import UsageMeter
from goalkeeper.hosts.needs import ANTHROPIC, AZURE, BEDROCK, IS_ON, VERTEX, Needs
from goalkeeper.hosts.program import ask, sandbox_holds
from goalkeeper.hosts.streaming import StreamHost
from goalkeeper.sandbox.capture import Capture
from goalkeeper.sandbox.network import PROXY_URL
from goalkeeper.sandbox.places import user_home

_UNLESS_THE_USER_SAYS = {
    "CLAUDE_CODE_MAX_RETRIES": "5",  # under 20 s in all. The default spends three minutes even on a bad key
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # it waits for them before it exits, and a server never ends
}
_SMALLEST_BUDGET_USD = 0.000001  # it refuses a limit of zero
_LOOPS_AND_DETOURS = "ScheduleWakeup,CronCreate,EnterWorktree"
_SETTINGS_IN_STATE = frozenset({"mcpServers", "projects", "env", "apiKeyHelper", "bypassPermissionsModeAccepted"})
_NO_SANDBOX: Mapping[str, object] = {"sandbox": {"enabled": False}}
_SANDBOX: Mapping[str, object] = {
    "enabled": True,
    "failIfUnavailable": True,
    "allowUnsandboxedCommands": False,
    "network": {"allowedDomains": ["*"], "allowLocalBinding": True},
}
_PINNED_GIT_FOLDERS = ("info", "lfs", "lfs/tmp", "objects/info", "objects/info/commit-graphs")
_FILE_TOOLS = "Edit,Write,NotebookEdit"
_OTHER_TOOLS = "Bash,Monitor,Read,WebFetch,WebSearch,Skill"
_READING_TOOLS = "Read,Grep,Glob,WebFetch,WebSearch"
# With one of these, Claude Code refuses to start if it is given another server.
_MANAGED_SERVERS = ("/etc/claude-code/managed-mcp.json", "/Library/Application Support/ClaudeCode/managed-mcp.json")
_JUDGING = ("--tools=", "--safe-mode", "--strict-mcp-config", f"--system-prompt={JUDGE_INSTRUCTIONS}")


class Claude(StreamHost):
    name = program = "claude"
    install = "npm install -g @anthropic-ai/claude-code"
    abilities = Abilities(resumes=True, meters_mid_turn=True, hooks=True, steering=True)
    meters_usd = True
    fast_model = "haiku"
    versions = Known(
        "2.1.283",
        "2.1.358",
        options=("stream-json", "--include-partial-messages", "--session-id", "--settings", "--permission-mode"),
    )
    needs = Needs(
        ANTHROPIC,
        ("ANTHROPIC_*", "CLAUDE_*"),
        ("Library/Keychains",),
        ("settings*.json", "/etc/claude-code/*.json", "/Library/Application Support/ClaudeCode/*.json"),
        {f"USE_BEDROCK{IS_ON}": BEDROCK, f"USE_VERTEX{IS_ON}": VERTEX, f"USE_FOUNDRY{IS_ON}": AZURE},
    )
    project_settings = (".claude", ".mcp.json")
    mount_points = (
        *(".claude", ".claude/*", ".mcp.json", ".gitconfig", ".gitmodules", ".idea", ".vscode", ".ripgreprc"),
        *(".bashrc", ".bash_profile", ".profile", ".zshrc", ".zprofile"),
        *(".git/NOTES_MERGE_WORKTREE", ".git/config.worktree", ".git/glab-cli", ".git/remotes", ".git/worktrees"),
        *(".git/lfs", ".git/lfs/tmp", ".git/objects/info/alternates", ".git/objects/info/commit-graphs"),
        *(f".git/{folder}/.claude-sandbox-noreplace" for folder in _PINNED_GIT_FOLDERS),
    )

    def own_sandbox_works(self, env: Mapping[str, str], workspace: Path, forbidden: Path) -> bool:
        return sandbox_holds(lambda script: self._rehearse(script, env, workspace), workspace, forbidden)

    def replay(self, assignment: Assignment, session: str | None, meter: UsageMeter) -> None:
        Transcripts(_folder(assignment.env), session or _session_of(assignment), assignment.started_at, meter).finish()

    def home(self, env: Mapping[str, str]) -> Home:
        state_file = Path(env.get("CLAUDE_CONFIG_DIR") or user_home(env)) / ".claude.json"
        folders = dict.fromkeys(("agents", "commands", "hooks", "plugins", "skills"))
        return Home(
            _folder(env),
            settings=("settings.local.json", ".config.json", "CLAUDE.md", "rules", "workflows", "scripts", "local"),
            blanks={"settings.json": "{}\n", **folders},
            private=("shell-snapshots", "session-env", "rm-guard", "ide", "daemon"),
            shared=(SharedFile(state_file, _SETTINGS_IN_STATE),),
        )

    def launch(self, assignment: Assignment, scratch: Path) -> Launch:
        env = {**_UNLESS_THE_USER_SAYS, **assignment.env}
        env.pop("CLAUDECODE", None)  # set when Goalkeeper was itself started from Claude Code
        argv = [self.name, "--print", "--output-format=stream-json", "--verbose", "--include-partial-messages"]
        argv.append(f"--disallowedTools={_LOOPS_AND_DETOURS}")
        argv.append(f"--{'resume' if assignment.session else 'session-id'}={_session_of(assignment)}")
        model = assignment.model
        hooks = claude_hooks.settings(with_messages=not assignment.reads_only)
        unsandboxed = dict(_NO_SANDBOX)
        if assignment.level == "enforced" and (proxies := _settings(assignment).proxies()):
            # The wall's proxy takes the user's from the environment, and passes on to it what is allowed.
            env |= {"HTTPS_PROXY": next(iter(proxies.values())), **proxies}
            unsandboxed["env"] = dict.fromkeys(proxies, PROXY_URL)
        match assignment.level:
            case _ if assignment.has_no_tools:
                argv += ["--permission-mode=dontAsk", *_JUDGING, _settings_option(unsandboxed)]
                if not model and _settings(assignment).serves_haiku(env):
                    model = self.fast_model
            case "host" | "off" if assignment.reads_only:
                argv += _reading(assignment, hooks)
            case "enforced":
                env["IS_SANDBOX"] = "1"  # root may skip approvals only inside a sandbox, which the wall is
                argv += ["--permission-mode=bypassPermissions", _settings_option({**unsandboxed, **hooks})]
            case "host":
                argv += _sandboxed([assignment.exchange, *assignment.writable], hooks)
            case "off":
                argv += ["--permission-mode=acceptEdits", f"--allowedTools={_FILE_TOOLS},{_OTHER_TOOLS}"]
                argv.append(_settings_option({**_NO_SANDBOX, **hooks}))
        if not assignment.reads_only:
            turn_messages.keep_reminder(assignment)
            argv += tool_options(assignment)
        if model:
            argv.append(f"--model={model}")
        if assignment.usd_left is not None and _own_prices_hold(assignment):
            argv.append(f"--max-budget-usd={max(assignment.usd_left, _SMALLEST_BUDGET_USD):.6f}")
        return Launch(tuple(argv), env)

    def follow(self, assignment: Assignment, log: Capture) -> Follower:
        return claude_events.ClaudeFollower(assignment, log, _folder(assignment.env), _session_of(assignment))

    def describe(self, line: str) -> str | None:
        return claude_events.describe(line)

    def _rehearse(self, script: str, env: Mapping[str, str], workspace: Path) -> None:
        """Only a model can start a sandboxed command, so a stand-in asks for it. No sign-in or setting is used."""
        from goalkeeper.hosts.claude.stand_in import stand_in  # its HTTP server is slow to import

        with tempfile.TemporaryDirectory(prefix="gk-") as scratch, stand_in(script) as url:
            rehearsal = {name: env[name] for name in ("PATH", "HOME", "SHELL", "TMPDIR") if name in env} | {
                "CLAUDE_CONFIG_DIR": f"{scratch}/config",
                "ANTHROPIC_BASE_URL": url,
                "ANTHROPIC_API_KEY": "none",
                "CLAUDE_CODE_MAX_RETRIES": "0",
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            }
            options = ["--max-turns=1", "--setting-sources=", "--strict-mcp-config", *_sandboxed([workspace], {})]
            # Started elsewhere, because its sandbox leaves folders where it starts.
            ask([self.name, "--print", "Run the command.", *options], rehearsal, Path(scratch))


def _folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or user_home(env) / ".claude")


def _session_of(assignment: Assignment) -> str:
    """A new session's id follows from the attempt, so its transcript can be found even if the id was never noted."""
    attempt = f"{assignment.exchange.as_posix()!a} {assignment.started_at.timestamp():.0f}"
    return assignment.session or str(uuid.uuid5(uuid.NAMESPACE_OID, attempt))


def _own_prices_hold(assignment: Assignment) -> bool:
    """Say whether Claude Code's own dollar limit can be used. It knows nothing of the owner's rates."""
    rates = prices.Prices(assignment.env)
    return not rates.overrides_any("claude") and not rates.is_overridden(assignment.model or "")


def _settings(assignment: Assignment) -> Settings:
    return Settings(_folder(assignment.env), assignment.workspace)


def _settings_option(settings: Mapping[str, object]) -> str:
    """Claude Code takes only one `--settings`. The hooks in it are added to the user's."""
    return f"--settings={msgspec.json.encode(settings).decode()}"


def _reading(assignment: Assignment, hooks: Mapping[str, object]) -> list[str]:
    """Give the options for a turn that may only read.

    With no sandbox, only the commands that Claude Code knows to be read-only may run, so those that the user allows are
    denied.
    """
    if assignment.level == "host":
        closed = [str(path) for path in (assignment.workspace, *assignment.writable) if path.exists()]
        sandbox = {**_SANDBOX, "filesystem": {"denyWrite": closed}}
        allowed, denied = f"{_READING_TOOLS},Bash", _settings(assignment).unsandboxed_commands()
    else:
        sandbox = {"enabled": False}
        allowed, denied = _READING_TOOLS, _settings(assignment).allowed_commands()
    return [
        "--permission-mode=dontAsk",
        "--strict-mcp-config",  # no sandbox holds an MCP server
        f"--tools={_READING_TOOLS},Bash",
        f"--allowedTools={allowed}",
        _settings_option({"sandbox": sandbox, "permissions": {"deny": denied}, **hooks}),
        f"--add-dir={assignment.exchange}",
    ]


def _sandboxed(writable: Sequence[Path], settings: Mapping[str, object]) -> list[str]:
    """The sandbox holds only commands. The file tools are held by allowing edits in these folders alone."""
    sandbox = {**_SANDBOX, "filesystem": {"allowWrite": [str(path) for path in writable if path.exists()]}}
    return [
        "--permission-mode=acceptEdits",
        f"--allowedTools={_OTHER_TOOLS}",
        _settings_option({"sandbox": sandbox, **settings}),
        *(f"--add-dir={path}" for path in writable if path.is_dir()),
    ]


def tool_options(assignment: Assignment) -> list[str]:
    """Give the options that add Goalkeeper's MCP server."""
    if not assignment.relay or any(map(os.path.exists, _MANAGED_SERVERS)):
        return []
    server = {
        "command": tools.COMMAND[0],
        "args": tools.COMMAND[1:],
        "env": tools.server_variables(assignment),
        "alwaysLoad": True,
    }
    config = msgspec.json.encode({"mcpServers": {tools.NAME: server}}).decode()
    return [f"--mcp-config={config}", f"--allowedTools=mcp__{tools.NAME}"]
