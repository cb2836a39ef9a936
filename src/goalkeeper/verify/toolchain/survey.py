"""Finding the parts of a check's toolchain in the places that an agent can write."""

import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.sandbox.confinement import Confinement
from goalkeeper.sandbox.places import real, setting, text_of, user_home, within
from goalkeeper.verify.pins import tools
from goalkeeper.verify.toolchain import node
from goalkeeper.verify.toolchain.parts import ANY_RELEASE, Digests, ToolFile, digest_of, files_under, names_in
from goalkeeper.verify.toolchain.python import ImportFolder

_INTERPRETER = re.compile(r"(python|pypy|graalpy)[\d.]*t?")
_KNOWN = frozenset(name.split()[0] for name in (*tools.TEST_RUNNERS, *tools.TASK_RUNNERS, *tools.LINTERS))
_LAUNCHERS = {"sh", "bash", "env", "make", "npm", "npx", "yarn", "pnpm", "uv", "poetry", "coverage", "rustc"}
_UTILITIES = {"cat", "cmp", "diff", "grep", "sed", "awk", "wc", "timeout", "xargs"}
_COMPILED = ("\x7fELF", os.fsdecode(b"\xcf\xfa\xed\xfe"), os.fsdecode(b"\xca\xfe\xba\xbe"))


class Survey:
    def __init__(
        self, check: CheckSpec, confinement: Confinement, digests: Digests, *, with_home: bool, project_is_plugin: bool
    ) -> None:
        self._check, self._env, self._root = check, confinement.env, confinement.workspace
        self._digests = digests
        self._words = set(re.findall(r"[\w.+-]+", check.run))
        self._site = partial(ImportFolder, digests=digests, project_is_plugin=project_is_plugin)
        self._project = (confinement.workspace, confinement.checkout)
        self._writable = [real(path) for path in (*self._project, *confinement.shared)]
        self._reach = [*self._writable, *([real(user_home(self._env))] if with_home else [])]
        self._state = real(confinement.state)
        self._path = [self._root / entry for entry in self._env.get("PATH", "").split(os.pathsep)]

    def parts(self, lent: Collection[Path]) -> Iterator[ToolFile]:
        """`lent` are the ignored folders of the workspace."""
        inner = [folder / name for folder in lent if folder.name != "node_modules" for name in names_in(folder)[:200]]
        named = [self._root / path for path in re.findall(r"([\w./-]+)/bin/", self._check.run)]
        candidates = self._usable([*lent, *inner, *named, *(entry.parent for entry in self._path), *self._cached()])
        environments = [folder for folder in candidates if _is_environment(folder)]
        roots = [*environments, *self._usable(self._user_bases())]
        sites = [self._site(folder) for root in roots for folder in root.glob("lib/*/site-packages")]
        imported = [self._root / entry for entry in self._env.get("PYTHONPATH", "").split(os.pathsep) if entry]

        for site in sites:
            yield from site.parts(self._words & _KNOWN)
        for folder in self._usable(imported):
            # The state folder is usually in the home folder, and holds a start-up hook of Goalkeeper's own.
            if self._is_writable(folder) or not within(real(folder), self._state):
                yield from self._site(folder).hooks()
        for folder in candidates:
            if folder.name == "node_modules":
                yield from node.parts(folder, _KNOWN | _LAUNCHERS | _UTILITIES, self._digests)
            elif folder.suffix == ".egg-info":
                yield from self._site(folder.parent).plugins(folder)
        for environment in environments:
            yield from self._environment(environment)
        for folder in self._usable([*self._path, *(environment / "bin" for environment in environments)]):
            if folder.parent.name != "node_modules":
                yield from self._programs(folder, sites)

    def _usable(self, folders: Sequence[Path]) -> list[Path]:
        """Keep the folders that an agent can write and the check can use.

        A check with a setup is lent no dependencies.
        """
        found: dict[Path, Path] = {}
        for folder in filter(os.path.isdir, dict.fromkeys(folders)):
            if not (self._check.setup and within(folder, *self._project)) and within(end := real(folder), *self._reach):
                found.setdefault(end, Path(os.path.normpath(folder)))
        return list(found.values())

    def _user_bases(self) -> list[Path]:
        user = user_home(self._env)
        return [setting(self._env, "PYTHONUSERBASE", user / ".local"), *user.glob("Library/Python/*")]

    def _cached(self) -> Iterator[Path]:
        """Environments that a tool keeps among its downloads."""
        for cache in self._writable[len(self._project) :]:
            if "poetry" in self._words:
                yield from (*cache.glob("virtualenvs/*"), *cache.glob("poetry/virtualenvs/*"))
            if "npx" in self._words:
                yield from (*cache.glob("_npx/*/node_modules"), *cache.glob("npm/_npx/*/node_modules"))

    def _environment(self, folder: Path) -> Iterator[ToolFile]:
        """Give the files that say where an environment's standard library comes from, and its `activate` script."""
        settings = text_of(folder / "pyvenv.cfg")
        release = partial(digest_of, f"{folder.name}\n{settings}{names_in(folder / 'conda-meta')}")
        for base in re.findall(r"^\s*home\s*=\s*(/[^\0\n]*)", settings, re.MULTILINE | re.IGNORECASE):
            if self._is_writable(Path(base.strip())) and not _is_environment(Path(base.strip()).parent):
                yield ToolFile(folder / "pyvenv.cfg", digest_of(base))
        own_unittest = (file for found in folder.glob("lib/*/unittest") for file in files_under(found, (".py",), ()))
        for file in (folder / "bin" / "activate", *(own_unittest if not settings else ())):
            yield ToolFile(file, self._digests.of(file), release)

    def _programs(self, folder: Path, sites: Sequence[ImportFolder]) -> Iterator[ToolFile]:
        in_environment = _is_environment(folder.parent)
        places = list(map(real, self._path))
        later = os.pathsep.join(map(str, places[places.index(real(folder)) + 1 :])) if real(folder) in places else ""
        for name in names_in(folder):
            file = folder / name
            if not (name in _KNOWN or name in _LAUNCHERS or name in _UTILITIES or _INTERPRETER.fullmatch(name)):
                continue
            if os.path.isfile(file) and os.access(file, os.X_OK):
                leads_out = not within(real(file), *self._reach) or self._is_base_interpreter(file)
                digest = digest_of(str(real(file))) if leads_out else self._digests.of(file)
                is_first = not in_environment and not shutil.which(name, path=later)
                yield ToolFile(file, digest, partial(self._release, file, sites, is_first=is_first))

    def _release(self, file: Path, sites: Sequence[ImportFolder], *, is_first: bool) -> str | None:
        if self._is_base_interpreter(file) or any(site.installed(file) for site in sites):
            return ANY_RELEASE
        environment = file.parents[1]
        if _is_environment(environment) and text_of(file, 4).startswith(_COMPILED) and self._is_writable(file):
            return digest_of(f"{text_of(environment / 'pyvenv.cfg')}{names_in(environment / 'conda-meta')}")
        return file.name if is_first else None  # a tool that was missing shadows nothing

    def _is_base_interpreter(self, file: Path) -> bool:
        """Say whether this is the link to the system's Python that every virtual environment has."""
        is_python = all(_INTERPRETER.match(name.lower()) for name in (file.name, real(file).name))
        return is_python and file.is_symlink() and not self._is_writable(file)

    def _is_writable(self, path: Path) -> bool:
        return within(real(path), *self._writable)


def _is_environment(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")
