"""The files that checks left, as people are shown them."""

from collections.abc import Iterable, Sequence

from goalkeeper.kernel.acceptance.checks import Artifact, Verdict
from goalkeeper.views.base import View
from goalkeeper.views.words import counted

HEADING = "Screenshots and files that the checks left"


class CheckArtifacts(View, frozen=True):
    check: str
    files: tuple[Artifact, ...]
    dropped: int  # past the limits
    paths: dict[str, str] = {}  # of copies on this machine, by the files' names


def artifacts_of(verdicts: Iterable[Verdict]) -> list[CheckArtifacts]:
    return [
        CheckArtifacts(each.check, each.artifacts, each.artifacts_dropped)
        for each in verdicts
        if each.artifacts or each.artifacts_dropped
    ]


def artifact_lines(found: Sequence[CheckArtifacts]) -> list[str]:
    lines = []
    for each in found:
        lines += [f"* {each.check}: {each.paths.get(file.name, file.name)}" for file in each.files]
        lines += [f"* {each.check}: {counted(each.dropped, 'file')} past the limits, not kept"] * bool(each.dropped)
    return lines
