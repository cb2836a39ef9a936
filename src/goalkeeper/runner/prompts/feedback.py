"""What an agent is told of its work: how the checks stand, what went wrong, and what others found."""

from collections.abc import Callable, Collection, Iterator
from itertools import groupby
from operator import itemgetter

from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft, DraftRun
from goalkeeper.kernel.acceptance.standing import judgement_of
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.gates.network import refusal_of
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns.state import Recap
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.state import LaneState
from goalkeeper.runner.prompts.tags import plain, tagged
from goalkeeper.sandbox.capture import clip

OUTPUT_BYTES = 12_000  # shared among the failing checks
FINDINGS_SHOWN = 30
DISPUTES_SHOWN = 5
REPEAT_LINES = 3  # fewer would be the same by chance
_EDITED_PROOF = (
    "A failing test passes or is gone only because of edits to these, which do not count. If that test is itself wrong,"
    " say why in `amendments`:"
)


def checks(goal: Goal, work: LaneState, read: Callable[[BlobId], str]) -> Iterator[str]:
    failing = [spec for spec in goal.spec.checks if work.verdicts[spec.id].has_failed]
    for spec in goal.spec.checks:
        verdict = work.verdicts[spec.id]
        yield from (
            _failure(verdict, read, output_room_bytes(len(failing)))
            if spec in failing and not spec.hidden
            else [standing(spec, verdict)]
        )
    for name, own in goal.evidence.self_checks.items():
        yield f"{name}, which an agent proposed: " + tagged("problem", own.verdict.shortfall or "passes")
    yield from changed_tests(work.verdicts.values())
    for name, check in goal.checks.items():
        if check.aside:
            red = tagged("names", listed(check.aside_sample, 10, of=check.aside_size))
            yield f"These tests of {name} were red already, and count only if a requirement names them: {red}"
    if goal.checks and not failing and not any(each.is_open for each in goal.live_drafts):
        yield "All checks pass. Report `complete` once the todo is really done."


def changed_tests(verdicts: Collection[Verdict]) -> Iterator[str]:
    amended = [name for each in verdicts for name in each.amended]
    unexplained = [path for each in verdicts for path in each.unexplained]
    if amended:
        yield "These changes to pinned tests stay, and the owner will be asked: " + tagged("names", listed(amended, 20))
    if unexplained:
        yield f"{_EDITED_PROOF} " + tagged("names", listed(unexplained, 10))


def draft(drafted: AcceptanceDraft | None, read: Callable[[BlobId], str]) -> Iterator[str]:
    """Of held-out tests it says only that there are some."""
    if drafted is None or not drafted.requirements:
        return
    yield "Another agent wrote these requirements and tests from the goal. Make the tests pass, and do not edit them."
    for each in drafted.requirements:
        names = [*each.tests, *each.guards]
        yield tagged("requirement", each.text, each.id) + (" " + tagged("names", listed(names, 10)) if names else "")
    yield from ("It assumed: " + tagged("note", each) for each in drafted.assumptions)
    if drafted.hidden:
        yield "More tests of the same requirements are kept from you, so solve the general case."
    for dispute in drafted.disputes[-DISPUTES_SHOWN:]:
        answer = "It goes to the owner." if dispute.ruling is None else tagged("answer", clip(dispute.ruling, 1000))
        outcome = "was changed" if dispute.exhibit else "stands"
        yield f"{tagged('names', dispute.test)} was disputed, and the draft {outcome}: {answer}"
    if drafted.run and drafted.is_open:
        yield from draft_run(drafted.run, read, OUTPUT_BYTES)


def draft_run(run: DraftRun, read: Callable[[BlobId], str], room_bytes: int) -> Iterator[str]:
    if run.shortfall is None:
        yield "The drafted tests that you can see pass."
        return
    yield "The drafted tests FAIL: " + tagged("problem", run.shortfall)
    if run.failing:
        yield "Failing: " + tagged("names", "\n".join(run.failing))
    if output := without_repeats(plain(read(run.output))):
        yield tagged("output", clip(output, room_bytes))


def without_repeats(output: str) -> str:
    """Many tests often fail with one traceback, which would crowd out the rest."""
    lines = output.split("\n")
    seen: dict[tuple[str, ...], int] = {}
    is_repeat = [False] * len(lines)
    for start in range(len(lines) - REPEAT_LINES + 1):
        stretch = tuple(lines[start : start + REPEAT_LINES])
        if seen.setdefault(stretch, start) <= start - REPEAT_LINES:
            is_repeat[start : start + REPEAT_LINES] = [True] * REPEAT_LINES
    kept: list[str] = []
    for repeats, group in groupby(zip(is_repeat, lines, strict=True), key=itemgetter(0)):
        stretch = tuple(text for _, text in group)
        kept += [f"[{len(stretch)} lines as above]"] if repeats else stretch
    return "\n".join(kept)


def output_room_bytes(failing: int) -> int:
    return max(OUTPUT_BYTES // (failing or 1), 500)


def standing(spec: CheckSpec, verdict: Verdict) -> str:
    if verdict.shortened == "put off":
        return f"{spec.id}: {verdict.shortfall}."
    value = "" if verdict.value is None or spec.hidden else f", at {verdict.value:.10g}"
    return f"{spec.id}: {'passes' if verdict.passed else 'FAILS'}{value}."


def _failure(verdict: Verdict, read: Callable[[BlobId], str], room_bytes: int) -> Iterator[str]:
    yield f"{verdict.check}: FAILS: " + tagged("problem", verdict.shortfall or "")
    if verdict.failing:
        yield "Failing: " + tagged("names", "\n".join(verdict.failing))
    if verdict.left_out:
        yield "It ran with these files as pinned, or without them: " + tagged("names", listed(verdict.left_out, 10))
    if output := without_repeats(plain(read(verdict.output))):
        yield tagged("output", clip(output, room_bytes), verdict.check)


def problems(goal: Goal, work: LaneState, last: Recap | None, read: Callable[[BlobId], str]) -> Iterator[str]:
    if work.merge and work.merge.problem:
        yield "The merge queue sent your work back, with the branch merged into your files: " + tagged(
            "problem", work.merge.problem
        )
        yield "Put that right, keeping what both sides meant, and report `complete` again."
    elif last and last.outcome == "complete" and goal.todos[last.todo].state == "open" and not last.closed:
        yield f"Turn {last.number} said `complete`, and that was refused."
    if last and last.complaint:
        yield f"Turn {last.number}: " + tagged("problem", last.complaint)
    if work.conflict:
        change = tagged("output", clip(read(work.conflict.patch), OUTPUT_BYTES))
        yield f"This did not land. Make the change again in the files as they are, and keep the owner's text: {change}"
    for proposal in [proposal for proposal in goal.evidence.proposals if last and proposal.turn == last.number]:
        undone = tagged("names", listed(proposal.paths, 10))
        yield f"Your edits to pinned files were undone, and kept as a proposal for the owner: {undone}"
        yield "If a failing test is itself wrong, make the edit again and say why in `amendments`."
    if last and work.wipes and work.wipes[-1].turn == last.number:
        wiped = tagged("names", listed(work.wipes[-1].paths, 10))
        yield f"You removed uncommitted work of the owner's. Do not do that unless the objective asks for it: {wiped}"
    yield from (refusal_of(gate.subject) for gate in goal.optional_gates if gate.kind == "wall")
    if goal.evidence.ignored_changed:
        ignored = tagged("names", listed(goal.evidence.ignored_changed, 10))
        yield f"Changes to ignored files are not part of the delivered work, so do not rely on these: {ignored}"
    if work.regression:
        lost = [f"{name} ({check_id})" for check_id, verdict in work.verdicts.items() for name in verdict.lost]
        if lost:
            yield "Regression. These passed before and fail now: " + tagged("names", listed(lost, 20))
        if lost and len(work.suspects) > 1:
            yield f"They last ran before turn {work.suspects[0]}, so any turn since then may have broken them."
        if work.strays:
            yield "These files are outside the scope. Put them back: " + tagged("names", listed(work.strays, 20))
        left = max(goal.spec.stall.mend_turns - work.regression.mend_turns, 1)
        if goal.spec.stall.rollback:
            since = "they last passed" if len(work.suspects) > 1 else f"turn {work.best_turn}"
            yield f"Mend this within {left} turn(s), or all work since {since} is rolled back."
    if (rollback := work.last_rollback) and rollback.after_turn >= (
        goal.reports.recent[-1].number if goal.reports.recent else 0
    ):
        changed = tagged("names", listed(rollback.files, 20))
        yield f"The workspace was rolled back to how it was after turn {rollback.to_turn}. Read these again: {changed}"


def opinions(goal: Goal, root: Todo) -> Iterator[str]:
    if (review := root.review) and not review.approves:
        yield "The reviewer asked for changes. Deal with each finding, and report `complete` again."
        yield from (tagged("finding", clip(str(finding), 1000)) for finding in review.findings[:FINDINGS_SHOWN])
    for name in goal.evidence.judgements:
        if (judged := judgement_of(goal, name)) and judged.ruling.verdict == "unmet":
            yield f"The judge finds {name} unmet: " + tagged("finding", clip(judged.ruling.reason, 1000))
