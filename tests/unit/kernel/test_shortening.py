import pytest

from goalkeeper.errors import Refused
from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.acceptance.known_tests import CheckRun
from goalkeeper.kernel.acceptance.report import Report
from goalkeeper.kernel.acceptance.shortening import MOST_IN_A_ROW, whole_run_due
from goalkeeper.kernel.lanes.commands import MoveToWorktrees
from goalkeeper.kernel.lifecycle.commands import ChangeBudget
from goalkeeper.kernel.spec import Action, Budget, TodoSpec
from goalkeeper.kernel.todos.actions import IntendAction
from goalkeeper.kernel.workspace.commands import RecordVerdicts
from support.kernel import NOW, Keeper, turn_commands, verdict

SHORT = {"shortened": "narrowed", "gained": 1}


def test_a_narrowed_run_forgets_no_test_and_does_not_take_itself_for_the_whole_suite():
    first = CheckRun(1, Report("pytest", {"a": "passed", "b": "failed"}, unloaded={"file": "failed"}))
    known = known_tests.at_the_start(first)
    part = CheckRun(1, Report("pytest", {"b": "passed", "file::c": "failed"}))

    after = known_tests.after_narrowed_turn(known, known_tests.narrowed(known), part)

    assert known.failing == {"b", "file"}
    assert (after.held, after.passing, after.failing) == ({"a", "b", "file::c"}, {"a", "b"}, {"file::c"})
    assert (after.complete, after.lost) == (False, set())


def test_nothing_closes_on_a_shortened_verdict_even_if_it_found_no_fault():
    keeper = Keeper()

    keeper.turn("t1", passed=True, **SHORT)

    assert (keeper.goal.lifecycle, keeper.goal.todos["goal"].state, keeper.goal.work.best_turn) == ("open", "open", 0)


@pytest.mark.parametrize("turn", [{"outcome": "complete"}, {"outcome": "ask"}, {"lost": ("a",)}])
def test_a_claim_a_question_and_a_regression_need_whole_verdicts(turn):
    with pytest.raises(Refused, match="whole of every check"):
        Keeper().turn("t1", **turn, **SHORT)


def test_only_so_many_turns_in_a_row_are_shortened():
    keeper = Keeper()
    for number in range(MOST_IN_A_ROW):
        keeper.turn(f"t{number}", **SHORT)

    with pytest.raises(Refused, match="whole of every check"):
        keeper.turn("last", **SHORT)


@pytest.mark.parametrize(
    "command",
    [IntendAction("ship", "t1", False), MoveToWorktrees("b", "c"), RecordVerdicts("", (verdict("t1", **SHORT),))],
)
def test_what_follows_a_shortened_turn_is_refused_until_the_whole_has_run(command):
    ship = TodoSpec("ship", "Ship", action=Action("ship", "look", wait_for_checks=False))
    keeper = Keeper(todos=(TodoSpec("work", "Work"), ship))
    keeper.begin(todo="work")
    for each in turn_commands("token", "t1", **SHORT):
        keeper.do(each)

    assert whole_run_due(keeper.goal, NOW)
    with pytest.raises(Refused):
        keeper.do(command)
    keeper.do(RecordVerdicts("", (verdict("t1"),)))
    assert keeper.do(IntendAction("ship", "t1", False))


@pytest.mark.parametrize(("lost", "best_turn", "suspects"), [((), 2, []), (("a",), 0, [1, 2])])
def test_the_whole_run_at_a_stop_clears_the_shortened_turns_or_blames_them(lost, best_turn, suspects):
    keeper = Keeper()
    keeper.turn("t1", **SHORT)
    keeper.turn("t2", **SHORT)
    assert not whole_run_due(keeper.goal, NOW)
    keeper.do(ChangeBudget(Budget(turns=2)))
    assert whole_run_due(keeper.goal, NOW)

    keeper.do(RecordVerdicts("", (verdict("t2", lost=lost),)))

    assert (keeper.goal.work.best_turn, keeper.goal.work.suspects) == (best_turn, suspects)
