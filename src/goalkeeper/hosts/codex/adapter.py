"""OpenAI's Codex CLI, through `codex exec --json`."""

import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from goalkeeper.hosts import news, prices, tools
from goalkeeper.hosts.base import JUDGE_INSTRUCTIONS, Abilities, Assignment, Follower, Home, Launch
from goalkeeper.hosts.codex import events
from goalkeeper.hosts.codex import hooks as codex_hooks
from goalkeeper.hosts.codex.rollouts import Rollouts, thread_started_in
from goalkeeper.hosts.program import ask, program_version, require_program, sandbox_holds
from goalkeeper.hosts.usage_meter import Tally
from goalkeeper.kernel.budget.usage import Spend, Usage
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


class Codex:
    name = "codex"
    uses_model = True
    abilities = Abilities(resumes=True, meters_mid_turn=True, hooks=True, steering=True)
    meters_usd = True
    fast_model: str | None = "gpt-6-luna"
    project_settings: tuple[str, ...] = (".codex",)
    mount_points: tuple[str, ...] = (".agents", ".aws", ".codex", ".git")

    def require(self, env: Mapping[str, str], workspace: Path, command: str | None) -> None:
        require_program(self.name, env, "npm install -g @openai/codex")
        prices.require_readable(env)

    def version(self, env: Mapping[str, str]) -> str | None:
        return program_version(self.name, env)

    def own_sandbox_works(self, env: Mapping[str, str], workspace: Path, forbidden: Path) -> bool:
        argv = [self.name, "sandbox", *_options({"sandbox_mode": "workspace-write", **_SANDBOXED}), "--", "/bin/sh"]
        with tempfile.TemporaryDirectory(prefix="gk-") as scratch:
            env = {**env, "TMPDIR": scratch}
            return sandbox_holds(lambda script: ask([*argv, "-c", script], env, workspace), workspace, forbidden)

    def sandboxed(self, argv: Sequence[str], writable: Sequence[Path]) -> tuple[str, ...]:
        roots = {"sandbox_workspace_write.writable_roots": [str(path) for path in writable if path.exists()]}
        settings = {"sandbox_mode": "workspace-write", **_SANDBOXED, **_WHOLE_ENVIRONMENT, **roots}
        return (self.name, "sandbox", *_options(settings), "--", *argv)

    def usage_on_disk(self, assignment: Assignment, session: str | None) -> Usage:
        return Tally(self.spends_on_disk(assignment, session)).usage

    def spends_on_disk(self, assignment: Assignment, session: str | None) -> tuple[Spend, ...]:
        folder, since = _folder(assignment.env), assignment.started_at
        thread = session or assignment.session or thread_started_in(assignment.workspace, folder, since)
        if thread is None:
            return ()
        rollouts = Rollouts(folder, thread, since, prices.Prices(assignment.env))
        rollouts.finish()
        return rollouts.tally.spends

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
        model = assignment.model
        if assignment.has_no_tools:
            (instructions := assignment.exchange / "instructions.md").write_text(JUDGE_INSTRUCTIONS)
            argv += ["--sandbox=read-only", *_options({**_JUDGING, "model_instructions_file": str(instructions)})]
            if not model and _provider_is_openai(assignment):
                model = self.fast_model
        elif assignment.reads_only and self._can_hold_a_reader(assignment):
            argv += ["--sandbox=read-only", "--ignore-rules"]  # a command that a rule allows runs outside the sandbox
        elif assignment.level == "host":
            env["TMPDIR"] = str(scratch)
            argv += ["--sandbox=workspace-write", *_options(_SANDBOXED)]
            argv += [f"--add-dir={path}" for path in (assignment.exchange, *assignment.writable) if path.exists()]
        else:
            argv.append("--sandbox=danger-full-access")
        if not assignment.has_no_tools:
            argv += codex_hooks.options(with_news=not assignment.reads_only)
        if not assignment.reads_only:
            news.keep_reminder(assignment)
        argv += tools.codex_options(assignment)
        if model:
            argv.append(f"--model={model}")
        if assignment.session:
            argv += ["resume", "--", assignment.session]
        return Launch((*argv, "-"), env)

    def follow(self, assignment: Assignment, log: Capture) -> Follower:
        return events.Follower(_folder(assignment.env), assignment.session, log, prices.Prices(assignment.env))

    def describe(self, line: str) -> str | None:
        return events.describe(line)

    def _can_hold_a_reader(self, assignment: Assignment) -> bool:
        """At `off` its sandbox may be unable to start. Then every command would fail, and nothing could be read."""
        if assignment.level != "off":
            return assignment.level == "host"
        argv = [self.name, "sandbox", *_options({"sandbox_mode": "read-only"}), "--", "/bin/sh", "-c", "echo started"]
        return "started" in ask(argv, assignment.env, assignment.workspace)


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


def _options(settings: Settings) -> list[str]:
    """These values are written the same way in JSON and in TOML."""
    return [f"--config={key}={msgspec.json.encode(value).decode()}" for key, value in settings.items()]
