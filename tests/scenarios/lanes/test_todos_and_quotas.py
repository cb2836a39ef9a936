"""The order of todos, quotas, fair shares and schedules."""

import json
import os
import sys
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from goalkeeper import read_goal_file
from goalkeeper.runner.observer import Observer
from support.owner import BIN, SOLVE, TINKER, FakeClock, by_todo, say, todo
from support.tools import REPOSITORY

MADE_A = [{"id": "made", "run": "test -e a.txt"}]


def test_todos_run_by_priority_and_order_and_a_parent_closes_with_its_children(owner):
    todos = [todo("last", after=["epic"]), todo("a", parent="epic"), todo("epic"), todo("urgent", priority=2)]
    owner.start(otherwise=by_todo(), check=MADE_A, todo=todos)
    owner("todo", "add", "Second child", "--id", "b", "--parent", "epic", "--priority", "1")

    owner.run()

    assert owner.worked_on() == ["urgent", "b", "a", "last"]
    assert owner.todos()["epic"] == "reported"
    assert owner.json("todo", "list")[0]["evidence"][0].startswith("tree:")


@pytest.mark.parametrize(
    "line",
    [["edit", "a", "--after", "b"], ["add", "Child", "--parent", "a", "--after", "b"], ["edit", "a", "--after", "a"]],
)
def test_a_cycle_is_refused(owner, line):
    owner.start(check=[], todo=[todo("a"), todo("b", after=["a"])])

    assert owner.json("todo", *line, code=2)["error"]["code"] == "cycle"


def test_a_todo_waits_for_a_runner_with_its_capability_and_keeps_to_its_own_scope(owner):
    agent = by_todo(a=f"touch a.txt; [ $GOALKEEPER_TURN = 1 ] && touch x || rm x; {say('complete')}")
    owner.start(otherwise=agent, check=MADE_A, todo=[todo("a", needs=["gpu"], scope=["a.txt"])])

    assert owner.run(code=5)["spent"]["turns"] == 0
    assert "can: gpu" in owner.json("quota", "should-run", code=5)["reason"]
    assert owner.json("quota", "should-run", "--can", "gpu")["todo"] == "a"

    owner.run("--can", "gpu")
    assert owner.grades() == ["regressed", "progress"]


def test_dropping_a_todo_drops_what_comes_after_it(owner):
    owner.start(check=[], todo=[todo("a"), todo("b", after=["a"]), todo("c")])

    assert [dropped["id"] for dropped in owner.json("todo", "drop", "a")] == ["a", "b"]


def starts(owner):
    return [datetime.fromisoformat(event["attempt"]["started_at"]) for event in owner.events("attempt_started")]


def test_one_turn_a_day(owner):
    owner.start(TINKER, TINKER, SOLVE, quota={"turns": 1, "per": "1d"})

    assert owner.drive(FakeClock()).state == "complete"

    assert [later - earlier for earlier, later in pairwise(starts(owner))] == [timedelta(days=1)] * 2


def test_should_run_shares_the_turns_between_goals_by_their_weights(owner):
    for name in ("light", "heavy"):
        owner("start-goal", "--goal-text", name, "--no-check")
    owner("quota", "set", "-g", "heavy", "--share", "3")
    chosen = []
    for _ in range(8):
        chosen.append(owner.json("quota", "should-run")["goal"])
        lease = owner.json("todo", "claim", "-g", chosen[-1], "--agent-id", "a")["lease"]
        owner("todo", "release", "--lease", lease)

    assert chosen.count("heavy") == 6


def recurring(owner, clock, **schedule):
    """Each period has to write down its number."""
    owner.start(check=[])  # only to write the goal file and the agent
    owner("goal", "cancel")
    text = (owner.folder / "goal.toml").read_text().replace('id = "g"', 'id = "daily"').replace("check = []\n", "")
    rules = "".join(f'{key} = "{value}"\n' for key, value in schedule.items())
    (owner.folder / "goal.toml").write_text(
        f'{text}[[check]]\nid = "c"\nrun = "test -e helpers.py"\n[budget]\nturns = 2\n[schedule]\n{rules}'
    )
    with owner.project(clock=clock) as project:
        project.start_goal(read_goal_file(owner.folder / "goal.toml"))


def run_until(owner, clock, end):
    observer = Observer()
    clock.on_sleep = lambda: clock.time >= end and observer.stop.set()
    with owner.project(clock=clock, observer=observer) as project:
        return project.goal().run()


def test_a_daily_schedule_keeps_its_local_time_across_daylight_saving_from_another_zone(owner):
    clock, berlin = FakeClock(), ZoneInfo("Europe/Berlin")
    clock.time = datetime(2031, 3, 27, 12, tzinfo=UTC)
    recurring(owner, clock, cron="30 9 * * *", timezone="Europe/Berlin")
    owner.agent(otherwise=TINKER)

    status = run_until(owner, clock, clock.time + timedelta(days=5))

    local = [f"{start.astimezone(berlin):%d %H:%M}" for start in starts(owner)]
    assert local == ["28 09:30", "29 09:30", "30 09:30", "31 09:30", "01 09:30"]
    assert (status.state, status.period.last_assurance, status.spent.turns, status.charged.turns) == (
        "waiting",
        "verified",
        5,
        1,
    )
    owner.env["TZ"] = "America/New_York"
    assert "2031-04-02 03:30:00 EDT" in owner("status").stdout


@pytest.mark.parametrize(("missed", "turns"), [("once", 1), ("skip", 0)])
def test_missed_runs_are_made_up_once_or_skipped(owner, missed, turns):
    clock = FakeClock()
    clock.time = datetime(2031, 1, 1, 12, tzinfo=UTC)
    recurring(owner, clock, cron="0 9 * * *", timezone="UTC", missed=missed)
    owner.agent(otherwise=TINKER)
    clock.time += timedelta(days=3)

    status = owner.drive(clock, once=True)

    assert (status.spent.turns, status.next_check_at) == (turns, datetime(2031, 1, 5, 9, tzinfo=UTC))


def test_each_period_has_its_own_budget(owner):
    clock = FakeClock()
    clock.time = datetime(2031, 1, 1, 12, tzinfo=UTC)
    recurring(owner, clock, cron="0 9 * * *", timezone="UTC")
    owner.agent(otherwise='echo "$GOALKEEPER_TURN" > other')

    status = run_until(owner, clock, clock.time + timedelta(days=2))

    assert [start.day for start in starts(owner)] == [2, 2, 3, 3]
    assert "budget is used up" in status.reason


def test_with_200_todos_and_one_approval_status_is_one_screen_that_leads_with_it(owner):
    gate = {"id": "ship", "question": "Ship t7?", "blocks": ["t7"]}
    owner.start(todo=[todo(f"t{number}") for number in range(200)], gate=[gate])

    lines = owner("status").stdout.splitlines()

    assert len(lines) <= 24
    assert ("Ship t7?" in lines[1], lines[2]) == (True, "  goalkeeper gate approve ship")


OPENS = """
import sys
seen = []
sys.addaudithook(lambda event, args: event in ("open", "os.listdir", "os.scandir") and seen.append(str(args[0])))
sys.path.append(sys.argv.pop())
from goalkeeper.cli.main import main
main(["status"])
print([path for path in seen if "unrelated" in path])
"""


def test_status_opens_none_of_the_files_beside_the_package(owner):
    owner.start()
    beside = owner.folder / "site" / "unrelated"
    beside.mkdir(parents=True)
    (beside.parent / "goalkeeper").symlink_to(REPOSITORY / "src" / "goalkeeper")
    for number in range(100_000):
        os.mknod(f"{beside}/{number}.py")

    done = owner("-c", OPENS, beside.parent, program=(sys.executable,), env={"PYTHONPATH": str(beside.parent)})

    assert done.stdout.splitlines()[0].startswith("g: active")
    assert done.stdout.endswith("[]\n")


def test_should_run_prints_under_a_kilobyte_and_loads_only_what_reading_needs(owner):
    owner.start(check=[], gate=[{"id": "go", "question": "好\x01" * 20_000}])

    done = owner(
        "-X", "importtime", BIN / "goalkeeper", "quota", "should-run", "--json", program=(sys.executable,), code=3
    )

    assert len(done.stdout.encode()) < 1000
    assert {"decision", "reason", "todo", "next_check_at"} <= json.loads(done.stdout).keys()
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "goalkeeper.kernel.should_run" in loaded
    assert not loaded & {"goalkeeper.kernel.event", "goalkeeper.kernel.command", "hashlib", "subprocess", "tempfile"}
