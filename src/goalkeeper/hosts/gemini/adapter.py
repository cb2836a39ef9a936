"""Google's Gemini CLI, through `gemini --output-format stream-json`."""

from collections.abc import Mapping
from pathlib import Path

from goalkeeper.hosts.base import JUDGE_INSTRUCTIONS, Abilities, Assignment, Follower, Home, Launch
from goalkeeper.hosts.gemini import events as gemini_events
from goalkeeper.hosts.gemini.chats import Chats, folder_of
from goalkeeper.hosts.metering import Meter
from goalkeeper.hosts.streaming import StreamHost
from goalkeeper.sandbox.capture import Capture

# Its plan mode holds no reader: without a terminal the model may leave it, and then everything is allowed.
_ONLY = """
[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = {tools}
decision = "allow"
priority = 999
"""
_READING = ["read_file", "read_many_files", "list_directory", "grep_search", "glob"]
_JUDGING = ["list_directory"]  # with none at all it sends an empty declaration, which a server may refuse


class Gemini(StreamHost):
    name = program = "gemini"
    install = "npm install -g @google/gemini-cli"
    # It takes hooks and MCP servers only from the user's, the project's or root's own files.
    abilities = Abilities(resumes=True, meters_mid_turn=True)
    meters_usd = True
    fast_model = "flash"
    project_settings = (".gemini",)

    def replay(self, assignment: Assignment, session: str | None, meter: Meter) -> None:
        if session := session or assignment.session:
            Chats(folder_of(assignment.env), session, assignment.started_at, meter).read()

    def home(self, env: Mapping[str, str]) -> Home:
        return Home(
            folder_of(env),
            settings=("*.md", "GEMINI.md", ".env", "trustedFolders.json", "trusted_hooks.json", "acknowledgments"),
            blanks={
                "settings.json": "{}\n",
                **dict.fromkeys(("agents", "commands", "extensions", "hooks", "policies", "skills")),
            },
            private=("tmp/bin", "history"),  # programs that it fetched, and git directories
        )

    def launch(self, assignment: Assignment, scratch: Path) -> Launch:
        env = dict(assignment.env)
        argv = [self.program, "--output-format=stream-json", "--skip-trust"]
        argv.append(f"--include-directories={assignment.exchange}")  # or its file tools refuse the result file
        if assignment.level == "enforced":
            env["GEMINI_SANDBOX"] = "false"  # a container cannot be started from inside the wall
        if assignment.has_no_tools or (assignment.reads_only and assignment.level != "enforced"):
            tools = _JUDGING if assignment.has_no_tools else _READING
            (policy := scratch / "reader.toml").write_text(_ONLY.format(tools=tools))
            argv += ["--approval-mode=default", f"--policy={policy}"]
        else:
            argv.append("--approval-mode=yolo")
        model = assignment.model
        if assignment.has_no_tools:
            (instructions := scratch / "instructions.md").write_text(JUDGE_INSTRUCTIONS)
            env["GEMINI_SYSTEM_MD"] = str(instructions)
            model = model or self.fast_model
        if model:
            argv.append(f"--model={model}")
        if assignment.session:
            argv.append(f"--resume={assignment.session}")
        return Launch(tuple(argv), env)

    def follow(self, assignment: Assignment, log: Capture) -> Follower:
        return gemini_events.Follower(assignment, log)

    def describe(self, line: str) -> str | None:
        return gemini_events.describe(line)
