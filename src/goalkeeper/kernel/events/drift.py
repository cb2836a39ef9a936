"""Drift, as it is measured after each turn."""
