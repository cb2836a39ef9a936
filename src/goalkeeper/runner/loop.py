"""Driving a goal one turn at a time, until it is complete or something stops it."""

from datetime import datetime

from goalkeeper.errors import Refused
from goalkeeper.kernel.should_run import should_run
from goalkeeper.runner.attempt import run_attempt
from goalkeeper.runner.job import Job
from goalkeeper.runner.settlement import settle
from goalkeeper.runner.upkeep import bring_up_to_date

NAP_S = 0.25  # a pause or Ctrl-C is seen this soon during a wait


def drive_goal(job: Job, *, once: bool) -> None:
    started = job.goal.ledger.turns
    while not job.stopped:
        bring_up_to_date(job)
        decision = should_run(job.goal, job.journal.clock.now())
        if job.stopped or (once and job.goal.ledger.turns > started):
            return
        if decision.decision == "run" and decision.todo:
            _take_turn(job, decision.todo)
        elif decision.decision == "wait" and decision.next_check_at and not once:
            _wait(job, decision.next_check_at)
        else:
            return


def _take_turn(job: Job, todo: str) -> None:
    try:
        run_attempt(job, todo)
    except Refused as refusal:
        if refusal.code != "not_runnable":  # the owner paused it in the moment since the decision
            raise
    if not job.stopped:  # the checks may take long, and the next run takes them up
        settle(job)


def _wait(job: Job, until: datetime) -> None:
    """In naps against the clock, since one long sleep would not count the time that the machine is suspended."""
    clock, waiting = job.journal.clock, job.goal
    while not job.stopped and job.goal is waiting and (left_s := (until - clock.now()).total_seconds()) > 0:
        job.observer.working(waiting, f"waiting until {until.astimezone():%H:%M:%S}")
        clock.sleep(min(left_s, NAP_S))
