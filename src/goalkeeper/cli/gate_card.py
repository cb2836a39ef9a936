"""A gate as the owner reads it, and asking it at the terminal."""

import sys
from collections.abc import Iterator

from goalkeeper.cli import questions
from goalkeeper.cli.output import Line, Styled, rendered
from goalkeeper.kernel.acceptance.approval import ChangeRequirement
from goalkeeper.kernel.command import Command
from goalkeeper.kernel.gates.commands import AnswerGate, DeferGate
from goalkeeper.views.todos import GateView
from goalkeeper.views.words import moment

_STATES = {"open": "open", "pending": "opens when the work before it is done", "deferred": "deferred"}
DEFERRAL_S = 86_400


def card(gate: GateView) -> Iterator[Line]:
    blocked = ", ".join(gate.blocks[:8]) or ("the whole goal" if gate.holds_work else "no work")
    yield [
        Styled(gate.id, "bold"),
        f" ({_STATES[gate.state]}; blocks {blocked})",
    ]
    yield from (f"  {text}" for text in gate.question.splitlines())
    if gate.acceptance:
        yield from ["", *(_coloured(f"  {text}".rstrip()) for text in gate.context.splitlines()), ""]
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
    """Of a question about acceptance, which has more than yes and no."""
    if gate.acceptance:
        words = [f"approve {gate.id}", f'reject {gate.id} --note "what to change"']
        if drafted := gate.acceptance.requirements:
            words += [
                f"strike {gate.id} {drafted[0].id}",
                f'correct {gate.id} {drafted[0].id} --note "what it should be"',
            ]
        yield from (Styled(f"  goalkeeper gate {each}", "bold") for each in words)


def _coloured(text: str) -> Line:
    """Headings are indented by two, and the lines of a diff by eight."""
    if text[2:3].strip():
        return Styled(text, "bold")
    return Styled(text, {"+": "green", "-": "red"}.get(text[8:9], "")) if not text[:8].strip() else text


def _ask_about_acceptance(gate: GateView, drafted: tuple[str, ...]) -> Command | None:
    changing = ", s[t]rike or [c]orrect a requirement" if drafted else ""
    answer = questions.ask(f"[a]pprove, [s]end back{changing}, or Enter to leave it:").lower()
    answer = "t" if answer.startswith("st") else answer[:1]
    if answer in ("a", "s", "r"):
        note = "" if answer == "a" else questions.ask("What should change?")
        return AnswerGate(gate.id, answer == "a", note, opened_at=gate.opened_at)
    if answer not in ("t", "c") or not drafted:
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
    send_back = ", [s]end back" if gate.kind == "declared" and gate.blocks else ""
    answer = questions.ask(f"[a]pprove, [r]eject{send_back}, [d]efer a day, or Enter to leave it:").lower()[:1]
    if answer == "d":
        return DeferGate(gate.id, DEFERRAL_S, opened_at=gate.opened_at)
    if answer not in ("a", "r", "s") or (answer == "s" and not send_back):
        return None
    choice = _choose(gate.options) if answer == "a" and gate.options else None
    note = questions.ask("A note for the agent, or Enter:")
    return AnswerGate(gate.id, answer == "a", note, choice, "send_back" if answer == "s" else None, gate.opened_at)


def _choose(options: tuple[str, ...]) -> str:
    numbered = {str(number): option for number, option in enumerate(options, 1)}
    while True:
        answer = questions.ask(", ".join(f"{number}: {option}" for number, option in numbered.items()) + "?")
        if answer in numbered or answer in options:
            return numbered.get(answer, answer)
