"""A piece of a goal that one turn works on, and how long it has gone nowhere."""

from typing import Literal

from goalkeeper.kernel.base import Assurance, Value

# A todo from the `goal` stands for the whole objective: the first of a goal that lists none, or a repair.
Origin = Literal["owner", "agent", "goal"]
StallLimit = Literal["idle", "no_progress"]


class Stall(Value, frozen=True):
    idle: int = 0  # work turns in a row that were idle or regressed
    no_progress: int = 0  # work turns since the last progress, while a proof fails
    blocked: int = 0  # turns in a row that the agent called blocked
    replan_due: StallLimit | None = None
    replanned: tuple[StallLimit, ...] = ()  # limits that have had their replan turn since the last progress


class Todo(Value, frozen=True):
    id: str
    title: str
    origin: Origin = "owner"
    serves: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    parent: str | None = None  # the todo that an agent planned this one as a step of
    state: Literal["open", "done", "dropped"] = "open"
    assurance: Assurance | None = None
    closed_in: int | None = None  # the turn whose work closed it
    stall: Stall = Stall()
