"""The session of a request to a server: the caller is known by a token, and the project by its id."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.base import Actor
from goalkeeper.runner.observer import Clock, Observer
from goalkeeper.runner.session import Session
from goalkeeper.store.store import Store
from goalkeeper.workspace.project import Place


class ServedSession(Session):
    """It borrows the server's store. The server may have no checkout of the project."""

    longest_wait_s = 60

    def __init__(
        self, store: Store, project: str, root: Path, caller: Actor, env: Mapping[str, str], observer: Observer
    ) -> None:
        super().__init__(root, env, Clock(), observer)
        self.store = store
        self.rows = store.rows
        self.caller = caller
        self._project = project

    @cached_property
    def has_checkout(self) -> bool:
        try:
            marker = Place.containing(self.folder).read_marker()
        except (BadInput, OSError):
            return False
        return marker is not None and marker.project == self._project and str(self.home.path) in marker.homes

    @cached_property
    def place(self) -> Place:
        self.require_checkout()
        return Place.containing(self.folder)

    def known_project(self) -> str:
        return self._project

    def require_owner(self) -> None:
        if self.caller.role != "owner":
            raise Refused("no_authority", "Only an owner may do this.", "Ask the owner.")

    def close(self) -> None:
        """The store goes back to whoever lent it."""
