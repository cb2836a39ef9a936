"""Every kind of gate: what it holds back, and what its answers do."""

from typing import Literal

from goalkeeper.kernel.base import Value

GateKind = Literal[
    "declared",
    "ask",
    "blocked",
    "stall",
    "host",
    "unpriced",
    "branch",
    "repin",
    "signoff",
    "monitor",
    "action",
    "step",
    "drift",
    "direction",
    "fit",
    "merge",
    "review",
    "check",
    "edit",
    "acceptance",
    "draft",
    "wall",
    "untracked",
]


class Rules(Value, frozen=True):
    title: str
    reason: str  # why the owner is needed, as a notification says it
    # While it is unanswered. A gate that names todos holds those, and no other work.
    holds: Literal["work", "completion", "nothing"] = "work"
    # What a rejection does. A gate that drops its todos and names none pauses the goal.
    no: Literal["goes on", "drops", "pauses"] = "pauses"
    can_send_back: bool = False  # a rejection may instead reopen the finished todos before it
    tells_agent: bool = False  # an answer goes into prompts even if it has no note
    tells_asker_only: bool = False  # the answer is for the todo that it blocks, and not for every todo
    resets_stall: bool = False  # any answer gives the todos that it blocks a fresh start
    is_carried_out: bool = False  # an approval stays until the runner has put it in force
    outlives_todos: bool = False  # it stays open when nothing waits behind it any more
    asks_for_turns: bool = False  # it asks whether to spend more turns, which is moot once the work is done


KINDS: dict[GateKind, Rules] = {
    "declared": Rules("Approval", "an approval is due", no="drops", can_send_back=True, tells_agent=True),
    "ask": Rules(
        "Question",
        "the agent has a question",
        no="goes on",
        tells_agent=True,
        tells_asker_only=True,
        resets_stall=True,
        outlives_todos=True,
    ),
    "blocked": Rules("Blocked", "the agent is blocked", resets_stall=True),
    "stall": Rules("Stalled", "the work has stalled", resets_stall=True, asks_for_turns=True),
    "host": Rules("Host failure", "the host cannot run", asks_for_turns=True),
    "unpriced": Rules("No price", "its cost cannot be metered", asks_for_turns=True),
    "branch": Rules("Other branch", "the workspace is on another branch"),
    "repin": Rules("Pins changed", "pinned files have changed", no="goes on"),
    "signoff": Rules("Sign-off", "the work is ready for your sign-off", no="goes on", tells_agent=True),
    "monitor": Rules(
        "Deadline passed", "a wait has reached its deadline", no="drops", can_send_back=True, resets_stall=True
    ),
    "action": Rules("Action in doubt", "an action's outcome is unknown", no="drops", can_send_back=True),
    "step": Rules("Step outside", "a step outside waits for your word", no="goes on"),
    "drift": Rules("Drift", "the work has drifted", asks_for_turns=True),
    "direction": Rules(
        "Goal change",
        "the agent proposes a change of direction",
        holds="completion",
        no="goes on",
        tells_agent=True,
        is_carried_out=True,
        outlives_todos=True,
    ),
    "fit": Rules("Goal change", "a check has to be confirmed for a new text", holds="completion", no="goes on"),
    "merge": Rules("Merge trouble", "work cannot be merged", no="drops", resets_stall=True),
    "review": Rules("Review", "the reviewer has not approved", no="goes on", tells_asker_only=True),
    "check": Rules(
        "Proposed check",
        "the agent proposes a check",
        holds="nothing",
        no="goes on",
        tells_agent=True,
        is_carried_out=True,
    ),
    "edit": Rules(
        "Proposed edit",
        "the agent proposes an edit to pinned files",
        holds="nothing",
        no="goes on",
        tells_agent=True,
        is_carried_out=True,
    ),
    "acceptance": Rules(
        "Tests to approve", "tests wait for your approval", holds="completion", no="goes on", outlives_todos=True
    ),
    "draft": Rules("No draft", "no acceptance tests could be drafted", no="goes on", tells_asker_only=True),
    "wall": Rules(
        "Refused by the wall",
        "the wall refused a connection or a push",
        holds="nothing",
        no="goes on",
        tells_agent=True,
    ),
    "untracked": Rules("Files to commit", "the branch needs files that you have not committed", no="goes on"),
}
