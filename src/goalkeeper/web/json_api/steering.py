"""The owner steers a goal. Most replies are its status afterwards."""

from goalkeeper.errors import BadInput
from goalkeeper.kernel.spec import Budget
from goalkeeper.kernel.workspace.state import Rollback
from goalkeeper.views.audit import Audit
from goalkeeper.views.base import View
from goalkeeper.views.checks import Verification
from goalkeeper.views.status import Status
from goalkeeper.web.call import Call
from goalkeeper.web.json_api.fields import Count, Given, Key, Name, Names, Number, Positive, Seconds, Tally
from goalkeeper.web.json_api.operation import GOAL, Operations

api = Operations()


class NewLimits(Given, frozen=True):
    turns: Count | None = None
    tokens: Count | None = None
    usd: Positive | None = None
    time_s: Seconds | None = None
    todo: Name | None = None
    agent: Name | None = None


class NewQuota(Given, frozen=True):
    turns: Tally | None = None
    per_s: Seconds | None = None
    share: Positive | None = None


class QuotaView(View, frozen=True):
    turns: int | None
    per_s: float
    share: float


class NewNote(Given, frozen=True):
    text: str
    todo: Name | None = None


class NewEvidence(Given, frozen=True):
    reference: Name
    todo: Name | None = None
    requirement: Name | None = None


class RollbackTarget(Given, frozen=True):
    to_turn: Number


class AuditScope(Given, frozen=True):
    checks: Names = ()
    files: Names = ()
    limit: Count | None = None


class Reason(Given, frozen=True):
    reason: str


@api.post(f"{GOAL}/pause", "owner")
def pause(call: Call, key: Key) -> Status:
    """End the running turn and start no other."""
    (goal := call.goal()).pause(key=key)
    return goal.status()


@api.post(f"{GOAL}/resume", "owner")
def resume(call: Call, key: Key) -> Status:
    """Let a paused goal run again."""
    (goal := call.goal()).resume(key=key)
    return goal.status()


@api.post(f"{GOAL}/cancel", "owner")
def cancel(call: Call, key: Key) -> Status:
    """Give the goal up, and leave the files as they are."""
    (goal := call.goal()).cancel(key=key)
    return goal.status()


@api.post(f"{GOAL}/budget", "owner")
def set_budget(call: Call, given: NewLimits, key: Key) -> Status:
    """Set limits, as totals, for the goal or for one todo or agent.

    Those that are left out stay as they are.
    """
    goal, limits = call.goal(), Budget(given.turns, given.tokens, given.usd, given.time_s)
    if given.todo is not None and given.agent is not None:
        raise BadInput("usage", "A limit is for a todo or for an agent.", "Name one of them.")
    if limits != Budget():
        goal.set_budget(limits, todo=given.todo, agent=given.agent, key=key)
    return goal.status()


@api.post(f"{GOAL}/quota", "owner")
def set_quota(call: Call, given: NewQuota, key: Key) -> QuotaView:
    """Limit the turns in a window of time, or set the goal's fair share.

    0 turns lifts the quota.
    """
    quota = call.goal().set_quota(turns=given.turns, per_s=given.per_s, share=given.share, key=key)
    return QuotaView(quota.turns, quota.per_s, quota.share)


@api.post(f"{GOAL}/notes", "owner")
def send_note(call: Call, given: NewNote, key: Key) -> Status:
    """Send the agent a note, for its next turn only."""
    (goal := call.goal()).send_note(given.text, todo=given.todo, key=key)
    return goal.status()


@api.post(f"{GOAL}/evidence", "owner", slow=True)
def attach_evidence(call: Call, given: NewEvidence, key: Key) -> Status:
    """Attach commit:REV, file:PATH, url:URL, ci:URL, or owner:WORDS to confirm."""
    (goal := call.goal()).attach_evidence(given.reference, todo=given.todo, requirement=given.requirement, key=key)
    return goal.status()


@api.post(f"{GOAL}/verify", "owner", slow=True)
def verify(call: Call, key: Key) -> Verification:
    """Run the checks now."""
    return call.goal().verify(key=key)


@api.post(f"{GOAL}/audit", "owner", slow=True)
def audit_checks(call: Call, given: AuditScope) -> Audit:
    """See whether the checks can fail, and what they miss."""
    return call.goal().audit_checks(given.checks, files=given.files, limit=given.limit)


@api.post(f"{GOAL}/rollback", "owner", slow=True)
def roll_back(call: Call, given: RollbackTarget, key: Key) -> Rollback:
    """Put the workspace as it was after a turn; 0 is the start."""
    return call.goal().rollback(given.to_turn, key=key)


@api.post(f"{GOAL}/repin", "owner", slow=True)
def repin(call: Call, key: Key) -> Status:
    """Pin the protected files that the owner has changed."""
    (goal := call.goal()).repin(key=key)
    return goal.status()


@api.post(f"{GOAL}/checks/{{check}}/remove", "owner", slow=True)
def remove_check(call: Call, check: str, given: Reason, key: Key) -> Status:
    """Remove a check, with a reason."""
    (goal := call.goal()).remove_check(check, given.reason, key=key)
    return goal.status()
