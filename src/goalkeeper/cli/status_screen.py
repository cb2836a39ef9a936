"""A goal's status on one screen, with what needs the owner first."""

import re
import shutil
import textwrap
from collections.abc import Sequence

from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.race_table import race_table
from goalkeeper.kernel.base import Assurance
from goalkeeper.kernel.turns.state import CUSTOM
from goalkeeper.kernel.words import listed
from goalkeeper.views.checks import CheckView, tests_passing
from goalkeeper.views.roles import RequirementView
from goalkeeper.views.spending import BookView, spent_line
from goalkeeper.views.status import PeriodView, Status, TurnSummary
from goalkeeper.views.todos import MonitorView
from goalkeeper.views.words import assured, cells, counted, fitted, line, marked, moment

SCREEN_LINES = 23
LABEL_WIDTH = 11
ASSURANCE_STYLES: dict[Assurance, str] = {
    "verified": "bold green",
    "approved": "bold blue",
    "judged": "cyan",
    "self-checked": "yellow",
    "reported": "dim",
}
_STATES = {
    "needs_owner": Styled("needs you", "bold yellow"),
    "out_of_budget": Styled("out of budget", "bold yellow"),
    "paused": Styled("paused", "bold yellow"),
}
_CHECK_MARKS = {
    "pass": Styled("pass ", "green"),
    "fail": Styled("FAIL ", "bold red"),
    "stale": Styled("stale", "yellow"),
}
_WALLS = {
    "enforced": " (in a sandbox)",
    "host": " (only the host's own sandbox)",
    "off": " (no sandbox, so an agent could cheat)",
}
_AT_THE_START = {"proof": "failed at the start", "guard": "passed at the start", "self-checked": "written by the agent"}
_GRADES = {
    "progress": "made progress",
    "activity": "only changed files",
    "idle": "nothing new",
    "regressed": "got worse",
}


def screen(status: Status, *, after_a_run: bool = False) -> list[Line]:
    """After a run it leaves out the objective and the turns, which the run has just told."""
    width = max(min(shutil.get_terminal_size((100, 24)).columns, 120), 50)
    room = width - LABEL_WIDTH
    reason = status.reason + (f" Next look: {moment(status.next_check_at)}." if status.next_check_at else "")
    if status.gates and status.state != "needs_owner":
        reason = f"Needs you: {status.gates[0].question}"
    lines: list[Line] = [headline(status), *_wrapped(reason, width, 4)]
    lines += [Styled(f"  {command}", "bold") for command in status.next]
    others = status.gates[1:]
    lines += ["", *_section("Gates", [fitted(f"{gate.id}: {gate.question}", room) for gate in others], 2, "gate list")]
    lines += _section("Objective", [] if after_a_run else [fitted(status.plan_title or status.objective, room)])
    lines += _section("Changed", [fitted(changed_files(status), room)] if status.changed_count else [])
    failing_first = sorted(status.checks, key=lambda check: check.state == "pass")
    lines += _section("Checks", [check_line(check, room) for check in failing_first], 4, "verify")
    judged = [each for each in status.requirements if each.judged_by != "checks"]
    lines += _section("Judged", [fitted(_judged(each), room) for each in judged], 3, "review-package")
    lines += _section("Todos", [_todos(status)] if sum(status.todos.values()) > 1 else [])
    left = [fitted(f"{item.text} ({item.reason})", room) for item in status.left_to_owner]
    lines += _section("For you", left, 3, "status --json")
    lines += _section("Working", [fitted(", ".join(status.working), room)] if status.working else [])
    lines += _section(
        "Monitors", [fitted(monitor_line(monitor), room) for monitor in status.monitors], 2, "monitor list"
    )
    lines += _section("Race", list(race_table(status.race)) if status.race else [], 5, "cost")
    lines += _section("Period", [_period(status.period)] if status.period else [])
    lines += _section("Branch", [status.branch] if status.branch else [])
    lines += _section("PR", [status.pull_request] if status.pull_request else [])
    branches = [fitted(book_line(book), room) for book in status.budgets]
    lines += _section("Spent", [spent_line(status.charged, status.budget), *branches], 4, "goal budget")
    lines += _section("Host", [f"{_hosts(status)} · wall: {status.wall}{_WALLS[status.wall]}"])
    lines += _section("Roles", [" · ".join(map(": ".join, status.roles.items()))] if status.roles else [])
    notes = [text for note in status.notes for text in _note(note, room)]
    lines += _section("Notes", notes, max(SCREEN_LINES - len(lines) - 1, 2), "status --json")
    recent = [] if after_a_run else status.recent[::-1][: max(min(SCREEN_LINES - len(lines), 3), 0)]
    turns = [f"turn {turn.turn} · {_how_it_went(turn)}" for turn in recent]
    return lines + _section("Turns", [fitted(text, room).rstrip(":") for text in turns])


def headline(status: Status) -> list[str | Styled]:
    state = _STATES.get(status.state, Styled(status.state, "bold"))
    parts: list[str | Styled] = [Styled(status.goal, "bold"), ": ", state]
    if status.assurance:
        parts += [", ", Styled(assured(status.assurance), ASSURANCE_STYLES[status.assurance])]
    return parts


def changed_files(status: Status) -> str:
    return f"{counted(status.changed_count, 'file')}: {listed(status.changed_files, 6, of=status.changed_count)}"


def standing(status: Status, details: Sequence[Line] = ()) -> list[Line]:
    """Where a goal stands after a change, in a few lines."""
    reason = f"{status.reason} Spent: {spent_line(status.charged, status.budget)}"
    return [headline(status), reason, *details, *(Styled(f"  {command}", "bold") for command in status.next)]


def check_line(check: CheckView, width: int) -> Line:
    if check.state == "stale" or check.shortened or (check.state == "fail" and not check.failed):
        detail = f"{check.reason} (judged by {check.judged_by})"
    elif check.value is not None:
        detail = f"its metric is {check.value:.10g}, and must be {check.aim}"
    elif check.hidden:
        detail = "hidden from the agent"
    elif check.judged_by == "exit code":
        detail = "judged by its exit code alone"
    else:
        detail = f"{tests_passing(check.passed, check.failed, check.skipped)} ({check.judged_by})"
    return [_CHECK_MARKS[check.state], " ", fitted(f"{check.id}: {detail}; {_AT_THE_START[check.role]}", width - 6)]


def book_line(book: BookView) -> str:
    return f"{book.of} {book.name}: {spent_line(book.spent, book.budget)}"


def monitor_line(monitor: MonitorView) -> str:
    ends = "a standing watch" if monitor.standing else f"until {moment(monitor.deadline)}" if monitor.deadline else None
    seen = f"unchanged {monitor.unchanged} times" if monitor.unchanged else None
    return f"{monitor.id}: " + ", ".join(filter(None, [monitor.state, ends, seen]))


def _hosts(status: Status) -> str:
    last = f"{status.last_host}, attached" if status.attached else status.last_host
    last = "a custom runner" if last == CUSTOM else last
    if status.host and last and status.host != status.last_host:
        return f"{status.host} · last turn: {last}"
    return last or status.host or "not chosen yet"


def _judged(requirement: RequirementView) -> str:
    state = assured(requirement.assurance) if requirement.assurance else "not shown yet"
    ruling = requirement.ruling
    said = f"{ruling.by} says {ruling.verdict}. {ruling.reason}" if ruling else f"left to the {requirement.judged_by}"
    return f"{requirement.id}: {state}; {said}"


def _how_it_went(turn: TurnSummary) -> str:
    if turn.refusal and turn.grade != "regressed":
        return turn.refusal
    what = _GRADES.get(turn.grade, turn.grade) if turn.kind in ("work", "replan") else turn.kind
    what = f"{what} ({turn.failure})" if turn.failure else what
    return f"{what}: {marked(turn.summary, turn.distortions)}"


def _period(period: PeriodView) -> str:
    last = f"; the last was {assured(period.last_assurance)}" if period.last_assurance else ""
    now = f"{period.number} is under way; " if period.running else ""
    return f"{now}the next is at {moment(period.next_at)}{last}"


def _todos(status: Status) -> str:
    names: dict[str, str] = {assurance: assured(assurance) for assurance in ASSURANCE_STYLES}
    return " · ".join(f"{count:,} {names.get(state, state)}" for state, count in status.todos.items())


def _section(label: str, rows: Sequence[Line], most: int = SCREEN_LINES, command: str = "") -> list[Line]:
    if len(rows) > most:
        rows = [*rows[: most - 1], Styled(f"and more: goalkeeper {command}", "dim")]
    labels = [label, *[""] * len(rows)]
    return [
        [Styled(label.ljust(LABEL_WIDTH), "dim"), *(row if isinstance(row, list) else [row])]
        for label, row in zip(labels, rows, strict=False)
    ]


def _note(note: str, width: int) -> list[str]:
    """A command at its end gets a line of its own, unbroken, so that it can be copied."""
    parts = re.fullmatch(r"(.*?:) ((?:goalkeeper|git) .*)", note)
    if parts is None or len(note) <= width:
        return _wrapped(note, width, 3)
    return [*_wrapped(parts[1], width, 2), f"  {parts[2]}"]


def _wrapped(text: str, width: int, most: int) -> list[str]:
    """`textwrap` counts characters, so each wide one is given a second while it is wrapped."""
    padded = "".join(c + "\0" * (cells(c) > 1) for c in line(text, 2000))
    rows = textwrap.wrap(padded, width - (not text.isascii()), max_lines=most, placeholder=" …", break_on_hyphens=False)
    return [row.replace("\0", "") for row in rows]
