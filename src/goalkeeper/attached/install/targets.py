"""Where each host keeps its configuration, and what goes there."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from goalkeeper.attached.install import skill
from goalkeeper.attached.install.codex_trust import TrustedHooks
from goalkeeper.attached.install.document import Table
from goalkeeper.attached.install.files import PendingFiles
from goalkeeper.attached.install.launcher import Launcher
from goalkeeper.attached.install.parts import NAME, Hooks, InstalledPart, OwnFiles, Server, SettingsFile
from goalkeeper.attached.protocol import CLAUDE_EVENTS, CURSOR_EVENTS, GEMINI_EVENTS
from goalkeeper.hosts.codex.hooks import handler_of
from goalkeeper.sandbox.places import user_home

Env = Mapping[str, str]

_DAY_S = 86_400
# Attaching and stopping run the checks, which have no time limit but the owner's.
_TIMEOUTS_S = {"start": 600, "prompt": _DAY_S, "before-tool": _DAY_S, "after-tool": _DAY_S, "stop": _DAY_S, "end": 60}
_CODEX_END_S = 3  # it allows no more
# Codex gives a server none of its environment unasked.
_SERVER_VARIABLES = ["GOALKEEPER_HOME", "GOALKEEPER_TOKEN", "GOALKEEPER_URL", "GOALKEEPER_STORE", "XDG_STATE_HOME"]


class Target(NamedTuple):
    folder: Path
    programs: tuple[str, ...]
    skill: InstalledPart
    hooks: InstalledPart
    mcp: InstalledPart
    notes: Callable[[PendingFiles], Iterator[str]]  # what will not work, and why

    @property
    def parts(self) -> dict[str, InstalledPart]:
        return {"skill": self.skill, "hooks": self.hooks, "mcp": self.mcp}

    def is_present(self, env: Env) -> bool:
        return self.folder.is_dir() or any(shutil.which(name, path=env.get("PATH", "")) for name in self.programs)


def _claude(env: Env, launcher: Launcher) -> Target:
    folder = _folder(env, "CLAUDE_CONFIG_DIR", ".claude")
    settings = SettingsFile(folder / "settings.json", "json")
    state = folder / ".config.json"  # its older place, which still comes first
    if not state.exists():
        state = _folder(env, "CLAUDE_CONFIG_DIR", "") / ".claude.json"
    handlers = _handlers(launcher, "claude", {**CLAUDE_EVENTS, "PostToolUseFailure": "after-tool"})

    def notes(files: PendingFiles) -> Iterator[str]:
        if settings.read(files).get("disableAllHooks") is True:
            yield f"No hook runs while disableAllHooks is set in {settings.path}."

    server = Server(SettingsFile(state, "json"), "mcpServers", {"type": "stdio", **_server(launcher)})
    own = OwnFiles({folder / "skills" / NAME / "SKILL.md": skill.SKILL})
    return Target(folder, ("claude",), own, Hooks(settings, "claude", handlers), server, notes)


def _codex(env: Env, launcher: Launcher) -> Target:
    folder = _folder(env, "CODEX_HOME", ".codex")
    config = SettingsFile(folder / "config.toml", "toml")
    handlers = {
        name: handler_of(name, launcher.hook("codex", event), _CODEX_END_S if event == "end" else _TIMEOUTS_S[event])
        for name, event in CLAUDE_EVENTS.items()
    }
    hooks = TrustedHooks(Hooks(SettingsFile(folder / "hooks.json", "json"), "codex", handlers), config)

    def notes(files: PendingFiles) -> Iterator[str]:
        document = config.read(files)
        if False in (document.get("features", "hooks"), document.get("features", "codex_hooks")):
            yield f"No hook runs while the hooks feature is off in {config.path}."
        if hooks.switched_off(files):
            yield "One of Goalkeeper's hooks is switched off. Switch it on with /hooks in Codex."
        if document.table("hooks").keys() - {"state"}:
            yield "Your hooks in config.toml still run. Codex may warn that hooks.json has some too."

    skills = folder / "skills" / NAME
    own = OwnFiles({skills / "SKILL.md": skill.SKILL, skills / "agents" / "openai.yaml": skill.CODEX_POLICY})
    entry = {**_server(launcher), "env_vars": _SERVER_VARIABLES, "default_tools_approval_mode": "approve"}
    server = Server(config, "mcp_servers", {**entry, "tool_timeout_sec": _DAY_S})
    return Target(folder, ("codex",), own, hooks, server, notes)


def _cursor(env: Env, launcher: Launcher) -> Target:
    folder = user_home(env).absolute() / ".cursor"
    handlers = _handlers(launcher, "cursor", CURSOR_EVENTS)
    handlers["stop"]["loop_limit"] = None  # the goal's budget is the limit

    def notes(files: PendingFiles) -> Iterator[str]:
        yield "Untried on the real Cursor. It has no hook after a compaction, so the goal is not given again then."

    own = OwnFiles({folder / "skills" / NAME / "SKILL.md": skill.SKILL})
    hooks = Hooks(SettingsFile(folder / "hooks.json", "jsonc"), "cursor", handlers, grouped=False)
    server = Server(SettingsFile(folder / "mcp.json", "jsonc"), "mcpServers", {"type": "stdio", **_server(launcher)})
    return Target(folder, ("cursor-agent", "cursor"), own, hooks, server, notes)


def _gemini(env: Env, launcher: Launcher) -> Target:
    folder = _folder(env, "GEMINI_CLI_HOME", "") / ".gemini"
    settings = SettingsFile(folder / "settings.json", "jsonc")
    handlers = _handlers(launcher, "gemini", GEMINI_EVENTS, ticks_per_s=1000)
    for event, handler in handlers.items():
        handler["name"] = f"{NAME}-{GEMINI_EVENTS[event]}"  # shown while it runs, in place of the command

    def notes(files: PendingFiles) -> Iterator[str]:
        yield "Gemini CLI has no hook after a compaction, and starts MCP servers only in folders that you trust."
        if settings.read(files).get("hooksConfig", "enabled") is False:
            yield f"No hook runs while hooksConfig.enabled is false in {settings.path}."

    own = OwnFiles({folder / "commands" / f"{NAME}.toml": skill.GEMINI_COMMAND})
    server = Server(settings, "mcpServers", _server(launcher))
    return Target(folder, ("gemini",), own, Hooks(settings, "gemini", handlers), server, notes)


def _opencode(env: Env, launcher: Launcher) -> Target:
    folder = _folder(env, "XDG_CONFIG_HOME", ".config") / "opencode"
    if env.get("OPENCODE_CONFIG_DIR"):
        folder = _folder(env, "OPENCODE_CONFIG_DIR", "")
    choices = [folder / "opencode.json", folder / "opencode.jsonc"]
    settings = SettingsFile(next(filter(Path.exists, choices), choices[0]), "jsonc")

    def notes(files: PendingFiles) -> Iterator[str]:
        yield "`opencode run` exits at the first stop. Only an interactive session is sent back to work."

    own = OwnFiles({folder / "commands" / f"{NAME}.md": skill.OPENCODE_COMMAND})
    plugin = OwnFiles({folder / "plugins" / f"{NAME}.js": skill.opencode_plugin(launcher, _TIMEOUTS_S)})
    server = Server(settings, "mcp", {"type": "local", "command": launcher.argv("mcp")})
    return Target(folder, ("opencode",), own, plugin, server, notes)


TARGETS = {"claude": _claude, "codex": _codex, "cursor": _cursor, "gemini": _gemini, "opencode": _opencode}


def _folder(env: Env, variable: str, in_home: str) -> Path:
    return Path(env.get(variable) or user_home(env) / in_home).absolute()


def _handlers(launcher: Launcher, host: str, events: Mapping[str, str], ticks_per_s: int = 1) -> dict[str, Table]:
    return {
        name: {"type": "command", "command": launcher.hook(host, event), "timeout": _TIMEOUTS_S[event] * ticks_per_s}
        for name, event in events.items()
    }


def _server(launcher: Launcher) -> Table:
    command, *args = launcher.argv("mcp")
    return {"command": command, "args": args}
