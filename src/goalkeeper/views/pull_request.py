"""A pull request's title and body. The body is one screen, and leaves the diff to the forge."""

import re
from collections.abc import Iterable, Iterator, Sequence

from goalkeeper.kernel.goal import Goal
from goalkeeper.views.acceptance import WHAT_HAPPENED
from goalkeeper.views.checks import CheckView, tests_passing
from goalkeeper.views.package import ReviewPackage
from goalkeeper.views.package_markdown import LOCK_FILE
from goalkeeper.views.words import assured, counted, escaped, line, marked
from goalkeeper.workspace.git.commits import FileSize
from goalkeeper.workspace.git.messages import defused

ROWS = 8  # of a list
NAMES = 5  # in a row
_REFERENCE = re.compile(r"[@#!%$~&](?=[\w\"])|\bG[HL]-(?=\d)|:(?=//)|\bwww(?=\.)", re.IGNORECASE)
_JOINER = "\u2060"  # it has no width, and a name or a number after it refers to nothing


def title_for(text: str) -> str:
    """Make a title safe for a commit's message too, where a forge would obey some words."""
    return re.sub(r"@(?=\w)", f"@{_JOINER}", defused(line(text, 200)))


def body_of(goal: Goal, package: ReviewPackage, files: Sequence[FileSize], lent: int) -> str:
    """`files` are all that the pull request changes. `lent` counts those that the checks had and it has not."""
    doubts = [f"The checks ran beside {counted(lent, 'uncommitted file')} that this leaves out."] * bool(lent)
    doubts += package.not_verified
    sections = {
        "What changed": [*_claims(goal), *_files(package, files)],
        "How it is known": [*_some(_requirements(package)), *_some(_checks(package)), *_some(_changed_tests(package))],
        "Not verified": _some(f"- {_text(each)}" for each in doubts) or ["- Checks show only what they test."],
    }
    parts = (f"## {title}\n\n" + "\n".join(rows) for title, rows in sections.items())
    closing = f"Made with Goalkeeper in {counted(package.cost.turns, 'turn')}."
    return "\n\n".join([f"**Goal:** {_text(package.objective, 600)}", *parts, closing])


def _claims(goal: Goal) -> list[str]:
    """The summaries of the turns that closed a todo, or else of the last one."""
    kept = (recap for recap in goal.reports.recent if recap.grade != "lost")
    told = [recap for recap in kept if recap.summary and recap.kind in ("work", "replan")]
    shown = [recap for recap in told if recap.closed][-3:] or told[-1:]
    summaries = dict.fromkeys(marked(recap.summary, recap.distortions) for recap in shown)
    return [f"- The agent says: {_text(summary, 400)}" for summary in summaries]


def _files(package: ReviewPackage, files: Sequence[FileSize]) -> Iterator[str]:
    """The tests have a row of their own, so that a long list of other files cannot crowd them out."""
    pinned = {pin.path for pin in package.pins}
    locks = [file.path for file in files if LOCK_FILE.search(file.path)]
    tests = [file.path for file in files if file.path in pinned and not LOCK_FILE.search(file.path)]
    apart = {*locks, *tests}
    rest = sorted((file for file in files if file.path not in apart), key=lambda file: -file.added - file.removed)
    yield from _some(f"- {_code(file.path)}: {file.added:,} added, {file.removed:,} removed" for file in rest)
    yield from [f"- Tests and their settings: {_names(tests)}"] * bool(tests)
    yield from [f"- Lock files: {_names(locks)}"] * bool(locks)


def _requirements(package: ReviewPackage) -> Iterator[str]:
    for each in package.requirements:
        what = "The goal" if each.text == package.objective else _text(each.text.removesuffix("."))
        how = f", by {_names(each.checks)}" if each.checks and each.assurance in ("verified", "self-checked") else ""
        if each.ruling:
            how += f". A judge found it {each.ruling.verdict}: {_text(each.ruling.reason)}"
        yield f"- {what}: {assured(each.assurance) if each.assurance else 'not shown'}{how}"
    drafted = {each.id: (each, asked) for asked in package.acceptance for each in asked.question.requirements}
    for draft, asked in drafted.values():
        how = "approved" if asked.approved_by else "not approved"
        files = _names([file.name for file in draft.files])
        yield f"- {_text(draft.text.removesuffix('.'))}: drafted as {files}, and {how}"


def _checks(package: ReviewPackage) -> Iterator[str]:
    for check in package.checks:
        command = "a hidden check" if check.hidden else _code(check.run)
        proof = check.proof_tests and not check.hidden
        before = f". These failed before: {_names(check.proof_tests, check.proof_size)}" if proof else ""
        left = f". It left {_names([each.name for each in check.artifacts])}" if check.artifacts else ""
        yield f"- {_code(check.id)} is {command}: {_result(check)}{before}{left}"


def _result(check: CheckView) -> str:
    if check.value is not None:
        return f"{check.value:.10g}, for a target of {check.aim}"
    return tests_passing(check.passed, check.failed, check.skipped) if check.passed or check.failed else check.state


def _changed_tests(package: ReviewPackage) -> Iterator[str]:
    for change in (change for asked in package.acceptance for change in asked.question.amendments):
        yield f"- The old test {_code(change.name)} {WHAT_HAPPENED[change.kind]}. {_text(change.reason)}".rstrip()


def _some(rows: Iterable[str]) -> list[str]:
    every = list(rows)
    return every if len(every) <= ROWS else [*every[: ROWS - 1], f"- and {len(every) - ROWS + 1:,} more"]


def _names(names: Sequence[str], of: int = 0) -> str:
    more = max(of, len(names)) - len(names[:NAMES])
    return ", ".join(map(_code, names[:NAMES])) + (f" and {more:,} more" if more else "")


def _text(text: str, width: int = 200) -> str:
    """One line that is no markup, mention, link, closing keyword or quick action, on GitHub or on GitLab."""
    plain = escaped(_unreferring(line(text, width)), 2 * width).replace("$", r"\$")
    return plain if plain[:1].isalpha() or not plain else _JOINER + plain  # or else it could begin a list


def _code(text: str) -> str:
    return "`{}`".format(_unreferring(line(text, 120)).replace("`", "'") or " ")


def _unreferring(text: str) -> str:
    return _REFERENCE.sub(rf"\g<0>{_JOINER}", text)
