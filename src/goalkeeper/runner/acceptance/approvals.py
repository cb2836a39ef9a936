"""Putting in force the proposals that the owner has approved."""

from goalkeeper.errors import BadInput
from goalkeeper.kernel.evidence.authority import AdoptCheck, RemoveCheck, adopted_form
from goalkeeper.kernel.gates.state import Direction, Gate
from goalkeeper.kernel.turns.events import Validated
from goalkeeper.kernel.versions.replanning import ChangeDirection, proposed_versions
from goalkeeper.runner.declaring.revision import pin_proposal
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.readiness import require_meterable
from goalkeeper.verify import baseline
from goalkeeper.verify.pins.globs import validated
from goalkeeper.workspace.checkpoints import Entry
from goalkeeper.workspace.git.merge import replay


def adopt_check(lane: HeldLane, gate: Gate) -> None:
    """Makes an agent's check the owner's, pinned with exactly the files that the owner was shown."""
    goal = lane.goal
    proposed, tree = goal.evidence.self_checks[gate.subject], goal.work.checkpoint.tree
    try:
        check = baseline.declare_late(lane.verifier, goal, goal.spec, adopted_form(proposed), proposed.pins, tree)
    except BadInput as refusal:
        lane.observer.notice(f"The check {gate.subject} was not adopted. {refusal.message}")
        lane.journal.write_as_owner(RemoveCheck(gate.subject, "It cannot run."))
    else:
        lane.journal.write(AdoptCheck(gate.id, check))


def change_direction(lane: HeldLane, gate: Gate, direction: Direction) -> None:
    try:
        _, after = proposed_versions(lane.goal, direction.delta)
        require_meterable(after)
        for pattern in after.scope:
            validated(pattern)
        lane.journal.write(ChangeDirection(gate.id, pin_proposal(lane.verifier, lane.goal, after)))
    except BadInput as refusal:
        lane.observer.notice(f"The change of gate {gate.id} could not be made. {refusal.message}")
        lane.journal.write(ChangeDirection(gate.id, problem=refusal.message))


def with_edit(lane: HeldLane, gate: Gate) -> tuple[str, dict[str, Entry | None]]:
    """The work's tree with the approved edit, and the edit's files exactly as the owner was shown them."""
    events = lane.store.events(lane.journal.ref, turn=int(gate.subject))
    [proposal] = [e.validation.proposal for e in events if isinstance(e, Validated) and e.validation.proposal]
    merged, _ = replay(lane.checkpoints.objects, lane.work.checkpoint.tree, [(proposal.without, proposal.tree)])
    return merged, lane.checkpoints.changes(proposal.without, proposal.tree)


def without_amendments(lane: HeldLane) -> str:
    """The work's tree with the pinned tests as they were. What the owner changed themselves stays."""
    goal, verifier, tree = lane.goal, lane.verifier, lane.work.checkpoint.tree
    for spec in (spec for spec in goal.spec.checks if not spec.hidden):
        pins = verifier.pins_of(verifier.target(goal, spec, tree))
        paths = {each.path for each in lane.pinning.alterations(pins, tree)} - set(goal.work.owner_touched)
        tree = lane.pinning.put_back(pins, paths, lane.pinning.as_pinned(pins, tree), tree)
    return tree
