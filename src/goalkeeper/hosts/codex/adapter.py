"""OpenAI's Codex CLI, through `codex exec --json`."""

import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

from goalkeeper.hosts import tools, turn_messages
from goalkeeper.hosts.base import JUDGE_INSTRUCTIONS, Abilities, Assignment, Follower, Home, Known, Launch
from goalkeeper.hosts.codex import events
from goalkeeper.hosts.codex import hooks as codex_hooks
from goalkeeper.hosts.codex.hooks import config_options
from goalkeeper.hosts.codex.rollouts import Rollouts, thread_started_in
from goalkeeper.hosts.metering import UsageMeter
from goalkeeper.hosts.needs import BEDROCK, OPENAI, Needs
from goalkeeper.hosts.program import ask, sandbox_holds
from goalkeeper.hosts.streaming import StreamHost
from goalkeeper.sandbox.capture import Capture
from goalkeeper.sandbox.places import user_home

Settings = Mapping[str, str | int | bool | list[str]]

_DRIVEN: Settings = {
    "approval_policy": "never",
    "features.goals": False,
    "features.unbounded_connection_retries": False,
    "features.daemon_auto_start": False,
}
_SANDBOXED: Settings = {
    "sandbox_workspace_write.network_access": True,
    "sandbox_workspace_write.writable_roots": [],  # the goal says what is writable, whatever the defaults become
    "sandbox_workspace_write.exclude_slash_tmp": True,  # it may hold the state folder; $TMPDIR stays writable
}
_WHOLE_ENVIRONMENT: Settings = {
    "shell_environment_policy.inherit": "all",
    "shell_environment_policy.ignore_default_excludes": True,
    "shell_environment_policy.exclude": [],
    "shell_environment_policy.include_only": [],
}
_JUDGING: Settings = {
    **dict.fromkeys(("features.shell_tool", "features.view_image", "features.sleep_tool", "agents.enabled"), False),
    **dict.fromkeys(("features.apps", "features.plugins", "features.image_generation", "features.hooks"), False),
    **dict.fromkeys(("include_permissions_instructions", "include_environment_context"), False),
    "skills.include_instructions": False,
    "project_doc_max_bytes": 0,
    "web_search": "disabled",
}
_MACHINE_CONFIG = Path("/etc/codex/config.toml")


class Codex(StreamHost):
    name = program = "codex"
    install = "npm install -g @openai/codex"
    abilities = Abilities(resumes=True, meters_mid_turn=True, hooks=True, steering=True)
    meters_usd = True
    fast_model: str | None = "gpt-6-luna"
    versions = Known("0.156.1", "0.177.3", ("exec", "--help"), ("--json", "--sandbox", "--config", "resume"))
    needs = Needs(
        OPENAI,
        ("OPENAI_*", "CODEX_*"),
        settings=("*.toml", ".env", "/etc/codex/*.toml"),
        clouds={"amazon-bedrock": BEDROCK, r"""oss_provider|["']ollama["']""": Needs(("localhost:11434",), ())},
    )
    project_settings: tuple[str, ...] = (".codex",)
    mount_points: tuple[str, ...] = (".agents", ".aws", ".codex", ".git")

    def own_sandbox_works(self, env: Mapping[str, str], workspace: Path, forbidden: Path) -> bool:
        argv = self._under_sandbox({"sandbox_mode": "workspace-write", **_SANDBOXED}, "/bin/sh")
        with tempfile.TemporaryDirectory(prefix="gk-") as scratch:
            env = {**env, "TMPDIR": scratch}
            return sandbox_holds(lambda script: ask([*argv, "-c", script], env, workspace), workspace, forbidden)

    def sandboxed(self, argv: Sequence[str], writable: Sequence[Path]) -> tuple[str, ...]:
        roots = {"sandbox_workspace_write.writable_roots": [str(path) for path in writable if path.exists()]}
        settings = {"sandbox_mode": "workspace-write", **_SANDBOXED, **_WHOLE_ENVIRONMENT, **roots}
        return self._under_sandbox(settings, *argv)

    def replay(self, assignment: Assignment, session: str | None, meter: UsageMeter) -> None:
        folder, since = _folder(assignment.env), assignment.started_at
        if thread := session or assignment.session or thread_started_in(assignment.workspace, folder, since):
            Rollouts(folder, thread, since, meter).finish()

    def home(self, env: Mapping[str, str]) -> Home:
        return Home(
            _folder(env),
            settings=("*.toml", ".env", "AGENTS.md", "agents", "bin", "hooks", "packages", "skills/[!.]*"),
            blanks={"config.toml": "", "hooks.json": "{}\n", "plugins": None, "rules": None},
            private=("shell_snapshots", "tmp", "app-server-control"),
        )

    def launch(self, assignment: Assignment, scratch: Path) -> Launch:
        env = dict(assignment.env)
        # The user's policy may keep the environment from the model's commands.
        variables = {f"shell_environment_policy.set.{name}": value for name, value in assignment.variables.items()}
        argv = [self.name, "exec", "--json", "--skip-git-repo-check", *config_options({**_DRIVEN, **variables})]
        model = assignment.model
        if assignment.has_no_tools:
            (instructions := assignment.exchange / "instructions.md").write_text(JUDGE_INSTRUCTIONS)
            argv += ["--sandbox=read-only", *config_options({**_JUDGING, "model_instructions_file": str(instructions)})]
            if not model and _provider_is_openai(assignment):
                model = self.fast_model
        elif assignment.reads_only and self._can_hold_a_reader(assignment):
            argv += ["--sandbox=read-only", "--ignore-rules"]  # a command that a rule allows runs outside the sandbox
        elif assignment.level == "host":
            env["TMPDIR"] = str(scratch)
            argv += ["--sandbox=workspace-write", *config_options(_SANDBOXED)]
            argv += [f"--add-dir={path}" for path in (assignment.exchange, *assignment.writable) if path.exists()]
        else:
            argv.append("--sandbox=danger-full-access")
        if not assignment.has_no_tools:
            argv += codex_hooks.options(with_messages=not assignment.reads_only)
        if not assignment.reads_only:
            turn_messages.keep_reminder(assignment)
        argv += tool_options(assignment)
        if model:
            argv.append(f"--model={model}")
        if assignment.session:
            argv += ["resume", "--", assignment.session]
        return Launch((*argv, "-"), env)

    def follow(self, assignment: Assignment, log: Capture) -> Follower:
        return events.CodexFollower(assignment, log, _folder(assignment.env))

    def describe(self, line: str) -> str | None:
        return events.describe(line)

    def _can_hold_a_reader(self, assignment: Assignment) -> bool:
        """At `off` its sandbox may be unable to start. Then every command would fail, and nothing could be read."""
        if assignment.level != "off":
            return assignment.level == "host"
        argv = self._under_sandbox({"sandbox_mode": "read-only"}, "/bin/sh", "-c", "echo started")
        return "started" in ask(argv, assignment.env, assignment.workspace)

    def _under_sandbox(self, settings: Mapping[str, object], *argv: str) -> tuple[str, ...]:
        return (self.name, "sandbox", *config_options(settings), "--", *argv)


def _folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or user_home(env) / ".codex")


def _provider_is_openai(assignment: Assignment) -> bool:
    for path in (_MACHINE_CONFIG, _folder(assignment.env) / "config.toml", assignment.workspace / ".codex/config.toml"):
        try:
            config = tomllib.loads(path.read_bytes().decode()) if path.is_file() else {}
        except (OSError, ValueError):
            return False
        if config.get("model_provider", "openai") != "openai" or config.keys() & {"openai_base_url", "profile"}:
            return False
    return not assignment.env.get("OPENAI_BASE_URL")


def tool_options(assignment: Assignment) -> list[str]:
    """Give the options that add Goalkeeper's MCP server, or switch it off for a turn that may only read."""
    if assignment.reads_only:  # the user's own entry would not know that it runs in a turn
        return _server_options({"command": tools.COMMAND[0], "enabled": False})
    if not assignment.relay:
        return []
    settings = {
        "command": tools.COMMAND[0],
        "args": tools.COMMAND[1:],
        "enabled": True,
        "required": False,
        "default_tools_approval_mode": "approve",
        "omit_tools_from": ["deferred"],  # or the model is not even told their names
        "tool_timeout_sec": tools.CALL_TIMEOUT_S,
        **{f"env.{name}": value for name, value in tools.server_variables(assignment).items()},
    }
    return _server_options(settings)


def _server_options(settings: Mapping[str, object]) -> list[str]:
    return config_options({f"mcp_servers.{tools.NAME}.{key}": value for key, value in settings.items()})
