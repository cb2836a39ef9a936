"""The state folder: one for each user, outside every workspace."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from goalkeeper import state_folders
from goalkeeper.errors import BadInput
from goalkeeper.store.codec import digest

if TYPE_CHECKING:
    from goalkeeper.team.servers import Servers


class Home:
    def __init__(self, path: Path, store_url: str | None = None) -> None:
        """With `store_url` the store is in PostgreSQL. The URL may hold a password, so it is never shown or stored."""
        self.store_url = store_url
        self._env: Mapping[str, str] | None = None  # the user's, if it was found from there
        self.servers: Servers | None = None  # a team's, which have the store
        self.path = path.expanduser().resolve()
        self.database = self.path / "store.db"
        # Outlives the database, so that a deleted store is not taken for a first use. It names one in PostgreSQL.
        self.witness = self.path / "store.created"
        self.workspaces = self.path / "workspaces"
        self.destinations = self.path / "notify"
        self.chats = self.path / "chats.json"
        self.artifacts = self.path / "artifacts"  # copies of what the store has, made to be opened
        self.locks = self.path / "locks"

    @classmethod
    def from_environment(cls, env: Mapping[str, str]) -> "Home":
        home = cls(Path(env.get("GOALKEEPER_HOME") or _usual_path()), env.get("GOALKEEPER_STORE") or None)
        if env.get("GOALKEEPER_HOME") or env.get("XDG_STATE_HOME"):
            home._env = env
        if env.get("GOALKEEPER_URL"):
            from goalkeeper.team.servers import servers_in

            home.servers = servers_in(env, home.path / "token")
            home._note()
        return home

    def make(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._note()

    def _note(self) -> None:
        if self._env is not None:
            state_folders.note(self.path, self._env)

    def lock(self, workspace: Path) -> Path:
        """A workspace's lock file. It goes by the path, so that it can be taken before the project is known."""
        return self.locks / digest(bytes(workspace))[:16]

    def landed(self, project: str, goal: str) -> Path:
        """Names the tree of the goal's branch that `goalkeeper land` last put in the checkout."""
        return self.path / "landed" / project / goal

    def runner_lock(self, project: str, goal: str) -> Path:
        """The lock that is held for the whole of a run. The workspace's own lock is let go during waits."""
        return self.lock(self.path / project / goal)

    def workspace(self, project: str, worktree: str | None) -> Path:
        """Where a workspace's checkpoints, snapshot and running attempts are kept."""
        return self.workspaces / (f"{project}@{worktree}" if worktree else project)

    def machine(self) -> str:
        """The id by which a team knows this state folder. It depends on the host name, since disk images get copied."""
        seed = self.path / "machine"
        if not seed.is_symlink():
            self.make()
            with suppress(FileExistsError):
                seed.symlink_to(os.urandom(12).hex())  # a link is written whole, and only once
        return digest(os.fsencode(f"{os.readlink(seed)} {os.uname().nodename} {self.path}"))[:12]

    def clones(self) -> dict[str, Path]:
        """This machine's clones of a team's projects, by project id."""
        return {link.name: link.readlink() for link in sorted(self.path.glob("clones/*")) if link.is_dir()}

    def keep_clone(self, project: str, root: Path) -> None:
        link = self.path / "clones" / project
        self.make()
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(root)


def _usual_path() -> Path:
    if sys.platform == "linux" and not os.environ.get("XDG_STATE_HOME"):
        return Path("~/.local/state/goalkeeper")
    import platformdirs  # it would say the same there, and add a tenth to the start-up time

    return platformdirs.user_state_path("goalkeeper", appauthor=False)


def on_the_server() -> BadInput:
    hint = "Run it on the server, without GOALKEEPER_URL."
    return BadInput("on_the_server", "This needs the database itself, which a server does not hand out.", hint)
