"""What a goal has to tell its owner in a chat, and what their presses and replies mean."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.gates.commands import AnswerGate
from goalkeeper.kernel.gates.needs import needs_of
from goalkeeper.kernel.gates.state import Gate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.should_run import should_run
from goalkeeper.kernel.words import listed
from goalkeeper.providers.chat.base import Button, Card
from goalkeeper.views.spending import limits_of, spent_line, spent_of
from goalkeeper.views.todos import gate_view
from goalkeeper.views.words import counted, line

LABEL_CHARACTERS = 36
MOST_OPTIONS = 20
_ANSWERED_IN_WORDS = ("ask", "blocked", "stall")
_WHAT_A_NO_DOES = {"goes on": "Reject", "drops": "Reject, and drop the work", "pauses": "Reject, and pause"}


class Notice(NamedTuple):
    id: str  # another one each time that there is something new to tell
    gate: Gate | None = None


def notices_of(goal: Goal, now: datetime) -> Iterator[Notice]:
    if goal.lifecycle == "complete":
        yield Notice(f"complete {goal.version} {goal.closing.tree}")
    gates = {f"{gate.id}@{gate.opened_at}": gate for gate in goal.open_gates}
    yield from (Notice(f"{need.id} {goal.version}", gates.get(need.id)) for need in needs_of(goal, now))


def card_for(goal: Goal, notice: Notice, project: str, now: datetime, read: Callable[[BlobId], str]) -> Card:
    name = f"Goal {goal.id} in {line(project, 60)}"
    spent = f"Spent: {spent_line(spent_of(goal.charged), limits_of(goal))}."
    if gate := notice.gate:
        options = [f"{number}. {option}" for number, option in enumerate(gate.options, 1)]
        body = "\n\n".join(filter(None, [gate.question, "\n".join(options), gate_view(gate, read).context]))
        how = "Reply to answer." if is_answered_in_words(gate) else "To add a note, reply before you press."
        return Card(f"{name}: {gate.rules.reason}.", body, f"{spent} {how}", tuple(_buttons(gate)))
    reason, changed = should_run(goal, now).reason, goal.closing.changed
    if goal.lifecycle != "complete":
        return Card(f"{name} has stopped.", reason, f"{spent} To raise it: goalkeeper goal budget -g {goal.id}")
    files = f"\nIt changed {counted(changed.count, 'file')}: {listed(changed.sample, 12, of=changed.count)}."
    return Card(f"{name} is complete: {goal.closing.assurance}.", reason + files * bool(changed.count), spent)


def is_answered_in_words(gate: Gate) -> bool:
    return gate.kind in _ANSWERED_IN_WORDS


def answer_to(gate: Gate, button: str, note: str) -> AnswerGate | None:
    """None for a button that the card does not have. A reply with no button is a yes."""
    choices = {f"option {place}": option for place, option in enumerate(gate.options)}
    if button and button not in (each.data for each in _buttons(gate)):
        return None
    return AnswerGate(gate.id, button != "reject", note, choices.get(button), opened_at=gate.opened_at)


def _buttons(gate: Gate) -> Iterator[Button]:
    for place, option in enumerate(gate.options[:MOST_OPTIONS]):
        yield Button(line(f"{place + 1}. {option}", LABEL_CHARACTERS), f"option {place}")
    if not gate.options:
        yield Button("Yes" if gate.kind == "ask" else "Approve", "approve")
    if gate.kind == "ask":
        yield Button("No", "reject")
    elif gate.rules.can_send_back and gate.on_reject == "send_back":
        yield Button("Reject, and send it back", "reject")
    else:
        yield Button(_WHAT_A_NO_DOES[gate.rules.no], "reject")
