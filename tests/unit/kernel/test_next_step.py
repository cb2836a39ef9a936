"""The order of a runner's steps, and what a readback means."""

from datetime import timedelta

import pytest

from goalkeeper.kernel.effects import what_a_readback_means
from goalkeeper.kernel.lifecycle.commands import Pause
from goalkeeper.kernel.next_step import CheckFiles, RunAction, RunProbes, StandBy, StartTurn, done_after, next_step
from goalkeeper.kernel.spec import Action, GateSpec, MonitorSpec, TodoSpec
from goalkeeper.kernel.todos.agenda import Asker
from support.kernel import NOW, Keeper

RELEASE = TodoSpec("release", "Release", action=Action("./release", "./is-released", wait_for_checks=False))


def steps_of(keeper, **options):
    """One round, in which no chore changes anything."""
    steps, done = [], frozenset()
    while True:
        steps.append(next_step(keeper.goal, keeper.now, Asker("runner"), done, **options))
        if isinstance(steps[-1], StartTurn | StandBy):
            return steps
        done = done_after(steps[-1], done, changed_the_goal=False)


def test_the_files_are_checked_before_each_turn():
    assert steps_of(Keeper()) == [CheckFiles(), StartTurn("goal")]


def test_the_goal_learns_how_things_stand_before_it_acts():
    keeper = Keeper(todos=(RELEASE, TodoSpec("b", "B")), monitors=(MonitorSpec("ci", until="./green", blocks=("b",)),))

    assert steps_of(keeper)[:3] == [RunProbes(), CheckFiles(), RunAction("release")]


def test_a_goal_that_only_waits_runs_no_check_unless_it_is_told_to():
    keeper = Keeper(gates=(GateSpec("go", "Go?"),))

    [waiting] = steps_of(keeper, thorough=False)
    assert waiting.decision.decision == "ask"
    assert steps_of(keeper) == [CheckFiles(), waiting]


def test_a_paused_goal_has_no_chores():
    keeper = Keeper(todos=(RELEASE,))
    keeper.do(Pause())

    assert [step.decision.state for step in steps_of(keeper)] == ["paused"]


def test_a_change_makes_the_chores_due_again_and_an_observation_does_not():
    looked = frozenset({RunProbes(), CheckFiles()})

    assert done_after(RunAction("a"), looked, changed_the_goal=True) == frozenset()
    assert done_after(CheckFiles(), looked, changed_the_goal=True) == looked
    assert done_after(RunProbes(), looked, changed_the_goal=True) == {RunProbes()}


@pytest.mark.parametrize(
    ("seen", "patience_s", "repeatable", "meaning"),
    [
        (True, -1, False, "happened"),
        (False, None, True, "not yet"),
        (False, 1, True, "not yet"),
        (False, 0, True, "try again"),
        (False, 0, False, "in doubt"),
    ],
)
def test_an_effect_is_made_again_unasked_only_if_it_is_repeatable(seen, patience_s, repeatable, meaning):
    give_up_at = None if patience_s is None else NOW + timedelta(seconds=patience_s)

    assert what_a_readback_means(seen=seen, now=NOW, give_up_at=give_up_at, repeatable=repeatable) == meaning
