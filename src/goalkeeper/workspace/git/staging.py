"""A record of what the user has staged, kept among the checkpoints with a copy of the content.

Half of a partly staged file exists only in the user's objects, and `git gc` may drop it once the index moves on.
"""

import json
from collections.abc import Mapping

from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.workspace.git.objects import SUBMODULE, Blob, Change, Entry, Objects
from goalkeeper.workspace.git.repository import Repository


def record(store: Objects, repository: Repository, staged: Mapping[str, Change]) -> str | None:
    """Store how an index differs from its HEAD, and return the value for `Checkpoint.staged`."""
    if not staged:
        return None
    entries = {path: change.new for path, change in staged.items()}
    rows = {path: entry and [entry.mode, entry.oid] for path, entry in entries.items()}
    listing = Blob.of(json.dumps(rows, sort_keys=True).encode())
    if store.missing([listing.oid()]):
        store.copy_from(repository.objects, _blob_ids(entries))
        store.add([listing])
    return listing.oid()


def index_tree(store: Objects, repository: Repository, checkpoint: Checkpoint) -> str:
    """The index as it was at a checkpoint, as a tree in the user's repository."""
    committed = repository.tree_of(checkpoint.head)
    if checkpoint.staged is None:
        return committed
    entries = _entries(store, checkpoint.staged)
    repository.objects.copy_from(store, _blob_ids(entries))
    return repository.objects.edit(committed, entries)


def blobs_of(store: Objects, record: str) -> list[str]:
    return _blob_ids(_entries(store, record))


def _entries(store: Objects, record: str) -> dict[str, Entry | None]:
    return {path: Entry(*row) if row else None for path, row in json.loads(store.read([record])[record]).items()}


def _blob_ids(entries: Mapping[str, Entry | None]) -> list[str]:
    return [entry.oid for entry in entries.values() if entry and entry.mode != SUBMODULE]
