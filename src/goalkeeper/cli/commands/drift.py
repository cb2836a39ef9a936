"""`goalkeeper drift`."""

from collections.abc import Iterator

from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.verb import Verb
from goalkeeper.kernel.drift.measures import amount
from goalkeeper.kernel.words import listed
from goalkeeper.views.drift import DriftView
from goalkeeper.views.words import counted, line

_COURSES = {True: "on course", False: "off course", None: "unknown"}


class ShowDrift(Verb):
    def execute(self) -> int:
        view = self.goal.drift()
        self.show(view, _screen(view, f" -g {view.goal}" if self.args.goal_id else ""))
        return 0


def _screen(view: DriftView, selector: str) -> Iterator[Line]:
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
