"""A host's home that is more than one folder."""

from pathlib import Path

from goalkeeper.hosts.base import Home


class SpreadHome(Home, frozen=True):
    state: tuple[Path, ...] = ()  # more folders that a turn may write
    growing: tuple[Path, ...] = ()  # folders of code: a turn may add to them for its own length, and change nothing
    copied: tuple[Path, ...] = ()  # folders of code that the host rewrites as it starts: a turn gets a copy
