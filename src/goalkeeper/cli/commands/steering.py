"""The commands that steer a goal: its limits, its todos, its gates, its proposals and the project's lessons."""

import argparse
from collections.abc import Iterator
from functools import partial

from goalkeeper.api import lessons
from goalkeeper.api.steering import QuotaView, Steering
from goalkeeper.cli.binding import Bound, binds, command_for
from goalkeeper.cli.gate_card import card, ways_to_answer
from goalkeeper.cli.output import Styled, table
from goalkeeper.cli.status_screen import ASSURANCE_STYLES, book_line, standing
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.lifecycle.events import GoalCompleted
from goalkeeper.runner.artifact_copies import with_copies
from goalkeeper.views.ideas import IdeaView, LessonView
from goalkeeper.views.todos import GateView, TodoView
from goalkeeper.views.words import assured, counted, duration, line, visible


def show_standing(cli: Bound, _: object) -> None:
    """Presents an operation that replies nothing of its own, by saying where the goal now stands."""
    status = cli.status()
    cli.show(status, standing(status))


pause = binds(Steering.pause)(show_standing)
resume = binds(Steering.resume)(show_standing)
cancel = binds(Steering.cancel, narrates=True, tells_itself=(Event,))(show_standing)


@binds(Steering.set_budget)
def budget(cli: Bound, _: None) -> None:
    status = cli.status()
    cli.show(status, standing(status, [f"  {book_line(book)}" for book in status.budgets]))


@binds(Steering.set_quota)
def quota(cli: Bound, quota: QuotaView) -> None:
    window = f"At most {counted(quota.turns, 'turn')} in any {duration(quota.per_s)}" if quota.turns else "No quota"
    cli.show(quota, [f"{window}, and a share of {quota.share:g}."])


@binds(Steering.send_note)
def note(cli: Bound, _: None) -> None:
    cli.show({"sent": True}, ["The next turn gets the note, once."])


def _show_todos(cli: Bound, todos: TodoView | list[TodoView]) -> None:
    cli.show(todos, table(map(_todo_row, todos if isinstance(todos, list) else [todos]), aligned=3))


class _Dropping(Bound):
    def execute(self) -> int:
        before = {todo.id for todo in self.subject.todos() if todo.state == "dropped"}
        self.perform()
        _show_todos(self, [todo for todo in self.subject.todos() if todo.state == "dropped" and todo.id not in before])
        return 0


list_todos = binds(Steering.todos)(_show_todos)
add_todo = binds(Steering.add_todo)(_show_todos)
edit_todo = binds(Steering.edit_todo)(_show_todos)
drop_todo = command_for(Steering.drop_todo, _Dropping)


def _full_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--full", action="store_true", help="show every test and diff, however long")


@binds(Steering.gates, flags=_full_flag)
def list_gates(cli: Bound, gates: list[GateView]) -> None:
    gates = [with_copies(cli.session, cli.ref, gate) for gate in gates]
    lines = [text for gate in gates for text in (*card(gate, whole=cli.args.full), *ways_to_answer(gate))]
    cli.show(gates, lines or ["No gate waits for you."])


@binds(Steering.add_gate)
def add_gate(cli: Bound, gate: GateView) -> None:
    cli.show(gate, card(gate))


@binds(Steering.approve, tells_itself=(GoalCompleted,))
def approve(cli: Bound, _: None) -> None:
    status = cli.status()
    cli.show(status, standing(status, status.notes if status.state == "complete" else []))


def _rejection_flags(parser: argparse.ArgumentParser) -> None:
    add = partial(parser.add_mutually_exclusive_group().add_argument, dest="on_reject", action="store_const")
    add("--drop", const="drop", help="drop the todos that it blocks")
    add("--send-back", const="send_back", help="have the work before it done again")


reject = binds(Steering.reject, flags=_rejection_flags)(show_standing)
strike = binds(Steering.strike)(show_standing)
correct = binds(Steering.correct, narrates=True)(show_standing)
defer = binds(Steering.defer, narrates=True)(show_standing)


@binds(Steering.proposals)
def list_proposals(cli: Bound, waiting: list[IdeaView]) -> None:
    rows: Iterator[list[str | Styled]] = (
        [Styled(each.id, "bold"), visible(each.text), Styled(f"({each.by}, turn {each.turn})", "dim")]
        for each in waiting
    )
    cli.show(waiting, table(rows, aligned=1) if waiting else ["No proposal waits for you."])


@binds(Steering.admit)
def admit(cli: Bound, _: None) -> None:
    name = cli.args.proposal
    effect = "goes into the prompts of this project" if name.startswith("lesson-") else "is a todo now"
    cli.show(cli.subject.proposals(), [f"Admitted {name}: it {effect}."])


@binds(Steering.dismiss)
def dismiss(cli: Bound, _: None) -> None:
    cli.show(cli.subject.proposals(), [f"Dismissed {cli.args.proposal}."])


def _show_lessons(cli: Bound, _: object) -> None:
    found = lessons.lessons(cli.session)
    cli.show(found, table(map(_lesson_row, found), aligned=1) if found else ["No lesson is in force."])


class _OnTheNewestGoal(Bound):
    goal_help = "the goal whose log keeps it (default: the newest)"

    def perform(self) -> object:
        if not self.args.goal_id and (refs := self.session.refs()):
            self.args.goal_id = refs[-1].goal
        return super().perform()


list_lessons = binds(lessons.lessons)(_show_lessons)
add_lesson = binds(Steering.add_lesson, _OnTheNewestGoal)(_show_lessons)
retire_lesson = binds(lessons.retire_lesson)(_show_lessons)


def _todo_row(todo: TodoView) -> list[str | Styled]:
    state, style = (assured(todo.assurance), ASSURANCE_STYLES[todo.assurance]) if todo.assurance else (todo.state, "")
    remark = f"Held by {todo.holder}." if todo.holder else todo.blocker if todo.state != "dropped" else None
    state = f"{todo.duty} due" if todo.duty else state
    return [Styled(state, style), Styled(todo.id, "bold"), line(todo.title), Styled(line(remark or ""), "dim")]


def _lesson_row(lesson: LessonView) -> list[str | Styled]:
    room = "" if lesson.in_prompts else "; not in prompts, for lack of room"
    return [Styled(lesson.id, "bold"), visible(lesson.text), Styled(f"({lesson.source}{room})", "dim")]
