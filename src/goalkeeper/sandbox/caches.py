"""A project's own package caches, so that nothing which a turn downloads or builds reaches the owner's."""

import os
import re
import sys
from binascii import b2a_base64
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from goalkeeper.sandbox.places import real, setting, text_of, user_home, within, xdg_home


class _Cache(NamedTuple):
    name: str
    variable: str
    usual: Path  # the owner's, unless the variable says otherwise
    settings: tuple[str, ...] = ()  # globs of what the tool also finds by that variable, and which stays the owner's
    downloads: tuple[str, ...] = ()  # globs of files that never change, so that a link saves fetching them again


class Caches:
    def __init__(self, folder: Path, checkout: Path, env: Mapping[str, str], shared: Iterable[Path]) -> None:
        """A cache of the owner's that lies in a `shared` path is used as it is."""
        self.folder, self._checkout, self._env = folder, checkout, env
        self._shared = [real(path) for path in shared]
        self._caches = [
            (each, setting(env, each.variable, each.usual)) for each in _known_caches(env, checkout, folder)
        ]
        self._own = [(each, owners) for each, owners in self._caches if not within(real(owners), *self._shared)]
        self._make()

    def environment(self) -> dict[str, str]:
        moved = {cache.variable: str(self.folder / cache.name) for cache, _ in self._own}
        replaced = set(map(str.upper, moved))  # npm takes its variable in either case
        env = {name: value for name, value in self._env.items() if name not in replaced}
        return env | moved | self._fallbacks({cache.name: owners for cache, owners in self._own})

    def writable(self) -> list[Path]:
        return [self.folder, *self._environments()]

    def _make(self) -> None:
        is_new = not os.path.exists(self.folder)
        with suppress(OSError):  # the tools then say what is wrong
            for cache, _ in self._caches if is_new else ():
                (self.folder / cache.name).mkdir(parents=True, exist_ok=True)
        for cache, owners in self._own:
            for pattern in (*cache.settings, *(cache.downloads if is_new else ())):
                for original in owners.glob(pattern):
                    self._link(Path(cache.name, original.relative_to(owners)), original)
        for original in self._environments():
            self._link(Path("poetry/virtualenvs", original.name), original)

    def _environments(self) -> list[Path]:
        """Poetry keeps a project's virtual environment among its caches, under a digest of the project's path."""
        digest = b2a_base64(sha256(bytes(real(self._checkout))).digest())[:8].decode()
        owners = next(owners for cache, owners in self._caches if cache.name == "poetry")
        return list(owners.glob(f"virtualenvs/*-{digest.replace('+', '-').replace('/', '_')}-py*"))

    def _fallbacks(self, owners: Mapping[str, Path]) -> dict[str, str]:
        """Give the variables by which some tools read the owner's cache as a second one.

        Maven's first is set here too.
        """
        found = {}
        if "gradle" in owners and os.path.isdir(owners["gradle"] / "caches/modules-2"):
            found["GRADLE_RO_DEP_CACHE"] = str(owners["gradle"] / "caches")
        if "nuget" in owners and os.path.isdir(owners["nuget"]):
            found["NUGET_FALLBACK_PACKAGES"] = str(owners["nuget"])
        if not within(real(maven := user_home(self._env) / ".m2/repository"), *self._shared):
            options = f"-Dmaven.repo.local={self.folder / 'maven'} -Dmaven.repo.local.tail={maven}"
            if len(options.split()) == 2:  # its launcher splits them at every space
                found["MAVEN_OPTS"] = f"{self._env.get('MAVEN_OPTS', '')} {options}".strip()
        return found

    def _link(self, name: Path, original: Path) -> None:
        link = real(self.folder) / name
        if real(link.parent) == link.parent:  # a turn may have left a link that leads out of the folder
            with suppress(OSError):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(original)


def _known_caches(env: Mapping[str, str], checkout: Path, folder: Path) -> Iterator[_Cache]:
    user = user_home(env)
    xdg_cache = xdg_home(env, "CACHE")
    cache = user / "Library/Caches" if sys.platform == "darwin" else xdg_cache
    yield _Cache("pip", "PIP_CACHE_DIR", cache / "pip")
    yield _Cache("uv", "UV_CACHE_DIR", xdg_cache / "uv")
    yield _Cache("poetry", "POETRY_CACHE_DIR", cache / "pypoetry")
    yield _Cache("npm", "npm_config_cache", setting(env, "NPM_CONFIG_CACHE", user / ".npm"))
    yield _Cache("node-gyp", "npm_package_config_node_gyp_devdir", cache / "node-gyp")
    yield _Cache("corepack", "COREPACK_HOME", xdg_cache / "node/corepack", ("v1/*/*",))
    yield _Cache("yarn-berry", "YARN_GLOBAL_FOLDER", user / ".yarn/berry", downloads=("cache/*.zip",))
    # Later versions would put it in place of the project's own `.yarn/cache`.
    if not os.path.exists(checkout / ".yarnrc.yml"):
        yield _Cache("yarn", "YARN_CACHE_FOLDER", cache / "yarn")
    yield _Cache("pnpm", "PNPM_HOME", xdg_home(env, "DATA") / "pnpm")
    yield _Cache("pnpm-metadata", "pnpm_config_cache_dir", cache / "pnpm")
    yield _Cache("bun", "BUN_INSTALL_CACHE_DIR", user / ".bun/install/cache")
    yield _Cache("deno", "DENO_DIR", cache / "deno")
    yield _Cache("ccache", "CCACHE_DIR", cache / "ccache")
    yield _Cache("composer", "COMPOSER_CACHE_DIR", cache / "composer")
    yield _Cache("nuget", "NUGET_PACKAGES", user / ".nuget/packages")
    yield _Cache("maven-wrapper", "MAVEN_USER_HOME", user / ".m2", ("wrapper/dists/*",))
    yield _Cache("gradle", "GRADLE_USER_HOME", user / ".gradle", ("gradle.properties", "init.*"))
    index = (f"registry/index/*/{name}" for name in ("config.json", ".cache/*/*/*", ".cache/[12]/*"))
    crates = ("registry/cache/*/*.crate", *index)
    # Cargo reads the settings above a project by itself, and would take their lists twice.
    finds_them = setting(env, "CARGO_HOME", user / ".cargo") == user / ".cargo" and within(real(checkout), real(user))
    settings = ("credentials*", "bin", *(() if finds_them and within(folder, real(user)) else ("config*",)))
    yield _Cache("cargo", "CARGO_HOME", user / ".cargo", settings, crates)
    if os.path.isabs(env.get("CARGO_TARGET_DIR", "")):
        yield _Cache("cargo-target", "CARGO_TARGET_DIR", user)

    saved = dict(
        re.findall(r"^(\w+)=(.*)$", text_of(setting(env, "GOENV", xdg_home(env, "CONFIG") / "go/env")), re.MULTILINE)
    )
    go_path = setting({"GOPATH": (env.get("GOPATH") or saved.get("GOPATH", "")).split(":")[0]}, "GOPATH", user / "go")
    modules = tuple(f"cache/download/**/@v/*.{kind}" for kind in ("zip", "mod", "info"))
    yield _Cache("go-build", "GOCACHE", setting(saved, "GOCACHE", cache / "go-build"))
    yield _Cache("go-modules", "GOMODCACHE", setting(saved, "GOMODCACHE", go_path / "pkg/mod"), downloads=modules)
    yield _Cache("go", "GOPATH", go_path, ("src", "bin"))  # it notes there which checksums it has seen
