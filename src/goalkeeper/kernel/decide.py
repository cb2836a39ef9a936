"""From a command to events, or to a refusal."""

from datetime import datetime

from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel import consequences
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.commands import StartGoal
from goalkeeper.kernel.upkeep import commands as upkeep


def decide(goal: Goal | None, command: Command, actor: Actor, now: datetime) -> list[Event]:
    """The events that `command` leads to. `goal` is left as it is."""
    if command.role not in (None, actor.role) and not (actor.role == "runner" and goal and command.is_approved(goal)):
        raise Refused("no_authority", f"Only the {command.role} may do this.", "Ask the goal's owner.")
    opening: list[Event] = []
    if isinstance(command, StartGoal):
        if goal is not None:
            raise Refused("conflict", f"There is already a goal {goal.id!r}.", "Give the new one another id.")
        started = command.first_event(actor)
        goal, opening = started.first_state(), [started]
    if goal is None:
        raise BadInput("unknown_id", "There is no such goal.", "`goalkeeper status` lists the goals.")
    write = PendingWrite(goal, actor, now)
    consequences.of_time(write)
    command.decide(write)
    consequences.of_state(write)
    if goal.sealed and (write.goal.version != goal.version or not upkeep.is_at_rest(write.goal)):
        upkeep.require_unsealed(goal)
    return opening + write.events
