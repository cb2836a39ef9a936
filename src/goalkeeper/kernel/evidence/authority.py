"""An agent proposes, and only the owner adopts, weakens or removes a check."""

from collections.abc import Sequence

from msgspec.structs import replace

from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.acceptance.checks import Check, Verdict
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.evidence.events import CheckDeclined
from goalkeeper.kernel.evidence.state import Proposal, SelfCheck
from goalkeeper.kernel.gates.commands import gates_of, raise_gate, withdraw_gates
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.turns.result import ProposedCheck
from goalkeeper.kernel.validate import TITLE_BYTES, choices_hint, resolve, validate_ids, validate_text
from goalkeeper.kernel.versions.replanning import without_checks
from goalkeeper.kernel.versions.revising import Revision, revise
from goalkeeper.kernel.words import listed

MOST_SELF_CHECKS = 5
MOST_OPEN_EDITS = 5


class AdoptCheck(Command, frozen=True):
    """Carries out an approval, once the check has had its first run as the owner's."""

    role = "runner"
    gate: str
    check: Check

    def decide(self, write: PendingWrite) -> None:
        gate = write.goal.gates.get(self.gate)
        proposed = write.goal.evidence.self_checks.get(gate.subject) if gate and gate.state == "approved" else None
        if gate is None or proposed is None or (proposed.exhibit, proposed.pins) != (gate.exhibit, self.check.pins):
            raise Refused("no_authority", "The owner has not approved this check.", "See `goalkeeper gate list`.")
        spec, name = write.goal.spec, proposed.spec.id
        requirements = (
            replace(r, checks=(*r.checks, name)) if r.id in proposed.serves else r for r in spec.requirements
        )
        after = replace(spec, checks=(*spec.checks, adopted_form(proposed)), requirements=tuple(requirements))
        withdraw_gates(write, [gate], "the check is the owner's now")
        revision = Revision(spec, after, "check", f"Adopt the check {name}.", {name: self.check})
        revise(write, revision, proposed.author, approved_by=gate.answered_by)


class RemoveCheck(Command, frozen=True):
    role = "owner"
    check: str
    reason: str

    def is_approved(self, goal: Goal) -> bool:
        """A worker may remove a check that it was adopting and has found unable to run."""
        gates = ((gate.kind, gate.subject, gate.state) for gate in goal.gates.values())
        return self.check in goal.evidence.self_checks and ("check", self.check, "approved") in gates

    def decide(self, write: PendingWrite) -> None:
        write.require_unfinished()
        goal = write.goal
        validate_text("The reason", self.reason, TITLE_BYTES)
        if self.check in goal.evidence.self_checks:
            _decline(write, self.check)
        elif self.check in goal.checks:
            revise(
                write,
                Revision(goal.spec, without_checks(goal.spec, (self.check,)), "check", self.reason),
                str(write.actor),
            )
        else:
            hint = choices_hint(self.check, [*goal.checks, *goal.evidence.self_checks], "checks")
            raise BadInput("unknown_id", f"Goal {goal.id!r} has no check {self.check!r}.", hint)


def adopted_form(proposed: SelfCheck) -> CheckSpec:
    """An agent's check as the owner adopts it: with every defence, and with no time limit."""
    return replace(proposed.spec, timeout_s=None, canary=True)


def vet(goal: Goal, proposed: ProposedCheck, others: set[str]) -> None:
    """Raises if an agent may not propose this, beside the self-checks named `others`."""
    validate_ids("check", [proposed.id])
    validate_text("Its command", proposed.run, 10 * TITLE_BYTES)
    approved = any((g.kind, g.subject, g.state) == ("check", proposed.id, "approved") for g in goal.gates.values())
    if proposed.id in goal.checks or approved:
        raise BadInput(
            "not_yours", "That is the id of a check of the owner's, who alone changes it.", "Choose another."
        )
    if not "".join(proposed.run.splitlines()).isprintable() or "\r" in proposed.run:
        raise BadInput("not_text", "Its command holds characters that the owner could not see.", "Write it plainly.")
    if len(others | {proposed.id}) > MOST_SELF_CHECKS:
        raise BadInput("too_large", f"A goal can have {MOST_SELF_CHECKS} checks of its agents'.", "Replace one.")
    resolve("It", "requirement", proposed.serves, [each.id for each in goal.spec.all_requirements])


def offer_check(write: PendingWrite, check: SelfCheck) -> None:
    name = check.spec.id
    if any(gate.exhibit == check.exhibit and gate.subject == name for gate in gates_of(write, "check")):
        return
    withdraw_gates(write, [gate for gate in gates_of(write, "check") if gate.subject == name], "it was proposed anew")
    question = f"The agent proposes the check {name!r}. Make it yours, so that it can verify the goal?"
    raise_gate(write, "check", question, subject=name, exhibit=check.exhibit)


def offer_edit(write: PendingWrite, proposal: Proposal) -> None:
    """Asks the owner about an edit to pinned files, in place of earlier proposals for the same files."""
    paths = {str(each.turn): set(each.paths) for each in write.goal.evidence.proposals}
    waiting = [gate for gate in gates_of(write, "edit") if gate.unanswered]
    if any(gate.exhibit == proposal.exhibit for gate in waiting):
        return
    kept = [gate for gate in waiting if not paths.get(gate.subject, set()) <= set(proposal.paths)][
        1 - MOST_OPEN_EDITS :
    ]
    withdraw_gates(write, [gate for gate in waiting if gate not in kept], "there is a newer proposal")
    question = f"The agent proposes an edit to pinned files: {listed(proposal.paths)}. Apply it and pin it?"
    raise_gate(write, "edit", question, subject=str(proposal.turn), exhibit=proposal.exhibit)


def follow_check_gates(write: PendingWrite) -> None:
    for gate in gates_of(write, "check"):
        if gate.state == "rejected":
            _decline(write, gate.subject)
        elif gate.subject not in write.goal.evidence.self_checks:
            withdraw_gates(write, [gate], "its check is gone")


def _decline(write: PendingWrite, check: str) -> None:
    withdraw_gates(write, [gate for gate in gates_of(write, "check") if gate.subject == check], "it was declined")
    if check in write.goal.evidence.self_checks:
        write.emit(CheckDeclined(check))


def withdraw_amended_edits(write: PendingWrite, verdicts: Sequence[Verdict]) -> None:
    """An edit that was made again with its reason has stayed, and the question about acceptance shows it."""
    amended = {path for verdict in verdicts if verdict.amended for path in verdict.left_out}
    paths = {str(each.turn): set(each.paths) for each in write.goal.evidence.proposals}
    waiting = (gate for gate in gates_of(write, "edit") if gate.unanswered and gate.subject in paths)
    withdraw_gates(write, [gate for gate in waiting if paths[gate.subject] <= amended], "it is now an amendment")
