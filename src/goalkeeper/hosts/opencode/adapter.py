"""OpenCode, through `opencode run --format json`."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from goalkeeper.errors import BadInput
from goalkeeper.hosts import tools
from goalkeeper.hosts.base import JUDGE_INSTRUCTIONS, Abilities, Assignment, Follower, Home, Launch
from goalkeeper.hosts.metering import PLUGINS, Meter, PluginLog, prepare_plugin
from goalkeeper.hosts.opencode import events as opencode_events
from goalkeeper.hosts.records import parse
from goalkeeper.hosts.spread_home import SpreadHome
from goalkeeper.hosts.streaming import CHECKS_TIMEOUT_MS, StreamHost
from goalkeeper.sandbox.capture import Capture
from goalkeeper.sandbox.places import setting, user_home

_INLINE = "OPENCODE_CONFIG_CONTENT"
_READER = "goalkeeper-reader"
_READING = ("read", "grep", "glob", "list", "external_directory")


class _Extended(msgspec.Struct):
    """The parts of the user's inline configuration that a turn adds to."""

    plugin: list[object] = []
    mcp: dict[str, object] = {}
    agent: dict[str, object] = {}


class OpenCode(StreamHost):
    name = program = "opencode"
    install = "npm install -g opencode-ai"
    abilities = Abilities(resumes=True, meters_mid_turn=True, hooks=True, steering=True)
    meters_usd = True
    project_settings = (".opencode", "opencode.json", "opencode.jsonc")

    def require(self, env: Mapping[str, str], workspace: Path, command: str | None) -> None:
        super().require(env, workspace, command)
        _inline_config(env)

    def replay(self, assignment: Assignment, session: str | None, meter: Meter) -> None:
        PluginLog(assignment, meter).finish()

    def home(self, env: Mapping[str, str]) -> Home:
        def folder(kind: str, default: str) -> Path:
            return setting(env, f"XDG_{kind}_HOME", user_home(env) / default) / "opencode"

        cache = folder("CACHE", ".cache")
        return SpreadHome(
            folder("DATA", ".local/share"),
            settings=("bin",),
            blanks={"snapshot": None},  # git directories, whose settings run code
            state=(folder("STATE", ".local/state"),),
            growing=(folder("CONFIG", ".config"), cache, cache / "bin", cache / "packages"),
        )

    def launch(self, assignment: Assignment, scratch: Path) -> Launch:
        config, extended = _inline_config(assignment.env)
        # With a title it makes no request for one.
        argv = [self.program, "run", "--format=json", "--auto", f"--title=Goalkeeper: {assignment.goal}"]
        argv.append(f"--dir={assignment.workspace}")
        extended.plugin.append((PLUGINS / "opencode.mjs").as_uri())
        if reader := _reader(assignment):
            extended.agent[_READER] = {"mode": "primary", **reader}
            argv.append(f"--agent={_READER}")
        if assignment.relay:
            server = {"type": "local", "command": tools.COMMAND, "timeout": CHECKS_TIMEOUT_MS}
            extended.mcp[tools.NAME] = server | {"environment": tools.server_variables(assignment)}
        if assignment.model:
            argv.append(f"--model={assignment.model}")
        if assignment.session:
            argv.append(f"--session={assignment.session}")
        config |= msgspec.structs.asdict(extended) | {"snapshot": False, "autoupdate": False}
        env = {**assignment.env, **prepare_plugin(assignment), _INLINE: msgspec.json.encode(config).decode()}
        return Launch(tuple(argv), env)

    def follow(self, assignment: Assignment, log: Capture) -> Follower:
        return opencode_events.Follower(assignment, log)

    def describe(self, line: str) -> str | None:
        return opencode_events.describe(line)


def _reader(assignment: Assignment) -> dict[str, object] | None:
    if assignment.has_no_tools:
        return {"prompt": JUDGE_INSTRUCTIONS, "permission": {"*": "deny"}}
    if assignment.reads_only and assignment.level != "enforced":
        return {"permission": {"*": "deny", **dict.fromkeys(_READING, "allow")}}
    return None


def _inline_config(env: Mapping[str, str]) -> tuple[dict[str, object], _Extended]:
    text = env.get(_INLINE) or "{}"
    config, extended = parse(text, dict[str, object]), parse(text, _Extended)
    if config is None or extended is None:
        raise BadInput(
            "host_settings",
            f"{_INLINE} is not a plain JSON configuration, so Goalkeeper cannot add its own settings to it.",
            "Mend it, or move it to a file and name that in OPENCODE_CONFIG.",
        )
    return config, extended
