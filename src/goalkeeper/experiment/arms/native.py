"""The host's own goal loop. Its goal has no budget, and it is metered and stopped like any other start of that host."""

import sys
from pathlib import Path

import msgspec
from msgspec.structs import replace

from goalkeeper.experiment.arms.simple import DONE
from goalkeeper.experiment.arms.trial import Trial
from goalkeeper.hosts.base import Assignment, Launch
from goalkeeper.hosts.claude.adapter import Claude
from goalkeeper.hosts.codex.adapter import Codex
from goalkeeper.hosts.records import Tail

NATIVE_HOSTS = ("codex", "claude")
_LONGEST_GOAL = 3900  # both take 4,000 characters
_CLIENT = Path(__file__).with_name("codex_client.py")


def native(trial: Trial) -> bool:
    goal = trial.task.objective
    if len(goal) > _LONGEST_GOAL:
        (trial.lab.workspace / "TASK.md").write_text(goal, encoding="utf-8")
        goal = "Read TASK.md, and complete the task that it describes."
    if trial.plan.host == "codex":
        return trial.start_host(goal, _CodexGoal()).answer == DONE
    session = trial.start_host(f"/goal {goal}").progress.session
    return any(map(_goal_was_met, Claude().home(trial.env).folder.glob(f"projects/*/{session}.jsonl")))


class _CodexGoal(Codex):
    def launch(self, assignment: Assignment, scratch: Path) -> Launch:
        """Start the app server with the settings and hooks of `codex exec`, less the one that switches goals off."""
        usual = super().launch(assignment, scratch)
        options = [word for word in usual.argv if word.startswith("--config=") and "features.goals" not in word]
        server = (self.name, "app-server", *options, "--config=features.goals=true")
        return replace(usual, argv=(sys.executable, "-I", "-S", str(_CLIENT), DONE, assignment.model or "", *server))


class _Attachment(msgspec.Struct):
    type: str = ""
    met: bool = False
    sentinel: bool = False  # the goal was set or cleared, not judged


class _Entry(msgspec.Struct):
    attachment: _Attachment


def _goal_was_met(transcript: Path) -> bool:
    entries: list[_Entry] = []
    Tail(transcript, _Entry, entries.append).finish()
    statuses = [entry.attachment for entry in entries if entry.attachment.type == "goal_status"]
    return any(status.met and not status.sentinel for status in statuses)
