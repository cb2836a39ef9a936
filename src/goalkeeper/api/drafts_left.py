"""Telling the owner of drafted tests that stay in their checkout while nothing there passes them."""

from goalkeeper.kernel.words import listed
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef


def tell_of_failing_drafts(session: Session, ref: GoalRef) -> None:
    goal = session.store.goal(ref)
    if goal.branch or not session.has_checkout:
        return
    drafted = {
        path for draft in goal.live_drafts if draft.is_open for each in draft.requirements for path in each.files
    }
    if files := sorted(path for path in drafted if (session.place.workspace / path).exists()):
        advice = (
            "They fail, so remove them unless you mean to go on"
            if goal.finished
            else "They fail until the work is done"
        )
        session.observer.notice(f"The drafted tests stay in {listed(files)}. {advice}.")
