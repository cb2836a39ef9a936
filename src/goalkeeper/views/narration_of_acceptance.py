"""Events of drafts, proofs and approvals, in plain words."""

from goalkeeper.kernel.acceptance import events as acceptance
from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.words import listed
from goalkeeper.views.words import counted, line


def of_acceptance(event: Event) -> list[str]:
    match event:
        case acceptance.DraftChanged():
            return _of_draft(event.change, event.draft)
        case acceptance.DrafterAppointed():
            return ["Acceptance tests will be drafted before the work."]
        case acceptance.AcceptanceApproved(checks=checks) if checks:
            return ["The tests are pinned as they were approved."]
        case acceptance.ProofRetried(retrial=retrial) if retrial.flaky or not retrial.holds:
            what = listed(retrial.flaky) or f"The check {event.check}"
            return [f"{what} also passed on the starting tree, and so is no proof."]
        case acceptance.TestsSetAside(check=check):
            return [f"Set aside in {event.name}: {listed(check.aside_sample, 5, of=check.aside_size)}"]
    return []


def _of_draft(change: acceptance.DraftChange, draft: AcceptanceDraft) -> list[str]:
    match change:
        case "drafted":
            listing = [f"{each.id}: {line(each.text, 160)}" for each in draft.requirements[:10]]
            held_out = ", and some of its tests are held out" if draft.hidden else ""
            return [
                f"The draft for {draft.todo} has {counted(len(draft.requirements), 'requirement')}{held_out}.",
                *listing,
            ]
        case "judged" if any(request.cause == "held_out" for request in draft.requests):
            return ["  held-out tests failed, so they are shown to the agent and fresh ones are drafted"]
        case "judged" if draft.requests:
            return ["  it disputes a drafted test, and the drafter will rule on that"]
        case "sent_back":
            return [f"The draft for {draft.todo} goes back to the drafter."]
        case "kept":
            return [f"The draft for {draft.todo} stays as it was."]
        case "waived":
            return [f"Todo {draft.todo} goes on without a draft."]
    return []
