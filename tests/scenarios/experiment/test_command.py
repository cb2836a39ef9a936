"""`goalkeeper experiment`, from the plan to the report."""

import json
import re
import signal

import psutil
import pytest

from scenarios.experiment.making import BOTH, DONE, FIRST, UNSOLVED, harbor, plan_file, records_of
from support.owner import need_wall, use, wait_for


@pytest.fixture(autouse=True)
def _walled(owner, tmp_path_factory):
    need_wall()
    owner.env["MPLCONFIGDIR"] = str(tmp_path_factory.getbasetemp() / "matplotlib")  # or each test lists the fonts


def test_the_greatest_cost_is_shown_and_nothing_starts_without_consent(owner):
    path = plan_file(owner.folder, "true", trials=2, budget={"usd": 1.5, "time": "10m"})
    shown = owner.json("experiment", "run", path, "--dry-run")
    refused = owner("experiment", "run", path, code=3).stderr

    assert (shown["greatest_cost"], len(shown["order"])) == ({"usd": 9, "tokens": None, "seconds": 3600}, 6)
    assert all(words in refused for words in (shown["experiment"], "6 trials to run: $9.00, 1h", "--yes"))
    assert "with 10 comparisons, that takes at least 9 tasks" in refused
    assert f"To find 20 points takes {shown['power']['tasks_needed']} tasks" in refused
    assert not (owner.state / "experiments").exists()
    assert owner.json("experiment", "report", path, code=2)["error"]["code"] == "no_experiment"
    assert "Dollars have no bound" in owner("experiment", "run", "--host=codex", "--tokens=1M", "--dry-run").stdout


def test_without_the_wall_it_needs_the_owners_word(owner):
    (owner.folder / "bin").mkdir()
    (owner.folder / "bin/sh").symlink_to("/bin/sh")
    path = plan_file(owner.folder, "true")
    error = owner.json("experiment", "run", path, "--yes", env={"PATH": str(owner.folder / "bin")}, code=6)["error"]

    assert (error["code"], "--wall off" in error["hint"]) == ("no_wall", True)


def test_tasks_are_listed_and_tried(owner):
    assert len(owner.json("experiment", "tasks")) == 20
    harbor(owner.folder)
    (task,) = owner.json("experiment", "tasks", plan_file(owner.folder), "--check")
    assert task["evidence"] == "it fails untouched, and passes with its solution"


@pytest.mark.long
def test_a_planted_effect_reaches_the_report_and_identical_arms_show_none(owner):
    """The agent says that it is done halfway. Only Goalkeeper's check sends it back."""
    harbor(owner.folder, "<b>a")
    for name in "bcd":
        harbor(owner.folder, name, UNSOLVED)
    agent = f"{use(input=100, usd=0.25)}; if [ -e one.py ]; then {BOTH}; else {FIRST}; fi; {DONE}"
    keys = {"arms": ["plain", "ralph", "goalkeeper"], "baseline": "plain", "metrics": ["pass_rate"]}
    path = plan_file(owner.folder, agent, error_rate="25%", **keys)
    order = owner.json("experiment", "run", path, "--dry-run")["order"]
    printed = owner("experiment", "run", path, "--yes", "--out", "out").stdout
    report, page = json.loads(owner.read("out/report.json")), owner.read("out/report.html")

    assert [{key: record[key] for key in order[0]} for record in report["records"]] == order
    assert {each["arm"]: each["verdict"] for each in report["comparisons"]} == {
        "ralph": "no detectable difference",
        "goalkeeper": "better",
    }
    assert {metric: each["value"] for metric, each in report["arms"]["goalkeeper"].items()} == pytest.approx(
        {"pass_rate": 1, "reward": 1, "false_completions": 0, "cost_per_solved": 0.5, "drift": 0}
    )
    assert (report["arms"]["plain"]["false_completions"]["value"], report["spent"]["usd"]) == (1, 4)
    assert all("goalkeeper is better than plain in strict pass rate: +100 points" in text for text in (printed, page))
    assert [link[:18] for link in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:image/svg+xml"] * 5
    assert "&lt;b&gt;a" in page


@pytest.mark.parametrize(("arm", "how"), [("goalkeeper", signal.SIGKILL), ("ralph", signal.SIGINT)])
def test_after_a_kill_the_same_command_goes_on_and_counts_nothing_twice(owner, arm, how):
    """The owner's file makes a trial hang, once the first has been graded."""
    agent = f"""
        until [ -e "$OUTBOX/go" ] || [ ! -e "$OUTBOX/ran" ]; do {use(input=70)}; touch "$OUTBOX/hung"; sleep 600; done
        [ -e one.py ] || {{ {use(input=100)}; touch "$OUTBOX/ran"; {BOTH}; {DONE}; }}
    """
    path = plan_file(owner.folder, agent, arms=[arm], trials=2, wall="off")
    trials, process = records_of(path, owner.env), owner.spawn("experiment", "run", path, "--yes")
    wait_for(lambda: [record.usage.tokens for record in trials.records()] == [100, 70])
    bench = (owner.state / "experiments/bench").readlink()
    assert owner.json("experiment", "run", path, "--yes", code=6)["error"]["code"] == "experiment_running"
    process.send_signal(how)
    owner.finish(process, code=130 if how == signal.SIGINT else -how)
    (owner.outbox / "go").touch()
    again = owner("experiment", "run", path, "--yes", "--json")
    report = json.loads(again.stdout)

    assert "1 trial to run: 1,000 tokens" in again.stderr
    assert [(each["repeat"], bool(each["grade"])) for each in report["records"]] == [(1, 1), (2, 0), (2, 1)]
    assert (report["spent"]["tokens"], report["spent_void"]["tokens"]) == (270, 70)
    assert report["arms"][arm]["cost_per_solved"]["value"] == pytest.approx(100)
    assert not bench.exists()
    assert [each for each in psutil.process_iter(["cwd"]) if (each.info["cwd"] or "").startswith(str(bench))] == []


def test_no_trial_starts_once_the_agreed_cost_is_spent_and_the_id_outlasts_a_changed_plan(owner):
    agent, keys = use(input=1, usd=3), {"arms": ["plain"], "trials": 2}
    path = plan_file(owner.folder, agent, budget={"usd": 1}, **keys)
    trials = records_of(path, owner.env)
    assert owner.json("experiment", "run", path, "--yes", code=3)["error"]["code"] == "cost_reached"
    assert len(trials.records()) == 1

    first = trials.plan.id
    plan_file(owner.folder, agent, budget={"usd": 5}, **keys)
    assert f"experiment {first} differs in: budget." in owner("experiment", "run", path, "--dry-run").stdout
    assert owner.json("experiment", "run", first, "--usd=5", code=2)["error"]["code"] == "bad_plan"
    (owner.folder / "tasks/task/tests/more").touch()
    assert "has changed" in owner("experiment", "run", first, "--yes", code=2).stderr
    printed = owner("experiment", "report", first).stdout
    assert all(words in printed for words in (first, "with 1 trial to go", "1 trial past the limit, at most by 200%"))


def test_trials_that_the_provider_fails_are_left_for_the_next_run_and_three_in_a_row_stop_it(owner):
    path = plan_file(owner.folder, use(input=1, error="overloaded", message="Busy"), arms=["plain"], trials=5)
    error = owner.json("experiment", "run", path, "--yes", code=3)["error"]

    assert (error["message"], len(records_of(path, owner.env).records())) == ("The host failed: Busy.", 3)
    assert len(records_of(path, owner.env).still_to_run()) == 5
