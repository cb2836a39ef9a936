"""Putting the checks on trial: judging spoiled copies of the work. Nothing is written to the log or the workspace."""

import time
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from goalkeeper.errors import BadInput, Interrupted
from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.events import OwnerEdited
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.runner.files.history import moves_of
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.verify.check import Update
from goalkeeper.verify.mutation import plan
from goalkeeper.verify.mutation.model import AlterationResult, Findings
from goalkeeper.verify.mutation.plan import Subject
from goalkeeper.verify.pinning import GitTree
from goalkeeper.verify.pins import layout
from goalkeeper.verify.pins.globs import select
from goalkeeper.verify.syntax.languages import language_of
from goalkeeper.workspace.git.merge import replay

# Altered code may loop for ever, so a trial has a time limit even where its check has none.
SPARE_S = 20.0
SLOWDOWN = 5
QUESTION_AUDIT_S = 60
LARGEST_READ_BYTES = 20_000_000


def audit(lane: HeldLane, checks: Sequence[CheckSpec], files: Sequence[str], limit: int) -> Findings:
    """`files` are relative to the workspace. The untouched tree is the first of the `limit` trials."""
    tree, notes = _as_it_stands(lane)
    subjects = _subjects(lane, tree, _named(lane, tree, files, notes))
    alterations = plan.alterations(subjects, _contents(lane, subjects, notes))

    bench, start = _Bench(lane), lane.work.start.tree
    standing = {check.id: bench.calibrate(check, tree) for check in checks}
    untouched = standing if tree == start else bench.judge(list(standing), start, "the untouched tree")
    passing = [check for check, verdict in standing.items() if verdict.passed]
    chosen, trials = alterations[: limit - 1] if passing else [], []
    for number, alteration in enumerate(chosen, 2):
        altered = lane.checkpoints.edit(tree, {alteration.path: alteration.make()})
        told = alteration._replace(what=lane.redact(alteration.what))
        doing = f"trial {number} of {len(chosen) + 1}, {told.path}: {told.what}"
        trials.append(AlterationResult(told, bench.judge(passing, altered, doing)))
    deliverables = sorted({alteration.path for alteration in alterations if alteration.kind == "emptied"})
    return Findings(standing, untouched, trials, alterations[len(chosen) :], deliverables, notes)


def unnoticed_parts(lane: HeldLane, goal: Goal, is_wanted: Callable[[], bool]) -> list[str] | None:
    """The parts of the work's code that can be taken back with no proof test failing. None if there is no such test."""
    tree, deadline = lane.work.checkpoint.tree, time.monotonic() + QUESTION_AUDIT_S

    def keep_going(_check: CheckSpec) -> bool:
        lane.observer.working(None, "you can answer now; meanwhile, seeing what the tests would miss")
        return time.monotonic() < deadline and is_wanted() and not lane.stopped

    verifier = lane.turn_workspace.verifier(lane.store, lane.level, keep_going, lane.pinning)
    targets = (verifier.target(goal, spec, tree) for spec in goal.spec.checks if not spec.hidden)
    proofs = [(target, names) for target in targets if (names := (target.proof or frozenset()) | target.drafted)]
    subjects = [each for each in _subjects(lane, tree, None) if language_of(each.path)] if proofs else []
    if not subjects:
        return None
    alterations = plan.alterations(subjects, _contents(lane, subjects, []))
    in_parts = {each.path for each in alterations if each.kind == "hunk_reverted"}
    parts = [
        each
        for each in alterations
        if each.kind == "hunk_reverted" or (each.kind in ("reverted", "removed") and each.path not in in_parts)
    ]
    found: list[str] = []
    for done, part in enumerate(parts):
        altered = lane.checkpoints.edit(tree, {part.path: part.make()})
        try:
            runs = (
                verifier.execute(target, altered, sorted(names)).run.without(target.aside) for target, names in proofs
            )
            if not keep_going(goal.spec.checks[0]):
                raise Interrupted
            if all(run.exit_code == 0 for run in runs):
                found.append(part.path + (f", lines {part.lines[0]} to {part.lines[1]}" if part.lines else ""))
        except Interrupted:
            return [*sorted(found), f"({len(parts) - done:,} more parts were not tried, for lack of time)"]
    return sorted(found)


class _Bench:
    """Judges each tree as if a turn had made it from the work as it stands."""

    def __init__(self, lane: HeldLane) -> None:
        self._lane = lane
        self._goal = lane.goal
        self._verifier = lane.turn_workspace.verifier(lane.store, lane.level, self._keep_going)
        self._calibrated: dict[str, tuple[CheckSpec, Verdict]] = {}
        self._doing = ""

    def calibrate(self, check: CheckSpec, tree: str) -> Verdict:
        work, began = self._goal.work, time.monotonic()
        self._doing = f"the work as it stands: {check.run}"
        update = known_tests.after_rollback if work.recheck == "rollback" else known_tests.after_owner
        verdict = self._judge(check, tree, work.verdicts[check.id], update)
        timeout_s = check.timeout_s or SPARE_S + SLOWDOWN * (time.monotonic() - began)
        self._calibrated[check.id] = replace(check, timeout_s=timeout_s), verdict
        return verdict

    def judge(self, checks: Sequence[str], tree: str, doing: str) -> dict[str, Verdict]:
        self._doing = doing
        calibrated = (self._calibrated[check] for check in checks)
        return {check.id: self._judge(check, tree, last, known_tests.after_turn) for check, last in calibrated}

    def _judge(self, check: CheckSpec, tree: str, last: Verdict, update: Update) -> Verdict:
        if not self._keep_going(check):  # a quick check ends before it is asked
            raise Interrupted
        target = self._verifier.target(self._goal, check, tree)
        return self._verifier.judge(
            target._replace(keeps_artifacts=False), self._verifier.known_tests_of(last), update
        )[0]

    def _keep_going(self, _check: CheckSpec) -> bool:
        self._lane.observer.working(None, self._doing)
        return not self._lane.stopped


def _as_it_stands(lane: HeldLane) -> tuple[str, list[str]]:
    goal, notes = lane.goal, []
    if lanes := [name for name in goal.lanes if name in goal.todos]:
        notes.append(f"Only what has landed on {goal.branch} is audited, and not the work on {listed(lanes)}.")
    if goal.is_unjudged(TRUNK):
        return lane.work.checkpoint.tree, [*notes, "Work that an agent has not handed in is left out."]
    now = lane.checkpoints.take()
    if goal.branch is None and now.branch != lane.work.checkpoint.branch:
        notes.append("The workspace is on another branch than the goal last saw, and is audited as it is now.")
    return now.tree, notes


def _named(lane: HeldLane, tree: str, files: Sequence[str], notes: list[str]) -> set[str] | None:
    present, named = lane.checkpoints.files(tree), set()
    for name in files:
        inside = (path for path in present if name in (path, ".") or path.startswith(f"{name}/"))
        found = {path for path in inside if plan.is_plain_file(present[path])}
        if not found and (lane.goal.turns_begun or (lane.workspace.root / name).exists()):
            hint = "Name a file or folder that is there, and is neither ignored by git nor a link."
            raise BadInput("no_such_file", f"The work as it stands has no file {name}.", hint)
        if not found:
            notes.append(f"{name} is not there yet. To see what the checks make of it, write a sample that passes.")
        named |= found
    return named if files else None


def _subjects(lane: HeldLane, tree: str, named: set[str] | None) -> list[Subject]:
    checkpoints, start = lane.checkpoints, lane.work.start.tree
    without_agent = replay(checkpoints.objects, start, _owner_edits(lane, tree))[0]
    changes = checkpoints.objects.changes(without_agent, tree)
    subjects = {
        path: Subject(path, *changes[path], is_deliverable=named is None)
        for path in changes.keys() - _tests_and_pins(lane, tree, set(changes))
    }
    for path in named or ():
        before = changes[path].old if path in changes else checkpoints.files(start).get(path)
        subjects[path] = Subject(path, before, checkpoints.files(tree)[path], is_deliverable=True, is_named=True)
    return sorted(subjects.values(), key=lambda subject: (not subject.is_named, subject.path))


def _owner_edits(lane: HeldLane, now: str) -> Iterator[tuple[str, str]]:
    """The trees before and after each of the owner's edits, including the one that is not in the log yet."""
    for before, after, event in moves_of(lane.store, lane.journal.ref, TRUNK):
        if isinstance(event, OwnerEdited):
            yield before.tree, after.tree
    yield lane.work.checkpoint.tree, now


def _tests_and_pins(lane: HeldLane, tree: str, paths: set[str]) -> set[str]:
    """The paths that do the checking themselves, which no check could be expected to miss."""
    files = GitTree(lane.checkpoints, tree)
    found = select(layout.patterns_for_tests(paths.union(files.entries())), paths)
    found -= layout.lookalikes(files) if found else set()
    for check in lane.goal.checks.values():
        pins = lane.pinning.load(check.pins)
        found.update(path for path, pin in pins.files.items() if not pin.settings_only)
        found.update(pins.roles(paths).keys() - set(pins.free) - pins.files.keys())
    return found | select(layout.CACHES, paths)


def _contents(lane: HeldLane, subjects: Sequence[Subject], notes: list[str]) -> dict[str, bytes]:
    entries = ((entry, subject.path) for subject in subjects for entry in (subject.before, subject.now))
    paths = {entry.oid: path for entry, path in entries if entry and plan.is_plain_file(entry)}
    contents = {}
    for oid, blob in zip(paths, lane.checkpoints.objects.blobs(paths), strict=True):
        if blob.size_bytes <= LARGEST_READ_BYTES:
            contents[oid] = b"".join(blob.chunks)
    if large := sorted({path for oid, path in paths.items() if oid not in contents}):
        notes.append(f"Too large to corrupt, so only reverted and emptied: {listed(large)}.")
    return contents
