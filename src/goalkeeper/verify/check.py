"""Running a check on a tree, and turning what happened into a verdict. No door takes a verdict from its caller.

`Verifier.judge` is the whole procedure, and the methods after it are its steps in order:

1. Refuse to run if an agent has changed the check's toolchain.
2. Lay the pinned files over the tree, and run the command there. Run it again to confirm a regression.
3. If the agent has touched pinned files, also run the tree as the agent left it, and compare the runs test by test.
4. Hold the result against the known tests, which are what earlier runs have shown of each test.

`command.py` says how a command is run once.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.acceptance.amendments import Amendment, leniently
from goalkeeper.kernel.acceptance.checks import HIDDEN_SHORTFALL, SAMPLE_SIZE, Tally, Verdict
from goalkeeper.kernel.acceptance.known_tests import CheckRun, KnownTests
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.workspace.state import TRUNK, LaneState
from goalkeeper.store.redact import Redactor
from goalkeeper.store.store import Store
from goalkeeper.verify import artifacts
from goalkeeper.verify.amendments import Edits
from goalkeeper.verify.command import CommandRunner, Execution, RunRequest
from goalkeeper.verify.hidden import HiddenFiles
from goalkeeper.verify.pinning import Pinning
from goalkeeper.verify.pins.model import Pins
from goalkeeper.verify.side_by_side import SideBySide
from goalkeeper.verify.target import CheckTarget, is_slow, load_names, target_of
from goalkeeper.verify.toolchain.fingerprint import Toolchain
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.snapshot import Snapshot

Update = Callable[
    [KnownTests, CheckRun], KnownTests
]  # how a run changes the known tests, which depends on who changed the tree
Runs = dict[tuple[str, str], Execution]  # by check and tree, so that judging again need not run again
Shorten = Callable[[CheckTarget, KnownTests, Collection[Verdict]], Verdict | None]  # it is given the earlier verdicts
_KeptRuns = dict[str, tuple[CheckRun, str, float]]  # by tree, each with its output and its seconds
_NOT_RUN = 126


class Verifier:
    """Judges trees in one workspace's snapshot."""

    def __init__(
        self,
        store: Store,
        checkpoints: Checkpoints,
        snapshot: Snapshot,
        commands: CommandRunner,
        toolchain: Toolchain,
        redact: Redactor,
        pinning: Pinning | None = None,
    ) -> None:
        self.store = store
        self.checkpoints = checkpoints
        self.commands = commands
        self.toolchain = toolchain
        self.redact = redact
        self.pinning = pinning or Pinning(store, checkpoints)
        self.snapshot = snapshot
        self._side_by_side = SideBySide(self)

    def judge_all(
        self,
        goal: Goal,
        against: LaneState,
        tree: str,
        update: Update,
        lane: str = TRUNK,
        runs: Runs | None = None,
        shorten: Shorten | None = None,
    ) -> tuple[Verdict, ...]:
        """Judge a tree from `lane` by each of the goal's checks. It has to keep the passes that `against` has."""
        verdicts: dict[str, Verdict] = {}
        runs = {} if runs is None else runs
        specs = sorted(goal.spec.checks, key=lambda spec: spec.metric is not None)
        targets = [self.target(goal, spec, tree, lane) for spec in specs]
        for place, (spec, target) in enumerate(zip(specs, targets, strict=True)):
            known = self.known_tests_of(against.verdicts[spec.id])
            if spec.metric and any(v.gained and v.value is None for v in verdicts.values()):
                known = replace(known, best=None)  # passes come first: working code may be slower than a stub
            shortened = shorten(target, known, verdicts.values()) if shorten else None
            if shortened is None and self.commands.can_keep_apart:
                self._side_by_side.run_ahead(goal, against, targets[place:], runs)
            verdicts[spec.id] = shortened or self.judge(target, known, update, runs)[0]
        return tuple(verdicts[spec.id] for spec in goal.spec.checks)

    def target(self, goal: Goal, spec: CheckSpec, tree: str, lane: str = TRUNK) -> CheckTarget:
        return target_of(self.pinning, goal, spec, tree, lane)

    def judge(
        self, target: CheckTarget, known: KnownTests, update: Update, runs: Runs | None = None
    ) -> tuple[Verdict, CheckRun]:
        """Give the verdict of one check on one tree, and the run that it rests on."""
        if fault := self.toolchain_fault(target):
            return self.bare_verdict(target, known, fault), CheckRun(_NOT_RUN)
        runs = {} if runs is None else runs
        known = known_tests.adjusted(known, target.aside, target.drafted)
        judge = self._judge_hidden if target.hidden else self._judge_visible
        verdict, run = judge(target, known, update, runs)
        # The check ran the agent's code, which could write to the toolchain too. A hidden check does not say so,
        # because that code could name what it writes after the hidden files.
        if (fault := self.toolchain_fault(target)) and not target.hidden:
            return self.bare_verdict(target, known, fault), run
        return self._with_runs(target, verdict, runs), run

    def runs_behind(self, goal: Goal, work: LaneState) -> Runs:
        """Give the runs of a workspace's latest verdicts, unless more than its files may have changed since."""
        blobs = {v.check: v.runs for v in work.verdicts.values() if v.goal_version == goal.version and not work.recheck}
        kept = {check: self.store.get_value(blob, _KeptRuns) for check, blob in blobs.items() if blob}
        return {(check, tree): Execution(*each) for check, runs in kept.items() for tree, each in runs.items()}

    def _with_runs(self, target: CheckTarget, verdict: Verdict, runs: Runs) -> Verdict:
        if target.hidden or target.only or verdict.flaky or not (target.keeps_artifacts and is_slow(verdict)):
            return verdict
        own = {tree: runs.get((target.check.id, tree)) for tree in (self.as_pinned(target), self.as_edited(target))}
        # A run that left files is repeated, since a verdict has to keep those too.
        kept = {t: (e.run, self.redact(e.output), e.seconds) for t, e in own.items() if e and not e.left.contents}
        return replace(verdict, runs=self.store.put_value(kept)) if kept else verdict

    def toolchain_fault(self, target: CheckTarget) -> str | None:
        """Say what an agent has changed among the check's test runners, if anything."""
        if not target.toolchain:
            return None
        return self.toolchain.fault(target.check, target.toolchain, target.tree, target.lent)

    def _judge_visible(
        self, target: CheckTarget, known: KnownTests, update: Update, runs: Runs
    ) -> tuple[Verdict, CheckRun]:
        pins, as_edited = self.pins_of(target), self.as_edited(target)
        overlay = self.pinning.overlay(pins, as_edited)
        as_pinned = self.checkpoints.edit(as_edited, overlay)
        known, pinned = self._confirmed_run(target, known, as_pinned, runs)

        added = pins.roles(path for path, file in overlay.items() if file is None)
        only_adds_tests = bool(overlay) and len(added) == len(overlay) and set(added.values()) == {"test"}
        proof_fails = not (target.proof or frozenset()).isdisjoint(pinned.run.having("failed"))
        if only_adds_tests and proof_fails and not (target.explanations or known.amended):
            verdict = self._verdict(target, known, update(known, pinned.run), pinned)
            if not (verdict.passed or verdict.lost):  # a run with the added tests could not change this verdict
                return replace(
                    self._with_artifacts(target, verdict, pinned), left_out=self.sample(sorted(overlay))
                ), pinned.run

        edited = pinned if as_pinned == as_edited else self._edited_run(target, known, as_edited, runs)
        # What the owner's own change took away is gone from the known tests, and so is not asked about.
        held = replace(known, held=known.held & update(known, pinned.run).held)
        edits = Edits(target, held, self.pinning.alterations(pins, as_edited) if overlay else [], added)
        comparison = edits.compare(pinned.run, edited.run)
        updated = replace(update(known, comparison.run), amended=comparison.amended)
        verdict = self._verdict(target, known, updated, pinned._replace(run=comparison.run))
        verdict = self._with_artifacts(target, verdict, edited if verdict.passed or comparison.amended else pinned)
        if comparison.amended or (verdict.passed and edited is not pinned):
            verdict = self._with_edited_run(verdict, updated, edited, is_amended=bool(comparison.amended))
        amendments = edits.amendments(pinned.run, edited.run, comparison)
        if verdict.passed and overlay and not amendments and set(added.values()) <= {"test"}:
            # The edits weaken nothing, so what the check says of the files as they are is the truth.
            verdict = replace(verdict, output=self.save_output(edited))
        return replace(
            verdict,
            left_out=self.sample(sorted(overlay)),
            amended=self.sample([each.name for each in amendments]),
            exhibit=self._save_amendments(amendments),
            unexplained=edits.to_put_back(comparison.unexplained),
        ), comparison.run

    def _judge_hidden(
        self, target: CheckTarget, known: KnownTests, update: Update, runs: Runs
    ) -> tuple[Verdict, CheckRun]:
        """An agent learns only whether a hidden check passes. The rest moves to the output, which is the owner's."""
        known, pinned = self._confirmed_run(target, known_tests.as_a_whole(known), self.as_pinned(target), runs)
        verdict = self._verdict(target, known, known_tests.as_a_whole(update(known, pinned.run)), pinned)
        reason = f"It fails: {verdict.shortfall}." if verdict.shortfall else "It passes."
        value = [] if verdict.value is None else [f"Its metric is {verdict.value:.10g}."]
        told = "\n".join([self.store.get_text(verdict.output).rstrip(), *verdict.failing, reason, *value, ""])
        return replace(
            verdict,
            shortfall=verdict.shortfall and HIDDEN_SHORTFALL,
            output=self.store.put_text(told),
            tests=Tally(),
            failing=(),
            flaky=(),
            proved=(),
            value=None,
        ), pinned.run

    def pins_of(self, target: CheckTarget) -> Pins:
        """Give the check's own pins together with those of the drafts that have joined it."""
        pins = self.pinning.load(target.pins)
        return replace(pins, files={**pins.files, **target.joined}) if target.joined else pins

    def as_edited(self, target: CheckTarget) -> str:
        """Give the tree as the agent left it, less the files of drafts that this check must not see."""
        apart = target.apart & self.checkpoints.files(target.tree).keys() if target.apart else ()
        return self.checkpoints.edit(target.tree, dict.fromkeys(apart))

    def as_pinned(self, target: CheckTarget) -> str:
        """Give the tree with the pinned files laid over it."""
        return self.pinning.as_pinned(self.pins_of(target), self.as_edited(target))

    def _confirmed_run(
        self, target: CheckTarget, known: KnownTests, tree: str, runs: Runs
    ) -> tuple[KnownTests, Execution]:
        """A lost pass counts only if a second run confirms it. Otherwise the test is known as flaky."""
        execution = self.run(target, tree, runs)
        if known_tests.needs_second_run(known, execution.run):
            second = self.run(target, tree, runs, again=True)
            known, better = known_tests.with_flaky(known, execution.run, second.run)
            execution = second if better is second.run else execution
        return known, execution

    def _edited_run(self, target: CheckTarget, known: KnownTests, tree: str, runs: Runs) -> Execution:
        execution = self.run(target, tree, runs)
        has_flaky_failure = not known.flaky.isdisjoint(execution.run.having("failed"))
        return self.run(target, tree, runs, again=True) if has_flaky_failure else execution

    def run(self, target: CheckTarget, tree: str, runs: Runs, *, again: bool = False) -> Execution:
        """Give the target's run on that tree from `runs`, and make it first if it is not there."""
        key = target.check.id, tree + " narrowed" * bool(target.only) + " again" * again
        if key not in runs:
            runs[key] = self.execute(target, tree, target.only)
        return runs[key]._replace(run=runs[key].run.without(target.aside))

    def execute(
        self, target: CheckTarget, tree: str, only: Collection[str] = (), unseen: HiddenFiles | None = None
    ) -> Execution:
        """Run the command once on exactly that tree. With `only`, other tests may be left out."""
        return self.commands.in_snapshot(self.snapshot, self.request(target, tree, only, unseen))

    def request(
        self, target: CheckTarget, tree: str, only: Collection[str] = (), unseen: HiddenFiles | None = None
    ) -> RunRequest:
        pinned = {path for path, pin in self.pins_of(target).files.items() if not pin.settings_only}
        hidden = HiddenFiles(self.store, target.hidden) if target.hidden else unseen
        return RunRequest(target.check, tree, target.lent, pinned, hidden, only)

    def _verdict(self, target: CheckTarget, known: KnownTests, updated: KnownTests, execution: Execution) -> Verdict:
        """`known` are the known tests from before this run, and `updated` those after it."""
        run = execution.run
        newly = sorted(known_tests.passing(updated, run) - known.passing - updated.flaky - {known_tests.WHOLE_CHECK})
        return replace(
            self.bare_verdict(target, updated, known_tests.shortfall(updated, run), execution.output),
            runner=run.report.runner if run.report else None,
            tests=_tally(run),
            failing=self.sample(run.having("failed")),
            gained=known_tests.gains(known, run),
            flaky=self.sample(sorted(updated.flaky)),
            value=known_tests.measured(updated, run),
            proved=self.sample(newly) if target.proof is not None else (),
            seconds=round(execution.seconds, 3),
        )

    def bare_verdict(
        self, target: CheckTarget, updated: KnownTests, shortfall: str | None, output: str = ""
    ) -> Verdict:
        """Give a verdict with no test results. It loses no pass, since a rollback could not mend a toolchain."""
        return Verdict(
            check=target.check.id,
            tree=target.tree,
            check_version=target.check_version,
            goal_version=target.goal_version,
            wall=self.commands.level,
            shortfall=shortfall and self.redact(shortfall),
            output=self.store.put_text(self.redact(output)),
            known_tests=self.store.put_value(updated),
            lost=self.sample(sorted(updated.lost)),
        )

    def _with_artifacts(self, target: CheckTarget, verdict: Verdict, execution: Execution) -> Verdict:
        if not target.keeps_artifacts:
            return verdict
        kept = artifacts.keep(execution.left.contents, self.store, self.redact)
        return replace(verdict, artifacts=kept, artifacts_dropped=execution.left.dropped)

    def _with_edited_run(
        self, verdict: Verdict, updated: KnownTests, edited: Execution, *, is_amended: bool
    ) -> Verdict:
        """The tests that the agent added or changed stay in the tree, so they have to pass too."""
        fault = known_tests.shortfall(leniently(updated), edited.run)
        if fault is None and not is_amended:
            return verdict
        if fault and verdict.passed:
            opening = (
                "with the tests as they were edited"
                if is_amended
                else "it passes with the pinned files, but with the workspace as it stands"
            )
            verdict = replace(
                verdict, shortfall=self.redact(f"{opening} {fault}"), failing=self.sample(edited.run.having("failed"))
            )
        if verdict.passed or fault:
            verdict = replace(verdict, output=self.save_output(edited))
        return replace(verdict, tests=_tally(edited.run)) if is_amended else verdict

    def take_in_owner_changes(self, goal: Goal, within: Collection[str] = ()) -> None:
        """Accept the toolchain's changes as the owner's.

        Call it only while no agent's work is unjudged, or `within` paths that were just copied from the checkout.
        """
        for spec in goal.spec.checks:
            if fingerprint := goal.checks[spec.id].toolchain:
                self.toolchain.take_in_owner_changes(
                    spec, fingerprint, goal.work.checkpoint.tree, goal.work.lent, within
                )

    def known_tests_of(self, verdict: Verdict) -> KnownTests:
        return self.store.get_value(verdict.known_tests, KnownTests)

    def sample(self, names: Sequence[str]) -> tuple[str, ...]:
        """Give as many of the names as an event may carry, redacted."""
        return tuple(self.redact(name)[:300] for name in names[:SAMPLE_SIZE])

    def load_names(self, blob: BlobId | None) -> frozenset[str]:
        return load_names(self.store, blob)

    def save_names(self, names: Sequence[str]) -> BlobId | None:
        return self.store.put_value(sorted(names)) if names else None

    def save_output(self, execution: Execution) -> BlobId:
        return self.store.put_text(self.redact(execution.output))

    def _save_amendments(self, amendments: list[Amendment]) -> BlobId | None:
        safe = [replace(each, old=self.redact(each.old), new=self.redact(each.new)) for each in amendments]
        return self.store.put_value(safe) if safe else None


def _tally(run: CheckRun) -> Tally:
    statuses = Counter(run.tests.values())
    return Tally(statuses["passed"], statuses["failed"], statuses["skipped"] + statuses["dodged"])
