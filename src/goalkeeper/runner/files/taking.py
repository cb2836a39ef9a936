"""`goalkeeper land`: bringing the work on a goal's branch into the owner's checkout."""

import shlex
from collections.abc import Iterator
from itertools import dropwhile

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lanes.events import LaneLanded, MovedToWorktrees
from goalkeeper.kernel.turns.events import Validated
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.runner.files import changes
from goalkeeper.runner.files.branch import SUBJECT_CHARACTERS
from goalkeeper.runner.files.history import moves_of
from goalkeeper.runner.files.ignored import how_to_sync
from goalkeeper.runner.observer import Observer
from goalkeeper.runner.workspaces import Workspaces
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store
from goalkeeper.views.landing import Landing
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.git.commits import repository_of
from goalkeeper.workspace.git.merge import carry
from goalkeeper.workspace.git.repository import Repository
from goalkeeper.workspace.landing import land_commits


def land(store: Store, ref: GoalRef, workspaces: Workspaces, observer: Observer, *, squash: bool) -> Landing:
    """Land the branch's work as a turn in place would, unless the owner has changed the same lines."""
    goal = store.goal(ref)
    moves = (event for event in store.events(ref, only=(MovedToWorktrees,)) if isinstance(event, MovedToWorktrees))
    if (began := next((event.checkpoint for event in moves), None)) is None or not goal.can_land:
        hint = f"Merge {goal.branch} with git." if goal.branch else "Its work is in your checkout already."
        raise Refused("nothing_to_land", f"Goal {goal.id!r} has no branch that began from this checkout.", hint)
    checkpoints, now = workspaces.checkpoints(goal.work.lent), goal.work.checkpoint
    repository = repository_of(checkpoints.root)
    repository.require_at_rest("nothing was landed")
    owners = changes.owners_work(checkpoints, goal.work.start)
    wiped = changes.wiped(checkpoints, replace(goal.work, checkpoint=began, owners=owners), now.tree)
    wanted = checkpoints.edit(now.tree, {path: checkpoints.files(began.tree).get(path) for path in wiped})
    taken = _taken_before(store, ref, checkpoints, began.tree, wanted)
    live = checkpoints.with_live_files(taken, checkpoints.changes(taken, wanted))
    merged, conflicts = carry(checkpoints.objects, live, taken, wanted)
    if conflicts:  # with the commits landed and these files left, the next `git commit -a` would undo the work
        hint = f"Commit yours, and merge by hand: git merge {shlex.quote(goal.branch or '')}"
        raise Refused("conflict", f"Nothing was landed: you have changed the same lines in {listed(conflicts)}.", hint)
    head, tip = repository.head(), now.head
    if squash and tip and tip != began.head:
        tip = repository.commit(repository.tree_of(tip), began.head, _message(goal, repository, began.head, tip))
    land_commits(checkpoints.objects, repository, began.head, tip)
    kept = checkpoints.apply(live, merged)
    is_empty = now.tree == began.tree and not any(True for _ in store.events(ref, only=(LaneLanded,)))
    if not is_empty:
        record = workspaces.home.landed(*ref)
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_bytes(now.tree.encode())
    if advice := how_to_sync(checkpoints, began.tree, wanted):
        observer.notice(advice)
    changed = checkpoints.changes(live, merged)
    return Landing(
        files=sorted(changed),
        committed=repository.head() != head,
        conflicts=sorted({*kept, *wiped}),
        deleted=sorted(path for path, entry in changed.items() if entry is None),
        empty=is_empty,
        unfinished=dict(_unfinished(store, ref, goal)),
    )


def _unfinished(store: Store, ref: GoalRef, goal: Goal) -> Iterator[tuple[str, list[int]]]:
    for lane, work in goal.lanes.items():
        if lane in goal.todos and work.merge and work.checkpoint.tree != work.merge.base:
            events = (event for before, after, event in moves_of(store, ref, lane) if before.tree != after.tree)
            if turns := [event.turn for event in events if isinstance(event, Validated)]:
                yield lane, turns


def _message(goal: Goal, repository: Repository, base: str | None, tip: str) -> str:
    """The goal's first line, and below it the subjects of the commits that are folded in."""
    title = goal.spec.title[:SUBJECT_CHARACTERS]
    log = repository.git.line("log", "--reverse", "--format=%s", tip, *([f"^{base}"] if base else []), "--")
    subjects = (f"- {subject}\n" for subject in dict.fromkeys(log.split("\n")) if subject != title)
    return f"{title}\n\n{''.join(subjects)}".strip()


def _taken_before(store: Store, ref: GoalRef, checkpoints: Checkpoints, began: str, wanted: str) -> str:
    """Where the branch began, with each file that the checkout has just as the branch once had it."""
    moves = moves_of(store, ref, TRUNK) if not store.goal(ref).sealed else ()
    steps = [move.after.tree for move in dropwhile(lambda move: not isinstance(move.event, MovedToWorktrees), moves)]
    trees = [tree for tree in steps if checkpoints.has(tree)]
    paths = {path for tree in (*trees, wanted) for path in checkpoints.changes(began, tree)}
    live = checkpoints.files(checkpoints.with_live_files(began, paths))
    taken = (item for tree in trees for item in checkpoints.changes(began, tree).items())
    return checkpoints.edit(began, {path: entry for path, entry in taken if live.get(path) == entry})
