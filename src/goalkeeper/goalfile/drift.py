"""The goal file's thresholds for drift."""

from goalkeeper.goalfile.table import Table, flag
from goalkeeper.goalfile.units import count_or_zero, share
from goalkeeper.kernel.drift.state import LONGEST_WINDOW, DriftLimits

KEYS = DriftLimits.__struct_fields__


def limits(table: Table) -> DriftLimits:
    usual = DriftLimits()
    return DriftLimits(
        gate=table.get("gate", flag, usual.gate),
        unserved_turns=table.get("unserved_turns", _small_count, usual.unserved_turns),
        stray_changes=table.get("stray_changes", share, usual.stray_changes),
        stray_tokens=table.get("stray_tokens", share, usual.stray_tokens),
        window=table.get("window", _small_count, usual.window),
        spread=table.get("spread", _small_count, usual.spread),
        churn=table.get("churn", _small_count, usual.churn),
        min_lines=table.get("min_lines", count_or_zero, usual.min_lines),
        judge_every=table.get("judge_every", count_or_zero, usual.judge_every),
    )


def _small_count(value: object) -> int:
    if type(value) is not int or not 1 <= value <= LONGEST_WINDOW:
        raise ValueError(f"a whole number from 1 to {LONGEST_WINDOW}")
    return value
