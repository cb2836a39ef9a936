"""A gate as the owner reads it, and asking it at the terminal."""

import sys
from collections.abc import Iterator

from goalkeeper.cli import questions
from goalkeeper.cli.output import Line, Styled, rendered
from goalkeeper.kernel.acceptance.approval import ChangeRequirement
from goalkeeper.kernel.command import Command
from goalkeeper.kernel.gates.commands import AnswerGate, DeferGate
from goalkeeper.views.acceptance import as_text
from goalkeeper.views.todos import GateView
from goalkeeper.views.words import moment, visible

_STATES = {"open": "open", "pending": "opens when the work before it is done", "deferred": "deferred"}
DEFERRAL_S = 86_400


def card(gate: GateView, *, whole: bool = False) -> Iterator[Line]:
    later = "no work" if gate.optional else "completion and actions" if gate.acceptance else "completion"
    blocked = ", ".join(gate.blocks[:8]) or ("the whole goal" if gate.holds_work else later)
    yield [
        Styled(gate.id, "bold"),
        f" ({_STATES[gate.state]}; blocks {blocked})",
    ]
    yield from (f"  {text}" for text in gate.question.splitlines())
    if gate.acceptance:
        context = visible(as_text(gate.acceptance, whole=True)) if whole else gate.context
        yield from ["", *(_coloured(f"  {text}".rstrip()) for text in context.splitlines()), ""]
    else:
        yield from (f"  {text}" for text in gate.context.splitlines())
    details = {
        "options": " | ".join(gate.options),
        "answered by": gate.probe or ", ".join(gate.approvers),
        "counts as rejected at": gate.deadline and moment(gate.deadline),
        "about tree": gate.tree and gate.tree[:10],
    }
    yield from (Styled(f"  {label}: {value}", "dim") for label, value in details.items() if value)


def ways_to_answer(gate: GateView) -> Iterator[Line]:
    if gate.probe or gate.state == "pending":
        return
    option = " --option OPTION" if gate.options and gate.kind == "declared" else ""
    words = [f"approve {gate.id}{option}", f'reject {gate.id} --note "what to change"']
    if drafted := gate.acceptance and gate.acceptance.requirements:
        words += [f"strike {gate.id} {drafted[0].id}", f'correct {gate.id} {drafted[0].id} --note "what it should be"']
    yield from (Styled(f"  goalkeeper gate {each}", "bold") for each in words)


def _coloured(text: str) -> Line:
    """Headings are indented by two, and the lines of a diff by eight."""
    if text[2:3].strip():
        return Styled(text, "bold")
    return Styled(text, {"+": "green", "-": "red"}.get(text[8:9], "")) if not text[:8].strip() else text


def _ask_about_acceptance(gate: GateView, drafted: tuple[str, ...]) -> Command | None:
    ways = {"a": "approve", "s": "send back"} | ({"t": "strike", "c": "correct"} if drafted else {})
    answer = _one_of(ways)
    if answer in ("a", "s"):
        note = "" if answer == "a" else questions.ask("What should change?")
        return AnswerGate(gate.id, answer == "a", note, opened_at=gate.opened_at)
    if answer is None:
        return None
    requirement = _choose(drafted) if drafted[1:] else drafted[0]
    return ChangeRequirement(
        gate.id, requirement, questions.ask("What should it be?") if answer == "c" else None, gate.opened_at
    )


def ask_inline(gate: GateView) -> Command | None:
    for line in card(gate):
        print(rendered(line, sys.stderr), file=sys.stderr)
    if gate.acceptance:
        return _ask_about_acceptance(gate, tuple(each.id for each in gate.acceptance.requirements))
    send_back = {"s": "send back"} if gate.kind == "declared" and gate.blocks else {}
    answer = _one_of({"a": "approve", "r": "reject", **send_back, "d": "defer a day"})
    if answer is None:
        return None
    if answer == "d":
        return DeferGate(gate.id, DEFERRAL_S, opened_at=gate.opened_at)
    choice = _choose(gate.options) if answer == "a" and gate.options else None
    note = questions.ask("A note for the agent, or Enter:")
    return AnswerGate(gate.id, answer == "a", note, choice, "send_back" if answer == "s" else None, gate.opened_at)


def _one_of(ways: dict[str, str]) -> str | None:
    """The letter of the way that the owner names. Anything else asks again, so that `abort` approves nothing."""
    offered = ", ".join(words.replace(letter, f"[{letter}]", 1) for letter, words in ways.items())
    while answer := questions.ask(f"{offered}, or Enter to leave it:").lower():
        if answer in ways:
            return answer
        if named := [letter for letter, words in ways.items() if words.startswith(answer)]:
            return named[0]
    return None


def _choose(options: tuple[str, ...]) -> str:
    numbered = {str(number): option for number, option in enumerate(options, 1)}
    while True:
        answer = questions.ask(", ".join(f"{number}: {option}" for number, option in numbered.items()) + "?")
        if answer in numbered or answer in options:
            return numbered.get(answer, answer)
