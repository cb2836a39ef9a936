"""The attempts of each race, side by side."""

from collections.abc import Iterable
from operator import itemgetter
from typing import Literal

from goalkeeper.kernel.budget.ledger import Ledger
from goalkeeper.kernel.races.state import Racer, Score
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.state import Recap, Turn
from goalkeeper.views.base import View
from goalkeeper.views.spending import spent_of

# `best` goes on from a race that no attempt has won.
Place = Literal["running", "waiting", "won", "best", "lost"]
_FAULTS = {None: "", "regressed": ", and it broke what passed", "tampered": ", without its edits to tests"}


class RacerView(View, frozen=True):
    turn: int
    by: str
    place: Place
    standing: str  # with the checks
    tokens: int
    usd: float | None  # none if no price is known
    seconds: float


class RaceView(View, frozen=True):
    goal: str
    todo: str
    attempts: list[RacerView]


def races_of(goal: str, settled: Iterable[Recap], under_way: Iterable[Turn] = ()) -> list[RaceView]:
    """The oldest comes first."""
    attempts = [
        *((r.number, r.todo, r.racer, _place(r.racer, lost=r.grade == "lost"), r.failure) for r in settled if r.racer),
        *((t.number, t.todo, t.racer, _place_so_far(t), t.failure) for t in under_way if t.racer),
    ]
    races: dict[int, RaceView] = {}
    for turn, todo, racer, place, failure in sorted(attempts, key=itemgetter(0)):
        races.setdefault(racer.race, RaceView(goal, todo, [])).attempts.append(_view(racer, turn, place, failure))
    return list(races.values())


def standing_of(score: Score) -> str:
    (passing, total), kind = (score.tests, "tests") if score.tests[1] else (score.checks, "checks")
    failing_checks = score.checks[1] - score.checks[0]
    also = ", but a check fails" if failing_checks and passing == total else ""
    return f"{passing:,} of {total:,} {kind} pass{also}{_FAULTS[score.fault]}"


def _place(racer: Racer | None, *, lost: bool) -> Place:
    return "lost" if lost else "won" if racer and racer.score and racer.score.wins else "best"


def _place_so_far(turn: Turn) -> Place:
    if turn.is_racing and turn.beaten_by is None:
        return "running" if turn.running else "waiting"
    return _place(turn.racer, lost=turn.is_racing)


def _view(racer: Racer, turn: int, place: Place, failure: Failure | None) -> RacerView:
    scored = standing_of(racer.score) if racer.score and racer.score.rank else ""
    failed = f"its host failed ({failure.kind})" if failure and failure.kind not in ("interrupted", "budget") else ""
    standing = "; ".join(filter(None, [scored, failed])) or "ended before the checks" * (place == "lost")
    spent = spent_of(Ledger(usage=racer.usage))
    return RacerView(turn, racer.by, place, standing, spent.tokens, spent.usd, racer.seconds)
