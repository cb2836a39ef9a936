"""What a trial has spent and may still spend. Every arm is stopped by this one budget."""

import time
from collections.abc import Callable

from goalkeeper.kernel.budget.ledger import Ledger, Limit, limits_reached
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.spec import Budget
from goalkeeper.kernel.turns.failure import Failure

MOST_STARTS = 200  # a fuse, for an agent that ends at once and spends nothing
_NOT_THE_ARMS_FAULT = ("overloaded", "usage_limit", "auth", "lasting")
_UNPRICED = (
    "the model has no known price, so a dollar limit cannot hold. "
    "Add its rates to prices.toml in the state folder, name another model, or limit only tokens"
)


class TrialBudget:
    """A trial is one or more runs, each a start of a host or a whole run of Goalkeeper. Time includes the checks."""

    def __init__(self, budget: Budget, interrupted: Callable[[], bool], on_reading: Callable[[Ledger], None]) -> None:
        self.fault: Failure | None = None  # it makes the trial void
        self.foreseen: Limit | None = None  # one that the arm stopped just short of, by itself
        self.endings: list[Failure | None] = []  # of each start
        self._budget = budget.overridden_by(Budget(turns=MOST_STARTS))
        self._interrupted = interrupted
        self._on_reading = on_reading
        self._earlier = self._this_run = Ledger()
        self._began_s = time.monotonic()

    @property
    def spent(self) -> Ledger:
        return (self._earlier + self._this_run).plus(seconds=round(time.monotonic() - self._began_s, 3))

    @property
    def left(self) -> Budget:
        limits, spent = self._budget, self.spent
        return Budget(
            limits.turns and limits.turns - spent.turns,
            limits.tokens and limits.tokens - spent.usage.tokens,
            limits.usd and limits.usd - spent.usage.usd,
            limits.time_s and limits.time_s - spent.seconds,
        )

    @property
    def reached(self) -> list[Limit]:
        return limits_reached(self._budget, self.spent)

    @property
    def is_over(self) -> bool:
        """Say whether nothing may run any longer, not even what costs no tokens."""
        return bool(self.fault) or self._interrupted() or "time" in self.reached

    @property
    def may_start(self) -> bool:
        return not self.is_over and not self.reached

    @property
    def may_go_on(self) -> bool:
        return not self.is_over and set(self.reached) <= {"turns"}

    def begin_run(self) -> None:
        self._earlier, self._this_run = self._earlier + self._this_run, Ledger()

    def read(self, usage: Usage, starts: int) -> None:
        """Take in the totals of the current run."""
        if (run := Ledger(turns=starts, usage=usage)) != self._this_run:
            self._this_run = run
            self._on_reading(self.spent)
        if usage.unpriced and self._budget.usd:
            self.fault = self.fault or Failure("lasting", _UNPRICED)

    def note(self, failure: Failure | None) -> None:
        """Note how a start ended. A provider's failure voids the trial, or it would favour the arms that try again."""
        self.endings.append(failure)
        if failure and failure.kind in _NOT_THE_ARMS_FAULT:
            self.fault = self.fault or failure
