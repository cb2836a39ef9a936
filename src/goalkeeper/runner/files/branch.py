"""What a goal's branch holds of the owner's files, and bringing its work into the checkout."""

import shlex
from collections.abc import Collection
from itertools import dropwhile

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lanes.events import MovedToWorktrees
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.events import OwnerEdited
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.runner.fewest import fewest
from goalkeeper.runner.files import changes
from goalkeeper.runner.files.history import changes_by_todos, moves_of
from goalkeeper.runner.files.ignored import how_to_sync
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.observer import Observer
from goalkeeper.runner.workspaces import Workspaces
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store
from goalkeeper.verify.pinning import Pinning
from goalkeeper.views.base import View
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.git.commits import repository_of, untracked
from goalkeeper.workspace.git.merge import carry
from goalkeeper.workspace.git.repository import Repository
from goalkeeper.workspace.landing import land_commits, land_files

SUBJECT_CHARACTERS = 100


class Landing(View, frozen=True):
    files: list[str]  # that it changed in the checkout
    committed: bool  # whether the owner's branch has moved
    conflicts: list[str]  # these stay as the owner has them, since the branch would undo uncommitted work


def wanted_on_it(store: Store, ref: GoalRef, checkpoints: Checkpoints) -> set[str]:
    """The untracked files that a goal's branch gets: those that a check pins, a turn has changed or a drafter wrote."""
    goal, pinning = store.goal(ref), Pinning(store, checkpoints)
    pins = (*(check.pins for check in goal.checks.values()), *goal.scripts.values())
    written = (checkpoints.changes(step.before.tree, step.after.tree) for step in changes_by_todos(store, ref))
    laid = (m for m in moves_of(store, ref, TRUNK) if isinstance(m.event, OwnerEdited) and m.event.by_goalkeeper)
    drafted = (checkpoints.changes(move.before.tree, move.after.tree) for move in laid)
    named = set() if goal.spec.pr else _named_by(goal.spec)
    return named.union(*(pinning.load(each).files for each in pins), *written, *drafted)


def private_files(store: Store, workspaces: Workspaces, spec: GoalSpec) -> tuple[str, ...]:
    """The untracked files that a new goal has no claim on. A team's checkpoints are pushed, so they go without."""
    checkpoints = workspaces.checkpoints()
    repository, pinning, tree = repository_of(checkpoints.root), Pinning(store, checkpoints), checkpoints.scan().tree
    pins = [pinning.pin(spec, check, tree) for check in spec.checks]
    pins += pinning.pin_scripts(spec.outside_commands, tree).values()
    wanted = _named_by(spec).union(repository.git.fields("ls-files", "-z"), *(pinning.load(p).files for p in pins))
    return tuple(sorted(untracked(repository, repository.head(), checkpoints.files(tree)) - wanted))


def needed_untracked(trunk: HeldLane) -> tuple[str, ...]:
    """The checks were lent the owner's untracked files. These are the ones without which the branch fails them."""
    goal, lent = trunk.goal, _lent(trunk)

    def passes(*kept: str) -> bool:
        tree = trunk.checkpoints.edit(goal.work.checkpoint.tree, dict.fromkeys(lent.difference(kept)))
        return all(
            verdict.passed for verdict in trunk.acceptance.judge_all(goal, goal.work, tree, known_tests.after_owner)
        )

    return () if not lent or passes() else tuple(fewest(sorted(lent), passes))


def include(trunk: HeldLane, paths: Collection[str]) -> None:
    """Commit those of the owner's untracked files that the branch still lacks."""
    now, tree = trunk.work.checkpoint, trunk.workspace.tree
    if tree and now.head and (missing := _lent(trunk).intersection(paths)):
        without = trunk.checkpoints.edit(now.tree, dict.fromkeys(missing))
        tree.move(Checkpoint(now.tree, tree.commit(now.head, without, now.tree, "Add the files that the checks need")))


def land(store: Store, ref: GoalRef, workspaces: Workspaces, observer: Observer, *, squash: bool) -> Landing:
    """Land the branch's work as a turn in place would, unless the owner has changed the same lines."""
    goal = store.goal(ref)
    moves = (event for event in store.events(ref, only=(MovedToWorktrees,)) if isinstance(event, MovedToWorktrees))
    if (began := next((event.checkpoint for event in moves), None)) is None or goal.shared or goal.spec.capability:
        hint = f"Merge {goal.branch} with git." if goal.branch else "Its work is in your checkout already."
        raise Refused("nothing_to_land", f"Goal {goal.id!r} has no branch that began from this checkout.", hint)
    checkpoints, now = workspaces.checkpoints(goal.work.lent), goal.work.checkpoint
    repository = repository_of(checkpoints.root)
    repository.require_at_rest("nothing was landed")
    owners = changes.uncommitted(checkpoints, goal.work.start)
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
    kept = land_files(checkpoints, taken, wanted)
    if advice := how_to_sync(checkpoints, began.tree, wanted):
        observer.notice(advice)
    return Landing(sorted(checkpoints.changes(live, merged)), repository.head() != head, sorted({*kept, *wiped}))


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


def _lent(trunk: HeldLane) -> set[str]:
    now = trunk.work.checkpoint
    return untracked(repository_of(trunk.workspaces.checkout_root), now.head, trunk.checkpoints.files(now.tree))


def _named_by(spec: GoalSpec) -> set[str]:
    """The files that the goal itself names: its plan, and the shell host's script."""
    commands = (host.command or "" for host in (*spec.executors, *(spec.host_for(None, duty) for duty in spec.duties)))
    return {*(spec.plan.files if spec.plan else ()), *(w.removeprefix("./") for c in commands for w in c.split())}
