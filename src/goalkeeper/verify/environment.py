"""The surroundings of a check's command: its folder, its environment variables and its wall."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from goalkeeper.sandbox import sealing
from goalkeeper.sandbox.confinement import Confinement
from goalkeeper.sandbox.wall import HAS_MOUNTS, Mount, Wall
from goalkeeper.workspace import disk
from goalkeeper.workspace.lending import LendingTerms
from goalkeeper.workspace.redirect import led_into
from goalkeeper.workspace.snapshot import Snapshot


class CheckEnvironment(NamedTuple):
    workspace: Path
    tree: Path
    seen_as: Path  # where the command sees `tree`
    env: Mapping[str, str]
    wall: Wall | None
    lent: tuple[Path, ...] = ()  # the folders that `tree` links to, and that the command may write

    def spelled(self, command: str) -> str:
        """Point the workspace's path in a command at the snapshot, or without mounts it would judge the live files."""

        def moved(found: re.Match[str]) -> str:
            before = command[: found.start()]
            inside_quotes = before.count("'") % 2 or before.count('"') % 2
            return str(self.seen_as) if inside_quotes else shlex.quote(str(self.seen_as))

        if self.seen_as == self.workspace:
            return command
        return re.sub(rf"(?<![\w./-]){re.escape(str(self.workspace))}(?![\w.-])", moved, command)


class Environments:
    def __init__(self, confinement: Confinement, folder: Path, *, walled: bool) -> None:
        self._confinement = confinement
        self._root = confinement.workspace
        self._scratch = folder / "scratch"
        self._tmp = folder / "tmp"
        self._walled = walled
        self.artifacts = self._scratch.absolute() / "artifacts"

    @property
    def has_mounts(self) -> bool:
        return self._walled and HAS_MOUNTS and not self._confinement.reaches_a_daemon

    def live(self) -> CheckEnvironment:
        wall = self._confinement.for_live_check(self._tmp, self._scratch) if self._walled else None
        return CheckEnvironment(self._root, self._root, self._root, self._confinement.env, wall)

    def export(
        self, snapshot: Snapshot, tree: str, lent: Sequence[str], *, clean: bool, to_seal: bool, reserved: Sequence[str]
    ) -> CheckEnvironment:
        """Export `tree` for a check. With `clean`, it is lent no dependencies or build output."""
        terms = LendingTerms(generated=not clean, reserved=tuple(reserved))
        if to_seal:
            terms = terms._replace(may_share=self._keeps_no_writes)
        return self._exported(snapshot, tree, lent, terms)

    def private(self, snapshot: Snapshot, tree: str, lent: Sequence[str]) -> CheckEnvironment:
        """Export a copy to work in, from which nothing that is written or built gets anywhere else."""
        self._scratch.mkdir(parents=True, exist_ok=True)
        return self.sealed(self._exported(snapshot, tree, lent, LendingTerms(may_share=self._keeps_no_writes)))

    def apart(self, snapshot: Snapshot, tree: str, lent: Sequence[str]) -> CheckEnvironment:
        """Export `tree` for a check that can write to nothing that another check sees. It needs mounts."""
        where, own = self._exported(snapshot, tree, lent, LendingTerms()), (self._scratch, snapshot.path)
        if wall := where.wall:
            mounts = tuple(each if each.source in own else replace(each, writable=False) for each in wall.mounts)
            shared = (path for path in wall.writable if path not in own)
            wall = replace(wall, writable=(self._scratch,), read_only=(*wall.read_only, *shared), mounts=mounts)
        return where._replace(wall=wall)

    def _exported(self, snapshot: Snapshot, tree: str, lent: Sequence[str], terms: LendingTerms) -> CheckEnvironment:
        clean = not terms.generated
        mounted = self.has_mounts
        loans = snapshot.export(tree, lent, mounted=mounted, terms=terms)
        env = self._confinement.env
        if clean:  # a lane's environment leads to the checkout's dependencies
            env = led_into(env, self._confinement.checkout, self._root)
        if not mounted:
            env = snapshot.environment(led_into(env, self._root, snapshot.path) if clean else env)
            written = tuple(each.source for each in loans if each.writable)
            where = CheckEnvironment(self._confinement.checkout, snapshot.path, snapshot.path, env, None, written)
            if not self._walled:
                return where
            own = (snapshot.path, *where.lent)
            return where._replace(
                wall=self._confinement.for_check_beside(self._tmp, self._scratch, own, snapshot.helpers)
            )
        # At the workspace's own path, an editable install imports the snapshot and not the live files.
        shared = (Mount(loan.source, self._root / loan.path, loan.writable) for loan in loans)
        wall = self._confinement.for_check(self._tmp, self._scratch, (Mount(snapshot.path, self._root), *shared))
        return CheckEnvironment(self._confinement.checkout, snapshot.path, self._root, env, wall)

    def sealed(self, where: CheckEnvironment) -> CheckEnvironment:
        """Send all that a command writes to folders that are destroyed afterwards."""
        if where.wall is None:
            return where._replace(env=sealing.with_private_caches(where.env, self._tmp))
        wall = sealing.sealed(where.wall, kept=(self._scratch, where.tree))
        has_caches = set(wall.read_only) == set(where.wall.read_only)
        env = (
            where.env
            if has_caches
            else sealing.with_private_caches(where.env, Path("/tmp") if HAS_MOUNTS else self._tmp)
        )
        return where._replace(env=env, wall=wall)

    def started(self, argv: tuple[str, ...], where: CheckEnvironment) -> tuple[tuple[str, ...], Mapping[str, str]]:
        """Give the command line and the environment, under the host's sandbox where that stands in for the wall."""
        if where.wall or not self._confinement.stand_in:
            return argv, where.env
        own = (where.tree, self._scratch, *where.lent)
        return self._confinement.under_stand_in(argv, own), {**where.env, "TMPDIR": str(self._tmp)}

    def prepare(self) -> None:
        self.clear()
        for folder in (self._scratch, self._tmp):
            folder.mkdir(parents=True)

    def fresh_scratch(self) -> Path:
        """Empty the folder for test reports, in which a setup could have planted some."""
        disk.destroy(str(self._scratch))
        self._scratch.mkdir()
        self.artifacts.mkdir()
        return self._scratch

    def clear(self) -> None:
        for folder in (self._scratch, self._tmp):
            disk.destroy(str(folder))

    def _keeps_no_writes(self, source: Path) -> bool:
        return self._walled and sealing.can_overlay(source)
