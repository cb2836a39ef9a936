"""`store check`: the hash chain holds, replay equals state, and every blob is whole or rightly pruned."""

from goalkeeper.errors import StoreError
from goalkeeper.kernel.evolve import evolve
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.upkeep.events import Pruned
from goalkeeper.store import connection
from goalkeeper.store.records import PRUNED, GoalRef, Head, StoreAudit
from goalkeeper.store.references import references
from goalkeeper.store.rows import Rows
from goalkeeper.store.store import Store, event_in


def audit(store: Store, copy_of: Rows | None = None) -> StoreAudit:
    """Raises a StoreError that names what is wrong. With `copy_of`, it checks only what that original has."""
    rows, listed = store.rows, copy_of or store.rows
    with rows.transaction():
        faults = rows.faults()
        refs = [GoalRef(project, goal) for project in listed.projects() for goal in listed.goals(project)]
        blobs = set(listed.blob_ids())
        absent = {digest for digest in blobs if not _is_whole(store, digest)}
        pruned = {digest for digest in absent if rows.blob(digest) == PRUNED}
        faults += [f"goal {ref.goal!r}: {fault}" for ref in refs if (fault := _fault_in(store, ref, blobs, pruned))]
        faults += [f"blob {digest[:12]} is altered" for digest in absent - pruned]
        if faults:
            raise connection.damaged(rows.name, "; ".join(faults[:10]))
        return StoreAudit(len(refs), sum(rows.head(ref).seq for ref in refs), len(blobs - pruned), len(pruned))


def _fault_in(store: Store, ref: GoalRef, blobs: set[str], pruned: set[str]) -> str | None:
    head = Head()
    unexplained = None  # an event whose blob is gone, with no pruning after it so far
    replayed: Goal | None = None
    for entry in store.rows.entries(ref):
        if entry.seq != head.seq + 1 or entry.hash != entry.chained_to(head, ref):
            return f"the hash chain breaks at event {head.seq + 1}"
        try:
            event = event_in(entry)
            replayed = evolve(replayed, event)
        except (KeyError, ValueError) as error:
            return f"event {entry.seq} cannot be replayed ({error})"
        for each in references(event):
            if each.digest not in blobs or (each.digest in pruned and not each.is_prunable):
                return f"event {entry.seq} names a blob that is missing"
            if each.digest in pruned:
                unexplained = unexplained or entry.seq
        if isinstance(event, Pruned):
            unexplained = None
        head = entry.head
    if unexplained:
        return f"event {unexplained} names a blob that is missing, and the log tells of no pruning"
    if head != store.rows.head(ref):
        return f"its log ends at event {head.seq}, and its state does not"
    return None if replayed == store.goal(ref) else "replaying its events does not give its stored state"


def _is_whole(store: Store, digest: str) -> bool:
    try:
        store.get(digest)
    except StoreError:
        return False
    return True
