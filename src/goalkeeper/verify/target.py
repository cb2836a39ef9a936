"""What a verdict is about: a check, a tree, and the files and tests that the check is held to."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft
from goalkeeper.kernel.acceptance.known_tests import KnownTests
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.races.state import home_lane
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.store.store import Store
from goalkeeper.verify.pinning import Pinning
from goalkeeper.verify.pins.model import Pin
from goalkeeper.verify.reports.journals import RUNNERS

SHORTEST_LIMIT_S = 30
SLOWDOWN = 5  # how many times longer than before a run may take
SLOW_S = 10  # for a quicker check, starting its runner once more would cost about as much as it could save


class CheckTarget(NamedTuple):
    check: CheckSpec
    pins: BlobId
    tree: str
    lent: Sequence[str]  # the ignored files and folders that the snapshot borrows
    check_version: int = 1
    goal_version: int = 1
    hidden: BlobId | None = None
    toolchain: BlobId | None = None
    proof: frozenset[str] | None = None  # None for a guard, and empty where the proof is the check as a whole
    aside: frozenset[str] = frozenset()  # tests whose results do not count
    explanations: Mapping[str, str] = {}  # why the agent says that a test was wrong, by the test's name
    joined: Mapping[str, Pin] = {}  # the files of drafts that have joined the suite
    drafted: frozenset[str] = frozenset()  # the tests in those files
    apart: frozenset[str] = frozenset()  # the files of the other drafts, which this check never sees
    keeps_artifacts: bool = True  # not for a verdict that the log will never name, since nothing would prune them
    only: frozenset[str] = frozenset()  # if there are any, the other tests may be left out


def target_of(pinning: Pinning, goal: Goal, spec: CheckSpec, tree: str, lane: str) -> CheckTarget:
    check, store = goal.checks[spec.id], pinning.store
    joined = [each for each in goal.live_drafts if _has_joined(pinning, goal, each, lane)]
    own = [each for each in joined if each.check == spec.id and not each.absorbed]
    drafted = frozenset(name for each in own for name in _tests_of(store, each))
    limit_s = max(goal.spec.host.turn_timeout_s, SLOWDOWN * check.baseline.seconds, SHORTEST_LIMIT_S)
    unfinished = (each for each in goal.drafts.values() if each not in joined and not each.absorbed)
    return CheckTarget(
        replace(spec, timeout_s=spec.timeout_s or limit_s),
        check.pins,
        tree,
        goal.work.lent,
        check.version,
        goal.version,
        check.hidden,
        check.toolchain,
        proof=(load_names(store, check.proof_names) or frozenset(check.proof_tests)) if check.proof else None,
        aside=load_names(store, check.aside) - drafted,
        explanations=goal.reports.explanations,
        joined={path: pin for each in own for path, pin in pinning.draft_files(each).items()},
        drafted=drafted,
        apart=frozenset().union(*map(pinning.all_draft_paths, unfinished), *(each.removed for each in joined)),
    )


def is_slow(verdict: Verdict) -> bool:
    return verdict.seconds >= SLOW_S


def can_be_narrowed(last: Verdict, known: KnownTests) -> bool:
    """Whether the check's runners can run only what failed last, and that is the smaller part of it."""
    return runs_selected_tests(last.runner or "") and 0 < len(known.failing) < len(known.passing)


def runs_selected_tests(runner: str) -> bool:
    return set(runner.split("+")) <= set(RUNNERS)


def load_names(store: Store, blob: BlobId | None) -> frozenset[str]:
    return frozenset(store.get_value(blob, list[str])) if blob else frozenset()


def _tests_of(store: Store, draft: AcceptanceDraft) -> list[str]:
    by_requirement = store.get_value(draft.test_ids, dict[str, list[str]]) if draft.test_ids else {}
    return [name for each in draft.requirements for name in by_requirement.get(each.id, ())]


def _has_joined(pinning: Pinning, goal: Goal, draft: AcceptanceDraft, lane: str) -> bool:
    """A draft joins the suite when it passes. In another lane than its own, it joins once its work has arrived."""
    if draft.passed_in is None or not draft.requirements:
        return False
    if goal.lane_of(draft.todo) == home_lane(lane):
        return True
    work = goal.lanes[lane]
    taken_in = pinning.checkpoints.files(work.merge.base if work.merge else work.checkpoint.tree)
    has_landed = draft.todo not in goal.lanes or goal.todos[draft.todo].is_finished
    return has_landed and not taken_in.keys().isdisjoint(pinning.draft_files(draft))
