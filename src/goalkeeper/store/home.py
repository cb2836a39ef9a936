"""The state folder: one for each user, outside every workspace."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from goalkeeper.errors import BadInput


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.database = self.path / "store.db"
        # Outlives the database, so that a deleted store is not mistaken for a first use.
        self.witness = self.path / "store.created"
        self.workspaces = self.path / "workspaces"
        self.locks = self.path / "locks"

    @classmethod
    def from_environment(cls, env: Mapping[str, str]) -> "Home":
        for variable in ("GOALKEEPER_STORE", "GOALKEEPER_URL"):
            if env.get(variable):
                raise BadInput(
                    "unsupported",
                    f"{variable} is set, and this version of Goalkeeper has only its local SQLite store.",
                    f"Unset {variable}.",
                )
        if chosen := env.get("GOALKEEPER_HOME"):
            return cls(Path(chosen))
        import platformdirs  # only here, because start-up time counts

        return cls(platformdirs.user_state_path("goalkeeper", appauthor=False))

    def make(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def lock(self, workspace: Path) -> Path:
        """By path, so that it can be taken before the project is known."""
        return self.locks / sha256(bytes(workspace)).hexdigest()[:16]

    def workspace(self, project: str, worktree: str | None) -> Path:
        """Where a workspace's checkpoints, snapshot and running attempts are kept."""
        return self.workspaces / (f"{project}@{worktree}" if worktree else project)
