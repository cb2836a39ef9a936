"""Replays real upstream changes through the installed command. docs/replay.md gives the method."""
