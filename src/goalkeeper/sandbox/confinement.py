"""The walls around one workspace's turns and checks."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from goalkeeper.kernel.spec import HostSpec
from goalkeeper.sandbox import places
from goalkeeper.sandbox.blocked_sockets import blocked_sockets
from goalkeeper.sandbox.git_dirs import git_paths
from goalkeeper.sandbox.hidden_sources import places_to_hide
from goalkeeper.sandbox.places import located, real, within
from goalkeeper.sandbox.wall import Mount, Reach, Wall

if TYPE_CHECKING:
    from goalkeeper.sandbox.access import Access

INSIDE = "GOALKEEPER_INSIDE"  # names the state folder whose turn or check a process belongs to

StandIn = Callable[[Sequence[str], Sequence[Path]], tuple[str, ...]]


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
        opened: HostSpec | None = None,
    ) -> None:
        """`checkout` is the owner's, where the workspace is a private tree. The goal file's paths start from there."""
        self.workspace = workspace
        self.checkout = checkout or workspace
        self.marker = marker or marker_of(state, workspace)
        self.stand_in: StandIn | None = None  # the sandbox for checks where the wall does not hold
        self.reached: dict[str, None] = {}  # the addresses that its checks have used
        self.refused: dict[str, None] = {}
        self.state, self._owners_env, self._opened, self._learns = state, env, opened or HostSpec(), False
        secret = places_to_hide((located(path, self.checkout, env) for path in hidden_sources), self.checkout)
        secret += tuple(real(located(path, self.checkout, env)) for path in hidden)
        self._read_only = (*places.own_code(), *read_only)
        self._secret = secret
        self._writable = tuple(located(path, self.checkout, env) for path in writable)

    def opening(self, more: HostSpec | None = None, *, learns: bool = False) -> "Confinement":
        """Give a copy with more opened.

        One that `learns` refuses no address, and so shows in `reached` what is used.
        """
        other = copy.copy(self)
        other._opened = self._opened.opening(more.network, more.env, more.readable) if more else self._opened
        other._learns, other.reached, other.refused = learns, {}, {}
        for derived in ("access", "env", "shared"):
            vars(other).pop(derived, None)
        return other

    @cached_property
    def access(self) -> "Access":
        from goalkeeper.sandbox.access import Access  # most claims start no command

        return Access(self.checkout, self.state, self._owners_env, self._opened, (self.workspace, *self._writable))

    @cached_property
    def env(self) -> dict[str, str]:
        return self.access.caches.environment() | {INSIDE: str(self.state)}

    @property
    def network(self) -> Reach | bool:
        return self.access.reach(learns=self._learns)

    @cached_property
    def shared(self) -> tuple[Path, ...]:
        paths = (*self.access.caches.writable(), *self._writable)
        # The deeper path wins, so a writable one would show a part of a hidden source.
        return tuple(path for path in paths if not within(real(path), *self._secret))

    @cached_property
    def reaches_a_daemon(self) -> bool:
        """Docker and Podman look up `-v $PWD:/app` outside the wall, where no mount of ours is seen."""
        is_remote = any(self.env.get(name, "").startswith("tcp:") for name in ("DOCKER_HOST", "CONTAINER_HOST"))
        given = {real(path) for path in self._writable}
        return is_remote or bool(given and any(given & {each, each.parent} for each in blocked_sockets(self.env)))

    def under_stand_in(self, argv: tuple[str, ...], own: Iterable[Path]) -> tuple[str, ...]:
        """Wrap a command in the sandbox that stands in for the wall.

        That has no private /tmp to give, so the real one is open unless the state folder lies there.
        """
        tmp = () if within(self.state, real("/tmp")) else (Path("/tmp"),)
        return self.stand_in(argv, (*own, *self.shared, *tmp)) if self.stand_in else argv

    def for_turn(self, tmp: Path, exchange: Path) -> Wall:
        git_folders, git_settings = git_paths(self.workspace)
        return self._wall(
            tmp, (self.workspace, exchange, *git_folders, *self.shared), (*git_settings, *self._read_only)
        )

    def for_reader(self, tmp: Path, exchange: Path) -> Wall:
        """A planner, reviewer or judge sees what a turn sees, and can write none of it."""
        turn = self.for_turn(tmp, exchange)
        shown = (path for path in turn.writable if path != exchange)
        return replace(turn, writable=(exchange,), read_only=(*shown, *turn.read_only))

    def for_live_check(self, tmp: Path, scratch: Path) -> Wall:
        return replace(self.for_turn(tmp, scratch), growing=places.user_folders(self.env))

    def for_check(self, tmp: Path, scratch: Path, snapshot: tuple[Mount, ...]) -> Wall:
        """Give the wall for a snapshot that is mounted over the workspace, of which nothing else is shown."""

        def outside(paths: Iterable[Path]) -> tuple[Path, ...]:
            return tuple(path for path in paths if not path.is_relative_to(self.workspace))

        lent = [mount.target for mount in snapshot if mount.target != self.workspace]
        read_only = [path for path in self._read_only if any(map(path.is_relative_to, lent))]
        wall = self._wall(tmp, (scratch, *outside(self.shared)), (*outside(self._read_only), *read_only))
        return replace(wall, mounts=(*snapshot, *wall.mounts), growing=places.user_folders(self.env))

    def for_check_beside(self, tmp: Path, scratch: Path, snapshot: Iterable[Path], helpers: Path) -> Wall:
        """Where nothing can be mounted, the snapshot stays at its own path and the live workspace is only read."""
        shared = (path for path in self.shared if not within(path, self.workspace))
        return self._wall(tmp, (scratch, *snapshot, *shared), (self.workspace, helpers, *self._read_only))

    def _wall(self, tmp: Path, writable: tuple[Path, ...], read_only: tuple[Path, ...]) -> Wall:
        credentials = self.access.credentials()
        hidden = (self.state, *self.access.other_state_folders(), *self._secret)
        shown = (path for path in self.access.shown(credentials) if not within(path, *hidden))
        mounts = self.access.settings_without_tokens()
        return Wall(tmp, hidden, writable, (*read_only, *shown), mounts, network=self.network, credentials=credentials)
