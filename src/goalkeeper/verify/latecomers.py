"""The first run of a check that comes, or changes, after the work has begun."""

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.acceptance.roster import Roster, after_repin, first_roster
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec, GoalSpec
from goalkeeper.verify import baseline, hidden
from goalkeeper.verify.acceptance import Acceptance
from goalkeeper.verify.case import Case
from goalkeeper.verify.execution import Execution
from goalkeeper.workspace.checkpoints import Checkpoints


def declare(
    acceptance: Acceptance,
    checkpoints: Checkpoints,
    goal: Goal,
    revised: GoalSpec,
    spec: CheckSpec,
    pins: BlobId,
    tree: str,
) -> Check:
    """It is a proof if it fails now, or on the tree that the goal began with."""
    old, lent = goal.checks.get(spec.id), goal.work.lent
    files = hidden.keep(spec, acceptance.executor.confinement, acceptance.store) if spec.hidden else None
    case = Case(spec, pins, tree, lent, old.version + 1 if old else 1, goal.version, files)
    unfinished = (each for each in goal.live_drafts if each.is_open)
    case = case._replace(apart=frozenset(path for each in unfinished for path in acceptance.cases.files_of(each)))
    # With its pins, since the start as it stood may lack the check's own files.
    start = checkpoints.edit(goal.work.start.tree, acceptance.pinning.overlay(pins, goal.work.start.tree))
    first, first_run = acceptance.judge(
        case._replace(tree=start), Roster(), lambda _, run: first_roster(run, spec.metric)
    )
    case = case._replace(
        proof=None if first.passed else frozenset(first_run.having("failed")), explanations=goal.reports.explanations
    )
    now, run = acceptance.judge(case, acceptance.roster_of(first), after_repin)
    baseline.require_runnable(revised, spec, Execution(run, acceptance.store.get_text(now.output)))
    failed = [] if spec.hidden else sorted({*first_run.having("failed"), *run.having("failed")})
    pinned = acceptance.pinning.load(pins)
    # A new fingerprint would accept whatever an agent has done to the toolchain since the old one.
    same_tools = old is not None and any(
        (c.id, c.run, c.setup) == (spec.id, spec.run, spec.setup) for c in goal.spec.checks
    )
    check = Check(
        pins=pins,
        pinned_files=len(pinned.files),
        pinned_sample=acceptance.sample(sorted(pinned.files)),
        freed=acceptance.sample(pinned.freed),
        baseline=replace(now, gained=0),
        proof=not (first.passed and now.passed),
        proof_tests=acceptance.sample(failed),
        proof_size=len(failed),
        version=case.check_version,
        hidden=files,
        toolchain=old.toolchain if old and same_tools else acceptance.toolchain.fingerprint(spec, tree, lent),
    )
    check = replace(check, proof_names=acceptance.cases.keep_names(failed), failed_on=tree if first.passed else None)
    return check.with_red_tests_aside().without_proof() if spec.found else check
