"""All that a goal needs between turns, none of which calls a model."""

from functools import partial

from goalkeeper.kernel.consequences import KeepTime
from goalkeeper.kernel.lifecycle.completion import BeginPeriod
from goalkeeper.kernel.should_run import next_look, period_is_over, should_run
from goalkeeper.kernel.todos.agenda import Agenda
from goalkeeper.kernel.turns.attempts import TakeUpLapsedTurn
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.state import Ending, Meter
from goalkeeper.runner import acting, errands, landing, probing, upkeep
from goalkeeper.runner.job import Job
from goalkeeper.runner.settlement import settle


def tend(trunk: Job, *, thorough: bool, act: bool = True) -> None:
    """Unless `thorough`, a probe that changes nothing does not lead to a look at the files, or to running checks."""
    trunk.journal.write(KeepTime())
    errands.run_errands(trunk)
    _follow_schedule(trunk)
    while trunk.goal.lifecycle == "open" and not period_is_over(trunk.goal) and not trunk.stopped:
        probing.probe_what_is_due(trunk)
        _settle_a_stranded_turn(trunk)
        if not thorough and should_run(trunk.goal, trunk.journal.clock.now()).decision not in ("run", "monitor"):
            return
        upkeep.bring_up_to_date(trunk)
        if trunk.goal.branch and not trunk.goal.finished:
            before = trunk.work.checkpoint, set(trunk.goal.lanes)  # a todo may close with nothing to land
            landing.move_files(trunk)
            landing.land_offers(trunk)
            trunk.sites.clear_away(trunk.goal)
            if (trunk.work.checkpoint, set(trunk.goal.lanes)) != before:
                continue
        if not (act and (_steer(trunk) or acting.act(trunk))):
            return


def _settle_a_stranded_turn(trunk: Job) -> None:
    if trunk.goal.is_unjudged(trunk.lane) and (turn := Agenda(trunk.goal).stranded_turn()):
        after = turn.attempt.began or trunk.site.take()  # a private tree lapses only when it is deleted
        ending = Ending(after, trunk.store.put(b""), Failure("interrupted", "its lease had ended"))
        trunk.journal.lease(partial(TakeUpLapsedTurn, turn=turn.number, unpaid=Meter(), ending=ending))
        settle(trunk)


def _steer(trunk: Job) -> bool:
    goal, now = trunk.goal, trunk.journal.clock.now()
    resting = goal.lifecycle != "open" or goal.is_unjudged(trunk.lane) or period_is_over(goal)
    if resting or goal.spec.capability is None or (look_at := next_look(goal, now)) is None or look_at > now:
        return False
    from goalkeeper.runner.steering import steer  # few goals have a capability

    steer(trunk, goal.spec.capability)
    return True


def _follow_schedule(trunk: Job) -> None:
    goal, now = trunk.goal, trunk.journal.clock.now()
    if (schedule := goal.spec.schedule) and goal.period and goal.period.next_at <= now and period_is_over(goal):
        from goalkeeper.providers import calendar  # few goals have a schedule

        due_at, missed = calendar.latest_time(schedule.cron, schedule.timezone, goal.period.next_at, now)
        trunk.journal.write(BeginPeriod(due_at, calendar.next_time(schedule.cron, schedule.timezone, now), missed))
