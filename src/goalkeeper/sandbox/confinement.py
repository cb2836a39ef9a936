"""The walls around one workspace's turns and checks."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from goalkeeper.sandbox import policy
from goalkeeper.sandbox.layout import real, within
from goalkeeper.sandbox.sources import located, places_to_hide
from goalkeeper.sandbox.wall import Mount, Wall

INSIDE = "GOALKEEPER_INSIDE"  # names the state folder whose turn or check a process belongs to


def marker_of(state: Path, workspace: Path) -> str:
    """One runner holds a workspace, so whatever carries its marker when the lock is taken is a leftover."""
    return sha256(bytes(state) + b"\0" + bytes(workspace)).hexdigest()[:16]


class Confinement:
    def __init__(
        self,
        workspace: Path,
        state: Path,
        env: Mapping[str, str],
        writable: Iterable[str],
        read_only: Iterable[Path],
        marker: str | None = None,
        checkout: Path | None = None,
        hidden_sources: Iterable[str] = (),
        hidden: Iterable[str] = (),
    ) -> None:
        """`checkout` is the owner's, where the workspace is a private tree. The goal file's paths start from there."""
        self.workspace = workspace
        self.checkout = checkout or workspace
        self.env = policy.without_credentials(env) | {INSIDE: str(state)}
        self.marker = marker or marker_of(state, workspace)
        secret = places_to_hide((located(path, self.checkout, env) for path in hidden_sources), self.checkout)
        secret += tuple(real(located(path, self.checkout, env)) for path in hidden)
        self._hidden = (state, *policy.credentials(env), *secret)
        self._read_only = (*policy.own_code(), *read_only)
        self._secret = secret
        self._writable = tuple(located(path, self.checkout, env) for path in writable)

    @cached_property
    def shared(self) -> tuple[Path, ...]:
        """Looked for when a wall is first built, which most claims never do."""
        paths = (*policy.package_caches(self.env), *self._writable)
        # The deeper path wins, so a writable one would show a part of a hidden source.
        return tuple(path for path in paths if not within(real(path), *self._secret))

    def for_turn(self, tmp: Path, exchange: Path) -> Wall:
        git_folders, git_settings = policy.git_paths(self.workspace)
        return Wall(
            tmp,
            hidden=self._hidden,
            writable=(self.workspace, exchange, *git_folders, *self.shared),
            read_only=(*git_settings, *self._read_only),
        )

    def for_reader(self, tmp: Path, exchange: Path) -> Wall:
        """A planner, reviewer or judge sees what a turn sees, and can write none of it."""
        turn = self.for_turn(tmp, exchange)
        shown = (path for path in turn.writable if path != exchange)
        return replace(turn, writable=(exchange,), read_only=(*shown, *turn.read_only))

    def for_live_check(self, tmp: Path, scratch: Path) -> Wall:
        return replace(self.for_turn(tmp, scratch), growing=policy.user_folders(self.env))

    def for_check(self, tmp: Path, scratch: Path, snapshot: tuple[Mount, ...]) -> Wall:
        """The snapshot covers the live workspace, so nothing in there is shown but what it mounts."""

        def outside(paths: Iterable[Path]) -> tuple[Path, ...]:
            return tuple(path for path in paths if not path.is_relative_to(self.workspace))

        lent = [mount.target for mount in snapshot if mount.target != self.workspace]
        read_only = [path for path in self._read_only if any(map(path.is_relative_to, lent))]
        return Wall(
            tmp,
            hidden=self._hidden,
            writable=(scratch, *outside(self.shared)),
            read_only=(*outside(self._read_only), *read_only),
            mounts=snapshot,
            growing=policy.user_folders(self.env),
        )
