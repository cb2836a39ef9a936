"""What a check's command runs in: its folder, its environment and its wall."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from goalkeeper.sandbox import sealing
from goalkeeper.sandbox.confinement import Confinement
from goalkeeper.sandbox.wall import HAS_MOUNTS, Mount, Wall
from goalkeeper.workspace import disk
from goalkeeper.workspace.lending import Terms
from goalkeeper.workspace.redirect import led_into
from goalkeeper.workspace.snapshot import Snapshot


class Stage(NamedTuple):
    workspace: Path
    tree: Path
    seen_as: Path  # where the command sees `tree`
    env: Mapping[str, str]
    wall: Wall | None
    lent: tuple[Path, ...] = ()  # the folders that `tree` links to, and that the command may write

    def spelled(self, command: str) -> str:
        """Without the wall, a command that spells out the workspace's path would judge the live files."""

        def moved(found: re.Match[str]) -> str:
            before = command[: found.start()]
            inside_quotes = before.count("'") % 2 or before.count('"') % 2
            return str(self.seen_as) if inside_quotes else shlex.quote(str(self.seen_as))

        if self.seen_as == self.workspace:
            return command
        return re.sub(rf"(?<![\w./-]){re.escape(str(self.workspace))}(?![\w.-])", moved, command)


class Stages:
    def __init__(self, confinement: Confinement, folder: Path, *, walled: bool) -> None:
        self._confinement = confinement
        self._root = confinement.workspace
        self._scratch = folder / "scratch"
        self._tmp = folder / "tmp"
        self._walled = walled

    def live(self) -> Stage:
        wall = self._confinement.for_live_check(self._tmp, self._scratch) if self._walled else None
        return Stage(self._root, self._root, self._root, self._confinement.env, wall)

    def export(
        self, snapshot: Snapshot, tree: str, lent: Sequence[str], *, clean: bool, to_seal: bool, reserved: Sequence[str]
    ) -> Stage:
        """A `clean` one has no dependencies or build output, and nothing in its environment leads to any."""
        terms = Terms(generated=not clean, reserved=tuple(reserved))
        if to_seal:
            terms = terms._replace(may_share=self._keeps_no_writes)
        return self._exported(snapshot, tree, lent, terms)

    def private(self, snapshot: Snapshot, tree: str, lent: Sequence[str]) -> Stage:
        """A copy to work in, from which nothing that is written or built gets anywhere else."""
        self._scratch.mkdir(parents=True, exist_ok=True)
        return self.sealed(self._exported(snapshot, tree, lent, Terms(may_share=self._keeps_no_writes)))

    def _exported(self, snapshot: Snapshot, tree: str, lent: Sequence[str], terms: Terms) -> Stage:
        clean = not terms.generated
        mounted = self._walled and HAS_MOUNTS and not self._confinement.reaches_a_daemon
        loans = snapshot.export(tree, lent, mounted=mounted, terms=terms)
        env = self._confinement.env
        if clean:  # a lane's environment leads to the checkout's dependencies
            env = led_into(env, self._confinement.checkout, self._root)
        if not mounted:
            env = snapshot.environment(led_into(env, self._root, snapshot.path) if clean else env)
            written = tuple(each.source for each in loans if each.writable)
            stage = Stage(self._confinement.checkout, snapshot.path, snapshot.path, env, None, written)
            if not self._walled:
                return stage
            own = (snapshot.path, *stage.lent)
            return stage._replace(
                wall=self._confinement.for_check_beside(self._tmp, self._scratch, own, snapshot.helpers)
            )
        # At the workspace's own path, an editable install imports the snapshot and not the live files.
        shared = (Mount(loan.source, self._root / loan.path, loan.writable) for loan in loans)
        wall = self._confinement.for_check(self._tmp, self._scratch, (Mount(snapshot.path, self._root), *shared))
        return Stage(self._confinement.checkout, snapshot.path, self._root, env, wall)

    def sealed(self, stage: Stage) -> Stage:
        """The stage on which all that is written ends up in folders that are destroyed afterwards."""
        if stage.wall is None:
            return stage._replace(env=sealing.with_private_caches(stage.env, self._tmp))
        wall = sealing.sealed(stage.wall, kept=(self._scratch, stage.tree))
        has_caches = set(wall.read_only) == set(stage.wall.read_only)
        env = (
            stage.env
            if has_caches
            else sealing.with_private_caches(stage.env, Path("/tmp") if HAS_MOUNTS else self._tmp)
        )
        return stage._replace(env=env, wall=wall)

    def started(self, argv: tuple[str, ...], stage: Stage) -> tuple[tuple[str, ...], Mapping[str, str]]:
        """The command line and the environment, under the sandbox that may stand in for the wall."""
        if stage.wall or not self._confinement.stand_in:
            return argv, stage.env
        own = (stage.tree, self._scratch, *stage.lent)
        return self._confinement.under_stand_in(argv, own), {**stage.env, "TMPDIR": str(self._tmp)}

    def prepare(self) -> None:
        self.clear()
        for folder in (self._scratch, self._tmp):
            folder.mkdir(parents=True)

    def fresh_scratch(self) -> Path:
        """A setup could write there."""
        disk.destroy(str(self._scratch))
        self._scratch.mkdir()
        return self._scratch

    def clear(self) -> None:
        for folder in (self._scratch, self._tmp):
            disk.destroy(str(folder))

    def _keeps_no_writes(self, source: Path) -> bool:
        return self._walled and sealing.can_overlay(source)
