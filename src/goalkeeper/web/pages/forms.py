"""What the pages' forms do. Each performs a declared operation, and its fields are named like the command's flags."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from hashlib import sha256
from typing import Any, NamedTuple

from msgspec import NODEFAULT

from goalkeeper.api.goal import GoalHandle
from goalkeeper.api.operation import DECLARED, FromText, Parameter, parts_of
from goalkeeper.api.starting import start_from_text
from goalkeeper.errors import BadInput
from goalkeeper.runner.settings import Settings
from goalkeeper.store.records import GoalRef
from goalkeeper.views.versions import RevisionView
from goalkeeper.web.call import Call
from goalkeeper.web.pages import running


class _Action(NamedTuple):
    function: Callable[..., Any]
    confirmation: str
    goes_on: bool = True  # the goal is run, if this took away what stopped it


# By the form's field `do`.
_ON_A_GOAL = {
    "pause": _Action(GoalHandle.pause, "Paused."),
    "resume": _Action(GoalHandle.resume, "Resumed."),
    "budget": _Action(GoalHandle.set_budget, "The budget is changed."),
    "rollback": _Action(GoalHandle.rollback, "Rolled back.", goes_on=False),  # the owner may want to look first
    "undo": _Action(GoalHandle.undo_turn, "That turn's changes are undone.", goes_on=False),
    "land": _Action(GoalHandle.land, "Landed what the branch holds, except where it would undo uncommitted work."),
    "note": _Action(GoalHandle.send_note, "The next turn gets your note."),
    "admit": _Action(GoalHandle.admit, "Admitted."),
    "dismiss": _Action(GoalHandle.dismiss, "Dismissed."),
    "cancel": _Action(GoalHandle.cancel, "Cancelled. The files are as they were left."),
    "verify": _Action(GoalHandle.verify, "The checks have run.", goes_on=False),
    "reopen": _Action(GoalHandle.reopen, "Reopened."),
    "pull_request": _Action(GoalHandle.open_pull_request, "The goal finishes as a pull request."),
}
_ON_A_GATE = {
    "approve": _Action(GoalHandle.approve, "Approved."),
    "answer": _Action(GoalHandle.approve, "Answered."),
    "drop": _Action(GoalHandle.reject, "Rejected."),
    "send_back": _Action(GoalHandle.reject, "Sent back."),
    "strike": _Action(GoalHandle.strike, "The requirement is struck."),
    "correct": _Action(GoalHandle.correct, "The requirement will be drafted again."),
    "defer": _Action(GoalHandle.defer, "Deferred.", goes_on=False),
}
CONFIRMATIONS = {name: action.confirmation for name, action in (_ON_A_GOAL | _ON_A_GATE).items()}
CONFIRMATIONS |= {"start": "Started.", "run": "Started.", "revise": "Revised."}
CONFIRMATIONS["again"] = "These words have a goal already. It goes on, with the agent and the budget that you gave."


def start(call: Call) -> tuple[GoalRef, str]:
    """Gives the goal, and the name of the confirmation that says whether it is new."""
    if not (project := call.form.get("project")):
        raise _not_our_form()
    session = call.session(project)
    session.require_checkout()
    known = {} if call.form.get("host") == "shell" else {"command": None}  # a hidden field is sent all the same
    earlier = session.refs()
    started: tuple[GoalRef, Settings] = _submitted(call, start_from_text, session, known)
    running.run(call, *started)
    return started[0], "again" if started[0] in earlier else "start"


def revise(call: Call) -> RevisionView:
    """It is a dry run, unless the consequences of this very text have been shown."""
    is_confirmed = call.form.get("do") == "revise" and call.form.get("shown") == digest_of_revision(call)
    with running.going_on(call):
        revision: RevisionView = _submitted(
            call, GoalHandle.revise_from_text, call.goal(), {"dry_run": not is_confirmed}
        )
    return revision


def digest_of_revision(call: Call) -> str:
    return sha256(call.form.get("file", "").encode()).hexdigest()


def steer(call: Call) -> None:
    form = call.form
    if form.get("do") == "run":
        running.run(call, call.ref)
        return
    if form.get("do") == "budget" and not any(
        form.get(name, "").strip() for name in ("turns", "tokens", "usd", "time")
    ):
        raise BadInput("usage", "No limit was given.", "Fill in those that you want to change.")
    of, _, name = form.get("book", "").partition(":")
    _perform(call, _ON_A_GOAL, {of: name} if of in ("todo", "agent") else {})


def answer(call: Call) -> None:
    gate, action = call.request.path_params["gate"], call.form.get("do")
    if not call.form.get("opened_at", "").strip():  # without it the answer could be to a gate that has changed
        raise _not_our_form()
    option = _option(call, gate) if action in ("approve", "answer") else None
    _perform(call, _ON_A_GATE, {"gate": gate, "option": option, "on_reject": action})


def _perform(call: Call, actions: dict[str, _Action], known: dict[str, object]) -> None:
    if (action := actions.get(call.form.get("do", ""))) is None:
        raise _not_our_form()
    with running.going_on(call) if action.goes_on else nullcontext():
        _submitted(call, action.function, call.goal(), known)


def _submitted(call: Call, function: Callable[..., Any], subject: object, known: Mapping[str, object]) -> Any:
    """Performs an operation with the form's fields, and with what is `known` in place of those of the same names."""
    operation = DECLARED[function]
    given = {each.name: _value(call, each) for each in operation.request if each.name not in known}
    return operation.perform(subject, {**given, **known})


def _value(call: Call, parameter: Parameter) -> object:
    field = parameter.flag.removeprefix("--").replace("-", "_")
    if parameter.default == ():
        return tuple(filter(None, call.form.getlist(field)))
    if bool in parts_of(parameter.annotation):
        return field in call.form
    text = call.form.get(field, "").replace("\r\n", "\n")
    if not text.strip() and parameter.default is not NODEFAULT:
        return parameter.default
    try:
        return written.parse(text) if (written := parameter.mark(FromText)) else text
    except ValueError as expected:
        raise BadInput("usage", f"The value {text[:40]!r} cannot be used.", f"Write {expected}.") from None


def _option(call: Call, gate: str) -> str | None:
    """The form sends the option's place in the list, since a browser would alter a text with line breaks."""
    options = next((each.options for each in call.goal().gates() if each.id == gate), ())
    option = {str(place): text for place, text in enumerate(options)}.get(call.form.get("option", ""))
    if options and option is None and not call.form.get("note", "").strip():
        raise BadInput("usage", "No answer was given.", "Choose one of the options.")
    return option


def _not_our_form() -> BadInput:
    return BadInput("bad_request", "This form is not complete.", "Load the page again.")
