"""What a verdict is about: a check, a tree, and the files and tests that the check is held to."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.store.store import Store
from goalkeeper.verify.pinning import Pinning
from goalkeeper.verify.pins.model import Pin, Pins
from goalkeeper.workspace.checkpoints import Checkpoints

SHORTEST_LIMIT_S = 30
SLOWDOWN = 5  # how many times longer than before a run may take


class Case(NamedTuple):
    check: CheckSpec
    pins: BlobId
    tree: str
    lent: Sequence[str]
    check_version: int = 1
    goal_version: int = 1
    hidden: BlobId | None = None
    toolchain: BlobId | None = None
    proof: frozenset[str] | None = None  # none for a guard, and empty where the proof is the check as a whole
    aside: frozenset[str] = frozenset()
    explanations: Mapping[str, str] = {}
    joined: Mapping[str, Pin] = {}  # the files of drafts that have joined the suite
    drafted: frozenset[str] = frozenset()  # their tests
    apart: frozenset[str] = frozenset()  # the files of the other drafts, which this check never sees


class Cases:
    def __init__(self, store: Store, checkpoints: Checkpoints, pinning: Pinning) -> None:
        self._store = store
        self._checkpoints = checkpoints
        self._pinning = pinning

    def of(self, goal: Goal, spec: CheckSpec, tree: str, lane: str = TRUNK) -> Case:
        check = goal.checks[spec.id]
        joined = [each for each in goal.live_drafts if self._has_joined(goal, each, lane)]
        own = [each for each in joined if each.check == spec.id and not each.absorbed]
        drafted = frozenset(name for each in own for name in self._tests_of(each))
        limit_s = max(goal.spec.host.turn_timeout_s, SLOWDOWN * check.baseline.seconds, SHORTEST_LIMIT_S)
        unfinished = (each for each in goal.drafts.values() if each not in joined and not each.absorbed)
        return Case(
            replace(spec, timeout_s=spec.timeout_s or limit_s),
            check.pins,
            tree,
            goal.work.lent,
            check.version,
            goal.version,
            check.hidden,
            check.toolchain,
            proof=(self.names(check.proof_names) or frozenset(check.proof_tests)) if check.proof else None,
            aside=self.names(check.aside) - drafted,
            explanations=goal.reports.explanations,
            joined={path: pin for each in own for path, pin in self.files_of(each).items()},
            drafted=drafted,
            apart=frozenset(path for each in unfinished for path in self._all_files(each)).union(
                *(each.removed for each in joined)
            ),
        )

    def pins_of(self, case: Case) -> Pins:
        pins = self._pinning.load(case.pins)
        return replace(pins, files={**pins.files, **case.joined}) if case.joined else pins

    def as_edited(self, case: Case) -> str:
        return (
            self._checkpoints.edit(case.tree, dict.fromkeys(case.apart & self._checkpoints.files(case.tree).keys()))
            if case.apart
            else case.tree
        )

    def files_of(self, draft: AcceptanceDraft) -> dict[str, Pin]:
        """Those that the executor sees."""
        files = self._pinning.load(draft.pins).files if draft.pins and draft.requirements else {}
        return {path: pin for path, pin in files.items() if path not in draft.removed}

    def leftovers(self, goal: Goal, draft: AcceptanceDraft) -> set[str]:
        """Files that were written for the draft and have to leave the workspace."""
        is_moot = not draft.requirements or (goal.todos[draft.todo].state == "dropped" and draft.passed_in is None)
        return self._all_files(draft) if is_moot else set(draft.removed)

    def names(self, blob: BlobId | None) -> frozenset[str]:
        return frozenset(self._store.get_value(blob, list[str])) if blob else frozenset()

    def keep_names(self, names: Sequence[str]) -> BlobId | None:
        return self._store.put_value(sorted(names)) if names else None

    def _all_files(self, draft: AcceptanceDraft) -> set[str]:
        return {*(self._pinning.load(draft.pins).files if draft.pins else ()), *draft.removed}

    def _tests_of(self, draft: AcceptanceDraft) -> list[str]:
        by_requirement = self._store.get_value(draft.roster, dict[str, list[str]]) if draft.roster else {}
        return [name for each in draft.requirements for name in by_requirement.get(each.id, ())]

    def _has_joined(self, goal: Goal, draft: AcceptanceDraft, lane: str) -> bool:
        """In another workspace than its own, that is once its work has arrived there."""
        if draft.passed_in is None or not draft.requirements:
            return False
        if goal.lane_of(draft.todo) == lane:
            return True
        work = goal.lanes[lane]
        taken_in = self._checkpoints.files(work.merge.base if work.merge else work.checkpoint.tree)
        has_landed = draft.todo not in goal.lanes or goal.todos[draft.todo].is_finished
        return has_landed and not taken_in.keys().isdisjoint(self.files_of(draft))
