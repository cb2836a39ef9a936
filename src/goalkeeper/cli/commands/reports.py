"""The commands that read a goal's log."""

import argparse
from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import asdict

from goalkeeper.api.reports import GoalChange, LogReading
from goalkeeper.cli.binding import Bound, binds
from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.verb import Verb
from goalkeeper.kernel.drift.measures import amount
from goalkeeper.kernel.words import listed
from goalkeeper.views.drift import DriftView
from goalkeeper.views.metrics import Metrics
from goalkeeper.views.package import ReviewPackage
from goalkeeper.views.package_markdown import markdown
from goalkeeper.views.records import EvidenceView, HistoryEntry, NoteView
from goalkeeper.views.turn import TurnView
from goalkeeper.views.words import counted, line

_COURSES = {True: "on course", False: "off course", None: "unknown"}
_PARTS = {
    "prompt": "what the agent was told",
    "log": "what the agent did",
    "raw-log": "what the host printed",
    "diff": "what the turn changed, as a patch",
    "proposal": "its edit to the tests of the proof, which was undone, as a patch",
    "checks": "what the checks printed",
}


class ShowHistory(Verb):
    """List everything that happened, in order."""

    def execute(self) -> int:
        for entry in LogReading(self.session, self.ref).history():
            self.show(entry, _history_lines(entry))
        return 0


def _part_flags(parser: argparse.ArgumentParser) -> None:
    parts = parser.add_mutually_exclusive_group()
    for part, purpose in _PARTS.items():
        parts.add_argument(f"--{part}", dest="part", action="store_const", const=part, help=purpose)


@binds(LogReading.turn, flags=_part_flags)
def turn(cli: Bound, turn: TurnView) -> None:
    if cli.args.part is None:
        more = f"More: goalkeeper turn {turn.turn} " + " | ".join(f"--{part}" for part in _PARTS)
        changed = listed(turn.files, 12) or turn.diff.strip() or "nothing"  # the diff says if it was pruned
        cli.show(turn, [*turn.story, f"changed: {changed}", Styled(more, "dim")])
        return
    parts = {
        "prompt": turn.attempts[-1].prompt,
        "log": _joined({f"attempt {attempt.attempt}": attempt.log for attempt in turn.attempts}),
        "raw-log": _joined({f"attempt {attempt.attempt}": attempt.raw_log for attempt in turn.attempts}),
        "diff": turn.diff,
        "proposal": turn.proposal,
        "checks": _joined(turn.outputs),
    }
    cli.output.show_verbatim(turn, parts[cli.args.part])


@binds(LogReading.changes)
def diff(cli: Bound, change: GoalChange) -> None:
    if not change.files:
        cli.session.observer.notice("The goal has changed no file.")
    cli.output.show_verbatim(change, change.diff)


@binds(LogReading.review_package)
def review_package(cli: Bound, package: ReviewPackage) -> None:
    cli.output.show_verbatim(package, markdown(package))


@binds(LogReading.notes)
def progress(cli: Bound, notes: list[NoteView]) -> None:
    lines: list[Line] = [[Styled(f"turn {note.turn} {note.todo}  ", "dim"), note.marked] for note in notes]
    cli.show(notes, lines or ["The agent has left no note yet."])


@binds(LogReading.evidence)
def evidence(cli: Bound, evidence: list[EvidenceView]) -> None:
    cli.show(evidence, list(map(evidence_line, evidence)) or ["No evidence is attached."])


@binds(LogReading.pins)
def pins(cli: Bound, pins: dict[str, list[str]]) -> None:
    cli.show(pins, (f"{check}\t{path}" for check, paths in pins.items() for path in paths))


@binds(LogReading.metrics)
def metrics(cli: Bound, metrics: Metrics) -> None:
    figures = ((name.replace("_", " "), value) for name, value in asdict(metrics).items() if name != "goal")
    cli.show(metrics, (f"{name:<22}{'-' if value is None else format(value, ',.6g')}" for name, value in figures))


@binds(LogReading.drift)
def drift(cli: Bound, view: DriftView) -> None:
    cli.show(view, _drift_lines(view, f" -g {view.goal}" if cli.args.goal_id else ""))


def evidence_line(evidence: EvidenceView) -> Line:
    what = line(f"{evidence.kind}:{evidence.target} {evidence.detail}", 200)
    origin = f"  sha256 {evidence.sha256[:12]}, from {evidence.attached_by}"
    return [Styled(f"{evidence.requirement or evidence.todo}  ", "bold"), what, Styled(origin, "dim")]


def _history_lines(entry: HistoryEntry) -> Iterator[Line]:
    stamp = f"{entry.seq:>5} {datetime.fromisoformat(entry.at).astimezone():%m-%d %H:%M:%S}  "
    inside_turn = entry.turn is not None and entry.type != "attempt_started"
    for number, text in enumerate(entry.text):
        yield [Styled(" " * len(stamp) if number else stamp, "dim"), "  " * bool(inside_turn or number), text]


def _joined(texts: dict[str, str]) -> str:
    if len(texts) == 1:
        return next(iter(texts.values()))
    return "".join(f"=== {title} ===\n{text.rstrip()}\n" for title, text in texts.items())


def _drift_lines(view: DriftView, selector: str) -> Iterator[Line]:
    since = f"turn {view.since_turn}" if view.since_turn else "the start"
    yield [Styled(view.goal, "bold"), f", version {view.version}: {counted(view.turns, 'turn')} measured since {since}"]
    for each in view.measures:
        text = f"  {each.name:<15}{amount(each.name, each.value):>5}   limit {amount(each.name, each.limit)}"
        yield Styled(f"{text}   past the limit", "bold yellow") if each.past_limit else text
        if each.finding:
            yield Styled(f"    {line(each.finding, 200)}", "dim")
    waiting = sorted((each for each in view.requirements if not each.met), key=lambda each: each.last_served_turn or 0)
    served = [
        f"{each.id} ({f'last served in turn {each.last_served_turn}' if each.last_served_turn else 'not served'})"
        for each in waiting
    ]
    yield f"Unmet: {listed(served, 5) or 'nothing'}"
    yield (
        f"In all, {view.stray_lines:,} of {counted(view.lines, 'changed line')} and "
        f"{view.stray_tokens:,} of {counted(view.tokens, 'token')} served no requirement."
    )
    yield f"The agent planned {counted(view.steps_added, 'step')} and dropped {view.steps_dropped:,}."
    if reading := view.reading:
        yield f"A model's reading: {_COURSES[reading.on_course]}. {line(reading.reason, 200)}".rstrip()
    if view.gate:
        yield f"To carry on: goalkeeper gate approve {view.gate}{selector}"
        yield f"To pause:    goalkeeper gate reject {view.gate}{selector}"
    elif not view.opens_gate:
        yield "No gate opens, since the goal has `gate = false`."
