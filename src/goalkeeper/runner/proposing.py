"""A side idea or a lesson that is offered during a turn. Like one in a result, it waits for the owner."""

from goalkeeper.errors import BadInput
from goalkeeper.kernel.commands.attempts import PhaseCommand
from goalkeeper.kernel.commands.base import Draft
from goalkeeper.kernel.commands.ideas import keep_ideas
from goalkeeper.kernel.events.turns import ClaimRefused
from goalkeeper.kernel.idea import IdeaKind
from goalkeeper.kernel.result import Result
from goalkeeper.kernel.turn import Turn


class Propose(PhaseCommand, frozen=True):
    role = None
    kind: IdeaKind
    text: str

    def advance(self, draft: Draft, turn: Turn) -> None:
        ideas, lessons = ((), (self.text,)) if self.kind == "lesson" else ((self.text,), ())
        keep_ideas(draft, turn, Result("progress", proposals=ideas, lessons=lessons))
        for event in draft.events:
            if isinstance(event, ClaimRefused):  # the agent is still there to hear it, so it need not go on record
                raise BadInput("bad_proposal", event.reason, "Nothing was written.")
