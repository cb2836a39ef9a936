"""The commands that read a goal's log."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import asdict

from goalkeeper.api.reports import LogReading
from goalkeeper.cli.binding import Bound, binds
from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.verb import Verb
from goalkeeper.kernel.drift.measures import amount
from goalkeeper.kernel.words import listed
from goalkeeper.views.drift import DriftView
from goalkeeper.views.metrics import Metrics
from goalkeeper.views.records import EvidenceView, HistoryEntry, NoteView
from goalkeeper.views.words import counted, line

_COURSES = {True: "on course", False: "off course", None: "unknown"}


class ShowHistory(Verb):
    """List everything that happened, in order."""

    def execute(self) -> int:
        latest = None
        for entry in LogReading(self.session, self.ref).history():
            latest = entry.turn if entry.type == "attempt_started" else latest
            self.show(entry, _history_lines(entry, latest))
        return 0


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


def _history_lines(entry: HistoryEntry, latest: int | None) -> Iterator[Line]:
    """A line stands under the turn that started last, and names its own if turns run side by side."""
    stamp = f"{entry.seq:>5} {datetime.fromisoformat(entry.at).astimezone():%m-%d %H:%M:%S}  "
    inside_turn = entry.turn is not None and entry.type != "attempt_started"
    whose = f"turn {entry.turn}: " * (inside_turn and entry.turn != latest)
    for number, text in enumerate(entry.text):
        yield [Styled(" " * len(stamp) if number else stamp, "dim"), "  " * bool(inside_turn or number), whose + text]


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
