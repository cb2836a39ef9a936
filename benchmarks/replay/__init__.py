"""Replays real upstream changes through the installed command. docs/measurements.md gives the method."""
