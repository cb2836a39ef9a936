"""From runs of a check to its verdict. No door takes a verdict from its caller: they all come from here."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from goalkeeper.kernel.acceptance import roster as rosters
from goalkeeper.kernel.acceptance.amendments import Amendment, leniently
from goalkeeper.kernel.acceptance.checks import HIDDEN_SHORTFALL, SAMPLE_SIZE, Tally, Verdict
from goalkeeper.kernel.acceptance.roster import Roster, Run
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.workspace.state import TRUNK, Work
from goalkeeper.store.redact import Redactor
from goalkeeper.store.store import Store
from goalkeeper.verify.amendments import Edits
from goalkeeper.verify.case import Case, Cases
from goalkeeper.verify.execution import Execution, Executor
from goalkeeper.verify.hidden import HiddenFiles
from goalkeeper.verify.pinning import Pinning
from goalkeeper.verify.toolchain.fingerprint import Toolchain
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.snapshot import Snapshot

Update = Callable[[Roster, Run], Roster]
Runs = dict[tuple[str, str], Execution]  # by check and tree, so that judging again need not run again
_NOT_RUN = 126


def _then_as_a_whole(update: Update) -> Update:
    return lambda roster, run: rosters.as_a_whole(update(roster, run))


class Acceptance:
    def __init__(
        self,
        store: Store,
        checkpoints: Checkpoints,
        snapshot: Snapshot,
        executor: Executor,
        toolchain: Toolchain,
        redact: Redactor,
        pinning: Pinning | None = None,
    ) -> None:
        self.pinning = pinning or Pinning(store, checkpoints)
        self.cases = Cases(store, checkpoints, self.pinning)
        self.executor = executor
        self.toolchain = toolchain
        self.store = store
        self.checkpoints = checkpoints
        self._snapshot = snapshot
        self.redact = redact

    def judge_all(
        self, goal: Goal, against: Work, tree: str, update: Update, lane: str = TRUNK, runs: Runs | None = None
    ) -> tuple[Verdict, ...]:
        """`against` is the workspace whose passes the tree has to keep, and `lane` the one that the tree is from."""
        verdicts: dict[str, Verdict] = {}
        for spec in sorted(goal.spec.checks, key=lambda spec: spec.metric is not None):
            known = self.roster_of(against.verdicts[spec.id])
            if spec.metric and any(v.gained and v.value is None for v in verdicts.values()):
                known = replace(known, best=None)  # passes come first: working code may be slower than a stub
            verdicts[spec.id] = self.judge(self.cases.of(goal, spec, tree, lane), known, update, runs)[0]
        return tuple(verdicts[spec.id] for spec in goal.spec.checks)

    def judge(self, case: Case, known: Roster, update: Update, runs: Runs | None = None) -> tuple[Verdict, Run]:
        if fault := self.toolchain_fault(case):
            return self._untried(case, known, fault), Run(_NOT_RUN)
        known = rosters.adjusted(known, case.aside, case.drafted)
        if case.hidden:
            known, update = rosters.as_a_whole(known), _then_as_a_whole(update)
        verdict, run = self._judge(case, known, update, {} if runs is None else runs)
        fault = self.toolchain_fault(case)  # the check ran the agent's code, which could write there too
        if case.hidden:  # so a file's name could tell of the hidden ones
            return self._opaque(verdict), run
        return (self._untried(case, known, fault) if fault else verdict), run

    def execute(
        self, case: Case, tree: str, only: Collection[str] = (), unseen: HiddenFiles | None = None
    ) -> Execution:
        """One run on exactly that tree. With `only`, other tests may be left out."""
        pinned = {path for path, pin in self.cases.pins_of(case).files.items() if not pin.settings_only}
        hidden = HiddenFiles(self.store, case.hidden) if case.hidden else unseen
        return self.executor.in_snapshot(case.check, self._snapshot, tree, case.lent, pinned, hidden, only=only)

    def take_in_owner_changes(self, goal: Goal, within: Collection[str] = ()) -> None:
        """To the toolchain. Call it only while no agent's work is unjudged, or `within` paths that were just copied."""
        for spec in goal.spec.checks:
            if fingerprint := goal.checks[spec.id].toolchain:
                self.toolchain.take_in_owner_changes(
                    spec, fingerprint, goal.work.checkpoint.tree, goal.work.lent, within
                )

    def toolchain_fault(self, case: Case) -> str | None:
        return self.toolchain.fault(case.check, case.toolchain, case.tree, case.lent) if case.toolchain else None

    def _untried(self, case: Case, known: Roster, fault: str) -> Verdict:
        """Nothing is gained, and nothing lost: a rollback could not mend an ignored folder."""
        return Verdict(
            check=case.check.id,
            tree=case.tree,
            check_version=case.check_version,
            goal_version=case.goal_version,
            wall=self.executor.level,
            shortfall=self.redact(fault),
            output=self.store.put_text(""),
            roster=self.store.put_value(known),
            lost=self.sample(sorted(known.lost)),
        )

    def _judge(self, case: Case, known: Roster, update: Update, runs: Runs) -> tuple[Verdict, Run]:
        pins, as_edited = self.cases.pins_of(case), self.cases.as_edited(case)
        overlay = self.pinning.overlay(pins, as_edited)
        as_pinned = self.checkpoints.edit(as_edited, overlay)
        known, pinned = self._steady_run(case, known, as_pinned, runs)
        if case.hidden:  # it has no edited form
            return self._verdict(case, known, update(known, pinned.run), pinned), pinned.run

        added = pins.roles(path for path, file in overlay.items() if file is None)
        only_adds_tests = bool(overlay) and len(added) == len(overlay) and set(added.values()) == {"test"}
        proof_fails = not (case.proof or frozenset()).isdisjoint(pinned.run.having("failed"))
        if only_adds_tests and proof_fails and not (case.explanations or known.amended):
            verdict = self._verdict(case, known, update(known, pinned.run), pinned)
            if not (verdict.passed or verdict.lost):  # so there is nothing that a run with them could decide
                return replace(verdict, left_out=self.sample(sorted(overlay))), pinned.run

        edited = pinned if as_pinned == as_edited else self._edited_run(case, known, as_edited, runs)
        # What the owner's own change took away is gone from the roster, and so is not asked about.
        held = replace(known, held=known.held & update(known, pinned.run).held)
        edits = Edits(case, held, self.pinning.alterations(pins, as_edited) if overlay else [], added)
        comparison = edits.compare(pinned.run, edited.run)
        roster = replace(update(known, comparison.run), amended=comparison.amended)
        verdict = self._verdict(case, known, roster, pinned._replace(run=comparison.run))
        if comparison.amended or (verdict.passed and edited is not pinned):
            verdict = self._with_edited(verdict, roster, edited, is_amended=bool(comparison.amended))
        amendments = edits.amendments(pinned.run, edited.run, comparison)
        if verdict.passed and overlay and not amendments and set(added.values()) <= {"test"}:
            # The edits weaken nothing, so what the check says of the files as they are is the truth.
            verdict = replace(verdict, output=self.store.put_text(self.redact(edited.output)))
        return replace(
            verdict,
            left_out=self.sample(sorted(overlay)),
            amended=self.sample([each.name for each in amendments]),
            exhibit=self._exhibit(amendments),
            unexplained=edits.to_put_back(comparison.unexplained),
        ), comparison.run

    def _steady_run(self, case: Case, known: Roster, tree: str, runs: Runs) -> tuple[Roster, Execution]:
        """A loss counts only if a second run confirms it."""
        execution = self._run(case, tree, runs)
        if rosters.needs_second_run(known, execution.run):
            second = self._run(case, tree, runs, again=True)
            known, better = rosters.with_flaky(known, execution.run, second.run)
            execution = second if better is second.run else execution
        return known, execution

    def _edited_run(self, case: Case, known: Roster, tree: str, runs: Runs) -> Execution:
        execution = self._run(case, tree, runs)
        return (
            self._run(case, tree, runs, again=True) if known.flaky & set(execution.run.having("failed")) else execution
        )

    def _run(self, case: Case, tree: str, runs: Runs, *, again: bool = False) -> Execution:
        key = case.check.id, f"{tree} again" if again else tree
        if key not in runs:
            runs[key] = self.execute(case, tree)
        return runs[key]._replace(run=runs[key].run.without(case.aside))

    def _verdict(self, case: Case, known: Roster, roster: Roster, execution: Execution) -> Verdict:
        run, shortfall = execution.run, rosters.shortfall(roster, execution.run)
        newly = sorted(rosters.passing(roster, run) - known.passing - roster.flaky - {rosters.WHOLE_CHECK})
        return Verdict(
            check=case.check.id,
            tree=case.tree,
            check_version=case.check_version,
            goal_version=case.goal_version,
            wall=self.executor.level,
            shortfall=shortfall and self.redact(shortfall),
            output=self.store.put_text(self.redact(execution.output)),
            roster=self.store.put_value(roster),
            runner=run.report.runner if run.report else None,
            tests=_tally(run),
            failing=self.sample(run.having("failed")),
            gained=rosters.gains(known, run),
            lost=self.sample(sorted(roster.lost)),
            flaky=self.sample(sorted(roster.flaky)),
            value=rosters.measured(roster, run),
            proved=self.sample(newly) if case.proof is not None else (),
            seconds=round(execution.seconds, 3),
        )

    def _with_edited(self, verdict: Verdict, roster: Roster, edited: Execution, *, is_amended: bool) -> Verdict:
        """What the agent added or changed stays, so it has to pass too."""
        fault = rosters.shortfall(leniently(roster), edited.run)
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
            verdict = replace(verdict, output=self.store.put_text(self.redact(edited.output)))
        return replace(verdict, tests=_tally(edited.run)) if is_amended else verdict

    def _exhibit(self, amendments: list[Amendment]) -> BlobId | None:
        safe = [replace(each, old=self.redact(each.old), new=self.redact(each.new)) for each in amendments]
        return self.store.put_value(safe) if safe else None

    def _opaque(self, verdict: Verdict) -> Verdict:
        """All that an agent may learn of a hidden check. The rest moves to the output, which is the owner's."""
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
        )

    def roster_of(self, verdict: Verdict) -> Roster:
        return self.store.get_value(verdict.roster, Roster)

    def sample(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(self.redact(name)[:300] for name in names[:SAMPLE_SIZE])


def _tally(run: Run) -> Tally:
    statuses = Counter(run.tests.values())
    return Tally(statuses["passed"], statuses["failed"], statuses["skipped"] + statuses["dodged"])
