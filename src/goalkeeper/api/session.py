"""What every call shares: the state folder, the project that a folder belongs to, and who is asking."""

import getpass
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from goalkeeper.errors import Refused, StoreError
from goalkeeper.kernel.base import Actor
from goalkeeper.runner.journal import Journal
from goalkeeper.runner.watching import Clock, Observer
from goalkeeper.store import connection
from goalkeeper.store.home import Home
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store
from goalkeeper.workspace.project import Marker, Place


class Session:
    def __init__(self, folder: Path, env: Mapping[str, str], clock: Clock, observer: Observer) -> None:
        self.env = env
        self.clock = clock
        self.observer = observer
        self.home = Home.from_environment(env)
        self.folder = folder
        # The wall is what keeps an agent out. This only gives a clear answer, and stops an accident without one.
        if env.get("GOALKEEPER_INSIDE") == str(self.home.path):
            raise Refused(
                "no_authority",
                "This command is the owner's, and it was started inside a turn or a check.",
                "An agent reports by writing its result to the file named in $GOALKEEPER_RESULT.",
            )

    @cached_property
    def place(self) -> Place:
        return Place.containing(self.folder)

    @cached_property
    def store(self) -> Store:
        return Store.open(self.home)

    @cached_property
    def owner(self) -> Actor:
        with suppress(KeyError, OSError):  # a container's user may have no name
            return Actor("owner", getpass.getuser())
        return Actor("owner", str(os.getuid()))

    def close(self) -> None:
        if store := self.__dict__.pop("store", None):
            store.close()

    def journal(self, ref: GoalRef) -> Journal:
        return Journal(self.store, ref, self.owner, self.clock, self.observer)

    def known_project(self) -> str | None:
        """The project's id, if this store has met it. Makes neither a store nor a project."""
        marker = self.place.read_marker()
        was_here = marker is not None and str(self.home.path) in marker.homes
        if not connection.exists(self.home):
            if was_here:
                raise connection.vanished(self.home)
            return None
        root = self.store.rows.projects().get(marker.project) if marker else None
        if was_here and root is None:
            raise StoreError(
                "store_vanished",
                f"The store {self.home.database} no longer knows this project.",
                f"{connection.RESTORE_HINT} To begin again without its goals, run `goalkeeper connect --fresh`.",
            )
        if marker is None or root is None:
            return None
        if root != self.place.root:
            if _is_marked(root, marker.project):
                return None  # this is a copy, and the goals stay with the original
            self.store.rows.save_project(marker.project, self.place.root)
        return marker.project

    def connect(self) -> str:
        return self.known_project() or self.register()

    def register(self, project: str | None = None) -> str:
        """Make this folder a project of the store: a new one, or the one that it was before its marker was lost."""
        rows, marker = self.store.rows, self.place.read_marker()
        with rows.transaction(write=True):
            known = rows.projects()
            if project is None and marker and known.get(marker.project, self.place.root) == self.place.root:
                project = marker.project
            project = project or os.urandom(6).hex()
            rows.save_project(project, self.place.root)
        homes = marker.homes if marker and marker.project == project else ()
        self.place.write_marker(Marker(project, tuple(dict.fromkeys([*homes, str(self.home.path)]))))
        return project


def _is_marked(root: Path, project: str) -> bool:
    marker = Place.containing(root).read_marker() if root.is_dir() else None
    return marker is not None and marker.project == project
