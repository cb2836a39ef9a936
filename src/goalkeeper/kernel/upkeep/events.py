"""Looking after a goal's records."""

from datetime import datetime

from msgspec.structs import replace

from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal, Pruning


class Pruned(Event, frozen=True):
    """The prompts, logs and outputs that earlier events name may be gone from now on."""

    type = "pruned"
    privacy = "public"
    idle_since: datetime
    sealed: bool = False

    def apply(self, goal: Goal) -> None:
        goal.pruned = Pruning(goal.turns_begun, self.idle_since, self.sealed)


class Restored(Event, frozen=True):
    """From a backup, which knows nothing of what these todos' actions have done since."""

    type = "restored"
    todos: tuple[str, ...]

    def apply(self, goal: Goal) -> None:
        for name in self.todos:
            goal.todos[name] = replace(goal.todos[name], may_have_acted=True)
