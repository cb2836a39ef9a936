"""What a goal's branch holds of the owner's files."""

from collections.abc import Collection

from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.runner.fewest import fewest
from goalkeeper.runner.files.history import changes_by_todos, edits_between_turns
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.workspaces import Workspaces
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store
from goalkeeper.verify.pinning import Pinning
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.git.commits import repository_of, untracked

SUBJECT_CHARACTERS = 100


def wanted_on_it(store: Store, ref: GoalRef, checkpoints: Checkpoints) -> set[str]:
    """The untracked files that a goal's branch gets: those that a check pins, a turn has changed or a drafter wrote."""
    goal, pinning = store.goal(ref), Pinning(store, checkpoints)
    pins = (*(check.pins for check in goal.checks.values()), *goal.scripts.values())
    written = (checkpoints.changes(step.before.tree, step.after.tree) for step in changes_by_todos(store, ref))
    drafted = (checkpoints.changes(*edit) for edit in edits_between_turns(store, ref, by_goalkeeper=True))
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
            verdict.passed for verdict in trunk.verifier.judge_all(goal, goal.work, tree, known_tests.after_owner)
        )

    return () if not lent or passes() else tuple(fewest(sorted(lent), passes))


def include(trunk: HeldLane, paths: Collection[str]) -> None:
    """Commit those of the owner's untracked files that the branch still lacks."""
    now, tree = trunk.work.checkpoint, trunk.workspace.tree
    if tree and now.head and (missing := _lent(trunk).intersection(paths)):
        without = trunk.checkpoints.edit(now.tree, dict.fromkeys(missing))
        tree.move(Checkpoint(now.tree, tree.commit(now.head, without, now.tree, "Add the files that the checks need")))


def _lent(trunk: HeldLane) -> set[str]:
    now = trunk.work.checkpoint
    return untracked(repository_of(trunk.workspaces.checkout_root), now.head, trunk.checkpoints.files(now.tree))


def _named_by(spec: GoalSpec) -> set[str]:
    """The files that the goal itself names: its plan, and the shell host's script."""
    commands = (host.command or "" for host in (*spec.executors, *spec.hosts_of_roles))
    return {*(spec.plan.files if spec.plan else ()), *(w.removeprefix("./") for c in commands for w in c.split())}
