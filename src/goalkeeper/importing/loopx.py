"""Importing a project's LoopX goals, each by itself."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from goalkeeper.api import importing
from goalkeeper.errors import BadInput
from goalkeeper.importing.mapping import Translation, translate
from goalkeeper.importing.names import usable_ids
from goalkeeper.importing.program import Loopx
from goalkeeper.importing.reading import read_goal
from goalkeeper.importing.records import GoalEntry, Status
from goalkeeper.kernel.base import Value
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.validate import choices_hint
from goalkeeper.runner.session import Session

TIMEOUT_S = 120


class ImportRequest(Value, frozen=True):
    goal: str | None = None  # LoopX's id; none: all of the project's
    checks: tuple[CheckSpec, ...] = ()
    dry_run: bool = False
    program: str = "loopx"
    timeout_s: float = TIMEOUT_S  # for each call


class ImportOutcome(msgspec.Struct, frozen=True):
    loopx_id: str
    result: Literal["imported", "would_import", "already_imported", "skipped", "failed"]
    goal: str | None = None
    reason: str = ""
    open_todos: int = 0
    reported_todos: int = 0
    gates: int = 0
    paused: bool = False
    needs: tuple[str, ...] = ()
    renamed: dict[str, str] = {}
    left_behind: tuple[str, ...] = ()


def import_goals(session: Session, request: ImportRequest) -> list[ImportOutcome]:
    session.require_owner()
    registry = _registry(session.folder.resolve(), session.place.workspace, session.env)
    with Loopx(request.program, registry, session.env, request.timeout_s, session.observer.stop.is_set) as loopx:
        session.observer.working(None, "asking LoopX for its goals")
        loopx.require_known_version()
        status = loopx.ask(Status, "status")
        batch = _Batch(session, request, loopx, status)
        return [batch.bring(entry) for entry in batch.chosen()]


class _Batch:
    def __init__(self, session: Session, request: ImportRequest, loopx: Loopx, status: Status) -> None:
        self._session, self._request, self._loopx, self._status = session, request, loopx, status
        # Its status also shows other projects' goals, from the state that they share.
        self._entries = {entry.id: entry for entry in status.run_history.goals if entry.registry_member}
        self._ids = usable_ids(sorted(self._entries))
        self._given: list[str] = []

    def chosen(self) -> list[GoalEntry]:
        name = self._request.goal
        if not self._entries:
            raise BadInput("no_goal", "LoopX has no goal in this project.", "See `loopx registry`.")
        if name is not None and name not in self._entries:
            raise BadInput("unknown_id", f"LoopX has no goal {name!r}.", choices_hint(name, self._entries, "goals"))
        return [self._entries[each] for each in sorted(self._entries) if name in (None, each)]

    def bring(self, entry: GoalEntry) -> ImportOutcome:
        try:
            return self._bring(entry)
        except BadInput as error:
            if self._request.goal is not None or len(self._entries) == 1:
                raise
            return ImportOutcome(entry.id, "failed", reason=str(error))

    def _bring(self, entry: GoalEntry) -> ImportOutcome:
        session, request = self._session, self._request
        named = request.goal is not None
        earlier = importing.earlier(session, f"loopx:{entry.id}")
        if earlier.goal and not (earlier.cancelled and named):
            reason = "It was cancelled. Name it with -g to import it afresh." if earlier.cancelled else ""
            return ImportOutcome(entry.id, "already_imported", earlier.goal, reason)
        session.observer.working(None, f"reading {self._ids[entry.id]}")
        source = read_goal(self._loopx, entry, self._status)
        if not named and source.project and _is_elsewhere(Path(source.project), session.place.workspace):
            reason = f"It belongs to {source.project}. Import it there, or name it with -g to import it here."
            return ImportOutcome(entry.id, "skipped", reason=reason)
        made = translate(source, self._ids[entry.id])
        spec = replace(made.spec, checks=request.checks)
        goal = importing.take_in(
            session, spec, made.past, earlier.next_key, reserved=self._given, dry_run=request.dry_run
        )
        self._given.append(goal)
        return _outcome(entry.id, goal, made, dry_run=request.dry_run)


def _outcome(loopx_id: str, goal: str, made: Translation, *, dry_run: bool) -> ImportOutcome:
    finished = set(made.past.finished)
    left = [todo for todo in made.spec.todos if todo.id not in finished]
    return ImportOutcome(
        loopx_id,
        "would_import" if dry_run else "imported",
        goal,
        open_todos=len(left),
        reported_todos=len(finished),
        gates=len(made.spec.gates),
        paused=made.past.paused,
        needs=tuple(dict.fromkeys(need for todo in left for need in todo.needs)),
        renamed=made.renamed,
        left_behind=made.left_behind,
    )


def _is_elsewhere(project: Path, workspace: Path) -> bool:
    """A folder that is gone has most likely been moved here."""
    return project.is_dir() and not project.resolve().is_relative_to(workspace)


def _registry(folder: Path, workspace: Path, env: Mapping[str, str]) -> Path:
    """Find the project's registry. It is always named, or LoopX would fall back on its registry of every project."""
    if configured := env.get("LOOPX_REGISTRY"):
        candidates = [Path(configured).expanduser().absolute()]
    else:
        inside = [each for each in (folder, *folder.parents) if each.is_relative_to(workspace)] or [workspace]
        candidates = [each / ".loopx" / "registry.json" for each in inside]
    for candidate in filter(Path.is_file, candidates):
        return candidate
    hint = "Run this in the LoopX project, or name that with --project DIR."
    raise BadInput("no_loopx_project", f"There is no LoopX registry at {candidates[-1]}.", hint)
