"""What the simulator found, each cut down to the few commands that show it."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.budget.commands import LimitAgent
from goalkeeper.kernel.consequences import KeepTime
from goalkeeper.kernel.evolve import evolve
from goalkeeper.kernel.gates.commands import AddGate, AnswerGate, RecordApproval
from goalkeeper.kernel.gates.monitor import Observation
from goalkeeper.kernel.gates.monitoring import RecordObservation
from goalkeeper.kernel.goal import Period
from goalkeeper.kernel.lanes.commands import Land, MoveToWorktrees, OpenLane
from goalkeeper.kernel.lifecycle.commands import Pause, Resume
from goalkeeper.kernel.lifecycle.completion import Conclude
from goalkeeper.kernel.lifecycle.events import PeriodBegun
from goalkeeper.kernel.roles.opinion import Opinion, Review
from goalkeeper.kernel.spec import Action, Budget, GateSpec, MonitorSpec, Requirement, RoleSpec, TodoSpec
from goalkeeper.kernel.todos.actions import IntendAction
from goalkeeper.kernel.todos.commands import AddTodo, DropTodo, EditTodo
from goalkeeper.kernel.todos.events import TodosAdded
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns import attempts, settlement
from goalkeeper.kernel.turns.result import PlanDelta, PlannedTodo, Result
from goalkeeper.kernel.turns.state import CUSTOM
from goalkeeper.kernel.versions.revising import Revise, Revision
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.commands import RecordOwnerEdit, RecordVerdicts, Repin
from goalkeeper.kernel.workspace.rollbacks import BeginRollback, FinishRollback
from goalkeeper.kernel.workspace.state import TRUNK, Rollback
from support.kernel import EMPTY, Keeper, start_command, turn_commands, verdict
from support.owner import FINISH_TODO, todo

TWO = (TodoSpec("a", "A"), TodoSpec("b", "B"))
SEEN = Observation(True, "seen")


def settle(keeper, commands):
    keeper.begin()
    for command in commands:
        keeper.do(command)


def plan_a_step(keeper):
    turn, delta = turn_commands("token", "one", "progress"), PlanDelta(add=(PlannedTodo("step", "A step"),))
    turn[1] = settlement.RecordResult("token", Result("progress", plan_delta=delta))
    settle(keeper, turn)


def test_a_gate_that_nobody_approved_holds_work_that_is_opened_again():
    keeper = Keeper(todos=TWO)
    keeper.turn("one", "complete")
    keeper.do(AddGate(GateSpec("go", "Go?", ("a",))))
    assert keeper.goal.gates["go"].state == "withdrawn"

    keeper.do(BeginRollback(TRUNK, Rollback(0, 1, 1, "owner", Checkpoint("one"), Checkpoint("start"), 1)))
    keeper.do(FinishRollback(TRUNK))

    with pytest.raises(Refused, match="behind a gate"):
        keeper.begin(todo="a")


def test_a_gate_holds_an_action_that_a_revision_adds_under_what_it_blocked():
    fields = {"todos": TWO, "gates": (GateSpec("go", "Go?", ("a",)),)}
    keeper, before = Keeper(**fields), start_command(**fields).spec
    keeper.do(AnswerGate("go", approve=False))
    action = TodoSpec("ship", "Ship", parent="a", action=Action("ship", "look", wait_for_checks=False))

    keeper.do(Revise(1, Revision(before, replace(before, todos=(*TWO, action)), "file", "More.")))

    assert keeper.goal.gates["go"].holds
    assert keeper.decision.todo == "b"


def test_resuming_does_not_pass_a_gate_that_was_rejected_during_the_pause():
    keeper = Keeper(gates=(GateSpec("go", "Go?"),))

    for command in (Pause(), AnswerGate("go", approve=False), Resume()):
        keeper.do(command)

    assert keeper.decision.decision == "ask"


def test_an_approving_review_does_not_close_a_todo_behind_a_gate():
    keeper = Keeper(todos=TWO, reviewer=RoleSpec())
    work, review = turn_commands("token", "one", "complete"), turn_commands("token", "one")
    work[1] = settlement.RecordResult("token", Result("complete", "Done."))
    review[1] = settlement.RecordResult("token", opinion=Opinion(Review("approved")))
    settle(keeper, work)

    settle(keeper, [AddGate(GateSpec("go", "Go?", ("a",))), *review])

    assert (keeper.goal.todos["a"].state, keeper.goal.todos["a"].duty) == ("open", "review")


def test_a_sign_off_is_not_good_for_later_work():
    keeper = Keeper(requirements=(Requirement("r", "No check shows this."),))
    keeper.turn("one", "complete", passed=True)
    keeper.do(AnswerGate(keeper.goal.gate_of("signoff").id, approve=True))
    keeper.do(AddTodo(TodoSpec("more", "More")))

    keeper.turn("two", "complete", passed=True)

    assert (keeper.decision.decision, keeper.goal.gate_of("signoff").subject) == ("ask", "two")


def test_a_claim_on_a_dropped_todo_leaves_nothing_behind_when_it_expires():
    keeper = Keeper(todos=TWO)
    keeper.do(attempts.StartAttempt("token", "a", CUSTOM, "off", EMPTY), Actor("agent", "ann"))
    keeper.do(AddGate(GateSpec("go", "Go?", ("a",))))
    keeper.do(AnswerGate("go", approve=False))

    keeper.now += timedelta(days=1)
    keeper.do(KeepTime())

    assert not keeper.goal.is_unjudged(TRUNK)  # or the runner would never look at the goal again


def test_a_plan_cannot_be_made_to_wait_for_the_work_that_waits_for_it():
    with pytest.raises(BadInput, match="waits for no todo"):
        Keeper(todos=TWO, planner=RoleSpec()).do(EditTodo("plan", after=("a",)))


def test_a_regression_ends_when_new_pins_lose_nothing():
    keeper = Keeper()
    keeper.turn("one", lost=("test",))
    check = replace(keeper.goal.checks["tests"], baseline=verdict("one", passed=True))

    keeper.do(Repin({"tests": check}))
    keeper.do(Conclude())

    assert keeper.goal.lifecycle == "complete"


def test_pins_that_were_taken_before_a_revision_are_refused():
    keeper, before = Keeper(), start_command().spec
    late = Repin(dict(keeper.goal.checks))
    keeper.do(Revise(1, Revision(before, replace(before, checks=()), "file", "It is wrong.")))

    with pytest.raises(Refused, match="revised while"):
        keeper.do(late)


def test_a_rollback_does_not_bring_back_the_steps_of_a_dropped_todo():
    keeper = Keeper(todos=TWO)
    plan_a_step(keeper)
    keeper.turn("two", "complete")
    keeper.do(DropTodo("a"))

    keeper.do(BeginRollback(TRUNK, Rollback(0, 2, 2, "owner", Checkpoint("two"), Checkpoint("start"), 1)))
    keeper.do(FinishRollback(TRUNK))

    assert keeper.decision.todo == "b"


def test_a_lapsed_claim_is_settled_when_its_todo_waits_for_an_action(owner):
    action = todo("prepare", action="touch prepared", readback="test -e prepared", after=["first"])
    owner.start(otherwise=FINISH_TODO, check=[], judged_by="agent", todo=[todo("work"), todo("first"), action])
    lease = owner.json("todo", "claim", "work", "--agent-id", "ann")["lease"]
    owner("todo", "release", "work", "--lease", lease)
    owner("todo", "edit", "work", "--after", "prepare")

    assert owner.run()["state"] == "complete"


def test_a_stray_change_gets_a_todo_when_its_own_was_dropped():
    keeper, turn = Keeper(todos=TWO[:1]), turn_commands("token", "one", passed=True)
    turn[2] = replace(turn[2], validation=replace(turn[2].validation, strays={"file": ""}))

    settle(keeper, [*turn, DropTodo("a"), Conclude()])

    assert keeper.decision.todo == "repair-1"


def test_a_regression_gets_a_todo_when_its_own_waits_for_a_stale_step():
    fields = {"requirements": (Requirement("r", "It must.", ("tests",)),), "todos": (TodoSpec("a", "A", ("r",)),)}
    keeper, before = Keeper(**fields), start_command(**fields).spec
    plan_a_step(keeper)
    keeper.turn("two", "complete")
    keeper.turn("three", lost=("test",))
    after = replace(before, requirements=(Requirement("r", "It really must.", ("tests",)),))
    keeper.do(Revise(1, Revision(before, after, "file", "Say it louder.")))
    keeper.do(AnswerGate(keeper.goal.gate_of("fit").id, approve=True))

    keeper.do(RecordVerdicts(TRUNK, (replace(verdict("three", lost=("test",)), goal_version=2),)))
    keeper.do(Conclude())

    assert (keeper.goal.todos["step"].state, keeper.decision.todo) == ("stale", "repair-1")


def test_a_regression_is_not_carried_onto_the_branch_where_no_turn_could_mend_it():
    keeper = Keeper()
    keeper.turn("one", lost=("test",))

    with pytest.raises(Refused, match="rollback --to 0"):
        keeper.do(MoveToWorktrees("branch", "commit"))


def test_a_goal_does_not_move_to_a_branch_over_work_that_nobody_has_judged():
    keeper = Keeper()
    keeper.do(attempts.StartAttempt("token", "goal", CUSTOM, "off", EMPTY), Actor("agent", "ann"))
    keeper.now += timedelta(days=1)

    with pytest.raises(Refused, match="Turn 1 was cut off"):
        keeper.do(MoveToWorktrees("branch", "commit"))


def test_no_action_runs_between_periods_when_its_gates_are_not_followed():
    keeper = Keeper(todos=(TodoSpec("ship", "Ship", action=Action("ship", "look", wait_for_checks=False)),))
    keeper.goal.period = Period(keeper.now + timedelta(hours=1), running=False)

    with pytest.raises(Refused, match="may not run now"):
        keeper.do(IntendAction("ship", "start", False))


def test_each_period_gives_every_todo_its_budget_anew():
    keeper = Keeper(todos=TWO[:1])
    for tree in ("one", "two"):
        keeper.turn(tree, "complete")
    assert keeper.goal.todos["repair-1"].spent.turns == 1

    PeriodBegun(1, keeper.now, keeper.now).apply(keeper.goal)

    assert keeper.goal.todos["repair-1"].spent.turns == 0


def test_a_standing_watch_does_not_hide_a_budget_that_is_used_up():
    keeper = Keeper(todos=TWO, monitors=(MonitorSpec("watch", "look", standing=True, then="Mend it."),))
    for command in (RecordObservation("watch", Observation(False, "no")), LimitAgent("executor", Budget(turns=1))):
        keeper.do(command)

    keeper.turn("one", "complete")

    assert keeper.decision.state == "out_of_budget"


def test_a_probe_whose_monitor_or_gate_was_removed_while_it_ran_is_ignored():
    keeper = Keeper()

    assert keeper.do(RecordObservation("gone", SEEN)) == keeper.do(RecordApproval("gone", "start", SEEN)) == []


def test_a_write_to_a_lane_that_has_been_closed_is_refused():
    keeper = Keeper(todos=TWO, agents=2)
    for command in (MoveToWorktrees("branch", "commit"), OpenLane("a", "start"), DropTodo("a")):
        keeper.do(command)

    assert keeper.do(FinishRollback("a")) == []
    for late in (RecordVerdicts("a", (verdict("start"),)), attempts.StartAttempt("token", "b", "shell", "off", EMPTY)):
        with pytest.raises(Refused, match="is closed"):
            keeper.do(late)


def test_work_that_is_stale_for_what_it_rests_on_is_not_closed_again_while_its_own_check_fails():
    fields = {"todos": (TodoSpec("a", "A", checks=("tests",)), TodoSpec("b", "B"))}
    keeper, before = Keeper(**fields), start_command(**fields).spec
    keeper.turn("one", "complete", passed=True)
    keeper.do(RecordOwnerEdit(TRUNK, Checkpoint("broken"), "broken", ("file",)))
    keeper.do(RecordVerdicts(TRUNK, (verdict("broken"),)))
    keeper.do(
        Revise(
            1, Revision(before, replace(before, todos=(*before.todos, TodoSpec("c", "C", parent="a"))), "file", "More.")
        )
    )
    assert keeper.goal.todos["a"].state == "stale"

    keeper.do(DropTodo("c"))
    keeper.do(RecordVerdicts(TRUNK, (replace(verdict("broken"), goal_version=2),)))

    assert keeper.goal.todos["a"].state == "open"


def test_a_gate_before_an_action_opens_for_the_work_under_it_that_the_checks_need():
    todos = (TodoSpec("ship", "Ship", action=Action("ship", "look")), TodoSpec("mend", "Mend", parent="ship"))
    keeper = Keeper(todos=todos, gates=(GateSpec("go", "Go?", ("ship",)),))

    keeper.do(AnswerGate("go", approve=True))

    assert keeper.decision.todo == "mend"


def test_a_todo_that_is_added_under_work_in_the_merge_queue_is_not_dropped_when_that_lands():
    keeper = Keeper(todos=TWO, agents=2)
    for command in (MoveToWorktrees("branch", "commit"), OpenLane("a", "start")):
        keeper.do(command)
    keeper.turn("one", "complete")
    keeper.do(AddTodo(TodoSpec("late", "One more thing", parent="a")))

    keeper.do(Land("a", "commit", (verdict("one"),)))

    assert keeper.goal.work.checkpoint.tree == "one"
    assert [keeper.goal.todos[name].state for name in ("a", "late")] == ["open", "open"]


def test_a_gate_cannot_hold_a_judge_that_would_never_be_called_while_it_is_open():
    keeper = Keeper(requirements=(Requirement("r", "It reads well.", judged_by="inspector"),))
    keeper.turn("one", "complete", passed=True)

    with pytest.raises(BadInput, match="a judge's turn"):
        keeper.do(AddGate(GateSpec("go", "Go?", ("inspect",))))


def test_a_claim_does_not_slip_past_a_gate_in_the_write_that_finds_its_deadline_over():
    keeper = Keeper(todos=TWO, gates=(GateSpec("go", "Go?", ("a",), deadline_s=60),))
    keeper.do(DropTodo("a"))
    evolve(keeper.goal, TodosAdded((Todo("late", "A revision adds this", parent="a"),)))
    keeper.do(KeepTime())
    keeper.now += timedelta(minutes=2)

    with pytest.raises(Refused, match="behind a gate"):
        keeper.begin(todo="late")
