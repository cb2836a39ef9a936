"""What an attached session's model and user are told."""

import os
import shlex
from pathlib import Path

from goalkeeper.api.quota import Advice
from goalkeeper.attached.protocol import HookReply
from goalkeeper.errors import GoalkeeperError
from goalkeeper.kernel.budget.books import accounts_of, lesser_books, own_book
from goalkeeper.kernel.gates.state import Answer
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.runner.attached.attachment import Binding
from goalkeeper.runner.attached.usage import METERED_HOSTS
from goalkeeper.runner.prompts import prompt
from goalkeeper.runner.prompts.tags import tagged
from goalkeeper.store.codec import digest
from goalkeeper.views.spending import doubling_flags

REPLY_BYTES = 9000  # the hosts cut a hook's text at 10,000
START_ONE = 'Start one in a terminal: goalkeeper start-goal --goal-text "OBJECTIVE" --check "COMMAND"'
NO_GOAL = f"This project has no goal yet. {START_ONE}"
WRAP_UP = "The budget is nearly used up. Wrap up: finish what you can, leave nothing broken, and write your result."
NATIVE_LOOP = "This session also has the host's own /goal loop, and two loops must not drive one goal: /goal clear"
_VERDICTS = {
    "progress": "made progress",
    "activity": "was kept, and nothing more passes",
    "idle": "changed nothing",
    "regressed": "broke what passed, or left the scope",
}


def to_both(text: str) -> HookReply:
    """Tell the model and the user that there is no work, and why."""
    return HookReply(f"Goalkeeper has given you no work. Tell the user this, and stop: {text}", f"Goalkeeper: {text}")


def refusal(error: GoalkeeperError, host: str) -> str:
    return str(error).replace("Name one with -g:", f"Type {_skill(host)} and one of:")


def attached(binding: Binding) -> str:
    held = "inside the wall" if binding.wall == "enforced" else "by hooks, which guard against accident, not intent"
    stop = f"To let go: {_skill(binding.host)} stop"
    return f"Goalkeeper: attached to goal {binding.goal} {held}.{unmetered(binding.host)} {stop}"


def unmetered(host: str) -> str:
    return "" if host in METERED_HOSTS else f" An attached {host} session is not metered: only turns and time count."


def begun(binding: Binding) -> str:
    turn = binding.turn
    return f"Goalkeeper: turn {turn.number} of goal {binding.goal} works on {turn.todo}." if turn else ""


def let_go(binding: Binding) -> str:
    return f"This session has let go of goal {binding.goal}. Its work and what it spent are kept."


def outcome(goal: Goal, number: int) -> str:
    recap = next((recap for recap in goal.reports.recent if recap.number == number), None)
    if recap is None:
        return ""
    refused = " Its `complete` was refused." if recap.outcome == "complete" and not recap.closed else ""
    return f"Turn {number} {_VERDICTS.get(recap.grade, recap.grade)}.{refused}"


def resting(goal: Goal, advice: Advice, binding: Binding) -> str:
    """Say why there is no next turn, and what to type."""
    if goal.finished:
        known = f" ({goal.closing.assurance})" if goal.closing.assurance else ""
        return f"Goal {goal.id} is {goal.lifecycle}{known}. {advice.reason}"
    g, then = f"-g {shlex.quote(goal.id)}", "Then tell the agent to go on."
    if advice.state == "paused":
        step = f"In a terminal: `goalkeeper goal resume {g}`. {then}"
    elif advice.state == "out_of_budget":
        step = f"To raise it, in a terminal: `{_raising(goal, advice, binding, g)}`. {then}"
    elif advice.state == "needs_owner" and goal.open_gates:
        step = f"Answer in a terminal: `goalkeeper gate approve {goal.open_gates[0].id} {g}`, or `reject`. {then}"
    elif advice.next_check_at:
        step = f"Tell the agent to go on after {advice.next_check_at.astimezone():%a %H:%M}, or use `goalkeeper run`."
    else:
        step = f"In a terminal: `goalkeeper run --once {g}`. {then}"
    return f"Goal {goal.id} cannot go on here. {advice.reason} {step}"


def _raising(goal: Goal, advice: Advice, binding: Binding, g: str) -> str:
    lesser = lesser_books(goal, advice.todo, accounts_of(goal, "work", binding.host)) if advice.todo else ()
    book = next((book for book in (own_book(goal), *lesser) if book.reached), None)
    # With none it is a goal above, whose own figures the status has.
    return f"goalkeeper goal budget {doubling_flags(book)} {g}" if book else f"goalkeeper status {g}"


def must_stop(failure: Failure) -> str:
    return f"Goalkeeper has ended this turn: {failure.detail}. No more tools will run. Stop now, with a short summary."


def brief(text: str, binding: Binding) -> str:
    """A driven turn's prompt, with paths in place of the variables that a running host cannot be given."""
    for name in binding.notes_told:
        note = name.partition(" ")[2]
        text = text.replace(f"New: {tagged('note', note)}", f"You were already given: {tagged('note', note)}")
    result = (
        prompt.RESULT.replace("the file named in $GOALKEEPER_RESULT", str(binding.result_file))
        .replace("the file named in $GOALKEEPER_NOTES", str(binding.notes_file))
        .replace("$GOALKEEPER_NEWS says so", "you are told")
    )
    return f"{text}\n{result}\n\nWhen you stop, the checks run, and you are told what is next."


def reminder(goal: Goal, binding: Binding) -> str:
    if binding.turn is None:
        return "\n".join(["The goal that Goalkeeper keeps:", *prompt.the_goal(goal)])
    result = f'Before you stop, write {{"outcome": "progress" or "complete", "summary": "…"}} to {binding.result_file}'
    return f"{prompt.reminder(goal, goal.todos[binding.turn.todo])}\n{result}"


def name_of(answer: Answer) -> str:
    return f"{digest(f'{answer.after_start} {answer.question}'.encode(errors='replace'))[:8]} {answer.note}"


def said(answer: Answer) -> str:
    if answer.question is None:
        return f"The owner sends a note: {tagged('note', answer.note)}"
    verdict = "approved" if answer.approved else "rejected"
    return f"The owner {verdict} {tagged('question', answer.question)} {tagged('answer', answer.note)}"


def fitted(reply: HookReply, binding: Binding) -> HookReply:
    return reply._replace(context=_fitted(reply.context, binding), go_on=_fitted(reply.go_on, binding))


def _fitted(text: str, binding: Binding) -> str:
    """Fit text into a hook's reply. What a host would cut goes to a file, whole."""
    content = text.encode(errors="replace")
    if len(content) <= REPLY_BYTES:
        return content.decode()
    file = Path(binding.exchange, f"brief-{os.urandom(4).hex()}.md")
    with file.open("xb") as opened:  # never through a link that the agent left
        opened.write(content)
    opening = f"This is only the start of Goalkeeper's message. First read all of it in {file}\n\n"
    return opening + content[: REPLY_BYTES - len(opening.encode())].decode(errors="ignore")


def _skill(host: str) -> str:
    return "$goalkeeper" if host == "codex" else "/goalkeeper"
