"""The commands that only read."""

import argparse
from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import asdict

from goalkeeper.api.overview import attention_queue
from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.status_screen import headline, monitor_line, screen
from goalkeeper.cli.verb import Verb
from goalkeeper.errors import BadInput
from goalkeeper.kernel.words import listed
from goalkeeper.views.history import HistoryEntry
from goalkeeper.views.status import Status, by_urgency
from goalkeeper.views.words import line

GOALS_SHOWN = 7
_PARTS = {
    "prompt": "what the agent was told",
    "log": "what the agent did",
    "raw-log": "what the host printed",
    "diff": "what the turn changed, as a patch",
    "proposal": "its edit to the tests of the proof, which was undone, as a patch",
    "checks": "what the checks printed",
}


class ShowStatus(Verb):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--all", action="store_true", help="the unfinished goals of every project")

    def execute(self) -> int:
        if self.args.all:
            queue = attention_queue(self.session)
            self.show(queue, _overview(queue, with_project=True) if queue else ["No goal is unfinished."])
            return 0
        try:
            status = self.goal.status()
        except BadInput as error:
            if error.code not in ("which_goal", "no_goal") or self.args.goal_id:
                raise
            statuses = [goal.status() for goal in self.project.goals()]
            self.show(statuses, _overview(by_urgency(statuses[::-1])) if statuses else [error.message, error.hint])
        else:
            self.show(status, screen(status))
        return 0


class ShowHistory(Verb):
    def execute(self) -> int:
        for entry in self.goal.history():
            self.show(entry, _history_lines(entry))
        return 0


class ShowTurn(Verb):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("number", type=int, nargs="?", help="default: the latest")
        parts = parser.add_mutually_exclusive_group()
        for part, purpose in _PARTS.items():
            parts.add_argument(f"--{part}", dest="part", action="store_const", const=part, help=purpose)

    def execute(self) -> int:
        turn = self.goal.turn(self.args.number)
        if self.args.part is None:
            more = f"More: goalkeeper turn {turn.turn} " + " | ".join(f"--{part}" for part in _PARTS)
            changed = listed(turn.files, 12) or turn.diff.strip() or "nothing"  # the diff says if it was pruned
            self.show(turn, [*turn.story, f"changed: {changed}", Styled(more, "dim")])
            return 0
        parts = {
            "prompt": turn.attempts[-1].prompt,
            "log": _joined({f"attempt {attempt.attempt}": attempt.log for attempt in turn.attempts}),
            "raw-log": _joined({f"attempt {attempt.attempt}": attempt.raw_log for attempt in turn.attempts}),
            "diff": turn.diff,
            "proposal": turn.proposal,
            "checks": _joined(turn.outputs),
        }
        self.output.show_verbatim(turn, parts[self.args.part])
        return 0


class ShowMonitors(Verb):
    def execute(self) -> int:
        monitors = self.goal.monitors()
        self.show(monitors, map(monitor_line, monitors) if monitors else ["This goal has no monitor."])
        return 0


class ShowMetrics(Verb):
    def execute(self) -> int:
        metrics = self.goal.metrics()
        figures = ((name.replace("_", " "), value) for name, value in asdict(metrics).items() if name != "goal")
        self.show(metrics, (f"{name:<22}{'-' if value is None else format(value, ',.6g')}" for name, value in figures))
        return 0


class ShowPins(Verb):
    def execute(self) -> int:
        pins = self.goal.pins()
        self.show(pins, (f"{check}\t{path}" for check, paths in pins.items() for path in paths))
        return 0


class RefreshState(Verb):
    def execute(self) -> int:
        path = self.goal.refresh_state()
        self.show({"path": str(path)}, [f"Wrote {path}. Git ignores it, and runs keep it current."])
        return 0


def _overview(statuses: list[Status], *, with_project: bool = False) -> Iterator[Line]:
    for status in statuses[:GOALS_SHOWN]:
        yield [*headline(status), Styled(f"  {status.project}" * with_project, "dim")]
        yield f"  {line(status.gates[0].question if status.gates else status.reason, 96)}"
        if status.next:
            yield Styled(f"  {status.next[0]}", "bold")
    hidden = f"{len(statuses) - GOALS_SHOWN} more are in --json. " if len(statuses) > GOALS_SHOWN else ""
    yield Styled(f"{hidden}For one goal: goalkeeper status -g ID", "dim")


def _history_lines(entry: HistoryEntry) -> Iterator[Line]:
    stamp = f"{entry.seq:>5} {datetime.fromisoformat(entry.at).astimezone():%m-%d %H:%M:%S}  "
    inside_turn = entry.turn is not None and entry.type != "attempt_started"
    for number, text in enumerate(entry.text):
        yield [Styled(" " * len(stamp) if number else stamp, "dim"), "  " * bool(inside_turn or number), text]


def _joined(texts: dict[str, str]) -> str:
    if len(texts) == 1:
        return next(iter(texts.values()))
    return "".join(f"=== {title} ===\n{text.rstrip()}\n" for title, text in texts.items())
