"""The first run of a check, which shows whether it is a proof or a guard, and pinning it again later."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.acceptance.checks import Check, Verdict
from goalkeeper.kernel.acceptance.known_tests import CheckRun, KnownTests
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec, GoalSpec
from goalkeeper.kernel.words import listed
from goalkeeper.verify import hidden
from goalkeeper.verify.check import Verifier
from goalkeeper.verify.command import Execution
from goalkeeper.verify.missing_command import require_runnable
from goalkeeper.verify.target import CheckTarget
from goalkeeper.workspace.checkpoints import Entry


def runs_live(check: CheckSpec) -> bool:
    """Say whether the check may be tried in the owner's checkout.

    Hidden files never enter it, and a setup would replace the owner's environment.
    """
    return not (check.hidden or check.setup)


def declare(
    verifier: Verifier,
    goal: GoalSpec,
    spec: CheckSpec,
    tree: str,
    lent: list[str],
    live_run: Callable[[CheckSpec, CheckRun], CheckRun] | None,
    *,
    must_run: bool = True,
) -> Check:
    """Pin a check on the starting tree and run it there. `live_run` gives its run in the owner's checkout."""
    pins, files = verifier.pinning.pin(goal, spec, tree), _keep_hidden(verifier, spec)
    verdict, run = _first_run(verifier, CheckTarget(spec, pins, tree, lent, hidden=files))
    if live_run and runs_live(spec):
        live = live_run(spec, run)
    else:
        ran = replace(spec, run=spec.setup) if run.in_setup and spec.setup else spec
        if must_run:
            require_runnable(goal, ran, Execution(run, verifier.store.get_text(verdict.output)))
        live = run
    # A check that passes in the live tree proves nothing by passing later, whatever the snapshot said.
    proof = not verdict.passed and known_tests.shortfall(known_tests.at_the_start(live, spec.metric), live) is not None
    # Tests that are yet to be written would be the agent's own, which only the owner can make a proof.
    has_no_tests = verifier.pinning.load(pins).began_without_tests or (run.names_every_test and not run.entries)
    proof &= bool(spec.hidden or spec.writes_tests or spec.metric) or not has_no_tests
    check = replace(
        _new_check(verifier, pins, verdict, run.having("failed") if proof and not spec.hidden else [], proof=proof),
        hidden=files,
        toolchain=verifier.toolchain.fingerprint(spec, tree, lent),
        difference=_difference(live, run),
        failed_on=tree,
    )
    return check.with_red_tests_aside().without_proof() if spec.found else check


def declare_late(verifier: Verifier, goal: Goal, revised: GoalSpec, spec: CheckSpec, pins: BlobId, tree: str) -> Check:
    """Run a check that was added or changed after the work began.

    It is a proof if it fails now, or on the tree that the goal began with.
    """
    old, lent, files = goal.checks.get(spec.id), goal.work.lent, _keep_hidden(verifier, spec)
    unfinished = (each for each in goal.live_drafts if each.is_open)
    apart = frozenset(path for each in unfinished for path in verifier.pinning.draft_files(each))
    target = CheckTarget(spec, pins, tree, lent, old.version + 1 if old else 1, goal.version, files, apart=apart)
    # The starting tree gets the pins, since as it stood it may lack the check's own files.
    start = verifier.pinning.as_pinned(pins, goal.work.start.tree)
    first, first_run = _first_run(verifier, target._replace(tree=start))
    target = target._replace(
        proof=None if first.passed else frozenset(first_run.having("failed")), explanations=goal.reports.explanations
    )
    now, run = verifier.judge(target, verifier.known_tests_of(first), known_tests.after_repin)
    require_runnable(revised, spec, Execution(run, verifier.store.get_text(now.output)))
    failed = [] if spec.hidden else sorted({*first_run.having("failed"), *run.having("failed")})
    # A new fingerprint would accept whatever an agent has done to the toolchain since the old one.
    same_tools = any((c.id, c.run, c.setup) == (spec.id, spec.run, spec.setup) for c in goal.spec.checks)
    check = replace(
        _new_check(verifier, pins, now, failed, proof=not (first.passed and now.passed)),
        version=target.check_version,
        hidden=files,
        toolchain=old.toolchain if old and same_tools else verifier.toolchain.fingerprint(spec, tree, lent),
        failed_on=tree if first.passed else None,
    )
    return check.with_red_tests_aside().without_proof() if spec.found else check


def repin(verifier: Verifier, goal: Goal, spec: CheckSpec, approved: Mapping[str, Entry | None]) -> Check:
    """Pin what the owner has changed or `approved`. What only the agent changed under the old pins stays out."""
    old, tree = goal.checks[spec.id], goal.work.checkpoint.tree
    target = verifier.target(goal, spec, tree)
    overlay = verifier.pinning.overlay(old.pins, tree) | dict.fromkeys(target.apart.union(target.joined))
    agents = {path: file for path, file in overlay.items() if path not in goal.work.owner_touched}
    pins = verifier.pinning.pin(goal.spec, spec, verifier.checkpoints.edit(tree, {**agents, **approved}))
    target = target._replace(pins=pins, check_version=old.version + 1, toolchain=None)
    verdict, run = verifier.judge(target, verifier.known_tests_of(goal.work.verdicts[spec.id]), known_tests.after_repin)
    check = replace(
        old,
        pins=pins,
        pinned_files=len(verifier.pinning.load(pins).files),
        toolchain=verifier.toolchain.fingerprint(spec, tree, goal.work.lent),
        baseline=verdict,
        version=target.check_version,
    )
    if old.proof:  # the owner's new tests belong to it too, and the old ones may be gone
        names = sorted(verifier.load_names(old.proof_names).union(run.having("failed")) - set(verdict.lost))
        return replace(check, proof_names=old.proof_names and verifier.save_names(names), retried=False)
    if verdict.passed or verdict.lost:
        return check
    check = replace(check, proof=True, failed_on=tree, retried=False)
    return _with_proof_tests(verifier, check, [] if spec.hidden else run.having("failed"))


def _keep_hidden(verifier: Verifier, spec: CheckSpec) -> BlobId | None:
    return hidden.keep(spec, verifier.commands.confinement, verifier.store) if spec.hidden else None


def _first_run(verifier: Verifier, target: CheckTarget) -> tuple[Verdict, CheckRun]:
    return verifier.judge(target, KnownTests(), lambda _, run: known_tests.at_the_start(run, target.check.metric))


def _new_check(verifier: Verifier, pins: BlobId, verdict: Verdict, failed: list[str], *, proof: bool) -> Check:
    pinned = verifier.pinning.load(pins)
    check = Check(
        pins=pins,
        pinned_files=len(pinned.files),
        pinned_sample=verifier.sample(sorted(pinned.files)),
        freed=verifier.sample(pinned.freed),
        baseline=replace(verdict, gained=0),
        proof=proof,
    )
    return _with_proof_tests(verifier, check, failed)


def _with_proof_tests(verifier: Verifier, check: Check, names: list[str]) -> Check:
    return replace(
        check, proof_tests=verifier.sample(names), proof_size=len(names), proof_names=verifier.save_names(names)
    )


def _difference(live: CheckRun, snapshot: CheckRun) -> str | None:
    """Warn of a check that gives another result in a snapshot than in the live tree."""
    differing = sorted(set(live.having("passed")) ^ set(snapshot.having("passed")))
    same_count = len(live.having("passed")) == len(snapshot.having("passed"))
    if (live.exit_code == 0) == (snapshot.exit_code == 0) and (not differing or same_count):
        return None
    what = f"; it differs in {listed(differing)}" if differing else ""
    return (
        f"It exits {live.exit_code} in the live tree and {snapshot.exit_code} in a snapshot{what}. Verdicts come from"
        " snapshots. Either it is flaky, or it needs what a snapshot lacks: an empty folder, a file beside the"
        " project, or what an earlier run left behind."
    )
