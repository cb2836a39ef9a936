"""A host that fails is retried, waited for, or handed to the owner. The goal is always kept."""

from datetime import datetime, timedelta

from goalkeeper.runner.observer import Observer
from support.owner import HANG, SOLVE, FakeClock, use


def on_attempts(*scripts):
    cases = "".join(f"{number}) {script};;\n" for number, script in enumerate(scripts, 1))
    return f'case "$GOALKEEPER_ATTEMPT" in\n{cases}esac'


def fail(error, **fields):
    return f"{use(error=error, **fields)}; exit 1"


def start_times(owner):
    return [datetime.fromisoformat(event["attempt"]["started_at"]) for event in owner.events("attempt_started")]


def limited_for_two_hours(owner):
    clock = FakeClock()
    reset = clock.now() + timedelta(hours=2)
    owner.start(on_attempts(fail("usage_limit", resets_at=reset.isoformat()), SOLVE))
    return clock, reset


def test_a_mention_of_a_usage_limit_in_the_output_is_not_a_usage_limit(owner):
    owner.commit({"error.txt": "You've hit your usage limit. Try again at 10:49 AM. 429 rate_limit_error\n"})
    owner.start(f"cat error.txt; cat error.txt >&2; {HANG}", host={"turn_timeout": "1s"})

    assert owner.run("--once", code=5)["state"] == "active"
    assert owner.turn(1).attempts[0].failure == "timeout"


def test_a_usage_limit_is_waited_out_across_a_restart_with_no_call_before_the_reset(owner):
    clock, reset = limited_for_two_hours(owner)
    observer = Observer()
    clock.on_sleep = lambda: clock.now() > reset - timedelta(hours=1) and observer.stop.set()
    with owner.project(clock=clock, observer=observer) as project:
        status = project.goal().run()
    assert (status.state, status.next_check_at, status.spent.turns) == ("waiting", reset, 1)

    clock.on_sleep = lambda: None
    with owner.project(clock=clock) as project:
        status = project.goal().run()

    assert (status.state, status.spent.turns) == ("complete", 2)
    assert start_times(owner)[1] == reset
    assert status.spent.seconds < 600, "waiting is not charged"


def test_a_pause_cancels_the_wait_for_a_reset(owner):
    clock, reset = limited_for_two_hours(owner)
    clock.on_sleep = lambda: owner("goal", "pause")
    with owner.project(clock=clock) as project:
        assert project.goal().run().state == "paused"
        clock.time = reset + timedelta(hours=1)
        assert project.goal().run().spent.turns == 1

    assert owner.run(code=3)["next"][0] == "goalkeeper goal resume"


def test_two_overloads_back_off_for_longer_each_time_and_then_finish(owner):
    owner.start(on_attempts(fail("overloaded"), fail("overloaded"), SOLVE))

    with owner.project(clock=FakeClock()) as project:
        status = project.goal().run()

    first, second, third = start_times(owner)
    assert (second - first, third - second) == (timedelta(seconds=2), timedelta(seconds=6))
    assert (status.state, status.spent.turns, status.spent.slots) == ("complete", 3, 1)


def test_an_outage_of_hours_is_outlasted_and_costs_no_turn(owner):
    owner.start(f'[ "$GOALKEEPER_ATTEMPT" -gt 20 ] || {{ {fail("overloaded")}; }}; {SOLVE}', budget={"turns": 2})

    status = owner.drive(FakeClock())

    assert start_times(owner)[-1] - start_times(owner)[0] > timedelta(hours=3)
    assert (status.state, status.charged.turns) == ("complete", 1)


def test_retries_are_bounded(owner):
    owner.start(fail("overloaded"), host={"retries": 3})

    with owner.project(clock=FakeClock()) as project:
        status = project.goal().run()

    assert (status.state, status.spent.turns) == ("needs_owner", 4)
    assert "failed 4 times running (overloaded)" in status.reason


def test_a_bad_key_stops_at_once_and_the_same_command_goes_on_after_the_fix(owner):
    owner.start(on_attempts(fail("auth", message="Invalid API key"), SOLVE))

    status = owner.run(code=3)

    assert (status["state"], status["spent"]["turns"], status["next"]) == ("needs_owner", 1, ["goalkeeper run"])
    assert "Invalid API key" in status["reason"]
    assert owner.run()["state"] == "complete"


def test_a_retry_after_a_timeout_resumes_the_announced_session_and_settles_once(owner):
    owner.start(
        on_attempts(f"{use(session='s-1')}; {HANG}", f'echo "resumed $GOALKEEPER_SESSION"; {SOLVE}'),
        host={"turn_timeout": "2s"},
    )

    status = owner.run()

    assert owner.turn(1).attempts[1].log == "resumed s-1\n"
    assert (status["spent"]["turns"], status["spent"]["slots"], len(owner.events("scheduler_ack"))) == (2, 1, 1)


def test_a_resume_that_fails_starts_fresh_from_the_whole_brief(owner):
    resumed = f'[ -z "$GOALKEEPER_SESSION" ] || {{ {fail("lost_session")}; }}; {SOLVE}'
    owner.start(f"{use(session='s-1')}; touch begun", resumed)

    owner.run()

    assert [event["attempt"].get("resumes") for event in owner.events("attempt_started")] == [None, "s-1", None]
    assert "Make the calculator work." in owner.prompt(2)
