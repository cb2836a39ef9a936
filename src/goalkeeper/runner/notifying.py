"""Telling the owner, once for each thing that needs them. What is owed follows from the state, so none is lost."""

from contextlib import ExitStack
from datetime import datetime

from goalkeeper.errors import BadInput
from goalkeeper.kernel.gates.needs import needs_of
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.commands import RecordDeliveries
from goalkeeper.providers import notify
from goalkeeper.runner.journal import Journal
from goalkeeper.store.home import Home
from goalkeeper.workspace import lock

PATIENCE_S = 120


def notify_owner(journal: Journal, home: Home) -> bool:
    """Sends each notification that is owed. False if one could not be delivered, and has to be tried again."""
    urls = notify.Destinations(home.destinations).urls()
    if not _owed(journal.goal, urls, journal.clock.now()) or (journal.goal.shared and not journal.is_a_workers):
        return True
    with lock.exclusive(home.lock(home.destinations), "a notification", PATIENCE_S), ExitStack() as cleanup:
        if journal.goal.shared:
            journal = journal.on(journal.store)
            journal.lock = journal.lock_for_notices(journal.store)
            cleanup.callback(journal.lock.release)
            if not journal.lock.try_again():
                return False
        for delivery, (url, what) in _owed(journal.goal, urls, journal.clock.now()).items():
            if _send(journal, url, what):
                needs = {need.id for need in needs_of(journal.goal, journal.clock.now())}
                kept = [made for made in journal.goal.inbox.notified if made.partition(" ")[2] in needs]
                journal.write(RecordDeliveries((*kept, delivery)))
    return not _owed(journal.goal, urls, journal.clock.now())


def owes_notice(goal: Goal, home: Home, now: datetime) -> bool:
    return bool(needs_of(goal, now) and _owed(goal, notify.Destinations(home.destinations).urls(), now))


def _owed(goal: Goal, urls: list[str], now: datetime) -> dict[str, tuple[str, str]]:
    needs = needs_of(goal, now) if urls else []
    deliveries = {f"{notify.fingerprint(url)} {need.id}": (url, need.what) for need in needs for url in urls}
    return {delivery: message for delivery, message in deliveries.items() if delivery not in goal.inbox.notified}


def _send(journal: Journal, url: str, what: str) -> bool:
    # An id that Goalkeeper made up is the start of the objective, which is private.
    goal = f"Goal {journal.goal.id}" if journal.goal.spec.id else "A goal"
    body = f"{goal} in project {journal.ref.project} needs you: {what}. See: goalkeeper status --all"
    try:
        sent = notify.send(url, "Goalkeeper needs you", body)
    except BadInput as missing:
        journal.observer.notice(str(missing))
        return False
    if not sent:
        journal.observer.notice(f"A notification to {notify.shown(url)} was not delivered, and will be tried again.")
    return sent
