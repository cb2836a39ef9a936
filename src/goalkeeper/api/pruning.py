"""Giving back the space that old, finished goals take."""

from collections.abc import Collection
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from pathlib import Path
from typing import Annotated

from goalkeeper.api.admin import checkpoints_held, has_store
from goalkeeper.api.operation import Arg, DryRun, Seconds, operation
from goalkeeper.errors import BadInput, NeedsOwner, Refused
from goalkeeper.kernel.upkeep.commands import Prune, is_at_rest
from goalkeeper.runner.session import Session
from goalkeeper.store import opening, pruning
from goalkeeper.store.records import GoalRef
from goalkeeper.store.rows import Database
from goalkeeper.store.store import SMALL_BYTES, Store
from goalkeeper.views.base import View
from goalkeeper.workspace import compaction, disk, lock
from goalkeeper.workspace.attempts import lanes_folder
from goalkeeper.workspace.project import Place


class PruningReport(View, frozen=True):
    dry_run: bool
    goals: int = 0  # that are finished, and old enough
    blobs: int = 0
    blob_bytes: int = 0
    checkpoint_bytes: int = 0
    busy: list[str] = []  # projects whose checkpoints were left for another time


@operation()
def prune(
    session: Session,
    *,
    older_than_s: Annotated[Seconds, Arg("how long a goal must have been left alone (default: 30d)")] = 30 * 86_400,
    seal: Annotated[bool, Arg("drop their checkpoints too, so that they can never be rolled back or reopened")] = False,
    dry_run: DryRun = False,
) -> PruningReport:
    """Give back the space that old, finished goals take.

    Each goal's log records its pruning first, so it can be cut short anywhere and run again.
    """
    session.require_owner()
    if not has_store(session):
        return PruningReport(dry_run)
    with closing(opening.open_database(session.home)) as database, checkpoints_held(session, "the pruning"):
        store, now = Store(database), session.clock.now()
        idle = set()
        for ref, since, is_marked in list(pruning.idle_goals(store, now - timedelta(seconds=older_than_s), seal)):
            if dry_run or is_marked or store.execute(ref, Prune(since, seal), session.caller, now).events:
                idle.add(ref)
        sizes = _prune_blobs(store, database, idle, dry_run) if idle else []
        if not dry_run:
            disk.destroy(str(session.home.artifacts))
        checkpoint_bytes, busy = 0, set()
        for project, worktree in {(ref.project, store.goal(ref).work.worktree) for ref in idle}:
            try:
                checkpoint_bytes += _prune_checkpoints(session, project, worktree, idle, seal=seal, dry_run=dry_run)
            except Refused:
                busy.add(str(database.projects()[project]))
    return PruningReport(dry_run, len(idle), len(sizes), sum(sizes), checkpoint_bytes, sorted(busy))


def _prune_blobs(store: Store, database: Database, idle: Collection[GoalRef], dry_run: bool) -> list[int]:
    spare, sizes = pruning.spare_blobs(store, idle), database.idle_blobs()
    spare = {digest for digest in spare if sizes.get(digest, 0) > 2 * SMALL_BYTES}  # deflating can add bytes
    if not dry_run:
        spare = set(filter(database.prune_blob, spare))
    if spare and not dry_run:
        database.reclaim()
    return [sizes[digest] for digest in spare]


def _prune_checkpoints(
    session: Session, project: str, worktree: str | None, idle: Collection[GoalRef], *, seal: bool, dry_run: bool
) -> int:
    """A runner makes a tree before the log names it, so this holds every lock that a runner here would need."""
    store, folder = session.store, session.home.workspace(project, worktree)
    if not (folder / "git" / "HEAD").exists():
        return 0
    with ExitStack() as held:

        def hold(path: Path) -> None:
            held.enter_context(lock.exclusive(session.home.lock(path), "the pruning of its checkpoints"))

        with suppress(BadInput, NeedsOwner):  # it is gone, so nobody works there
            hold(Place.containing(store.rows.projects()[project]).in_worktree(worktree).workspace)
        hold(folder / "aside")
        refs = [GoalRef(project, goal) for goal in store.rows.goals(project)]
        refs = [ref for ref in refs if store.goal(ref).work.worktree == worktree]
        for ref in refs:
            if lanes_folder(folder, ref.goal).exists() and not is_at_rest(store.goal(ref)):
                hold(lanes_folder(folder, ref.goal))
            if any(store.goal(ref).held_turns()):  # a custom runner's or an attached host's, which hold no lock
                raise Refused("workspace_busy", f"Goal {ref.goal!r} has a turn running.", "Try again later.")
        sealed = {ref for ref in refs if store.goal(ref).sealed or (seal and ref in idle)}
        roots = pruning.checkpoint_roots(store, refs, sealed)
        with_large_files = pruning.checkpoint_roots(store, set(refs) - sealed, idle).objects
        if not dry_run:  # the next check exports its files again
            for copy in (folder / "snapshot", folder / "aside" / "snapshot"):
                disk.destroy(str(copy))
        return compaction.keep_only(folder / "git", *roots, with_large_files, dry_run=dry_run)
