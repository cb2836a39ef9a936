"""The one question about acceptance, with all that its answer rests on and the riskiest first."""

from collections.abc import Iterator, Sequence
from difflib import unified_diff
from itertools import islice
from typing import Literal

from goalkeeper.kernel.acceptance.amendments import Amendment, Kind
from goalkeeper.kernel.base import Assurance
from goalkeeper.kernel.words import listed
from goalkeeper.views.base import View
from goalkeeper.views.words import counted

LINES_SHOWN = 60  # of one test or file
SHOWN_WHOLE = 25  # of each sort; the others are only named
REST = "`goalkeeper gate list --json` has all of it."

SourceRole = Literal["test", "held out", "guard", "helper", "setting"]
WHAT_HAPPENED: dict[Kind, str] = {
    "gone": "is removed",
    "skipped": "no longer runs",
    "behaviour": "reads as before, and passes only with other changes",
    "changed": "is changed",
    "helper": "is changed, and tests rest on it",
    "file": "is changed",
    "renamed": "is renamed",
}


class Source(View, frozen=True):
    name: str  # a path, or a test
    text: str
    role: SourceRole = "test"


class DraftedView(View, frozen=True):
    id: str
    text: str
    todo: str
    standing: str  # what its tests have shown so far
    files: list[Source]


class DisputeView(View, frozen=True):
    test: str
    reason: str
    ruling: str
    change: str  # to the draft, as a diff


class Question(View, frozen=True):
    warnings: list[str]
    amendments: list[Amendment]
    requirements: list[DraftedView]
    assumptions: list[str]
    disputes: list[DisputeView]
    offered: list[Source]  # the agent's own tests, which fail on the starting tree
    offered_count: int
    also_pinned: list[Source]  # helpers, data and runner settings that come with the tests
    on_your_word: list[str]  # requirements that no test proves
    red_already: list[str]
    left_to_you: list[str]  # of a plan
    ends_as: Assurance | None  # if an approval completes the goal
    unnoticed: list[str] | None = None  # parts of the change that no proof test misses; none until that has been tried


def headline(question: Question) -> str:
    """It has to stand alone, in a status or a notification."""
    gone = [each.name for each in question.amendments if each.takes_a_test_away]
    changed = [each.name for each in question.amendments if not each.takes_a_test_away]
    drafted = len(question.requirements)
    parts = [
        *question.warnings[:1],
        gone and f"The work removes or switches off {counted(len(gone), 'test')}: {listed(gone)}.",
        changed and f"The work changes pinned tests: {listed(changed)}.",
        drafted and f"Tests are drafted for {counted(drafted, 'requirement')}.",
        question.offered_count
        and f"The agent offers {counted(question.offered_count, 'test')} of its own as the proof.",
        question.on_your_word and f"No test proves {listed(question.on_your_word, 1)[:200].rstrip('.')}.",
        f"Approve, and complete the goal as {question.ends_as}?" if question.ends_as else "Approve?",
    ]
    return " ".join(part for part in parts if isinstance(part, str))


def sections(question: Question) -> Iterator[tuple[str, list[str]]]:
    """Each heading with its lines, for a terminal or a pull request. Code is indented, and diffs have their signs."""
    gone = [each for each in question.amendments if each.takes_a_test_away]
    changed = [each for each in question.amendments if not each.takes_a_test_away]
    more = question.offered_count - len(question.offered)
    parts = {
        "Read this first": question.warnings,
        "Tests that go": _amendments(gone),
        "Changed tests, old (-) beside new (+)": _amendments(changed),
        "Disputed tests": [text for each in question.disputes for text in _dispute(each)],
        "Drafted requirements and their tests": [text for each in question.requirements for text in _drafted(each)],
        "What the drafter assumed": [f"* {each}" for each in question.assumptions],
        "The agent's own tests, which fail without its work": _sources(question.offered)
        + [f"and {more:,} more"] * (more > 0),
        "Also pinned by an approval": _sources(question.also_pinned),
        "No test proves these, so an approval is your word for them": [f"* {each}" for each in question.on_your_word],
        "Parts of the change that no proof test would miss": [f"* {each}" for each in question.unnoticed or ()],
        "Red before the goal began, and set aside": [f"* {each}" for each in question.red_already],
        "Left out of the work": [f"* {each}" for each in question.left_to_you],
    }
    return ((title, lines) for title, lines in parts.items() if lines)


def as_text(question: Question) -> str:
    return "\n\n".join(
        "\n".join([f"{title}:", *(f"  {text}" for text in lines)]) for title, lines in sections(question)
    )


def about(amendment: Amendment) -> str:
    place = f" in {amendment.path}" if amendment.path not in ("", amendment.name) else ""
    what = "is removed" if amendment.kind == "file" and not amendment.new else WHAT_HAPPENED[amendment.kind]
    broke = ". As it was, it fails now" if amendment.broke else ""
    return f"{amendment.name}{place} {what}{broke}."


def why(amendment: Amendment) -> str:
    return f"The agent's reason: {amendment.reason}" if amendment.reason else "The agent gave no reason."


def _amendments(amendments: Sequence[Amendment]) -> list[str]:
    lines: list[str] = []
    for each in amendments[:SHOWN_WHOLE]:
        context = 3 if each.kind == "file" else LINES_SHOWN // 4
        diff = islice(unified_diff(each.old.splitlines(), each.new.splitlines(), lineterm="", n=context), 3, None)
        lines += [f"* {about(each)}", f"  {why(each)}", *_indented("\n".join(diff) if each.old else each.new)]
    return lines + [f"* {about(each)}" for each in amendments[SHOWN_WHOLE:]]


def _dispute(dispute: DisputeView) -> list[str]:
    return [
        f"* {dispute.test}",
        f"  The executor: {dispute.reason}",
        f"  The answer: {dispute.ruling}",
        *_indented(dispute.change),
    ]


def _drafted(requirement: DraftedView) -> list[str]:
    return [
        f"* {requirement.id}: {requirement.text}",
        f"  {requirement.standing}",
        *(f"  {text}" for text in _sources(requirement.files)),
    ]


def _sources(sources: Sequence[Source]) -> list[str]:
    def title(source: Source) -> str:
        return source.name if source.role == "test" else f"{source.name} ({source.role})"

    whole = [text for each in sources[:SHOWN_WHOLE] for text in (title(each), *_indented(each.text))]
    return whole + [title(each) for each in sources[SHOWN_WHOLE:]]


def _indented(text: str) -> list[str]:
    lines = [f"    {each}" for each in text.splitlines() if each.strip()]
    return (
        lines
        if len(lines) <= LINES_SHOWN
        else [*lines[:LINES_SHOWN], f"    … {len(lines) - LINES_SHOWN:,} more lines. {REST}"]
    )
