"""Reading a reviewer's or a judge's answer, and holding what it points at against the files."""

from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.kernel.acceptance.standing import review_base
from goalkeeper.kernel.drift.state import Reading
from goalkeeper.kernel.roles.opinion import Finding, Opinion, Review, Ruling
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.results import references
from goalkeeper.runner.results.parsing import MAX_REFS, TEXT_BYTES, Malformed, decoded
from goalkeeper.runner.results.proposals import sources_of
from goalkeeper.sandbox.capture import clip

MOST_FINDINGS = 50
REASON_BYTES = 1_000
_REVIEW_WORDS = " A verdict is `approved` or `changes_requested`, and a severity `blocker`, `major` or `minor`."


class _Said(msgspec.Struct):
    id: str
    verdict: Literal["met", "unmet", "unknown"]
    reason: str = ""
    evidence: Annotated[list[str], msgspec.Meta(max_length=10 * MAX_REFS)] = []


class _Rulings(msgspec.Struct):
    requirements: list[_Said]


def parse(lane: HeldLane, turn: Turn, text: str, *, cut: bool) -> Opinion:
    if turn.kind == "review":
        return Opinion(review=_checked(lane, turn, decoded(text, Review, cut=cut, words=_REVIEW_WORDS)))
    if turn.kind == "drift":
        reading = decoded(text, Reading, cut=cut)
        return Opinion(reading=replace(reading, reason=clip(reading.reason, REASON_BYTES)))
    asked = {each.id for each in lane.goal.spec.judged_in(turn.kind)}
    said = [each for each in decoded(text, _Rulings, cut=cut).requirements if each.id in asked]
    if len({each.id for each in said}) < len(said):
        raise Malformed("It ruled twice on one requirement, so its answer counted as none.")
    sources = sources_of(lane, turn.attempt.before.tree, lane.work.verdicts.values())
    return Opinion(rulings=tuple(_ruling(each, sources) for each in said))


def _checked(lane: HeldLane, turn: Turn, review: Review) -> Review:
    if review.verdict == "changes_requested" and not review.findings:
        raise Malformed("It asked for changes and gave no finding, so its review counted as none.")
    gravest_first = sorted(review.findings, key=lambda finding: finding.severity)  # as the alphabet has them
    findings = tuple(_located(lane, turn, finding) for finding in gravest_first[:MOST_FINDINGS])
    return replace(review, summary=clip(review.summary, TEXT_BYTES), findings=findings)


def _located(lane: HeldLane, turn: Turn, finding: Finding) -> Finding:
    """Checks that a finding names a real line. It may be in a file that the change deleted."""
    path = finding.file.removeprefix(f"{lane.turn_workspace.root}/").removeprefix("./")
    trees = (turn.attempt.before.tree, review_base(lane.goal, lane.name))
    counts = (references.line_count(lane.checkpoints, tree, path) for tree in trees)
    lines = next((count for count in counts if count is not None), None)
    if lines is None:
        raise Malformed(f"A finding names {path[:200]!r}, which does not exist, so its review counted as none.")
    if not 1 <= finding.line <= max(lines, 1):
        raise Malformed(
            f"A finding names line {finding.line} of {path}, which has {lines}, so its review counted as none."
        )
    if not finding.text.strip():
        raise Malformed("A finding has no text, so its review counted as none.")
    return replace(finding, file=path, text=clip(finding.text, REASON_BYTES))


def _ruling(said: _Said, sources: references.Sources) -> Ruling:
    reason = clip(said.reason, REASON_BYTES)
    if said.verdict != "met":
        return Ruling(said.id, said.verdict, reason)
    try:
        return Ruling(
            said.id, "met", reason, tuple(references.resolve(ref, sources) for ref in said.evidence[:MAX_REFS])
        )
    except BadInput as dangling:
        return Ruling(said.id, "unknown", f"It said `met`, on evidence that does not exist. {dangling.message}")
