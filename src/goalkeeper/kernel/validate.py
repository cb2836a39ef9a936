"""Whether a declared goal is sound: sizes, ids, references and cycles."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter

from goalkeeper.errors import BadInput
from goalkeeper.kernel.spec import GoalSpec, TodoSpec

OBJECTIVE_BYTES = 100_000
TITLE_BYTES = 1_000
MAX_TODOS = 100_000
ID_PATTERN = r"\w[\w.-]{0,63}"


def validate_goal(spec: GoalSpec) -> None:
    validate_text("The objective", spec.objective, OBJECTIVE_BYTES)
    if spec.id is not None:
        validate_ids("goal", [spec.id])
    checks = validate_ids("check", [check.id for check in spec.checks])
    requirements = validate_ids("requirement", [requirement.id for requirement in spec.all_requirements])
    todos = validate_ids("todo", [todo.id for todo in spec.todos])
    validate_ids("gate", [gate.id for gate in spec.gates])
    validate_todo_count(len(todos))

    for check in spec.checks:
        validate_text(f"The command of check {check.id!r}", check.run, OBJECTIVE_BYTES)
    for requirement in spec.requirements:
        validate_text(f"The text of requirement {requirement.id!r}", requirement.text, OBJECTIVE_BYTES)
        _resolve(f"Requirement {requirement.id!r}", "check", requirement.checks, checks)
    for todo in spec.todos:
        validate_todo(todo, checks, requirements, todos)
    for gate in spec.gates:
        validate_text(f"The question of gate {gate.id!r}", gate.question, OBJECTIVE_BYTES)
        _resolve(f"Gate {gate.id!r}", "todo", gate.blocks, todos)
    _refuse_cycles(spec.todos)


def validate_todo(
    todo: TodoSpec, checks: Collection[str], requirements: Collection[str], todos: Collection[str]
) -> None:
    validate_text(f"The title of todo {todo.id!r}", todo.title, TITLE_BYTES)
    _resolve(f"Todo {todo.id!r}", "check", todo.checks, checks)
    _resolve(f"Todo {todo.id!r}", "requirement", todo.serves, requirements)
    _resolve(f"Todo {todo.id!r}", "todo", todo.after, todos)


def validate_todo_count(count: int) -> None:
    if count > MAX_TODOS:
        raise BadInput("too_large", f"A goal can have at most {MAX_TODOS:,} todos.", "Split it into several goals.")


def validate_text(subject: str, text: str, limit_bytes: int) -> None:
    if not text.strip():
        raise BadInput("empty", f"{subject} is empty.", "Fill it in.")
    if re.search(r"[\0\ud800-\udfff]", text):
        raise BadInput("not_text", f"{subject} holds bytes that are not text.", "Write it as UTF-8.")
    if (size := len(text.encode())) > limit_bytes:
        raise BadInput(
            "too_large",
            f"{subject} is {size:,} bytes, and the limit is {limit_bytes // 1000} KB.",
            "Put the detail in a file in the project and refer to it.",
        )


def validate_ids(kind: str, ids: Sequence[str]) -> set[str]:
    for name, count in Counter(ids).items():
        if not re.fullmatch(ID_PATTERN, name):
            raise BadInput(
                "bad_id",
                f"{name[:80]!r} cannot be a {kind} id.",
                "Use up to 64 letters, digits, dots, dashes and underscores, and start with a letter or digit.",
            )
        if count > 1:
            raise BadInput("duplicate_id", f"Two {kind}s have the id {name!r}.", "Give each an id of its own.")
    return set(ids)


def choices_hint(name: str, known: Collection[str], plural: str) -> str:
    """What to try in place of an unknown name."""
    if nearest := get_close_matches(name, list(known), n=1):
        return f"Did you mean {nearest[0]!r}?"
    if not known:
        return f"There are no {plural}."
    return f"The {plural} are: {', '.join(sorted(known)[:20])}{', …' if len(known) > 20 else '.'}"


def _resolve(subject: str, kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise BadInput(
                "unknown_id",
                f"{subject} names the {kind} {name!r}, which is not declared.",
                choices_hint(name, known, f"{kind}s"),
            )


def _refuse_cycles(todos: Iterable[TodoSpec]) -> None:
    try:
        TopologicalSorter({todo.id: todo.after for todo in todos}).prepare()
    except CycleError as error:
        circle = " → ".join(error.args[1][:12])
        raise BadInput("cycle", f"These todos wait for each other: {circle}.", "Remove one `after`.") from None
