"""What a host needs beyond any other command: its model, its sign-in, its gateway and its MCP servers."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from goalkeeper.hosts.base import Assignment, Home, Host
from goalkeeper.hosts.records import parse
from goalkeeper.hosts.spread_home import SpreadHome
from goalkeeper.sandbox import network, relay
from goalkeeper.sandbox.credentials import is_named
from goalkeeper.sandbox.layout import real, within
from goalkeeper.sandbox.places import config_home, text_of, user_home
from goalkeeper.sandbox.pushing import refusing_pushes
from goalkeeper.sandbox.registries import places_in
from goalkeeper.sandbox.wall import Reach, Wall


class Needs(NamedTuple):
    addresses: tuple[str, ...]
    variables: tuple[str, ...]  # patterns. Those that are secret are passed on, and the URLs in the others are opened
    paths: tuple[str, ...] = ()  # credentials, from the home or as a variable names them
    settings: tuple[str, ...] = ()  # files, from its own folder
    clouds: Mapping[str, "Needs"] = {}  # by a pattern that shows, in its variables or settings, that one is in use


_BEDROCK = Needs(
    ("bedrock*.api.aws", *(f"{name}*.amazonaws.com" for name in ("bedrock", "sts", "oidc.", "portal.sso."))),
    ("AWS_*",),
    (".aws", "$AWS_SHARED_CREDENTIALS_FILE", "$AWS_CONFIG_FILE", "$AWS_WEB_IDENTITY_TOKEN_FILE"),
)
_VERTEX = Needs(
    ("*aiplatform*.googleapis.com", "oauth2.googleapis.com", "sts.googleapis.com", "iamcredentials.googleapis.com"),
    ("GOOGLE_*", "CLOUDSDK_*"),
    (".config/gcloud", "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS"),
)
_AZURE = Needs(("*.azure.com", "login.microsoftonline.com"), ("AZURE_*",), (".azure", "$AZURE_CONFIG_DIR"))
_IS_ON = r"""["']?\s*[=:]\s*["']?(?:1|true)"""
_OPENAI = ("*.openai.com", "chatgpt.com", "*.chatgpt.com")
_ANTHROPIC = ("*.anthropic.com", "claude.ai", "*.claude.ai", "*.claude.com")
_GOOGLE = ("generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com")
_MAKERS = (
    *("OPENAI", "AZURE_OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE", "GOOGLE_GENERATIVE_AI", "DEEPSEEK", "MISTRAL"),
    *("OPENROUTER", "GROQ", "XAI", "TOGETHER", "FIREWORKS", "CEREBRAS", "MOONSHOT", "DASHSCOPE", "ZHIPU", "LLM"),
)
_ANY_MODEL = Needs(
    (
        *(*_OPENAI, *_ANTHROPIC, *_GOOGLE, "*.deepseek.com", "*.mistral.ai", "openrouter.ai", "api.groq.com"),
        *("api.x.ai", "api.together.xyz", "api.fireworks.ai", "api.cerebras.ai", "api.moonshot.ai", "api.z.ai"),
        *("dashscope*.aliyuncs.com", "open.bigmodel.cn", "*.openai.azure.com", "api.moonshot.cn", "localhost:11434"),
    ),
    (*(f"{maker}_API_KEY" for maker in _MAKERS), "ANTHROPIC_AUTH_TOKEN", "*_BASE_URL", "*_API_BASE"),
)
_NEEDS = {
    "codex": Needs(
        _OPENAI,
        ("OPENAI_*", "CODEX_*"),
        settings=("*.toml", ".env", "/etc/codex/*.toml"),
        clouds={"amazon-bedrock": _BEDROCK, r"""oss_provider|["']ollama["']""": Needs(("localhost:11434",), ())},
    ),
    "claude": Needs(
        _ANTHROPIC,
        ("ANTHROPIC_*", "CLAUDE_*"),
        ("Library/Keychains",),
        ("settings*.json", "/etc/claude-code/*.json", "/Library/Application Support/ClaudeCode/*.json"),
        {f"USE_BEDROCK{_IS_ON}": _BEDROCK, f"USE_VERTEX{_IS_ON}": _VERTEX, f"USE_FOUNDRY{_IS_ON}": _AZURE},
    ),
    "gemini": Needs(
        (*_GOOGLE, "www.googleapis.com", "accounts.google.com"),
        ("GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_*_BASE_URL"),
        settings=("settings.json", ".env", "/etc/gemini-cli/*.json"),
        clouds={f"USE_VERTEXAI{_IS_ON}|vertex-ai": _VERTEX},
    ),
    "opencode": Needs(
        (*_ANY_MODEL.addresses, "models.dev", "opencode.ai", "*.opencode.ai", "*.githubcopilot.com"),
        (*_ANY_MODEL.variables, "OPENCODE_*"),
        settings=("$XDG_CONFIG_HOME/opencode/*.json*", "$OPENCODE_CONFIG", "/etc/opencode/*.json*"),
        clouds={"amazon-bedrock": _BEDROCK, "google-vertex": _VERTEX, '"azure': _AZURE},
    ),
    "deepseek": Needs(("*.deepseek.com",), ("DEEPSEEK_*", "DSH_*"), settings=("*.yml", "settings.yaml", ".env")),
    "cursor": Needs(
        ("*.cursor.sh", "cursor.com", "*.cursor.com", "*.cursorapi.com"),
        ("CURSOR_*",),
        ("Library/Keychains",),
        ("mcp.json",),
    ),
}
_IN_A_PROJECT = ("settings*.json", "config.toml", "mcp.json", "opencode.json*")
_REFERENCE = re.compile(
    r"\$\{?(\w+)|\{env:(\w+)|(?:env_key|env_vars?|env_http_headers|KeyEnv)\W*[=:]((?:\s*\[[^]]*)?.*)"
)


class _Servers(msgspec.Struct, rename="camel"):
    """Claude Code's state file names many places, of which only these are settings."""

    mcp_servers: dict[str, object] = {}
    projects: dict[str, "_Servers"] = {}


class Admission:
    """An adapter from another package may have a `needs`. Without one it gets what the shell host gets."""

    def __init__(self, host: Host, assignment: Assignment) -> None:
        self._assignment, self._home = assignment, host.home(assignment.env)
        self._owners = {**assignment.withheld, **assignment.env}
        needs: Needs = getattr(host, "needs", None) or _NEEDS.get(host.name, _ANY_MODEL)
        own = (f"{name}={value}" for name, value in assignment.env.items() if is_named(name, needs.variables))
        self._settings = "\n".join([*own, assignment.model or "", *self._read(host, needs)])
        self._needs = [needs, *(cloud for sign, cloud in needs.clouds.items() if re.search(sign, self._settings))]

    def environment(self) -> dict[str, str]:
        """Of the withheld variables it gets back its own keys, and those that its settings refer to."""
        turn = self._assignment
        patterns = [pattern for needs in self._needs for pattern in needs.variables]
        patterns += re.findall(r"\w+", " ".join(map(" ".join, _REFERENCE.findall(self._settings))))
        own = {name: value for name, value in turn.withheld.items() if is_named(name, patterns)}
        return refusing_pushes({**turn.env, **own}, turn.workspace, turn.writable, turn.push_file)

    def through(self, wall: Wall) -> Wall:
        own = [self._path(path) for needs in self._needs for path in needs.paths]
        own += _folders_of(self._home) if self._home else ()
        shown = [real(path) for path in own if path]
        wall = replace(wall, credentials=tuple(path for path in wall.credentials if not within(path, *shown)))
        if not isinstance(wall.network, Reach):
            return wall
        return replace(wall, network=replace(wall.network, allowed=(*wall.network.allowed, *self._addresses())))

    def _addresses(self) -> Iterator[str]:
        yield from places_in(self._settings)
        for needs in self._needs:
            yield from needs.addresses
            named = (value for name, value in self._owners.items() if is_named(name, needs.variables))
            yield from network.addresses_in(" ".join(named))
        for arguments in re.findall(r"""args["']?\s*[=:]\s*\[([^]]*)""", self._settings):  # of a server's bridge
            yield from network.addresses_in(arguments)
        if address := self._assignment.relay.get(relay.ADDRESS):
            yield f"{network.LOOPBACK}:{address.removeprefix(relay.SCHEME)}"

    def _read(self, host: Host, needs: Needs) -> Iterator[str]:
        """The wall lets no turn change these, so none can open anything by them."""
        workspace = self._assignment.workspace
        for entry in host.project_settings:
            yield text_of(workspace / entry)
            yield from (text_of(file) for name in _IN_A_PROJECT for file in (workspace / entry).glob(name))
        if self._home is None:
            return
        for pattern in filter(None, (self._path(name, self._home.folder) for name in needs.settings)):
            yield from map(text_of, pattern.parent.glob(pattern.name))
        for file in self._home.shared:
            if state := parse(text_of(file.path), _Servers):
                here = (each for path, each in state.projects.items() if Path(path) == workspace)
                yield msgspec.json.encode([each.mcp_servers for each in (state, *here)]).decode()

    def _path(self, name: str, folder: Path | None = None) -> Path | None:
        if not name.startswith("$"):
            return (folder or user_home(self._owners)) / name
        variable, _, rest = name[1:].partition("/")
        start = str(config_home(self._owners)) if variable == "XDG_CONFIG_HOME" else self._owners.get(variable)
        return Path(start, rest) if start else None


def _folders_of(home: Home) -> list[Path]:
    return [home.folder, *(file.path for file in home.shared), *(home.state if isinstance(home, SpreadHome) else ())]
