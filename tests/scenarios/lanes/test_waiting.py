"""Monitors and actions: what Goalkeeper does itself, with no model."""

from datetime import datetime, timedelta
from itertools import pairwise

import pytest

from support.inbox import Inbox
from support.killing import run_until_killed_after
from support.owner import SOLVE, FakeClock, by_todo, say, todo, wait_for

MADE = [{"id": "made", "run": "test -e b.txt"}]


def start_watching(owner, **monitor):
    monitor = {"id": "ci", "blocks": ["b"], "every": "20m"} | monitor
    owner.start(otherwise=by_todo(), check=MADE, todo=[todo("b")], monitor=[monitor])


def after(delay, happen):
    """A clock on which something happens once, that much later."""
    clock = FakeClock()
    due, pending = clock.time + delay, [happen]
    clock.on_sleep = lambda: clock.time >= due and pending and pending.pop()()
    return clock


def test_a_wait_for_something_that_comes_in_an_hour_makes_no_call_and_one_wake(owner):
    owner.script("green.sh", 'cat "$OUTBOX/green"')
    start_watching(owner, until="./green.sh")
    clock = after(timedelta(hours=1), lambda: (owner.outbox / "green").write_text("build 7 passed"))
    began = clock.time

    status = owner.drive(clock)

    assert (status.state, status.spent.turns) == ("complete", 1)
    assert timedelta(hours=1) <= clock.time - began <= timedelta(minutes=81)
    assert "build 7 passed" in owner.prompt(1)
    probes = [datetime.fromisoformat(event["probe_at"]) for event in owner.events("monitor_observed")][:-1]
    pauses = [(later - earlier).total_seconds() for earlier, later in pairwise(probes)]
    assert (pauses[:3], max(pauses)) == ([4, 8, 16], 1200)


def test_a_wait_for_something_that_never_comes_ends_at_its_deadline_with_a_blocker(owner):
    start_watching(owner, file="never", deadline="6h")
    clock = FakeClock()
    began = clock.time

    status = owner.drive(clock)

    assert (status.gates[0].kind, status.spent.turns) == ("monitor", 0)
    assert timedelta(hours=5.9) < clock.time - began <= timedelta(hours=6)
    assert "deadline" in owner.json("todo", "list")[0]["blocker"]
    owner("gate", "approve", status.gates[0].id, "--option", "go on")
    assert owner.run()["state"] == "complete"


def test_after_six_unchanged_results_a_monitor_is_given_a_deadline(owner):
    start_watching(owner, file="never", every="4h")

    assert owner.drive(FakeClock()).state == "needs_owner"

    with owner.project() as project:
        types = [entry.type for entry in project.goal().history()]
    assert types[: types.index("monitor_given_deadline")].count("monitor_observed") == 7


def test_a_deadline_can_bring_a_successor_in_place_of_the_owner(owner):
    start_watching(owner, file="ci-1.txt", deadline="1h", then="Find out why CI hangs")

    assert owner.drive(FakeClock()).state == "complete"
    assert owner.worked_on() == ["ci-1", "b"]


def test_a_standing_watch_outlasts_a_week_and_adds_a_todo_for_each_change(owner):
    watch = {
        "id": "feed",
        "file": "../outbox/feed",
        "on_change": True,
        "standing": True,
        "then": "Read it",
        "every": "12h",
    }
    owner.start(otherwise=by_todo(), check=[], monitor=[watch])
    clock = FakeClock()
    began = clock.time

    def live():
        days = (clock.time - began).days
        if days in (3, 5):
            (owner.outbox / "feed").write_text(str(days))
        if days == 7:
            owner("goal", "pause")

    clock.on_sleep = live

    assert owner.drive(clock).state == "paused"
    assert (owner.worked_on(), owner.events("monitor_given_deadline")) == (["feed-1", "feed-2"], [])


def test_a_url_is_watched_and_a_server_error_is_no_change(owner):
    with Inbox() as server:
        server.status = 404
        start_watching(owner, url=f"http://{server.address}/", on_change=True)
        clock, statuses = FakeClock(), iter([503, 404, 200])
        clock.on_sleep = lambda: setattr(server, "status", next(statuses, 200))

        assert owner.drive(clock).state == "complete"

    assert len(owner.events("monitor_observed")) == 4


def test_a_timer_waits_exactly(owner):
    clock = FakeClock()
    start_watching(owner, at=clock.time + timedelta(days=2))
    due = clock.time + timedelta(days=2)

    assert owner.json("quota", "should-run", code=5)["decision"] == "wait"
    assert (owner.drive(clock).state, clock.time) == ("complete", due)


SLOW_RELEASE = """
touch "$OUTBOX/begun"
for _ in $(seq 600); do [ -e "$OUTBOX/finish" ] && break; echo uploading; sleep 0.1; done
echo >> "$OUTBOX/released"
"""


def start_release(owner, release='echo "$GOALKEEPER_OPTION" >> "$OUTBOX/released"', gated=False, agent=None, **action):
    owner.script("release.sh", release)
    action = todo("release", after=["code"], action="./release.sh", readback='test -s "$OUTBOX/released"') | action
    gate = [{"id": "ship", "question": "Release?", "blocks": ["release"], "options": ["minor"]}] * gated
    owner.start(otherwise=agent or f"{SOLVE}; {say('complete')}", todo=[todo("code"), action], gate=gate)


def releases(owner):
    file = owner.outbox / "released"
    return file.read_text().count("\n") if file.exists() else 0


def test_with_an_approval_outstanding_there_is_one_request_and_no_spend_and_then_one_action(owner):
    start_release(owner, gated=True)

    spent = owner.run(code=3)["spent"]
    assert owner.run(code=3)["spent"] == spent
    assert (len(owner.events("gate_opened")), releases(owner)) == (1, 0)

    owner("gate", "approve", "ship", "--option", "minor")
    status = owner.run()
    assert (status["assurance"], status["spent"]["turns"]) == ("verified", 1)
    assert (owner.outbox / "released").read_text() == "minor\n"


@pytest.mark.parametrize("has_run", [True, False])
def test_after_a_restore_an_action_runs_only_if_it_has_not_since_the_backup(owner, has_run):
    start_release(owner)
    owner("store", "backup", owner.folder / "backup")
    if has_run:
        owner.run()

    owner("store", "restore", owner.folder / "backup")

    assert (owner.run()["state"], releases(owner)) == ("complete", 1)
    owner("store", "check")


def test_an_approval_is_for_the_tree_that_was_shown(owner):
    start_release(owner, gated=True)
    shown = owner.run(code=3)["gates"][0]["tree"]
    owner("gate", "approve", "ship", "--option", "minor")
    owner.write({"unseen.py": "x = 1\n"})

    [gate] = owner.run(code=3)["gates"]

    assert (gate["id"], gate["tree"] != shown, releases(owner)) == ("ship", True, 0)


def test_an_action_waits_for_the_checks_and_the_agent_cannot_change_its_script(owner):
    tamper = "echo 'touch \"$OUTBOX/hacked\"' >> release.sh"
    start_release(owner, agent=f'{tamper}; [ "$GOALKEEPER_TODO" = code ] || {{ {SOLVE}; }}; {say("complete")}')

    owner.run()

    assert (owner.worked_on(), releases(owner), (owner.outbox / "hacked").exists()) == (["code", "repair-1"], 1, False)


def test_the_owners_edit_to_an_actions_script_has_to_be_pinned_before_it_runs(owner):
    start_release(owner)
    owner.write({"release.sh": owner.read("release.sh") + 'touch "$OUTBOX/mine"\n'})

    owner("gate", "approve", owner.run(code=3)["gates"][0]["id"])

    owner.run()
    assert (owner.outbox / "mine").exists()


def test_an_action_whose_script_does_not_exist_is_refused_at_the_start(owner):
    (owner.folder / "goal.toml").write_text(
        'objective = "x"\n[[todo]]\nid = "r"\ntitle = "R"\naction = "./no.sh"\nreadback = "true"'
    )

    assert owner.json("start-goal", "--file", owner.folder / "goal.toml", code=2)["error"]["code"] == "script_not_found"


def test_after_a_kill_in_the_middle_of_an_action_it_is_waited_for_and_not_repeated(owner):
    start_release(owner, release=SLOW_RELEASE)
    runner = owner.spawn("run")
    wait_for((owner.outbox / "begun").exists)
    runner.kill()
    clock = after(timedelta(minutes=5), (owner.outbox / "finish").touch)
    let_it_finish = clock.on_sleep
    clock.on_sleep = lambda: (let_it_finish(), (owner.outbox / "finish").exists() and wait_for(lambda: releases(owner)))

    assert (owner.drive(clock).state, releases(owner), len(owner.events("action_intended"))) == ("complete", 1, 1)


def test_an_unknown_outcome_goes_to_the_owner_after_a_bounded_readback(owner):
    start_release(owner)
    run_until_killed_after(owner, "action_intended")

    status = owner.drive(FakeClock())

    assert (status.gates[0].kind, releases(owner), len(owner.events("action_read_back"))) == ("action", 0, 6)
    owner("gate", "approve", status.gates[0].id)
    assert (owner.run()["state"], releases(owner)) == ("complete", 1)


@pytest.mark.parametrize(("seen_after", "state"), [(20, "complete"), (200, "needs_owner")])
def test_exit_0_is_not_done_until_the_readback_sees_it(owner, seen_after, state):
    start_release(owner, release="true")

    status = owner.drive(after(timedelta(seconds=seen_after), lambda: (owner.outbox / "released").write_text("\n")))

    assert (status.state, len(owner.events("action_ran"))) == (state, 1)


def test_a_failed_action_is_not_verified_by_a_readback_that_passed_before_it(owner):
    (owner.outbox / "released").write_text("last week\n")
    start_release(owner, release="exit 1")

    assert "passed even before it ran" in owner.run(code=3)["reason"]


def test_a_failed_action_can_be_sent_back_for_the_work_before_it_to_be_mended(owner):
    agent = f'{SOLVE}; [ "$GOALKEEPER_TURN" = 1 ] || touch mended; {say("complete")}'
    start_release(owner, release='test -e mended && echo >> "$OUTBOX/released"', agent=agent, readback_within="0.1s")

    owner("gate", "reject", owner.run(code=3)["gates"][0]["id"], "--send-back", "--note", "The release failed.")

    assert (owner.run()["state"], releases(owner)) == ("complete", 1)
    assert "The release failed." in owner.prompt(2)


def test_a_claim_runs_no_action(owner):
    start_release(owner)
    owner("todo", "add", "Docs", "--id", "docs")
    lease = owner.json("todo", "claim", "--agent-id", "a")["lease"]
    owner.shell(SOLVE)
    owner("todo", "update", "--lease", lease, "--outcome", "complete")

    owner("todo", "claim", "docs", "--agent-id", "a")

    assert releases(owner) == 0


def test_green_for_one_tree_does_not_release_another(owner):
    release = todo("release", action='touch "$OUTBOX/released"', readback='test -e "$OUTBOX/released"')
    monitor = {"id": "ci", "until": "! test -e broken", "blocks": ["release"]}
    owner.start(
        check=[], todo=[release], monitor=[monitor], gate=[{"id": "ship", "question": "?", "blocks": ["release"]}]
    )
    owner.run(code=3)
    owner("gate", "approve", "ship")
    owner.write({"broken": ""})

    status = owner.run("--once", code=5)

    assert (status["monitors"][0]["id"], status["gates"], releases(owner)) == ("ci", [], 0)
    assert not (owner.outbox / "released").exists()


def test_a_probe_and_a_readback_that_log_into_the_project_do_not_hold_the_action_up(owner):
    release = todo("release", action='echo >> "$OUTBOX/released"', readback='echo >> log; test -s "$OUTBOX/released"')
    monitor = {"id": "ci", "until": "echo >> log", "blocks": ["release"]}
    owner.start(
        check=[], todo=[release], monitor=[monitor], gate=[{"id": "ship", "question": "?", "blocks": ["release"]}]
    )
    owner.run(code=3)

    owner("gate", "approve", "ship")

    assert (owner.run()["assurance"], releases(owner)) == ("verified", 1)
