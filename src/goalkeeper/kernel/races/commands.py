"""Scoring a race's attempts, and choosing among them. Until it is chosen, an attempt changes nothing but the bill."""

from msgspec.structs import replace

from goalkeeper.kernel.command import PendingWrite
from goalkeeper.kernel.lanes.events import LaneClosed
from goalkeeper.kernel.races.events import AttemptChosen, AttemptScored
from goalkeeper.kernel.races.scoring import score_of
from goalkeeper.kernel.races.state import Score, home_lane
from goalkeeper.kernel.turns.attempts import PhaseCommand
from goalkeeper.kernel.turns.events import TurnSettled
from goalkeeper.kernel.turns.result import Outcome
from goalkeeper.kernel.turns.settlement import ask_about_prices
from goalkeeper.kernel.turns.state import Recap, Turn, Validation


class ScoreAttempt(PhaseCommand, frozen=True):
    """`found` is what the checks say of its files alone. An attempt that is beaten already needs none."""

    follows = "host_execute"
    in_a_race = True
    found: Validation | None = None
    outcome: Outcome | None = None
    summary: str = ""
    files: tuple[str, ...] = ()

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        if turn.score is None:
            score = score_of(write.goal, turn, self.found, self.outcome) if self.found else Score()
            seconds = self.found.seconds if self.found else 0
            write.emit(AttemptScored(turn.number, replace(score, summary=self.summary, files=self.files), seconds))
            ask_about_prices(write, turn)


def follow_races(write: PendingWrite) -> None:
    """Chooses the first attempt that wins, or the best once all are scored, and settles those that are out."""
    goal = write.goal
    for lane in dict.fromkeys(home_lane(turn.lane) for turn in goal.turns.values() if turn.is_racing):
        contenders = [turn for turn in goal.racers(lane) if turn.lease and turn.beaten_by is None]
        scores = {turn.number: turn.score for turn in contenders if turn.score}
        if scores:
            best = max(scores, key=lambda number: scores[number].rank)
            if scores[best].wins or len(scores) == len(contenders):
                write.emit(AttemptChosen(best, scores[best].wins))
        for turn in goal.racers(lane):
            if turn.lease is None or (turn.beaten_by and turn.score):  # a host that failed is not tried again
                _settle_as_lost(write, turn)


def _settle_as_lost(write: PendingWrite, turn: Turn) -> None:
    score = turn.score or Score()
    recap = Recap(turn.number, turn.todo, "lost", score.outcome, score.summary, turn.failure, kind=turn.kind)
    write.emit(TurnSettled(turn.number, replace(recap, racer=turn.racer)))
    write.emit(LaneClosed(turn.lane))
