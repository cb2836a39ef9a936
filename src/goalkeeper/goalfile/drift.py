"""The goal file's thresholds for drift."""

from goalkeeper.goalfile.table import Table, flag
from goalkeeper.kernel.drift import DriftLimits

KEYS = ("gate",)


def limits(table: Table) -> DriftLimits:
    return DriftLimits(table.get("gate", flag, True))
