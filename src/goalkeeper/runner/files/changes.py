"""What a change to the files amounts to: whether it is anything new, in scope, or at the owner's expense."""

from collections.abc import Iterable, Sequence
from itertools import islice
from posixpath import basename

from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.state import OWNERS_FILES, LaneState
from goalkeeper.verify.pins.globs import matcher
from goalkeeper.workspace.checkpoints import Checkpoints, Entry
from goalkeeper.workspace.git.merge import lacks
from goalkeeper.workspace.git.objects import Change, oid_of
from goalkeeper.workspace.git.repository import Repository

_NOTES = {"notes.md", "plan.md", "progress.md", "scratchpad.md", "todo.md"}


def content_digest(checkpoints: Checkpoints, spec: GoalSpec, start: str, tree: str) -> str:
    """A digest that ignores whitespace and the agent's notes, unless a scope names those."""
    patterns = (*spec.scope, *(pattern for todo in spec.todos for pattern in todo.scope))
    is_named = matcher(named) if (named := list(filter(is_notes, patterns))) else lambda _: False
    return checkpoints.content_digest(start, tree, skip=lambda path: is_notes(path) and not is_named(path))


def is_notes(path: str) -> bool:
    return basename(path).lower() in _NOTES


def strays(checkpoints: Checkpoints, work: LaneState, after: str, scopes: Iterable[Sequence[str]]) -> dict[str, str]:
    """The files outside a scope that an agent has changed and not put back, each with what it held before."""
    allowed = [matcher(scope) for scope in scopes if scope]
    found = dict(work.strays)
    for path, change in checkpoints.objects.changes(work.checkpoint.tree, after).items() if allowed or found else ():
        old, new = map(oid_of, change)
        is_stray = path in found or not all(allows(path) for allows in allowed)
        if is_stray and found.setdefault(path, old) == new:
            del found[path]
    return found


def owners_work(checkpoints: Checkpoints, start: Checkpoint) -> dict[str, str]:
    """The files in which the owner has work that is in no commit, each with what its last commit holds."""
    repository = Repository.at(checkpoints.root)
    committed = repository.files(start.head) if repository else {}
    differing = (path for path, entry in checkpoints.files(start.tree).items() if committed.get(path) != entry)
    return {path: oid_of(committed.get(path)) for path in islice(differing, OWNERS_FILES)}


def written(checkpoints: Checkpoints, before: str, after: str) -> dict[str, str]:
    """The files that a change wrote, each with what it held before."""
    found = ((path, oid_of(old)) for path, (old, new) in checkpoints.objects.changes(before, after).items() if new)
    return dict(islice(found, OWNERS_FILES))


def wiped(checkpoints: Checkpoints, work: LaneState, after: str) -> tuple[str, ...]:
    """The owner's files that a turn deleted, or from which it took the owner's uncommitted work."""
    changes = checkpoints.objects.changes(work.checkpoint.tree, after) if work.owners else {}
    moved = {new.oid for _, new in changes.values() if new}

    def is_wiped(path: str, without: str) -> bool:
        old, new = changes[path]
        if old is None or old.oid in moved:
            return False
        if new is None or new.oid == without:
            return True
        at_first = checkpoints.files(work.start.tree).get(path)
        if not (without and _can_read(checkpoints, without)):
            return False
        owners = Change(Entry(old.mode, without), at_first if at_first and at_first.oid != without else old)
        return lacks(checkpoints.objects, new, owners) and not lacks(checkpoints.objects, old, owners)

    return tuple(path for path, without in work.owners.items() if path in changes and is_wiped(path, without))


def _can_read(checkpoints: Checkpoints, blob: str) -> bool:
    """Whether the checkpoints have a blob, after copying it from the repository if only a commit has it."""
    objects, repository = checkpoints.objects, Repository.at(checkpoints.root)
    if repository:
        objects.copy_from(repository.objects, [blob])
    return not objects.missing([blob])
