"""What happens to the workspace and its checks between turns."""

from collections.abc import Iterable
from itertools import islice

from msgspec.structs import replace

from goalkeeper.kernel.checkpoint import Checkpoint
from goalkeeper.kernel.events.base import Event
from goalkeeper.kernel.evidence import Check, Verdict
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.work import OWNERS_FILES, SEEN_TREES, Rollback


class OwnerEdited(Event, frozen=True):
    type = "owner_edited"
    before: Checkpoint
    after: Checkpoint
    essence: str
    files: int
    protected: tuple[str, ...] = ()
    strays: tuple[str, ...] = ()  # files outside the scope that are now the owner's
    replaced: dict[str, str] = {}  # for files that the owner wrote, the id of what each held before

    def apply(self, goal: Goal) -> None:
        work = goal.work
        goal.work = replace(
            work,
            checkpoint=self.after,
            seen=(*work.seen, self.essence)[-SEEN_TREES:],
            strays={path: oid for path, oid in work.strays.items() if path not in self.strays},
            owners=dict(islice((self.replaced | work.owners).items(), OWNERS_FILES)),
            owner_touched=tuple(sorted({*work.owner_touched, *self.protected})),
        )


class ChecksRun(Event, frozen=True):
    type = "checks_run"
    verdicts: tuple[Verdict, ...]

    def apply(self, goal: Goal) -> None:
        record_verdicts(goal, self.verdicts)
        still_regressed = goal.work.strays or any(check.verdict.lost for check in goal.checks.values())
        if goal.work.regression and not still_regressed:
            goal.work = replace(goal.work, regression=None, best_turn=goal.work.at_turn)


class ChecksRepinned(Event, frozen=True):
    type = "checks_repinned"
    checks: dict[str, Check]

    def apply(self, goal: Goal) -> None:
        goal.checks.update(self.checks)
        goal.work = replace(goal.work, owner_touched=())


class RollbackBegun(Event, frozen=True):
    type = "rollback_begun"
    rollback: Rollback

    def apply(self, goal: Goal) -> None:
        goal.work = replace(goal.work, rolling_back=self.rollback)


class RolledBack(Event, frozen=True):
    type = "rolled_back"
    rollback: Rollback

    def apply(self, goal: Goal) -> None:
        goal.work = replace(
            goal.work,
            checkpoint=self.rollback.target,
            at_turn=self.rollback.to_turn,
            best_turn=self.rollback.to_turn,
            regression=None,
            strays={},
            wipes=tuple(wipe for wipe in goal.work.wipes if wipe.turn <= self.rollback.to_turn),
            rolling_back=None,
            last_rollback=self.rollback,
            unchecked_rollback=True,
        )
        goal.claim = None  # it was about work that is gone


def record_verdicts(goal: Goal, verdicts: Iterable[Verdict]) -> None:
    for verdict in verdicts:
        goal.checks[verdict.check] = replace(goal.checks[verdict.check], verdict=verdict)
    goal.work = replace(goal.work, unchecked_rollback=False)
