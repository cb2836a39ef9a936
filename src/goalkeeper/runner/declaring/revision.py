"""Pinning and first running what a new version of a goal brings. It can be done while a turn runs."""

from collections.abc import Mapping
from typing import NamedTuple

from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec, GoalSpec
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.runner.declaring.first_runs import require_scripts
from goalkeeper.verify import baseline, hidden
from goalkeeper.verify.check import Verifier
from goalkeeper.workspace.checkpoints import Checkpoints, Entry


class Pinned(NamedTuple):
    checks: dict[str, Check]  # those that are new or changed
    scripts: dict[str, BlobId]
    repinned: dict[str, tuple[str, ...]]
    incoming: tuple[str, str] | None
    warnings: list[str]
    taken: Mapping[str, Entry | None]  # of the owner's changes


def pin_revision(verifier: Verifier, goal: Goal, after: GoalSpec, since: str | None = None) -> Pinned:
    """What the owner has changed in a check's files is part of the revision. What an agent has changed is not.

    Where the work is on a branch, the owner's changes count from the tree `since`, or else from the goal's start.
    """
    checkpoints, pinning, base = verifier.checkpoints, verifier.pinning, goal.work.checkpoint.tree
    own = _written_by_the_owner(checkpoints, goal, after, since)
    # An earlier revision's files may still wait for a worker to bring them in.
    waiting = checkpoints.changes(*goal.revision.incoming) if since and goal.revision.incoming else {}
    written = {**waiting, **own}
    tree, owners = checkpoints.edit(base, written), {*written, *goal.work.owner_touched}
    overlays = {name: pinning.overlay(check.pins, tree) for name, check in goal.checks.items()}
    agents = {
        path: file
        for overlay in overlays.values()
        for path, file in overlay.items()
        if path not in owners and not (file is None and _is_named(path, after))
    }
    clean, checks = checkpoints.edit(tree, agents), {}
    for spec in after.checks:
        if spec not in goal.spec.checks or owners & overlays[spec.id].keys() or _has_new_sources(verifier, goal, spec):
            pins = pinning.pin(after, spec, clean)
            checks[spec.id] = baseline.declare_late(verifier, goal, after, spec, pins, tree)
    require_scripts(after, checkpoints, clean)
    scripts = pinning.pin_scripts(after.outside_commands, clean)
    pinned = {
        path for pins in (*(c.pins for c in checks.values()), *scripts.values()) for path in pinning.load(pins).files
    }
    covered = pinned.union(*overlays.values())
    arrived = checkpoints.edit(base, {path: entry for path, entry in written.items() if path in covered})
    incoming = (base, arrived) if goal.branch and arrived != base else None
    repinned = {name: _differing(verifier, goal.checks[name], checks[name]) for name in checks.keys() & goal.checks}
    warnings = _warnings(verifier, goal, clean, pinned - owners)
    return Pinned(checks, scripts, repinned, incoming, warnings, {path: own[path] for path in covered & own.keys()})


def _differing(verifier: Verifier, old: Check, new: Check) -> tuple[str, ...]:
    before, after = (verifier.pinning.load(check.pins).files for check in (old, new))
    files = [path for path in sorted(before.keys() | after.keys()) if before.get(path) != after.get(path)]
    return verifier.sample(files + ["its hidden files"] * (old.hidden != new.hidden))


def pin_proposal(verifier: Verifier, goal: Goal, after: GoalSpec) -> dict[str, Check]:
    """Pins the checks whose commands an agent has changed. The owner saw no files, so those stay as pinned."""
    tree, checks = goal.work.checkpoint.tree, {}
    for spec in [spec for spec in after.checks if spec not in goal.spec.checks]:
        clean = verifier.checkpoints.edit(tree, verifier.pinning.overlay(goal.checks[spec.id].pins, tree))
        pins = verifier.pinning.pin(goal.spec, spec, clean)
        checks[spec.id] = baseline.declare_late(verifier, goal, after, spec, pins, tree)
    return checks


def _written_by_the_owner(
    checkpoints: Checkpoints, goal: Goal, after: GoalSpec, since: str | None
) -> Mapping[str, Entry | None]:
    """While an agent works in the checkout, only a new file that the revision names is surely the owner's."""
    now = checkpoints.scan().tree
    if goal.branch:
        return checkpoints.changes(since or goal.work.start.tree, now)
    changes = checkpoints.objects.changes(goal.work.checkpoint.tree, now)
    at_rest = not goal.is_unjudged(TRUNK) or any(turn.running and turn.attempt.began for turn in goal.held_turns())
    return {path: new for path, (old, new) in changes.items() if at_rest or (old is None and _is_named(path, after))}


def _is_named(path: str, spec: GoalSpec) -> bool:
    texts = [*spec.outside_commands, *(text for check in spec.checks for text in (check.run, *(check.protect or ())))]
    return any(path in text for text in texts)


def _has_new_sources(verifier: Verifier, goal: Goal, spec: CheckSpec) -> bool:
    files = hidden.keep(spec, verifier.commands.confinement, verifier.store) if spec.hidden else None
    return files != goal.checks[spec.id].hidden


def _warnings(verifier: Verifier, goal: Goal, tree: str, pinned: set[str]) -> list[str]:
    old = (*(check.pins for check in goal.checks.values()), *goal.scripts.values())
    known = {path for pins in old for path in verifier.pinning.load(pins).files}
    unread = sorted(
        pinned.intersection(verifier.checkpoints.changes(goal.work.start.tree, tree)) - known - goal.work.owners.keys()
    )
    return [f"Read {listed(unread, 10)}: now pinned, and written since the goal began."] if unread else []
