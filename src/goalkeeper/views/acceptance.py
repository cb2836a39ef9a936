"""The one question about acceptance, with all that its answer rests on and the riskiest first."""

import re
import sys
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher, unified_diff
from itertools import islice
from typing import Literal, NamedTuple

from goalkeeper.kernel.acceptance.amendments import Amendment, Kind
from goalkeeper.kernel.base import Assurance
from goalkeeper.kernel.words import listed
from goalkeeper.views.artifacts import HEADING, CheckArtifacts, artifact_lines
from goalkeeper.views.base import View
from goalkeeper.views.words import counted, line

LINES_SHOWN = 60  # of one test or file
SHOWN_WHOLE = 25  # of each sort; the others are only named
WORDS_COMPARED = 2_000
REST = "`goalkeeper gate list --full` shows all of it."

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


class ShownFile(View, frozen=True):
    name: str  # a path, or a test
    text: str
    role: SourceRole = "test"


class DraftedView(View, frozen=True):
    id: str
    text: str
    todo: str
    standing: str  # what its tests have shown so far
    files: list[ShownFile]


class DisputeView(View, frozen=True):
    test: str
    reason: str
    ruling: str
    change: str  # to the draft, as a diff


class AcceptanceQuestion(View, frozen=True):
    warnings: list[str]
    amendments: list[Amendment]
    requirements: list[DraftedView]
    assumptions: list[str]
    disputes: list[DisputeView]
    offered: list[ShownFile]  # the agent's own tests, which fail on the starting tree
    offered_count: int
    also_pinned: list[ShownFile]  # helpers, data and runner settings that come with the tests
    on_your_word: list[str]  # requirements that no test proves
    red_already: list[str]
    left_to_you: list[str]  # of a plan
    ends_as: Assurance | None  # if an approval completes the goal
    unnoticed: list[str] | None = None  # parts of the change that no proof test misses; none until that has been tried
    artifacts: list[CheckArtifacts] = []  # what the checks left when they ran on the work


class _Room(NamedTuple):
    entries: int
    lines: int


def headline(question: AcceptanceQuestion) -> str:
    """The question in a few sentences, which have to stand alone in a status or a notification."""
    gone = [each.name for each in question.amendments if each.takes_a_test_away]
    changed = [each.name for each in question.amendments if not each.takes_a_test_away]
    drafted, unproven = len(question.requirements), len(question.on_your_word)
    others = f" or {unproven - 1:,} more" if unproven > 1 else ""
    parts = [
        *question.warnings[:1],
        gone and f"The work removes or switches off {counted(len(gone), 'test')}: {listed(gone)}.",
        changed and f"The work changes pinned tests: {listed(changed)}.",
        drafted and f"Tests are drafted for {counted(drafted, 'requirement')}.",
        question.offered_count
        and f"The agent offers {counted(question.offered_count, 'test')} of its own as the proof.",
        question.on_your_word and f"No test proves “{line(question.on_your_word[0], 120)}”{others}.",
        f"Approve, and complete the goal as {question.ends_as}?" if question.ends_as else "Approve?",
    ]
    return " ".join(part for part in parts if isinstance(part, str))


def sections(question: AcceptanceQuestion, *, whole: bool = False) -> Iterator[tuple[str, list[str]]]:
    """Each heading with its lines, for a terminal or a pull request. Code is indented, and diffs have their signs."""
    gone = [each for each in question.amendments if each.takes_a_test_away]
    changed = [each for each in question.amendments if not each.takes_a_test_away]
    more = question.offered_count - len(question.offered)
    room = _Room(sys.maxsize, sys.maxsize) if whole else _Room(SHOWN_WHOLE, LINES_SHOWN)
    parts = {
        "Read this first": question.warnings,
        "Tests that go": _amendments(gone, room),
        "Changed tests, old (-) beside new (+)": _amendments(changed, room),
        "Disputed tests": [text for each in question.disputes for text in _dispute(each, room)],
        "Drafted requirements and their tests": [
            text for each in question.requirements for text in _drafted(each, room)
        ],
        "What the drafter assumed": [f"* {each}" for each in question.assumptions],
        "The agent's own tests, which fail without its work": _sources(question.offered, room)
        + [f"and {more:,} more"] * (more > 0),
        HEADING: artifact_lines(question.artifacts),
        "Also pinned by an approval": _sources(question.also_pinned, room),
        "No test proves these, so an approval is your word for them": [f"* {each}" for each in question.on_your_word],
        "Parts of the change that no proof test would miss": [f"* {each}" for each in question.unnoticed or ()],
        "Red before the goal began, and set aside": [f"* {each}" for each in question.red_already],
        "Left out of the work": [f"* {each}" for each in question.left_to_you],
    }
    return ((title, lines) for title, lines in parts.items() if lines)


def as_text(question: AcceptanceQuestion, *, whole: bool = False) -> str:
    return "\n\n".join(
        "\n".join([f"{title}:", *(f"  {text}" for text in lines)]) for title, lines in sections(question, whole=whole)
    )


def about(amendment: Amendment) -> str:
    place = f" in {amendment.path}" if amendment.path not in ("", amendment.name) else ""
    what = "is removed" if amendment.kind == "file" and not amendment.new else WHAT_HAPPENED[amendment.kind]
    broke = ". As it was, it fails now" if amendment.broke else ""
    return f"{amendment.name}{place} {what}{broke}."


def why(amendment: Amendment) -> str:
    return f"The agent's reason: {amendment.reason}" if amendment.reason else "The agent gave no reason."


def by_edit(amendments: Sequence[Amendment]) -> list[list[Amendment]]:
    """Groups the amendments by their edit. The rarest come first, so that one odd edit is not lost in a renaming."""
    groups: dict[object, list[Amendment]] = {}
    for each in amendments:
        edit = (each.kind, each.broke, each.reason, _replacements(each.old, each.new))
        groups.setdefault(edit if each.old and each.new else each, []).append(each)
    return sorted(groups.values(), key=len)


def _replacements(old: str, new: str) -> object:
    """The words that differ, each beside what it became. A long text is not compared, since that takes too long."""
    before, after = (re.findall(r"\w+|\s+|.", text) for text in (old, new))
    if len(before) + len(after) > WORDS_COMPARED:
        return old, new
    edits = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return frozenset(("".join(before[a:b]), "".join(after[c:d])) for tag, a, b, c, d in edits if tag != "equal")


def _amendments(amendments: Sequence[Amendment], room: _Room) -> list[str]:
    groups, lines = by_edit(amendments), list[str]()
    if room.entries > len(amendments):
        groups = [[each] for group in groups for each in group]
    for first, *others in groups[: room.entries]:
        context = 3 if first.kind == "file" else LINES_SHOWN // 4
        diff = islice(unified_diff(first.old.splitlines(), first.new.splitlines(), lineterm="", n=context), 3, None)
        lines += [f"* {about(first)}", f"  {why(first)}", *_indented("\n".join(diff) if first.old else first.new, room)]
        if others:
            lines += [f"  The same edit is made in {listed([each.name for each in others], 5)}."]
    rest = [f"* {about(each)}" for group in groups[room.entries :] for each in group]
    return lines + [f"The others are only named. {REST}"] * bool(rest) + rest


def _dispute(dispute: DisputeView, room: _Room) -> list[str]:
    return [
        f"* {dispute.test}",
        f"  The executor: {dispute.reason}",
        f"  The answer: {dispute.ruling}",
        *_indented(dispute.change, room),
    ]


def _drafted(requirement: DraftedView, room: _Room) -> list[str]:
    return [
        f"* {requirement.id}: {requirement.text}",
        f"  {requirement.standing}",
        *(f"  {text}" for text in _sources(requirement.files, room)),
    ]


def _sources(sources: Sequence[ShownFile], room: _Room) -> list[str]:
    def title(source: ShownFile) -> str:
        return source.name if source.role == "test" else f"{source.name} ({source.role})"

    whole = [text for each in sources[: room.entries] for text in (title(each), *_indented(each.text, room))]
    return whole + [title(each) for each in sources[room.entries :]]


def _indented(text: str, room: _Room) -> list[str]:
    lines = [f"    {each}" for each in text.splitlines() if each.strip()]
    cut = len(lines) - room.lines
    return lines if cut <= 0 else [*lines[: room.lines], f"    … {cut:,} more lines. {REST}"]
