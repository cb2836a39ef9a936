"""A few seeds. `make simulate` runs a million steps."""

import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

from stress.simulation.reach import missed, report
from stress.simulation.run import simulate
from stress.simulation.world import FAULTS

TESTS = Path(__file__).parents[2]
SEEDS = 40
MOST_MISSED = 8  # of about 90 commands and 120 events


def test_the_invariants_hold_and_most_of_the_kernel_is_reached():
    reached = sum((simulate(seed).reached for seed in range(SEEDS)), Counter())

    assert all(reached["fault", fault] for fault in FAULTS)
    assert all(reached["stated", state] for state in ("complete", "needs_owner", "out_of_budget", "waiting"))
    assert max(len(missed(reached, heading)) for heading in ("command", "event")) <= MOST_MISSED, report(reached)


def test_a_seed_gives_the_same_log_in_another_process():
    code = "from stress.simulation.run import simulate; print(simulate(3).digest)"
    env = {"PYTHONPATH": str(TESTS), "PYTHONHASHSEED": "1"}

    again = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, check=True)

    assert again.stdout.strip() == simulate(3).digest != simulate(4).digest


def test_the_model_shares_no_code_with_the_kernel():
    nodes = [
        node
        for file in (TESTS / "stress/simulation/model").glob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
    ]
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}

    assert imported
    assert all(name.startswith("stress.simulation.model") or name in sys.stdlib_module_names for name in imported)
