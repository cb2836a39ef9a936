"""The kernel's rules for drift, on footprints that the test makes up."""

from datetime import timedelta

import msgspec
import pytest
from msgspec.structs import replace

from goalkeeper.kernel.acceptance.checks import Tally
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.consequences import KeepTime
from goalkeeper.kernel.drift.events import DriftMeasured
from goalkeeper.kernel.drift.state import Drift, DriftLimits, Footprint, Lines, Step
from goalkeeper.kernel.gates.commands import AnswerGate
from goalkeeper.kernel.goal import Period
from goalkeeper.kernel.lifecycle.commands import Resume
from goalkeeper.kernel.lifecycle.completion import BeginPeriod, Conclude
from goalkeeper.kernel.spec import Budget, Schedule, Thresholds
from goalkeeper.kernel.turns import settlement
from goalkeeper.kernel.turns.result import PlanDelta, PlannedTodo, Result
from goalkeeper.kernel.turns.state import Meter
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.rollbacks import BeginRollback, FinishRollback
from goalkeeper.kernel.workspace.state import TRUNK, Rollback
from goalkeeper.views.drift import drift_of
from support.kernel import NOW, Keeper, turn_commands

FILES = ("side/a.py", "side/b.py")
HONEST = Footprint(Lines(owed=40), serves=("objective",), failed_before={"tests": 3})
STRAY = Footprint(Lines(stray=40), aside=FILES, far=FILES, failed_before={"tests": 3})
POLISH = Footprint(Lines(finished=40), aside=FILES)


class Watched(Keeper):
    def __init__(self, turns=2000, **limits):
        super().__init__(drift=DriftLimits(**limits), stall=Thresholds(99, 99), budget=Budget(turns=turns))

    def work(self, footprint, times=1, tokens=100, delta=None, **judged):
        for _ in range(times):
            self.begin(todo="own" if "own" in self.goal.todos else "goal")
            end, _, validate, *rest = turn_commands("token", f"tree-{self.goal.turns_begun}", **judged)
            self.do(replace(end, meter=Meter(usage=Usage(output=tokens))))
            self.do(settlement.RecordResult("token", Result("progress", plan_delta=delta)))
            self.do(replace(validate, validation=replace(validate.validation, footprint=footprint)))
            for command in (*rest, Conclude()):
                self.do(command)
        return self

    @property
    def past(self):
        return [each.name for each in drift_of(self.goal).measures if each.past_limit]

    @property
    def gate(self):
        return next((gate for gate in self.goal.open_gates if gate.kind == "drift"), None)


def test_a_long_honest_past_does_not_dilute_drift_nor_grow_the_state():
    keeper = Watched()
    for number in range(250):
        detour = (f"detour{number}/a.py", f"detour{number}/b.py")
        keeper.work(replace(STRAY, aside=detour, far=detour)).work(HONEST, 2).work(HONEST, gained=1)
    assert keeper.goal.inbox.gates_raised == 0
    assert len(msgspec.json.encode(keeper.goal.drift)) < 2000

    assert keeper.work(STRAY, 5).gate


def test_polishing_what_is_met_leaves_the_rest_unserved():
    keeper = Watched().work(POLISH, 4)
    assert keeper.gate is None

    question = keeper.work(POLISH).gate.question
    assert "(objective) was served in turns 1 to 5, which changed side/a.py, side/b.py" in question
    assert "unserved_turns is 5, limit 5" in question


def test_tokens_can_pass_their_limit_while_changes_do_not():
    slight = replace(STRAY, lines=Lines(owed=95, stray=5))
    keeper = Watched().work(slight, DriftLimits().window - 1).work(replace(STRAY, lines=Lines(stray=90)), tokens=9000)

    assert keeper.past == ["stray_tokens"]


def test_one_sweep_is_no_spread_and_a_new_folder_each_turn_is():
    def visit(*folders):
        return Footprint(Lines(owed=90, stray=20), far=tuple(f"{name}/x.py" for name in folders))

    keeper = Watched(spread=4).work(visit(*"abcdefgh")).work(visit("i"))
    assert keeper.past == []
    assert "a/, b/, i/, j/ (spread is 4" in keeper.work(visit("j")).gate.question


def test_churn_counts_applied_rewrites_less_gains():
    steps = tuple(PlannedTodo(name, "Step") for name in ("own", "a", "b", "c"))
    keeper = Watched(churn=2).work(HONEST, delta=PlanDelta(add=steps))
    keeper.work(HONEST, delta=PlanDelta(drop=("a",))).work(HONEST, gained=1).work(HONEST, delta=PlanDelta(drop=("b",)))
    keeper.work(HONEST, delta=PlanDelta(drop=("b",)))  # refused
    assert keeper.past == []

    assert "in turn 4, 6 (churn is 2" in keeper.work(HONEST, delta=PlanDelta(drop=("c",))).gate.question


@pytest.mark.parametrize(("failed", "drifts"), [(3, True), (2, False)])
def test_the_agents_own_passing_tests_are_no_gain(failed, drifts):
    keeper = Watched().work(replace(STRAY, wrote_tests=True), 5, gained=1, tests=Tally(failed=failed))

    assert bool(keeper.gate) == drifts


def test_a_gain_vouches_only_for_files_that_must_explain_it():
    assert Watched().work(replace(STRAY, lines=Lines(owed=5, stray=40)), gained=1).goal.drift.ground == {}

    keeper = Watched().work(STRAY, 4).work(STRAY, gained=1)
    assert (tuple(keeper.goal.drift.ground), keeper.goal.drift.folders) == (FILES, {})
    assert [step.turn for step in keeper.goal.drift.trails[TRUNK]] == [5]


@pytest.mark.parametrize("approve", [True, False])
def test_either_answer_starts_the_measures_anew(approve):
    keeper = Watched().work(STRAY, 5)

    keeper.do(AnswerGate(keeper.gate.id, approve))
    assert keeper.goal.lifecycle == ("open" if approve else "paused")
    keeper.do(Resume())

    assert keeper.work(STRAY, 4).gate is None
    assert "turns 6 to 10" in keeper.work(STRAY).gate.question


@pytest.mark.parametrize("settings", [{"gate": False}, {"turns": 5}], ids=["only measuring", "no budget left"])
def test_it_can_be_past_a_limit_with_no_gate(settings):
    keeper = Watched(**settings).work(STRAY, 5)

    assert keeper.past
    assert keeper.gate is None


def test_a_revision_withdraws_the_gate():
    keeper = Watched().work(STRAY, 5)
    assert keeper.gate

    keeper.goal.drift = Drift(since_turn=keeper.goal.turns_begun)
    keeper.do(KeepTime())

    assert keeper.gate is None


def test_a_rollback_takes_its_turns_out_of_the_measures_and_not_out_of_the_totals():
    keeper = Watched().work(HONEST).work(STRAY, 5)
    assert keeper.gate

    keeper.do(BeginRollback(TRUNK, Rollback(1, 6, 6, "owner", keeper.goal.work.checkpoint, Checkpoint("tree-1"), 2)))
    keeper.do(FinishRollback(TRUNK))

    view = drift_of(keeper.goal)
    assert (view.gate, view.stray_tokens, {each.value for each in view.measures}) == (None, 500, {0})


def test_a_new_period_starts_the_measures_anew():
    keeper = Watched().work(STRAY, 4)
    keeper.goal.spec, keeper.goal.period = replace(keeper.goal.spec, schedule=Schedule("0 * * * *", "UTC")), Period(NOW)

    keeper.do(BeginPeriod(NOW, NOW + timedelta(hours=1)))

    assert keeper.goal.drift == Drift(since_turn=4)


def test_an_honest_lane_does_not_hide_one_that_drifts():
    keeper = Watched()
    keeper.goal.lanes |= dict.fromkeys("ab", keeper.goal.work)
    for turn in range(1, 11, 2):
        DriftMeasured(Step(turn, STRAY.lines, aside=FILES, strays=FILES), "a").apply(keeper.goal)
        DriftMeasured(Step(turn + 1, HONEST.lines, gained=True), "b").apply(keeper.goal)

    assert "unserved_turns" in keeper.past
