"""Copying one store into another, whatever databases hold them."""

from itertools import islice

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.store import codec
from goalkeeper.store.audit import audit
from goalkeeper.store.records import PRUNED, GoalRef, Head, StoreAudit
from goalkeeper.store.rows import Database, Rows
from goalkeeper.store.store import Store

ENTRIES_AT_ONCE = 500


def copy(source: Database, target: Database) -> StoreAudit:
    """All or nothing, and checked before it is committed. What the target has already is left as it is."""
    with source.transaction(), target.transaction(write=True):
        projects, blobs, tokens = target.projects(), set(target.blob_ids()), target.tokens()
        for project, root in source.projects().items():
            if project not in projects:
                target.save_project(project, root)
        for digest in source.blob_ids():
            if (deflated := source.blob(digest) or b"") != PRUNED or digest not in blobs:
                target.save_blob(digest, deflated)
        for standing in source.standings():
            _copy_goal(source, target, standing.ref)
        for project, key, reply in source.replies():
            if target.reply(project, key) is None:
                target.save_reply(project, key, reply)
        for digest, body in source.tokens().items():
            if digest not in tokens:
                target.save_token(digest, body)
        return audit(Store(target), copy_of=source)


def _copy_goal(source: Rows, target: Rows, ref: GoalRef) -> None:
    """After a move that was cut short, the target may have the start of the log, or more than all of it."""
    if _has(target, ref, source.head(ref)):
        return
    with target.transaction(write=True, lock=ref if target.head(ref).seq else None):
        reached = target.head(ref)
        if reached.seq and not _has(source, ref, reached):
            raise Refused(
                "conflict",
                f"{target.name} has another goal {ref.goal!r} in project {ref.project}, with a different history.",
                "Nothing was moved. Name another database in GOALKEEPER_STORE.",
            )
        goal = Store(source).goal(ref)
        state = codec.encode(replace(goal, todos={}))
        todos = dict(enumerate(map(codec.encode, goal.todos.values())))
        entries = source.entries(ref, after=reached.seq)
        while page := list(islice(entries, ENTRIES_AT_ONCE)):
            target.append(ref, page, goal.lifecycle, state, todos)
            todos = {}


def _has(rows: Rows, ref: GoalRef, head: Head) -> bool:
    entry = next(rows.entries(ref, after=head.seq - 1), None)
    return entry is not None and entry.head == head
