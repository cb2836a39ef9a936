"""Measuring drift after each turn, and asking the owner when it passes a threshold."""

from goalkeeper.kernel.commands.base import Draft
from goalkeeper.kernel.turn import Turn


def measure_drift(draft: Draft, turn: Turn) -> None:
    return


def follow_drift_gates(draft: Draft) -> None:
    return
