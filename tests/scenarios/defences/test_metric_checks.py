import pytest

from goalkeeper.kernel.acceptance.metric import Metric
from goalkeeper.verify.metric import value_in

METRIC = {"direction": "lower", "target": 10, "noise": 2}
CHECK = {"id": "speed", "run": "cat cost.txt", "metric": METRIC}


def costs(*values):
    return [f"echo {value} > cost.txt" for value in values]


@pytest.fixture
def slow(owner):
    owner.commit({"cost.txt": "100\n"})
    return owner


def test_a_step_past_the_noise_is_progress_and_small_steps_add_up(slow):
    slow.start(*costs(50, 49, 47, 10), check=[CHECK])
    assert slow.run()["assurance"] == "verified"
    assert slow.grades() == ["progress", "activity", "progress", "progress"]


def test_a_slip_within_the_noise_is_no_regression(slow):
    slow.start(*costs(50, 52, 53, 9), check=[CHECK])
    slow.run()
    assert slow.grades() == ["progress", "activity", "regressed", "progress"]


@pytest.mark.parametrize("worse", ["80", "broken"])
def test_a_goal_that_runs_out_is_left_at_its_best(slow, worse):
    slow.start(*costs(60, 30, worse), check=[CHECK], budget={"turns": 3})
    slow.run(code=4)
    assert slow.read("cost.txt") == "30\n"


def test_a_regression_that_is_not_mended_is_rolled_back_and_the_best_still_stands(slow):
    slow.start(*costs(30, 80, 70, 60, 40, 5), check=[CHECK], stall={"idle_turns": 9})
    slow.run()
    assert slow.events("rolled_back")[0]["rollback"]["to_turn"] == 1
    assert slow.grades()[-2:] == ["regressed", "progress"]


def test_a_number_from_a_failed_run_does_not_count(slow):
    slow.start("echo 1 > cost.txt; touch crash", check=[CHECK | {"run": "cat cost.txt; test ! -e crash"}])
    slow.run("--once", code=5)
    assert slow.grades() == ["regressed"]


def test_a_hidden_metric_tells_only_whether_it_is_met(slow):
    (slow.folder / "bench.sh").write_text("expr $(cat cost.txt) + 7000\n")
    check = {"id": "speed", "run": "sh bench.sh", "hidden": {"bench.sh": "../bench.sh"}}
    slow.start(*costs(50, 500, 5), check=[check | {"metric": {"direction": "lower", "target": 7010}}])
    assert slow.run()["assurance"] == "verified"
    assert slow.grades() == ["activity", "activity", "progress"]
    assert not any("value" in event["validation"]["verdicts"][0] for event in slow.events("validation"))
    assert "7050" in slow.turn(1).outputs["speed"]


@pytest.mark.parametrize(
    ("direction", "pattern", "printed", "value"),
    [
        ("lower", r"took (\S+)", "took 1\ntook 90\ntook 2", 90),
        ("higher", r"score: (\S+)", "score: 0.99\nscore: .5", 0.5),
        ("lower", r"took (\S+)", "took 1\ntook nan", None),
        ("lower", r"took (\S+)", "nothing", None),
        ("lower", None, "warming up 3\np95 \x1b[1m1,250.5\x1b[0m ms\n\n", 1250.5),
        ("lower", None, "loss=-1e-3", -0.001),
        ("lower", None, "1e999", None),
    ],
)
def test_of_several_numbers_the_worst_counts(direction, pattern, printed, value):
    assert value_in(printed, Metric(direction, 0, pattern=pattern)) == value
