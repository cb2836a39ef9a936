"""An executor's work beside the drafts: keeping their files in the workspace, and judging a turn against its own."""

from collections.abc import Sequence

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.drafting import ConfirmDraftsLaid
from goalkeeper.kernel.acceptance.drafts import RULINGS, AcceptanceDraft, Dispute, DraftUpdate, Request
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.turns.result import Explanation
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.runner.acceptance.beside_drafts import BesideDrafts
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.verify.check import Verifier
from goalkeeper.verify.drafts.files import DraftFiles
from goalkeeper.verify.drafts.progress import DraftProgress
from goalkeeper.verify.pinning import GitTree
from goalkeeper.verify.pins.model import read_files
from goalkeeper.workspace.checkpoints import File

DISPUTES_KEPT = 20
_HOW_TO_DISPUTE = "If a drafted test is wrong, name it in `amendments` with the reason."


def with_drafts_laid(lane: HeldLane) -> tuple[str, ConfirmDraftsLaid | None]:
    """The workspace's tree with each new draft's files in it, and none that a draft has given up."""
    goal, tree, pinning = lane.goal, lane.work.checkpoint.tree, lane.pinning
    present, editions = lane.checkpoints.files(tree), {}
    edits: dict[str, File | None] = {}
    for draft in goal.drafts.values():
        is_own, is_dropped = goal.lane_of(draft.todo) == lane.name, goal.todos[draft.todo].state == "dropped"
        if (is_own or lane.name == TRUNK) and (draft.laid != draft.edition or is_dropped):
            edits |= dict.fromkeys(pinning.draft_leftovers(goal, draft) & present.keys())
        if is_own and draft.is_open and not (is_dropped or draft.requests):
            files = DraftFiles.of(lane.verifier, draft).visible.items()
            edits |= {path: file for path, file in files if draft.laid != draft.edition or path not in present}
        if is_own and draft.laid != draft.edition and not draft.requests:
            editions[draft.todo] = draft.edition
    return lane.checkpoints.edit(tree, edits), ConfirmDraftsLaid(editions) if editions else None


def judge(lane: HeldLane, turn: Turn, before: str, after: str) -> BesideDrafts:
    goal = lane.goal
    unfinished = [each for each in goal.live_drafts if each.is_open]
    own = next((each for each in unfinished if each.todo == goal.root_of(turn.todo).id), None)
    files = DraftFiles.of(lane.verifier, own)
    disputed = [each for each in (turn.result.amendments if turn.result else ()) if own and _is_about(each, own, files)]
    drafted = {path for each in unfinished for path in lane.pinning.draft_files(each)}
    edited = {
        path: old for path, (old, _) in lane.checkpoints.objects.changes(before, after).items() if path in drafted
    }
    # Once the draft is the owner's, an edit with a reason is an amendment like any other.
    explained = set(files.paths_of(*(each.test for each in disputed))) if own and not own.unapproved else set()
    amended = read_files(GitTree(lane.checkpoints, after), explained & edited.keys())
    undone = sorted(edited.keys() - amended.keys())
    tree = lane.checkpoints.edit(after, {path: edited[path] for path in undone})
    complaint = f"Its edit to drafted tests was undone: {listed(undone)}. {_HOW_TO_DISPUTE}"
    complaints = (complaint,) if undone and not disputed else ()
    if own is None or own.requests:
        return BesideDrafts(tree, complaints=complaints)

    draft = _amended(lane, own, files, amended, disputed) if amended else own
    progress = progress_of(lane.verifier, goal, draft, tree, lane.name)
    draft = progress.after_turn(turn.number, lane.verifier_before(tree))
    if disputed and not amended and draft.is_open:
        draft = _disputed(draft, disputed)
    revealed = files.held_out if draft.hidden is None else {}
    return BesideDrafts(tree, DraftUpdate(own.edition, draft), revealed, complaints)


def progress_of(verifier: Verifier, goal: Goal, draft: AcceptanceDraft, tree: str, lane: str) -> DraftProgress:
    spec = next(spec for spec in goal.spec.checks if spec.id == draft.check)
    known = verifier.known_tests_of(goal.lanes[lane].verdicts[spec.id])
    return DraftProgress(verifier, verifier.target(goal, spec, tree, lane), known, draft)


def _is_about(explanation: Explanation, draft: AcceptanceDraft, files: DraftFiles) -> bool:
    return bool(files.paths_of(explanation.test)) or any(
        explanation.test in (each.id, *each.tests) for each in draft.requirements
    )


def _disputed(draft: AcceptanceDraft, disputed: Sequence[Explanation]) -> AcceptanceDraft:
    """After the drafter's last ruling, a dispute is only put on record for the owner."""
    known = {(each.test, each.reason) for each in draft.disputes}
    if not (fresh := [Dispute(each.test, each.reason) for each in disputed if (each.test, each.reason) not in known]):
        return draft
    draft = replace(draft, disputes=(*draft.disputes, *fresh)[-DISPUTES_KEPT:])
    if draft.rulings >= RULINGS:
        return draft
    return replace(draft, requests=(*draft.requests, Request("dispute")), rulings=draft.rulings + 1)


def _amended(
    lane: HeldLane, draft: AcceptanceDraft, had: DraftFiles, edited: dict[str, File], disputed: Sequence[Explanation]
) -> AcceptanceDraft:
    """The draft with the executor's edits. Its requirements get new digests, so the owner is asked again."""
    files, tree = DraftFiles(had.all | edited, had.held_out), lane.work.checkpoint.tree
    change = lane.checkpoints.diff(*(lane.checkpoints.edit(tree, each.visible) for each in (had, files)))
    exhibit = lane.store.put_text(lane.redact(change))
    ruling = "The executor changed it after you had approved it."
    disputes = (Dispute(each.test, each.reason, ruling, exhibit) for each in disputed)
    return replace(
        draft,
        pins=files.keep(lane.verifier, tree)[0],
        requirements=tuple(
            replace(r, digest=files.digest(draft.todo, r, draft.requirements)) for r in draft.requirements
        ),
        disputes=(*draft.disputes, *disputes)[-DISPUTES_KEPT:],
    )
