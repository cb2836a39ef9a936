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
    blocked = "the whole goal" if blocked == "goal" else blocked  # the todo that stands for it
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
        "about": gate.tree and f"the files as they were when this was asked (git tree {gate.tree[:10]})",
    }
    yield from (Styled(f"  {label}: {value}", "dim") for label, value in details.items() if value)


def ways_to_answer(gate: GateView) -> Iterator[Line]:
    if gate.probe or gate.state == "pending":
        return
    answers = [" --option OPTION"] if gate.options and gate.kind in ("declared", "ask") else []
    answers += [' --note "your answer"'] * (gate.kind == "ask")
    words = [f"approve {gate.id}{answer}" for answer in answers or [""]]
    words += [f'reject {gate.id} --note "what to change"']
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
    answer, _ = _one_of(ways)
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
    answer, choice = _one_of({"a": "approve", "r": "reject", **send_back, "d": "defer a day"}, gate.options)
    if answer is None:
        return None
    if choice is not None:
        return AnswerGate(gate.id, True, choice=choice, opened_at=gate.opened_at)
    if answer == "d":
        return DeferGate(gate.id, DEFERRAL_S, opened_at=gate.opened_at)
    choice = _choose(gate.options) if answer == "a" and gate.options else None
    is_the_answer = gate.kind == "ask" and answer == "a" and choice is None
    note = questions.ask("Your answer, or Enter to give none:" if is_the_answer else "A note for the agent, or Enter:")
    return AnswerGate(gate.id, answer == "a", note, choice, "send_back" if answer == "s" else None, gate.opened_at)


def _one_of(ways: dict[str, str], options: tuple[str, ...] = ()) -> tuple[str | None, str | None]:
    """The letter of the way that the owner names, and the option if they typed one, which approves.

    Whatever has not exactly one meaning asks again, so that neither `abort` nor an option called `reject` approves.
    """
    offered = ", ".join(words.replace(letter, f"[{letter}]", 1) for letter, words in ways.items())
    while typed := questions.ask(f"{'Type an option, ' * bool(options)}{offered}, or Enter to leave it:"):
        answer = typed.lower()
        meanings: list[tuple[str, str | None]] = [("a", option) for option in options if option.lower() == answer]
        meanings += [(letter, None) for letter, words in ways.items() if answer in (letter, words.split()[0])]
        meanings = meanings or [(letter, None) for letter, words in ways.items() if words.startswith(answer)]
        if len(meanings) == 1:
            return meanings[0]
        ambiguous = "has more than one meaning here. To choose an option by its number, approve first."
        questions.tell(f"{typed!r} {ambiguous if meanings else 'is not one of the choices.'}")
    return None, None


def _choose(options: tuple[str, ...]) -> str:
    numbered = {str(number): option for number, option in enumerate(options, 1)}
    while True:
        answer = questions.ask(", ".join(f"{number}: {option}" for number, option in numbered.items()) + "?")
        if answer in numbered or answer in options:
            return numbered.get(answer, answer)
        questions.tell(f"{answer!r} is not one of the choices. Type its number.")
