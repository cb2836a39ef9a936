"""Copies of the files that checks left, so that a question in a terminal can give paths to open."""

from contextlib import suppress

from msgspec.structs import replace

from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef
from goalkeeper.views.acceptance import as_text
from goalkeeper.views.artifacts import HEADING, CheckArtifacts, artifact_lines, artifacts_of
from goalkeeper.views.todos import GateView
from goalkeeper.views.words import visible


def with_copies(session: Session, ref: GoalRef, gate: GateView) -> GateView:
    if gate.kind == "signoff":
        found = [_copied(session, each) for each in artifacts_of(session.store.goal(ref).work.verdicts.values())]
        lines = [gate.context, f"{HEADING}:", *artifact_lines(found)]
        return replace(gate, context=visible("\n".join(lines).strip())) if found else gate
    if not (gate.acceptance and gate.acceptance.artifacts):
        return gate
    question = replace(gate.acceptance, artifacts=[_copied(session, each) for each in gate.acceptance.artifacts])
    return replace(gate, acceptance=question, context=visible(as_text(question)))


def _copied(session: Session, found: CheckArtifacts) -> CheckArtifacts:
    """The name is cleaned again, since it may have come from another machine."""
    from goalkeeper.verify.artifacts import plain_name  # commands that only read load nothing of `verify`

    paths = {}
    for file in found.files:
        content = session.store.get(file.blob)
        path = session.home.artifacts / file.blob[:12] / plain_name(file.name)
        with suppress(OSError):  # the question then gives only its name
            session.home.make()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            paths[file.name] = str(path)
    return replace(found, paths=paths)
