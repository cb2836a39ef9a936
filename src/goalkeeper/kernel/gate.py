"""A question that only the owner can answer, and the work that waits for it."""

from typing import Literal

from goalkeeper.kernel.base import Value

GateKind = Literal[
    "declared",  # in the goal file
    "ask",  # the agent's question
    "blocked",  # the agent keeps saying that it cannot go on
    "stall",  # a replan did not help
    "host",  # the host fails, and trying again has not cured it
    "unpriced",  # there is a dollar limit, and the host names no price
    "branch",  # the workspace is on another branch
    "repin",  # the owner altered pinned lines
    "signoff",  # no check proves the goal, so the owner decides
]


class Gate(Value, frozen=True):
    id: str
    kind: GateKind
    question: str
    blocks: tuple[str, ...] = ()  # empty: the whole goal
    subject: str = ""  # what an approval is tied to: a tree or a branch
    state: Literal["pending", "open", "approved", "rejected"] = "open"

    @property
    def unanswered(self) -> bool:
        return self.state in ("pending", "open")


class Answer(Value, frozen=True):
    """What the owner said at a gate, for the agent's prompts."""

    question: str
    approved: bool
    note: str
    after_turn: int
