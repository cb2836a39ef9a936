"""What the pages' forms do. Each returns the key of the words that confirm it."""

from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

from goalkeeper.errors import BadInput
from goalkeeper.goalfile import units
from goalkeeper.kernel.spec import Budget
from goalkeeper.web.call import Call

T = TypeVar("T")

CONFIRMATIONS = {
    "approve": "Approved.",
    "drop": "Rejected.",
    "send_back": "Sent back.",
    "strike": "The requirement is struck.",
    "correct": "The requirement will be drafted again.",
    "defer": "Deferred.",
    "pause": "Paused.",
    "resume": "Resumed.",
    "budget": "The budget is changed.",
    "rollback": "Rolled back.",
    "note": "The next turn gets your note.",
    "admit": "Admitted.",
    "dismiss": "Dismissed.",
}


def steer(call: Call) -> str:
    goal, action = call.goal(), call.form.get("do", "")
    match action:
        case "pause":
            goal.pause()
        case "resume":
            goal.resume()
        case "budget":
            goal.set_budget(_limits(call), **_book(call))
        case "rollback":
            goal.rollback(_field(call, "to", "The turn", units.whole_number))
        case "note":
            goal.send_note(_note(call))
        case "admit":
            goal.admit(call.form.get("proposal", ""), serves=tuple(filter(None, call.form.getlist("serves"))))
        case "dismiss":
            goal.dismiss(call.form.get("proposal", ""))
        case _:
            raise _not_our_form()
    return action


def answer(call: Call) -> str:
    goal, gate, action = call.goal(), call.request.path_params["gate"], call.form.get("do", "")
    note, opened_at = _note(call), _opened_at(call)
    match action:
        case "approve":
            goal.answer(gate, approve=True, note=note, option=_option(call, gate), opened_at=opened_at)
        case "drop":
            goal.answer(gate, approve=False, note=note, on_reject="drop", opened_at=opened_at)
        case "send_back":
            goal.answer(gate, approve=False, note=note, on_reject="send_back", opened_at=opened_at)
        case "strike":
            goal.strike(gate, call.form.get("requirement", ""), opened_at=opened_at)
        case "correct":
            goal.correct(gate, call.form.get("requirement", ""), note, opened_at=opened_at)
        case "defer":
            goal.defer(gate, _field(call, "for", "The delay", units.duration_s), note=note, opened_at=opened_at)
        case _:
            raise _not_our_form()
    return action


def _limits(call: Call) -> Budget:
    def limit(name: str, parse: Callable[[object], T]) -> T | None:
        return _field(call, name, "The limit", parse) if call.form.get(name, "").strip() else None

    limits = Budget(
        limit("turns", units.count),
        limit("tokens", units.count),
        limit("usd", units.dollars),
        limit("time", units.duration_s),
    )
    if limits == Budget():
        raise BadInput("usage", "No limit was given.", "Fill in those that you want to change.")
    return limits


def _book(call: Call) -> dict[str, str]:
    of, _, name = call.form.get("book", "").partition(":")
    return {of: name} if of in ("todo", "agent") else {}


def _option(call: Call, gate: str) -> str | None:
    """The form sends its place in the list, since a browser would alter a text with line breaks."""
    options = next((each.options for each in call.goal().gates() if each.id == gate), ())
    chosen = {str(place): option for place, option in enumerate(options)}
    option = chosen.get(call.form.get("option", ""))
    if options and option is None and not _note(call).strip():
        raise BadInput("usage", "No answer was given.", "Choose one of the options.")
    return option


def _opened_at(call: Call) -> datetime:
    try:
        return units.instant(call.form.get("opened_at", ""))
    except ValueError:
        raise _not_our_form() from None


def _note(call: Call) -> str:
    return call.form.get("note", "").replace("\r\n", "\n")


def _field(call: Call, name: str, what: str, parse: Callable[[object], T]) -> T:
    text = call.form.get(name, "")
    try:
        return parse(text)
    except ValueError as expected:
        raise BadInput("usage", f"{what} {text[:40]!r} cannot be used.", f"Write {expected}.") from None


def _not_our_form() -> BadInput:
    return BadInput("bad_request", "This form is not complete.", "Load the page again.")
