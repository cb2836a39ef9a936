"""Goalkeeper's speed, as ratios within one run. docs/measurements.md says what it measures."""
