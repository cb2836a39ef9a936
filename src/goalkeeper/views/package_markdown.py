"""The review package as Markdown."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from goalkeeper.views import acceptance
from goalkeeper.views.checks import CheckView, tests_passing
from goalkeeper.views.package import ReviewPackage
from goalkeeper.views.records import EvidenceView
from goalkeeper.views.roles import RequirementView
from goalkeeper.views.spending import Limits, spent_line
from goalkeeper.views.words import assured, counted, fenced, quiet

BODY_CHARACTERS = 65_000  # GitHub takes 65,536
SECTION_CHARACTERS = 6_000
_TESTS = "Drafted and changed tests"
_ROOM = {_TESTS: 2 * SECTION_CHARACTERS}
LOCK_FILE = re.compile(r"(\.lockb?|[.-]lock\.(json|yaml)|\.lockfile|go\.sum|npm-shrinkwrap\.json|Package\.resolved)$")
CUT = "The rest is in `goalkeeper review-package --json`."


def markdown(package: ReviewPackage) -> str:
    state = assured(package.assurance) if package.assurance else "not complete"
    objective = package.objective[: SECTION_CHARACTERS // 3]
    sections = {
        "Objective": [fenced(objective), *[CUT] * (objective != package.objective)],
        "Missing": [f"- {quiet(part)}" for part in package.missing],
        "Not verified": [f"- {quiet(doubt)}" for doubt in package.not_verified]
        or ["Nothing known. Checks show only what they test."],
        _TESTS: _acceptance(package),
        "Requirements": (text for each in package.requirements for text in _requirement(package, each)),
        "Checks": _checks(package.checks),
        "Pins": _pins(package),
        "Other evidence": (f"- {quiet(each.todo)}: {_evidence(each)}" for each in package.evidence if each.todo),
        "Reviews": _reviews(package),
        "The executor's notes, which are its own claims": (
            f"- Turn {n.turn}: {quiet(n.marked, 600)}" for n in package.notes
        ),
        "Cost": [f"{spent_line(package.cost, Limits(None, None, None, None))}. Wall: {package.wall}."],
    }
    bodies = {title: _within(lines, _ROOM.get(title, SECTION_CHARACTERS)) for title, lines in sections.items()}
    head = f"# {quiet(package.goal)}: {state}\n\nGoal version {package.version}, tree `{package.tree}`."
    text = "\n\n".join([head, *(f"## {title}\n\n{body}" for title, body in bodies.items() if body)])
    return f"{text}\n\n{_diff(package, BODY_CHARACTERS - len(text))}\n"


def _requirement(package: ReviewPackage, requirement: RequirementView) -> Iterator[str]:
    state = assured(requirement.assurance) if requirement.assurance else "not shown"
    text = "" if requirement.text == package.objective else f" {quiet(requirement.text, 400)}"
    yield f"- **{quiet(requirement.id)}** ({quiet(state)}){text}"
    for check in (check for check in package.checks if check.id in requirement.checks):
        yield f"  - Check {quiet(check.id)}: {check.state}, {_result(check)}"
    if ruling := requirement.ruling:
        yield f"  - Judged {ruling.verdict} by {quiet(ruling.by)}: {quiet(ruling.reason, 400)}"
        yield from (f"    - {quiet(reference)}" for reference in ruling.evidence)
    yield from (f"  - {_evidence(each)}" for each in package.evidence if each.requirement == requirement.id)


def _acceptance(package: ReviewPackage) -> Iterator[str]:
    for asked in package.acceptance:
        yield (
            f"Approved by {quiet(asked.approved_by)}.\n"
            if asked.approved_by
            else f"Not answered yet: `{asked.gate}`.\n"
        )
        for title, lines in acceptance.sections(asked.question):
            text = "\n".join(lines)
            yield f"**{title}**\n\n{fenced(text[: SECTION_CHARACTERS // 2])}\n"
            yield from [f"{CUT}\n"] * (len(text) > SECTION_CHARACTERS // 2)


def _checks(checks: list[CheckView]) -> Iterator[str]:
    if checks:
        yield "| Check | Command | Role | Written by | State | Result |\n|---|---|---|---|---|---|"
    for check in checks:
        author = f"{check.author}, adopted by {check.adopted_by}" if check.adopted_by else check.author
        cells = (quiet(check.id), quiet(check.run, 200), check.role, quiet(author), check.state, _result(check))
        yield f"| {' | '.join(cells)} |"


def _result(check: CheckView) -> str:
    if check.value is not None:
        return f"{check.value:.10g}, for a target of {check.aim}"
    if (check.passed or check.failed) and not check.shortened:
        return tests_passing(check.passed, check.failed, check.skipped)
    return quiet(check.reason or f"by {check.judged_by}", 200)


def _pins(package: ReviewPackage) -> Iterator[str]:
    states = {pin.path: pin for pin in package.pins}
    if counts := Counter(pin.state for pin in states.values()):
        tally = ", ".join(f"{count:,} {state}" for state, count in counts.items())
        yield f"The checks ran with {counted(len(states), 'file')} as pinned by SHA-256. In this tree: {tally}.\n"
    for pin in sorted(states.values(), key=lambda pin: pin.state == "unchanged")[:30]:
        yield f"- {quiet(pin.path, 200)} `{pin.sha256[:16]}` {pin.state}"


def _evidence(evidence: EvidenceView) -> str:
    what = quiet(f"{evidence.kind}: {evidence.target} {evidence.detail}", 400)
    return f"{what} (`{evidence.sha256[:16]}`, from {quiet(evidence.attached_by)})"


def _reviews(package: ReviewPackage) -> Iterator[str]:
    for review in package.reviews:
        said = "approved" if review.approved else "asked for changes to"
        yield f"- {quiet(review.by)} {said} {quiet(review.todo)}. {quiet(review.summary, 400)}".rstrip()
        yield from (f"  - {quiet(str(finding), 400)}" for finding in review.findings)


def _diff(package: ReviewPackage, room: int) -> str:
    by_file = re.split(r"(?m)^(?=diff --git )", package.diff.encode(errors="replace").decode())
    whole = "".join(map(_unless_a_lock_file, by_file))
    shown = whole[: max(room - 500, 0)]
    while len(fenced(shown)) > max(room - 300, 100):  # a long run of backticks makes a long fence
        shown = shown[: len(shown) // 2]
    body = fenced(whole, "diff") if shown == whole else f"{fenced(shown.rpartition(chr(10))[0], 'diff')}\n\n{CUT}"
    return (
        f"## Diff\n\n<details><summary>{counted(len(package.files), 'file')} changed</summary>\n\n{body}\n\n</details>"
    )


def _unless_a_lock_file(diff: str) -> str:
    header = diff.partition("\n")[0]
    return f"{header}\n(A lock file, whose lines are left out.)\n" if LOCK_FILE.search(header) else diff


def _within(lines: Iterable[str], room: int) -> str:
    kept: list[str] = []
    for text in lines:
        if (room := room - len(text) - 1) < 0:
            return "\n".join([*kept, "", CUT])
        kept.append(text)
    return "\n".join(kept)
