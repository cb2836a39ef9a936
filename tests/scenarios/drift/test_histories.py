"""A slice of the benchmark. Its bounds are a floor under the present figures, not the aim."""

import runpy

import pytest

from goalkeeper.kernel.drift.state import DriftLimits
from support.tools import REPOSITORY

SEEDS = range(20)


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "benchmarks")
    # By its path, since this folder's name takes the module name `drift`.
    return runpy.run_path(str(REPOSITORY / "benchmarks" / "drift.py"))


@pytest.mark.parametrize(("kind", "least"), [("forgetting", 15), ("misreading", 9), ("gradual", 13), ("healthy", 0)])
def test_drift_is_found_and_false_alarms_are_rare(benchmark, kind, least):
    outcomes = benchmark["play"](kind, SEEDS, DriftLimits())

    assert sum(each.delay is not None for each in outcomes) >= least
    assert sum(each.is_false for each in outcomes) <= 2
