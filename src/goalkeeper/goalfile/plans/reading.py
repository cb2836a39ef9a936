"""From a plan's path to a goal."""

import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from difflib import get_close_matches
from pathlib import Path

import msgspec

from goalkeeper.errors import BadInput
from goalkeeper.goalfile.document import LIMIT_BYTES
from goalkeeper.goalfile.plans.outline import Task, digest_of
from goalkeeper.goalfile.plans.plan_file import PlanFile
from goalkeeper.kernel.plans.state import PlanItem, PlanSpec
from goalkeeper.kernel.spec import GoalSpec, TodoSpec
from goalkeeper.kernel.todos.commands import TITLE_CHARACTERS
from goalkeeper.kernel.validate import OBJECTIVE_BYTES

STANDARD_INPUT = "-"
_TASK_FILES = ("tasks.md", "prd.json", "tasks.json", "tasks/tasks.json")
_WHAT_IS_WANTED = ("proposal.md", "spec.md", "requirements.md", "specs/**/spec.md")


class _TaskMasterState(msgspec.Struct, rename="camel"):
    current_tag: str | None = None


def read_plan(path: Path | str) -> GoalSpec:
    """The goal that a plan describes, with no checks. It may be a file, a spec's folder, or `-` for standard input."""
    paths = _files_in(Path(path)) if Path(path).is_dir() else [Path(path)]
    files = [_read(each) for each in paths]
    objective = files[0].outline.text if len(files) == 1 else _joined(files, Path(path), paths)
    if (size := len(objective.encode())) > OBJECTIVE_BYTES:
        problem = f"{path} makes a text of {size:,} bytes, and the limit for a plan is {OBJECTIVE_BYTES // 1000} KB."
        hint = f"Give {paths[0]} alone." if len(files) > 1 else "Split it, or move detail to a file that it refers to."
        raise BadInput("too_large", problem, hint)
    on_disk = tuple(str(each.resolve()) for each in paths if each.is_file() and str(each) != STANDARD_INPUT)
    return _goal_of(objective, files, on_disk)


def read_pasted_plan(text: str) -> GoalSpec:
    file = PlanFile(text.encode(), "The plan")
    return _goal_of(file.outline.text, [file], ())


def _goal_of(objective: str, files: list[PlanFile], on_disk: tuple[str, ...]) -> GoalSpec:
    main = files[0].outline
    unticked = ((task, box) for task in main.tasks for box in task.boxes if not box.ticked)
    plan = PlanSpec(
        title=(main.title or objective.strip().partition("\n")[0]).strip()[:TITLE_CHARACTERS],
        digest=digest_of(" ".join(file.digest for file in files)),
        items=tuple(PlanItem(box.id, box.text, task.id, box.optional) for task, box in unticked),
        in_prose=not main.tasks and not files[0].is_json,
        files=on_disk,
        tag=files[0].tag,
    )
    return GoalSpec(objective, todos=tuple(_todos(main.tasks)), plan=plan)


def _todos(tasks: list[Task]) -> Iterator[TodoSpec]:
    due = [task for task in tasks if any(not (box.ticked or box.optional) for box in task.boxes)]
    ids = [task.id for task in due]
    known = set(ids)
    for at, task in enumerate(due):
        earlier = ids[max(at - 1, 0) : at] if task.after is None else task.after
        after = tuple(dict.fromkeys(name for name in earlier if name in known and name != task.id))
        yield TodoSpec(task.id, task.title.strip()[:TITLE_CHARACTERS] or task.id, after=after, priority=task.priority)


def _files_in(folder: Path) -> list[Path]:
    """The file with the boxes, then those that say what is wanted. Other checklists in the folder are no tasks."""
    tasks = [folder / name for name in _TASK_FILES if (folder / name).is_file()][:1]
    found = [*tasks, *(path for name in _WHAT_IS_WANTED for path in sorted(folder.glob(name)) if path.is_file())]
    if tasks or (found and found[0].parent == folder):  # or a project's root would be read as all its specs
        return found
    problem = f"The folder {folder} has no tasks.md, spec.md, requirements.md, proposal.md, prd.json or tasks.json."
    raise BadInput("no_file", problem, "Name the plan's file, or the folder of one spec.")


def _joined(files: list[PlanFile], folder: Path, paths: list[Path]) -> str:
    texts = [f"{file.outline.text.strip()}\n\n(That was {file.name}.)\n" for file in files]
    others = sorted(str(path) for path in folder.glob("*.md") if path not in paths)
    return "\n".join([*texts, *[f"Read these too: {', '.join(others)}\n"] * bool(others)])


def _read(path: Path) -> PlanFile:
    piped = str(path) == STANDARD_INPUT
    name = "The plan on standard input" if piped else str(path)
    try:
        with nullcontext(sys.stdin.buffer) if piped else path.open("rb") as file:
            content = file.read(LIMIT_BYTES + 1)
    except OSError as error:
        raise BadInput("no_file", f"{name} cannot be read: {error.strerror}.", _other_name(path)) from None
    if len(content) > LIMIT_BYTES:
        raise BadInput("too_large", f"{name} is larger than 5 MB, the limit for a plan's file.", "Split the plan.")
    return PlanFile(content, name, _current_tag(path))


def _current_tag(path: Path) -> str | None:
    try:
        return msgspec.json.decode(
            (path.resolve().parents[1] / "state.json").read_bytes(), type=_TaskMasterState
        ).current_tag
    except (OSError, IndexError, msgspec.DecodeError):
        return None


def _other_name(path: Path) -> str:
    beside = (
        {name.lower(): name for name in os.listdir(path.parent)} if os.access(path.parent, os.R_OK | os.X_OK) else {}
    )
    near = [beside[name] for name in get_close_matches(path.name.lower(), beside) if beside[name] != path.name]
    return f"Did you mean {path.parent / near[0]}?" if near else "Check the path, or write the objective as a sentence."
