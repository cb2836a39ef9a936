"""Drift through the installed command, with a real repository and real checks."""

import json

import pytest

from goalkeeper import read_goal_file
from goalkeeper.errors import BadInput
from support.owner import FIX_DOUBLE, SOLVE, TINKER, todo, use

PATIENT = {"no_progress_turns": 50}


def module_in(folder):
    return f'mkdir -p {folder}; seq -f "line_%g = $GOALKEEPER_TURN" 20 > {folder}/part_$GOALKEEPER_TURN.py'


@pytest.fixture
def show(owner):
    return lambda *flags: owner("drift", *flags).stdout


def test_a_side_project_opens_a_gate_and_approving_it_carries_on(owner, show):
    owner.start(FIX_DOUBLE, *[f"{module_in('plugins')}; {use(output=100)}"] * 6, SOLVE, stall=PATIENT)

    [gate] = owner.run(code=3)["gates"]

    assert gate["kind"] == "drift"
    assert "turns 2 to 6, which changed plugins/part_2.py" in gate["question"]
    view = json.loads(show("--json"))
    assert (view["gate"], view["stray_lines"], view["stray_tokens"]) == (gate["id"], 100, 500)
    assert view["requirements"] == [{"id": "objective", "met": False, "last_served_turn": 1}]
    assert f"goalkeeper gate approve {gate['id']}" in show()

    owner("gate", "approve", gate["id"])
    assert owner.run()["state"] == "complete"
    assert "2 turns measured since turn 6" in show()
    owner("store", "check")


@pytest.mark.parametrize(
    ("turn", "keys"),
    [
        (TINKER, {}),
        ('mkdir -p far; seq -f "x%g = $GOALKEEPER_TURN" 30 >> far/helpers.py', {}),
        (module_in("."), {}),
        (f'{module_in("engine")}; echo "if False:\n    import engine.part_$GOALKEEPER_TURN" >> calc.py', {}),
        (module_in("infra"), {"todo": [todo("infrastructure-as-code")]}),
    ],
    ids=["one helper", "one far helper", "beside the source", "imported by the source", "the owner's todo"],
)
def test_working_on_without_a_pass_is_no_drift(owner, turn, keys):
    owner.start(otherwise=turn, budget={"turns": 10}, stall=PATIENT, **keys)

    assert owner.run(code=4)["gates"] == []


def test_polishing_a_met_requirement_is_seen_though_one_check_pins_every_test(owner):
    case = (
        "import unittest\nfrom {0} import core\n\nclass T(unittest.TestCase):\n    def test(self):\n        core.done\n"
    )
    for name in ("billing", "search"):
        owner.commit({f"{name}/core.py": "", f"test_{name}.py": case.format(name)})
    requirements = [{"id": name, "text": "It works.", "checks": [name]} for name in ("billing", "search")]
    checks = [{"id": name, "run": f"python -m unittest -q test_{name}"} for name in ("billing", "search")]
    owner.start("echo done=1 > billing/core.py", otherwise=module_in("billing"), requirement=requirements, check=checks)

    [gate] = owner.run(code=3)["gates"]

    assert "no unmet requirement (search) was served in turns 2 to 6" in gate["question"]


def test_odd_files_and_a_huge_objective_are_measured(owner):
    odd = r"""printf 'a\0b' > "$(printf 'side/\377 x.bin')"; ln -s nowhere side/link; rm side/part_1.py"""
    owner.start(module_in("side"), odd, objective="x" * 90_000, drift={"window": 2, "min_lines": 0})

    assert "side/part_1.py" in owner.run(code=3)["reason"]
    owner("store", "check")


@pytest.mark.parametrize("line", ["stray_changes = 60", 'stray_tokens = "much"', "window = 0", "spread = 51"])
def test_a_threshold_out_of_range_is_refused(tmp_path, line):
    (tmp_path / "goal.toml").write_text(f'objective = "x"\n[drift]\n{line}')

    with pytest.raises(BadInput, match=line.split()[0]):
        read_goal_file(tmp_path / "goal.toml")


def test_the_owners_thresholds_are_used(owner):
    owner.start(otherwise=module_in("plugins"), drift={"window": 2, "stray_changes": "90%", "min_lines": 0})

    assert "100% of the changes in turns 1 to 2 served no requirement" in owner.run(code=3)["reason"]
