"""A race: each attempt is scored, and one is chosen. The others are settled as lost."""

from msgspec.structs import replace

from goalkeeper.kernel.budget.ledger import Ledger
from goalkeeper.kernel.evidence.events import NOTES_KEPT
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.races.state import Score, home_lane
from goalkeeper.kernel.turns.events import TurnEvent


class AttemptScored(TurnEvent, frozen=True):
    type = "attempt_scored"

    score: Score
    seconds: float = 0  # that the checks took

    def apply(self, goal: Goal) -> None:
        goal.charge(self.change(goal, score=self.score), Ledger(seconds=self.seconds))


class AttemptChosen(TurnEvent, frozen=True):
    """Its private tree becomes that of its todo's lane, where it is settled as any other turn is."""

    type = "attempt_chosen"

    wins: bool  # otherwise none did, and it is the best

    def apply(self, goal: Goal) -> None:
        side = goal.turns[self.turn].lane
        lane = home_lane(side)
        del goal.lanes[side]
        goal.lanes[lane] = replace(goal.lanes[lane], tree_of=side)
        turn = self.change(goal, lane=lane)
        self.keep_session(goal, turn.meter.session)
        self.change_root(goal, progress=(*goal.root_of(turn.todo).progress, *turn.notes)[-NOTES_KEPT:])
        for rival in goal.racers(lane):
            goal.turns[rival.number] = replace(rival, beaten_by=self.turn)
