"""What happens to a workspace and its checks between turns."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from msgspec import field
from msgspec.structs import replace

from goalkeeper.kernel.acceptance.checks import Check, Verdict
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.state import OWNERS_FILES, SEEN_TREES, TRUNK, Regression, Rollback


class LaneEvent(Event, frozen=True):
    lane: str

    def change(self, goal: Goal, **fields: Any) -> None:
        goal.lanes[self.lane] = replace(goal.lanes[self.lane], **fields)


class OwnerEdited(LaneEvent, frozen=True):
    type = "owner_edited"
    after: Checkpoint
    content_digest: str = field(name="essence")
    files: int
    protected: tuple[str, ...] = ()
    strays: tuple[str, ...] = ()  # files outside the scope that are now the owner's
    replaced: dict[str, str] = {}  # for files that the owner wrote, the id of what each held before
    by_goalkeeper: bool = False  # it wrote drafted tests, or at the owner's word put back pinned ones or undid work

    def apply(self, goal: Goal) -> None:
        work = goal.lanes[self.lane]
        self.change(
            goal,
            checkpoint=self.after,
            seen=(*work.seen, self.content_digest)[-SEEN_TREES:],
            strays={path: oid for path, oid in work.strays.items() if path not in self.strays},
            owners=dict(islice((self.replaced | work.owners).items(), OWNERS_FILES)),
            owner_touched=tuple(sorted({*work.owner_touched, *self.protected})),
        )
        if self.lane == TRUNK:
            goal.revision.incoming = None


class ChecksRun(LaneEvent, frozen=True):
    type = "checks_run"
    verdicts: tuple[Verdict, ...]

    def apply(self, goal: Goal) -> None:
        if goal.lanes[self.lane].recheck == "period":
            failing = [verdict.check for verdict in self.verdicts if not verdict.passed]
            goal.checks.update((name, replace(goal.checks[name], proof=True)) for name in failing)
        self.change(goal, verdicts=by_check(self.verdicts), recheck=None)
        work = goal.lanes[self.lane]
        if (work.regression or work.shortened_turns) and not work.is_regressed():
            self.change(goal, regression=None, best_turn=work.at_turn, shortened_turns=())
        elif work.shortened_turns and not work.regression:
            self.change(goal, regression=Regression(since=work.at_turn))


class ChecksRepinned(Event, frozen=True):
    type = "checks_repinned"
    checks: dict[str, Check]
    scripts: dict[str, BlobId] = {}
    proposal: int | None = None  # the turn whose edit the owner approved

    def apply(self, goal: Goal) -> None:
        goal.checks.update(self.checks)
        goal.scripts = self.scripts
        goal.evidence.proposals = tuple(each for each in goal.evidence.proposals if each.turn != self.proposal)
        verdicts = by_check(check.baseline for check in self.checks.values())
        work = replace(goal.work, verdicts=verdicts, owner_touched=())
        goal.lanes[TRUNK] = work if work.is_regressed() else replace(work, regression=None)


class RollbackBegun(LaneEvent, frozen=True):
    type = "rollback_begun"
    rollback: Rollback

    def apply(self, goal: Goal) -> None:
        self.change(goal, rolling_back=self.rollback)


class RolledBack(LaneEvent, frozen=True):
    type = "rolled_back"
    rollback: Rollback

    def apply(self, goal: Goal) -> None:
        to_turn = self.rollback.to_turn
        self.change(
            goal,
            checkpoint=self.rollback.target,
            at_turn=to_turn,
            best_turn=to_turn,
            shortened_turns=(),
            regression=None,
            strays={},
            wipes=tuple(wipe for wipe in goal.lanes[self.lane].wipes if wipe.turn <= to_turn),
            rolling_back=None,
            last_rollback=self.rollback,
            recheck="rollback",
            reviewed=None,
            unreviewed=to_turn > 0,
        )
        if self.lane == TRUNK:
            goal.reports.claim = None  # it was about work that is gone


def by_check(verdicts: Iterable[Verdict]) -> dict[str, Verdict]:
    return {verdict.check: verdict for verdict in verdicts}
