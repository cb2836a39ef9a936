"""A workspace with all that Goalkeeper keeps for it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from goalkeeper.errors import BadInput
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.spec import CheckSpec, GoalSpec
from goalkeeper.sandbox.confinement import Confinement
from goalkeeper.sandbox.process import end_marked
from goalkeeper.store.home import Home
from goalkeeper.store.redact import Redactor
from goalkeeper.store.store import Store
from goalkeeper.verify.acceptance import Acceptance
from goalkeeper.verify.execution import Executor
from goalkeeper.workspace import lock
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.git import disk_errors
from goalkeeper.workspace.project import MARKER, Place
from goalkeeper.workspace.snapshot import Snapshot


def confine(place: Place, home: Home, env: Mapping[str, str], spec: GoalSpec) -> Confinement:
    if home.path.is_relative_to(place.workspace):
        raise BadInput(
            "store_in_workspace",
            f"The state folder {home.path} is inside the workspace {place.workspace}, where the agent could reach it.",
            "Run this in the project's own folder, or point GOALKEEPER_HOME outside it.",
        )
    return Confinement(place.workspace, home.path, env, spec.host.writable, read_only=[place.marker_folder / MARKER])


@contextmanager
def held(confinement: Confinement, home: Home, purpose: str) -> Iterator[None]:
    """Take the workspace, and end whatever a runner that was killed left running in it."""
    with disk_errors():
        home.make()
        with lock.exclusive(home.lock(confinement.workspace), purpose):
            end_marked(confinement.marker)
            yield


class Site:
    def __init__(
        self, place: Place, folder: Path, confinement: Confinement, redact: Redactor, lent: Sequence[str]
    ) -> None:
        self.place = place
        self.root = place.workspace
        self.folder = folder
        self.confinement = confinement
        self.redact = redact
        self.checkpoints = Checkpoints(self.root, folder, lent)

    def acceptance(self, store: Store, level: WallLevel, keep_going: Callable[[CheckSpec], bool]) -> Acceptance:
        executor = Executor(self.confinement, level, self.folder / "check", keep_going)
        snapshot = Snapshot(self.checkpoints, self.folder / "snapshot")
        return Acceptance(store, self.checkpoints, snapshot, executor, self.redact)
