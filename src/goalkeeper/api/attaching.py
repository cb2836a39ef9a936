"""The owner attaches evidence. It is resolved against the files as they are, also while a runner holds them."""

from hashlib import sha256

from goalkeeper.errors import BadInput
from goalkeeper.kernel.evidence.records import AttachEvidence
from goalkeeper.kernel.evidence.reference import Reference
from goalkeeper.kernel.validate import TITLE_BYTES, validate_text
from goalkeeper.runner.results import references
from goalkeeper.runner.results.proposals import sources_in
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef


def attachment(session: Session, ref: GoalRef, text: str, todo: str | None, requirement: str | None) -> AttachEvidence:
    session.require_owner()
    goal, checkpoints = session.store.goal(ref), session.checkpoints(ref)
    if not (todo or requirement) and len(goal.spec.all_requirements) > 1:
        raise BadInput("usage", "Evidence is for a requirement or a todo.", "Name one with --requirement or --todo.")
    requirement = requirement or (None if todo else goal.spec.all_requirements[0].id)
    tree = goal.work.checkpoint.tree if goal.branch else checkpoints.scan().tree
    if text.startswith("owner:"):
        validate_text("The confirmation", words := text.removeprefix("owner:").strip(), TITLE_BYTES)
        digest = sha256(f"{session.caller}\0{tree}\0{words}".encode()).hexdigest()
        return AttachEvidence(Reference("owner", session.caller.name, digest, words), tree, todo, requirement)
    sources = sources_in(session.journal(ref), checkpoints, session.env, tree, goal.work.verdicts.values())
    return AttachEvidence(references.resolve(text, sources), tree, todo, requirement)
