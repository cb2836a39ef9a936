"""What Claude Code's settings files say that bears on a turn."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from goalkeeper.hosts.records import parse
from goalkeeper.kernel.roles.families import family_of
from goalkeeper.sandbox.places import bytes_of

_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")


class _Permissions(msgspec.Struct):
    allow: list[object] = []


class _Sandbox(msgspec.Struct, rename="camel"):
    excluded_commands: list[str] = []


class _File(msgspec.Struct):
    model: str | None = None
    env: dict[str, object] = {}
    permissions: _Permissions = msgspec.field(default_factory=_Permissions)
    sandbox: _Sandbox = msgspec.field(default_factory=_Sandbox)


class Settings:
    def __init__(self, home: Path, workspace: Path) -> None:
        paths = (home / "settings.json", workspace / ".claude/settings.json", workspace / ".claude/settings.local.json")
        files = (parse(bytes_of(path, limit_bytes=None), _File) for path in paths)  # or padding would hide a rule
        self._files = [file for file in files if file]

    def allowed_commands(self) -> list[str]:
        """The rules that let a command run unasked."""
        rules = (str(rule) for file in self._files for rule in file.permissions.allow)
        return [rule for rule in rules if rule.partition("(")[0] == "Bash"]

    def unsandboxed_commands(self) -> list[str]:
        """Rules that match the commands which run outside the sandbox."""
        patterns = (pattern for file in self._files for pattern in file.sandbox.excluded_commands)
        return [f"Bash({pattern})" if "*" in pattern else f"Bash({pattern} *)" for pattern in patterns]

    def proxies(self) -> dict[str, str]:
        """The variables by which they name a proxy. These beat the environment's."""
        variables = (each for file in self._files for each in file.env.items())
        return {name: str(url) for name, url in variables if name.lower() in ("http_proxy", "https_proxy")}

    def serves_haiku(self, env: Mapping[str, str]) -> bool:
        """A cloud account or another maker's endpoint may not, unless the user has said what the alias means."""
        variables: dict[str, object] = dict(env)
        model = None
        for file in self._files:
            variables |= file.env
            model = file.model or model
        if variables.get("ANTHROPIC_DEFAULT_HAIKU_MODEL"):
            return True
        if any(map(variables.get, _CLOUDS)):
            return False
        chosen = str(variables.get("ANTHROPIC_MODEL") or model or "")
        return not (chosen and variables.get("ANTHROPIC_BASE_URL")) or family_of("", chosen) == "Anthropic"
