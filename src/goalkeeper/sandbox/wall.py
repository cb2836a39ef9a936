"""What a command may see, change and reach."""

import sys
from pathlib import Path

from goalkeeper.kernel.base import Value

HAS_MOUNTS = sys.platform != "darwin"  # Seatbelt allows and denies, and cannot show one path at another


class Mount(Value, frozen=True):
    source: Path
    target: Path
    writable: bool = True
    forgetful: bool = False


class Reach(Value, frozen=True):
    """The network through the proxy."""

    allowed: tuple[str, ...] = ()  # each HOST or HOST:PORT, where `*` stands for any part of a name
    learns: bool = False  # nothing is refused, so that what is used can be recorded
    registries_proxy: str = ""  # the upstream proxy that a package manager's own settings name


class Wall(Value, frozen=True):
    """Everything not listed is read-only, and a path that does not exist is passed over.

    The deeper path wins. At the same path hidden beats read-only, which beats writable, and a mount of
    something else takes the place of all three.
    """

    tmp: Path  # an existing private folder, which appears as /tmp
    hidden: tuple[Path, ...] = ()  # a folder looks empty, a file cannot be opened, and a write to either fails
    writable: tuple[Path, ...] = ()
    read_only: tuple[Path, ...] = ()
    mounts: tuple[Mount, ...] = ()
    growing: tuple[Path, ...] = ()  # read-only folders that take new entries all the same, and do not keep them
    forgetful: tuple[Path, ...] = ()  # folders that take any write, and keep none
    network: Reach | bool = True  # true is the machine's own, and false only a loopback of the command's own
    credentials: tuple[Path, ...] = ()  # hidden too, but a host takes its own sign-in from among them

    @property
    def is_proxied(self) -> bool:
        return isinstance(self.network, Reach)
