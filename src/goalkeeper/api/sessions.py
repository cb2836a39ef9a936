"""Choosing the kind of session that a door works through."""

from collections.abc import Mapping
from pathlib import Path

from goalkeeper.runner.observer import Clock, Observer
from goalkeeper.runner.session import Session


def open_session(folder: Path, env: Mapping[str, str], clock: Clock, observer: Observer) -> Session:
    if env.get("GOALKEEPER_URL"):
        from goalkeeper.team.session import TeamSession  # it loads an HTTP client

        return TeamSession(folder, env, clock, observer)
    return Session(folder, env, clock, observer)
