"""OpenAI's Codex CLI, through `codex exec --json`."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import msgspec

from goalkeeper.hosts import codex_events
from goalkeeper.hosts.base import Assignment, Follower, Home, Launch
from goalkeeper.hosts.codex_rollouts import Rollouts, thread_started_in
from goalkeeper.hosts.program import ask, program_version, require_program, sandbox_holds, user_home
from goalkeeper.kernel.usage import Usage
from goalkeeper.sandbox.capture import Capture

Settings = Mapping[str, str | bool]

_DRIVEN: Settings = {
    "approval_policy": "never",
    "features.goals": False,
    "features.unbounded_connection_retries": False,
    "features.daemon_auto_start": False,
}
_SANDBOXED: Settings = {
    "sandbox_workspace_write.network_access": True,
    "sandbox_workspace_write.exclude_slash_tmp": True,  # it may hold the state folder; $TMPDIR stays writable
}


class Codex:
    name = "codex"
    uses_model = True
    meters_usd = False
    project_settings: tuple[str, ...] = (".codex",)
    mount_points: tuple[str, ...] = (".agents", ".aws", ".codex", ".git")

    def require(self, env: Mapping[str, str], workspace: Path, command: str | None) -> None:
        require_program(self.name, env, "npm install -g @openai/codex")

    def version(self, env: Mapping[str, str]) -> str | None:
        return program_version(self.name, env)

    def own_sandbox_works(self, env: Mapping[str, str], workspace: Path, forbidden: Path) -> bool:
        argv = [self.name, "sandbox", *_options({"sandbox_mode": "workspace-write", **_SANDBOXED}), "--", "/bin/sh"]
        with tempfile.TemporaryDirectory(prefix="gk-") as scratch:
            env = {**env, "TMPDIR": scratch}
            return sandbox_holds(lambda script: ask([*argv, "-c", script], env, workspace), workspace, forbidden)

    def usage_on_disk(self, assignment: Assignment, session: str | None) -> Usage:
        folder, since = _folder(assignment.env), assignment.started_at
        thread = session or assignment.session or thread_started_in(assignment.workspace, folder, since)
        if thread is None:
            return Usage()
        rollouts = Rollouts(folder, thread, since)
        rollouts.finish()
        return rollouts.usage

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
        argv = [self.name, "exec", "--json", "--skip-git-repo-check", *_options({**_DRIVEN, **variables})]
        if assignment.level == "host":
            env["TMPDIR"] = str(scratch)
            argv += ["--sandbox=workspace-write", *_options(_SANDBOXED)]
            argv += [f"--add-dir={path}" for path in (assignment.exchange, *assignment.writable) if path.exists()]
        else:
            argv.append("--sandbox=danger-full-access")
        if assignment.model:
            argv.append(f"--model={assignment.model}")
        if assignment.session:
            argv += ["resume", "--", assignment.session]
        return Launch((*argv, "-"), env)

    def follow(self, assignment: Assignment, log: Capture) -> Follower:
        return codex_events.Follower(_folder(assignment.env), assignment.session, log)

    def describe(self, line: str) -> str | None:
        return codex_events.describe(line)


def _folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or user_home(env) / ".codex")


def _options(settings: Settings) -> list[str]:
    """These values are written the same way in JSON and in TOML."""
    return [f"--config={key}={msgspec.json.encode(value).decode()}" for key, value in settings.items()]
