"""A piece of a goal that one turn works on, and what has become of it."""

from datetime import datetime
from typing import Literal

from goalkeeper.kernel.base import Assurance, BlobId, Duty, Value
from goalkeeper.kernel.budget.ledger import Ledger
from goalkeeper.kernel.roles.opinion import Review
from goalkeeper.kernel.spec import TodoSpec

# A todo from the `goal` stands for the whole objective: the first of a goal that lists none, or a repair.
# One from a `role` is a planner's or a judge's own turn, and no work.
Origin = Literal["owner", "planner", "agent", "goal", "monitor", "capability", "role"]
StallLimit = Literal["idle", "no_progress"]


class Stall(Value, frozen=True):
    idle: int = 0  # work turns in a row that were idle or regressed
    no_progress: int = 0  # work turns since the last progress, while a proof fails
    blocked: int = 0  # turns in a row that the agent called blocked
    replan_due: StallLimit | None = None
    replanned: tuple[StallLimit, ...] = ()  # limits that have had their replan turn since the last progress


class HostSession(Value, frozen=True):
    """A host's conversation, and what decides whether it is worth resuming."""

    host: str
    id: str
    used_at: datetime
    model: str | None = None
    goal_version: int = 1
    context: int = 0  # tokens
    window: int | None = None
    compactions: int = 0
    machine: str = ""  # of the worker that has it


class Doubt(Value, frozen=True):
    """What a stale todo needs to be done again."""

    was: Assurance
    checks: tuple[str, ...] = ()
    awaits: tuple[str, ...] = ()  # requirements whose unchanged checks the owner has to confirm


class Act(Value, frozen=True):
    """An action that has been begun. It is never begun again without the owner's word."""

    tree: str
    begun_at: datetime
    read_at: datetime  # when to read back next
    give_up_at: datetime | None = None  # set by the first readback
    exit_code: int | None = None  # none: it was cut off, or is still running
    seen_before: bool = False  # the readback passed already, so by itself it proves nothing
    readbacks: int = 0
    may_repeat: bool = False


class Todo(TodoSpec, frozen=True):
    origin: Origin = "owner"
    state: Literal["open", "done", "stale", "dropped"] = "open"
    assurance: Assurance | None = None
    closed_in: int | None = None  # the turn whose work it closed on
    evidence: tuple[str, ...] = ()
    detail: BlobId | None = None  # text from outside, such as an issue or a log, which is data
    blocker: str = ""
    note: str = ""  # the latest summary that matched the record, or a note for whoever goes on with it
    session: HostSession | None = None
    stall: Stall = Stall()
    act: Act | None = None
    may_have_acted: bool = False  # the store was restored from a backup that is older than its action could be
    duty: Duty | None = None  # its next turn is not the executor's
    misses: int = 0  # answers in a row, in that duty, that could not be used
    review: Review | None = None  # the latest
    sent_back: bool = False  # by a reviewer or a judge
    rounds: int = 0  # times that the reviewer asked for changes
    progress: tuple[str, ...] = ()  # the latest progress notes; the log has them all
    spent: Ledger = Ledger()  # by it and all under it, less running turns
    doubt: Doubt | None = None
    orphaned: bool = False  # a revision dropped it, so no later period brings it back
    reworded_in: int = 1  # the version that last changed the text that it rests on
    wants_draft: bool = False  # it is a capability's, and has its acceptance drafted as an owner's todo does
    proved: tuple[str, ...] = ()  # checks in which a test of the proof has newly passed during its turns
    escalations: int = 0  # times that it has stalled and passed to the next host

    @property
    def is_finished(self) -> bool:
        return self.state in ("done", "stale")

    @property
    def is_settled(self) -> bool:
        return self.state in ("done", "dropped")

    @property
    def is_binding(self) -> bool:
        """Whether the executor can neither drop it nor finish the goal without it."""
        return self.origin in ("owner", "planner")

    @property
    def is_from_outside(self) -> bool:
        return self.origin in ("monitor", "capability")

    @property
    def is_to_act(self) -> bool:
        return self.action is not None and (self.act is None or self.act.may_repeat)

    @property
    def root(self) -> str:
        """The todo whose lane, session and stall counts it uses. An agent's steps use their parent's, to shed none."""
        return self.parent if self.origin == "agent" and self.parent else self.id


def spec_of(todo: Todo) -> TodoSpec:
    return TodoSpec(**{name: getattr(todo, name) for name in TodoSpec.__struct_fields__})
