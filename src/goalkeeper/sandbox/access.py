"""What a project's commands get of the owner's: variables, caches, credentials and the network."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from goalkeeper import state_folders
from goalkeeper.kernel.gates.network import OPEN
from goalkeeper.kernel.spec import HostSpec
from goalkeeper.sandbox import network
from goalkeeper.sandbox.caches import Caches
from goalkeeper.sandbox.credentials import credentials, own_credentials, split_secrets
from goalkeeper.sandbox.places import located, real, user_home, within, xdg_home
from goalkeeper.sandbox.registries import Registries
from goalkeeper.sandbox.wall import Mount, Reach
from goalkeeper.whole_files import write_whole


class Access:
    def __init__(
        self, checkout: Path, state: Path, env: Mapping[str, str], opened: HostSpec, writable: Sequence[Path]
    ) -> None:
        self._checkout, self._state, self._owners_env, self._opened = checkout, state, env, opened
        self._writable = [real(path) for path in writable]
        self._readable = [real(located(path, checkout, env)) for path in opened.readable]
        passed, self.withheld = split_secrets(env, opened.env)
        folder = state / "caches" / sha256(bytes(checkout)).hexdigest()[:16]
        self.caches = Caches(folder, checkout, passed, writable)

    @cached_property
    def registries(self) -> Registries:
        return Registries(self._owners_env)

    def reach(self, *, learns: bool) -> Reach | bool:
        if OPEN in self._opened.network:
            return True
        usual = (*network.REGISTRIES, *network.FORGES, *self.registries.addresses())
        return Reach((*usual, *self._opened.network, *self._opened.reached), learns, self.registries.proxy())

    def credentials(self) -> tuple[Path, ...]:
        """Give the credentials that stay hidden. Making the whole home writable shows none of them."""
        listed = set(self._writable) - {real(user_home(self._owners_env)), real(xdg_home(self._owners_env, "CONFIG"))}
        found = (path for path in credentials(self._owners_env) if not listed & {path, path.parent})
        ours = own_credentials(self._owners_env) - set(self._readable)
        return tuple(path for path in found if path in ours or not within(path, *self._readable))

    def shown(self, hidden: Sequence[Path]) -> tuple[Path, ...]:
        """What the owner has opened inside a folder that stays hidden."""
        return tuple(path for path in self._readable if within(path, *hidden) and not within(path, *self._writable))

    def settings_with_tokens(self) -> dict[Path, str]:
        found = self.registries.without_tokens().items()
        return {path: rest for path, rest in found if not within(real(path), *self._readable)}

    def settings_without_tokens(self) -> tuple[Mount, ...]:
        mounts = []
        for path, rest in self.settings_with_tokens().items():
            content = rest.encode(errors="surrogateescape")
            copy = self.caches.folder.with_name(sha256(content).hexdigest()[:16] + path.name)
            if not copy.exists():  # one that another lane has mounted must stay
                write_whole(copy, content)
            mounts.append(Mount(copy, real(path), writable=False))
        return tuple(mounts)

    def other_state_folders(self) -> tuple[Path, ...]:
        needed = (real(self._checkout), real(user_home(self._owners_env)), self._state)
        known = state_folders.known(self._owners_env)
        return tuple(folder for folder in known if not any(within(path, folder) for path in needed))
