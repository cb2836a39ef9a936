"""Putting in force the proposals that the owner has approved."""

from msgspec.structs import replace

from goalkeeper.kernel.commands.authority import AdoptCheck, adopted_form
from goalkeeper.kernel.events.turns import Validated
from goalkeeper.kernel.evidence import Check
from goalkeeper.kernel.gate import Gate
from goalkeeper.kernel.roster import Roster, after_repin, first_roster
from goalkeeper.runner.job import Job
from goalkeeper.verify.acceptance import Case
from goalkeeper.workspace.checkpoints import Entry
from goalkeeper.workspace.merge import replay


def adopt_check(job: Job, gate: Gate) -> None:
    """With the files that the owner was shown. It is a proof if it fails on the tree that the goal began with."""
    goal, acceptance = job.goal, job.acceptance
    proposed = goal.self_checks[gate.subject]
    case = Case(adopted_form(proposed), proposed.pins, goal.work.start.tree, goal.work.lent, goal_version=goal.version)
    pins = acceptance.pinning.load(proposed.pins)
    # The start as the check sees it: as it stood, the start lacks the check's own files.
    start = job.checkpoints.edit(case.tree, acceptance.pinning.overlay(proposed.pins, case.tree))
    before, run = acceptance.judge(case._replace(tree=start), Roster(), lambda _, run: first_roster(run))
    now, _ = acceptance.judge(case._replace(tree=goal.work.checkpoint.tree), acceptance.roster_of(before), after_repin)
    failed = run.having("failed")
    check = Check(
        pins=proposed.pins,
        pinned_files=len(pins.files),
        pinned_sample=acceptance.sample(sorted(pins.files)),
        baseline=replace(now, gained=0),
        proof=not before.passed,
        proof_tests=acceptance.sample(failed),
        proof_size=len(failed),
    )
    job.journal.write(AdoptCheck(gate.id, check))


def apply_edit(job: Job, gate: Gate) -> dict[str, Entry | None]:
    """Bring the edit into the workspace, and give the files exactly as the owner was shown them."""
    events = job.store.events(job.journal.ref, turn=int(gate.subject))
    [proposal] = [e.validation.proposal for e in events if isinstance(e, Validated) and e.validation.proposal]
    tree = job.work.checkpoint.tree
    merged, _ = replay(job.checkpoints.objects, tree, [(proposal.without, proposal.tree)])
    job.checkpoints.apply(tree, merged)
    return job.checkpoints.changes(proposal.without, proposal.tree)
