"""The review package: all that someone needs to trust a goal's result, or not to."""

from collections.abc import Iterator
from typing import Literal

from goalkeeper.kernel.acceptance.events import QuestionAudited
from goalkeeper.kernel.acceptance.standing import owes_notes, owes_review
from goalkeeper.kernel.base import Assurance, WallLevel
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.gates.events import GateAnswered, GateOpened
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.roles.events import Reviewed, ReviewPassed
from goalkeeper.kernel.roles.opinion import Finding
from goalkeeper.kernel.words import listed
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store
from goalkeeper.verify.pinning import Pinning
from goalkeeper.views.acceptance import AcceptanceQuestion
from goalkeeper.views.base import View
from goalkeeper.views.checks import CheckView, check_views
from goalkeeper.views.records import EvidenceView, NoteView, evidence_of, notes_in
from goalkeeper.views.roles import RequirementView, family_warnings, requirement_views
from goalkeeper.views.spending import Spent, spent_of
from goalkeeper.views.versions import versions_of
from goalkeeper.workspace.checkpoints import Checkpoints

_SHORT_OF_VERIFIED: dict[Assurance | None, str] = {
    "approved": "rests on the owner's word",
    "judged": "rests on a model's judgement",
    "reported": "rests on the agent's word",
    "self-checked": "rests on tests that the owner has not approved",
    None: "is not shown to be met",
}


class PinView(View, frozen=True):
    check: str
    path: str
    sha256: str  # of what was pinned, which is what the check ran with
    state: Literal["unchanged", "added to", "altered"]  # in the work's own tree


class ReviewView(View, frozen=True):
    todo: str
    by: str
    tree: str
    approved: bool
    summary: str
    findings: tuple[Finding, ...]


class AskedView(View, frozen=True):
    """A question about acceptance that the owner has approved, or has yet to answer."""

    gate: str
    approved_by: str | None
    question: AcceptanceQuestion


class ReviewPackage(View, frozen=True):
    goal: str
    version: int
    objective: str
    complete: bool
    assurance: Assurance | None
    wall: WallLevel
    base_tree: str
    tree: str
    files: list[str]
    diff: str
    requirements: list[RequirementView]
    checks: list[CheckView]
    evidence: list[EvidenceView]
    pins: list[PinView]
    notes: list[NoteView]
    reviews: list[ReviewView]
    cost: Spent
    not_verified: list[str]
    missing: list[str]  # required parts; while there is one, a goal that needs review cannot complete
    acceptance: list[AskedView]


def package_of(store: Store, ref: GoalRef, checkpoints: Checkpoints, *, workspace_changed: bool) -> ReviewPackage:
    goal, events = store.goal(ref), list(store.events(ref))
    base, tree = goal.course.base or goal.work.start.tree, goal.closing.tree or goal.work.checkpoint.tree
    requirements, pins = requirement_views(goal), list(_pins(goal, Pinning(store, checkpoints), checkpoints, tree))
    checks = check_views(goal)
    later = workspace_changed or tree != goal.work.checkpoint.tree
    return ReviewPackage(
        goal=goal.id,
        version=goal.version,
        objective=goal.spec.objective,
        complete=goal.lifecycle == "complete",
        assurance=goal.closing.assurance,
        wall=goal.wall,
        base_tree=base,
        tree=tree,
        files=sorted(checkpoints.changes(base, tree)),
        diff=checkpoints.diff(base, tree),
        requirements=requirements,
        checks=checks,
        evidence=evidence_of(store, ref),
        pins=pins,
        notes=notes_in(events),
        reviews=[
            ReviewView(e.todo, e.by, e.tree, e.review.approves, e.review.summary, e.review.findings)
            for e in events
            if isinstance(e, Reviewed)
        ],
        cost=spent_of(goal.spent),
        not_verified=[
            *["The files have changed since. This package is about the tree that it names."] * later,
            *(
                f"Requirement {r.id} {_SHORT_OF_VERIFIED[r.assurance]}."
                for r in requirements
                if r.assurance != "verified"
            ),
            *_doubts_about_checks(goal, checks, pins),
            *_doubts_about_work(goal, events),
            *_removed_checks(store, ref),
        ],
        missing=list(_missing(goal, requirements)),
        acceptance=list(_asked(store, goal, events)),
    )


def _asked(store: Store, goal: Goal, events: list[Event]) -> Iterator[AskedView]:
    exhibits = {e.gate.id: e.gate.exhibit for e in events if isinstance(e, GateOpened) and e.gate.asking}
    exhibits |= {e.gate: e.exhibit for e in events if isinstance(e, QuestionAudited)}
    approvals = {e.gate: e.actor for e in events if isinstance(e, GateAnswered) and e.approved}
    for gate, exhibit in exhibits.items():
        if exhibit and (gate in approvals or (gate in goal.gates and goal.gates[gate].unanswered)):
            yield AskedView(gate, approvals.get(gate), store.get_value(exhibit, AcceptanceQuestion))


def _pins(goal: Goal, pinning: Pinning, checkpoints: Checkpoints, tree: str) -> Iterator[PinView]:
    files = checkpoints.files(tree)
    for name, check in goal.checks.items():
        altered = {each.path for each in pinning.alterations(check.pins, tree)}
        for path, pin in sorted(pinning.load(check.pins).files.items()):
            same = path in files and files[path].oid == pin.oid
            yield PinView(name, path, pin.sha256, "unchanged" if same else "altered" if path in altered else "added to")


def _doubts_about_checks(goal: Goal, checks: list[CheckView], pins: list[PinView]) -> Iterator[str]:
    for view in checks:
        if view.role == "self-checked":
            yield f"Check {view.id} is the agent's own, and proves nothing."
        elif view.state != "pass":
            yield f"Check {view.id} does not pass: {view.reason}."
        elif view.role == "guard" and not any(each.check == view.id and each.proves for each in goal.live_drafts):
            yield f"Check {view.id} passed before the work began, so it shows only that nothing broke."
        elif view.judged_by == "exit code":
            yield f"Check {view.id} is judged by its exit code alone."
        if view.flaky:
            yield f"Flaky in {view.id}: {listed(view.flaky)}."
    if repinned := [name for name, check in goal.checks.items() if check.version > 1 and not goal.course.base]:
        yield f"The owner pinned {listed(repinned)} again after the start, for an edit of their own or of the agent's."
    if altered := sorted({pin.path for pin in pins if pin.state == "altered"}):
        yield f"The tree has changes to the pinned {listed(altered)} that the owner has not approved."
    if goal.wall != "enforced":
        yield f"The wall was `{goal.wall}`, so the checks are proof against accident, and less so against intent."


def _doubts_about_work(goal: Goal, events: list[Event]) -> Iterator[str]:
    yield from goal.closing.remarks
    yield from family_warnings(goal.spec)
    overruled = (event.todo for event in events if isinstance(event, ReviewPassed) and event.overruled)
    yield from (f"The owner accepted {todo} without the reviewer's approval." for todo in overruled)
    unproven = [
        todo for todo in goal.todos.values() if todo.is_binding and not todo.orphaned and todo.assurance != "verified"
    ]
    for state in dict.fromkeys(todo.assurance or todo.state for todo in unproven):
        yield f"Todos that are {state}: {listed([t.id for t in unproven if (t.assurance or t.state) == state], 10)}."


def _removed_checks(store: Store, ref: GoalRef) -> Iterator[str]:
    for version in (version.view for version in versions_of(store, ref)):
        removed = (change.id for change in version.changes if (change.part, change.kind) == ("check", "removed"))
        yield from (f"The owner removed the check {name}: {version.reason}" for name in removed)


def _missing(goal: Goal, requirements: list[RequirementView]) -> Iterator[str]:
    yield from (f"evidence for {each.id}" for each in requirements if each.assurance is None)
    if goal.lifecycle != "complete" and goal.spec.reviewer:
        if owes_notes(goal):
            yield "progress notes"
        if owes_review(goal) or any(todo.duty in (None, "review") for todo in goal.open_todos()):
            yield "a review of all the work"
