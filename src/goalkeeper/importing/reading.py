"""Putting a LoopX goal together. Only `status` and `todo list` are called, and both only read."""

import json
import re
from pathlib import Path

from goalkeeper.importing.program import Loopx
from goalkeeper.importing.records import GoalEntry, Listing, Lookup, LoopxGoal, LoopxTodo, Status
from goalkeeper.views.words import counted

_TODO_ID = r"todo_[a-z0-9_-]{3,64}"  # LoopX refuses to look up any other


def read_goal(loopx: Loopx, entry: GoalEntry, status: Status) -> LoopxGoal:
    listing = loopx.ask(Listing, "todo", "list", f"--goal-id={entry.id}")
    items = _in_full(loopx, entry.id, listing, status)
    objective, gaps = _objective(entry, listing)
    model = listing.authority_read.todo_read_model
    if model and model.todo_count > len(items):
        gaps.append(f"{counted(model.todo_count - len(items), 'archived todo')} that LoopX no longer lists")
    return LoopxGoal(
        entry.id,
        objective,
        items,
        write_scope=entry.coordination.write_scope if entry.coordination else (),
        stopped=entry.activation_state != "active",
        questions=_operator_questions(entry, status),
        project=listing.project,
        gaps=tuple(gaps),
    )


def _in_full(loopx: Loopx, goal: str, listing: Listing, status: Status) -> tuple[LoopxTodo, ...]:
    """The list cuts long text and leaves out what is archived. Asked for by id, a todo comes whole."""
    items = {item.todo_id: item for item in listing.todos}
    mentioned = [each.todo_id for each in status.todo_index.items if each.goal_id == goal]
    mentioned += [item.condition[1] for item in listing.todos if item.condition[0] == "todo_done"]
    wanted = [item.todo_id for item in listing.todos if item.text.endswith("…")]
    wanted += [name for name in mentioned if name and name not in items]
    for name in dict.fromkeys(name for name in wanted if re.fullmatch(_TODO_ID, name)):
        if item := loopx.ask(Lookup, "todo", "list", f"--goal-id={goal}", f"--todo-id={name}").todo:
            items[name] = item
    return tuple(items.values())


def _operator_questions(entry: GoalEntry, status: Status) -> tuple[str, ...]:
    """The queue shows one matter for each goal, so another can hide a question that was put off or refused."""
    gate = entry.latest_status_run.operator_gate if entry.latest_status_run else None
    asked = [each.operator_question for each in status.attention_queue.items if each.goal_id == entry.id]
    asked += [gate.operator_question] if gate and gate.decision != "approve" else []
    return tuple(dict.fromkeys(filter(None, asked)))


def _objective(entry: GoalEntry, listing: Listing) -> tuple[str, list[str]]:
    contract = listing.agent_todos.goal_acceptance_contract
    if contract and contract.goal_objective:
        return contract.goal_objective.objective, []
    if declared := _declared_objective(Path(listing.state_file)):
        return declared, []
    gap = "the objective's full text, which could not be read; LoopX's summary of it stands in"
    return entry.goal_objective or entry.display_name or entry.id, [gap]


def _declared_objective(state_file: Path) -> str | None:
    """No command prints it whole, so it comes from the front matter of the file that LoopX names."""
    try:
        text = state_file.read_text(encoding="utf-8") if state_file.is_file() else ""
    except (OSError, UnicodeError):
        return None
    front = text.partition("\n---")[0] if text.startswith("---") else ""
    found = re.search(r"^objective:[ \t]*(.+)$", front, re.MULTILINE)
    if found is None:
        return None
    written = found[1].strip()
    try:
        return str(json.loads(written)).strip() if written.startswith('"') else written
    except ValueError:
        return written.strip('"')
