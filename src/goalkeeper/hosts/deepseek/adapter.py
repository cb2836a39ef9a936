"""DeepSeek Harness, through `dsh --profile headless --json`."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from goalkeeper.hosts import tools
from goalkeeper.hosts.base import JUDGE_INSTRUCTIONS, Abilities, Assignment, Follower, Home, Launch
from goalkeeper.hosts.deepseek import events as deepseek_events
from goalkeeper.hosts.metering import PLUGINS, Meter, PluginLog, prepare_plugin
from goalkeeper.hosts.spread_home import SpreadHome
from goalkeeper.hosts.streaming import CHECKS_TIMEOUT_MS, StreamHost
from goalkeeper.sandbox.capture import Capture
from goalkeeper.sandbox.places import user_home

# Its own goal loop, a mode that waits for a person, and a request that it would not report.
_NOT_DRIVEN = ("goal-round-driver", "tool-goal", "command-goal", "plan-mode", "session-title-llm")
_NOT_JUDGING = (
    *("tool-bash", "tool-jobs", "tool-fs", "tool-fs-search", "tool-skill", "tool-todo", "tool-web", "tool-workflow"),
    *("tool-subagent", "tool-subagent-fork", "tool-subagent-control", "tool-subagent-list-agents"),
    *("tool-working-directory", "agent-instructions"),
)


class DeepSeek(StreamHost):
    name = "deepseek"
    program = "dsh"
    install = "pip install --pre deepseek-harness-sdk"
    abilities = Abilities(resumes=True, meters_mid_turn=True, hooks=True, steering=True)
    meters_usd = True
    project_settings = (".dsh",)

    def version(self, env: Mapping[str, str]) -> str | None:
        return super().version(_with_home(env))

    def replay(self, assignment: Assignment, session: str | None, meter: Meter) -> None:
        PluginLog(assignment, meter).finish()

    def home(self, env: Mapping[str, str]) -> Home:
        folder = Path(_with_home(env)["DSH_HOME"])
        unpacked = Path(env.get("PKG_NATIVE_CACHE_PATH") or user_home(env) / ".cache") / "pkg"  # its own code
        return SpreadHome(
            folder,
            settings=("cordis*.yml", "cordis.patch.yml", "settings.yaml", ".env", "AGENTS.md", ".agent-presets"),
            blanks={"profiles": None, "skills": None},
            private=(str(unpacked),),
            copied=(folder / "profiles" / "headless",),
        )

    def launch(self, assignment: Assignment, scratch: Path) -> Launch:
        (patch := scratch / "patch.json").write_bytes(msgspec.json.encode(_patch(assignment)))
        argv = [self.program, "--profile", "headless", "--patch", str(patch), "--json"]
        if assignment.session:
            argv.append(f"--session-id={assignment.session}")
        holds_itself = assignment.reads_only and assignment.level != "enforced"
        mode = {"DSH_PERMISSION_MODE": "read-only" if holds_itself else "danger-full-access"}
        return Launch((*argv, "-"), _with_home(assignment.env) | prepare_plugin(assignment) | mode)

    def follow(self, assignment: Assignment, log: Capture) -> Follower:
        return deepseek_events.Follower(assignment, log)

    def describe(self, line: str) -> str | None:
        return deepseek_events.describe(line)


def _with_home(env: Mapping[str, str]) -> dict[str, str]:
    """The npm build has this default, and the Python one does not start without it."""
    return {**env, "DSH_HOME": env.get("DSH_HOME", "").strip() or str(user_home(env) / ".dsh")}


def _patch(assignment: Assignment) -> list[object]:
    """Changes to the user's profile, for this start only."""
    unwanted = (*_NOT_DRIVEN, *(_NOT_JUDGING if assignment.has_no_tools else ()))
    patch: list[object] = [{"id": plugin, "disabled": True} for plugin in unwanted]
    added: list[object] = [{"id": "goalkeeper", "name": (PLUGINS / "deepseek.mjs").as_uri()}]
    if assignment.relay:
        program, *arguments = tools.COMMAND
        server = {"serverName": tools.NAME, "transport": "stdio", "command": program, "args": arguments}
        config = {**server, "env": tools.server_variables(assignment), "toolCallTimeoutMs": CHECKS_TIMEOUT_MS}
        added.append({"id": "goalkeeper-tools", "name": "@deepseek-ai/dsh-mcp-client", "config": config})
    if assignment.has_no_tools:
        patch.append({"id": "system-prompt", "config": {"personaPrefix": JUDGE_INSTRUCTIONS}})
    if assignment.model:
        provider, _, model = assignment.model.partition("/")
        route = (provider, model) if model else ("deepseek-official", provider)
        patch.append({"id": "agent-default-model", "config": {"provider": route[0], "model": route[1]}})
    return [*patch, {"insert": added}]
