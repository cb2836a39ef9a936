"""Where package managers keep their downloads and build results."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from goalkeeper.kernel.base import Value


class _Caches(Value, frozen=True):
    programs: tuple[str, ...]  # any of these on the PATH needs the paths to exist
    folders: tuple[Path, ...]
    files: tuple[Path, ...] = ()


def package_caches(env: Mapping[str, str]) -> tuple[Path, ...]:
    """The caches that exist. Those of installed tools are made first, since no tool can do that inside the wall."""
    paths: list[Path] = []
    for caches in _known_caches(env):
        if any(shutil.which(program, path=env.get("PATH")) for program in caches.programs):
            _make(caches)
        paths += [*caches.folders, *caches.files]
    return tuple(path for path in dict.fromkeys(paths) if os.path.exists(path))


def user_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or os.path.expanduser("~"))


def setting(env: Mapping[str, str], name: str, default: Path) -> Path:
    """The path that a variable names. Anything else, such as `off`, gives the default."""
    value = env.get(name, "")
    return Path(value) if os.path.isabs(value) else default


def _known_caches(env: Mapping[str, str]) -> Iterator[_Caches]:
    user = user_home(env)
    xdg_cache = setting(env, "XDG_CACHE_HOME", user / ".cache")
    cache = user / "Library/Caches" if sys.platform == "darwin" else xdg_cache
    data = setting(env, "XDG_DATA_HOME", user / ".local/share")

    yield _Caches(("pip", "pip3"), (setting(env, "PIP_CACHE_DIR", cache / "pip"),))
    yield _Caches(("uv",), (setting(env, "UV_CACHE_DIR", xdg_cache / "uv"),))
    yield _Caches(("poetry",), (setting(env, "POETRY_CACHE_DIR", cache / "pypoetry"),))
    npm = setting(env, "npm_config_cache", setting(env, "NPM_CONFIG_CACHE", user / ".npm"))
    yield _Caches(("npm",), (npm, cache / "node-gyp"))
    yield _Caches(("corepack",), (setting(env, "COREPACK_HOME", xdg_cache / "node/corepack"),))
    yarn_berry = setting(
        env, "YARN_GLOBAL_FOLDER", (data / "yarn" if "XDG_DATA_HOME" in env else user / ".yarn") / "berry"
    )
    yield _Caches(("yarn",), (setting(env, "YARN_CACHE_FOLDER", cache / "yarn"), yarn_berry))
    pnpm_store = setting(env, "npm_config_store_dir", setting(env, "PNPM_HOME", data / "pnpm") / "store")
    yield _Caches(("pnpm",), (pnpm_store, cache / "pnpm"))
    yield _Caches(("bun",), (setting(env, "BUN_INSTALL_CACHE_DIR", user / ".bun/install/cache"),))
    yield _Caches(("deno",), (setting(env, "DENO_DIR", cache / "deno"),))
    yield _Caches(("ccache",), (setting(env, "CCACHE_DIR", cache / "ccache"),))
    yield _Caches(("composer",), (setting(env, "COMPOSER_CACHE_DIR", cache / "composer"),))
    yield _Caches(("dotnet",), (setting(env, "NUGET_PACKAGES", user / ".nuget/packages"),))
    yield _Caches(("mvn", "java"), (user / ".m2/repository", user / ".m2/wrapper"))
    yield _gradle(env)
    yield _cargo(env)
    yield _go(env, cache)


def _gradle(env: Mapping[str, str]) -> _Caches:
    """Not the whole folder, whose `init.d` and `gradle.properties` affect every later build."""
    root = setting(env, "GRADLE_USER_HOME", user_home(env) / ".gradle")
    names = ("caches", "wrapper", "daemon", "native", "notifications", "workers", "jdks", ".tmp")
    return _Caches(("gradle", "java"), tuple(root / name for name in names))


def _cargo(env: Mapping[str, str]) -> _Caches:
    """Not the whole folder, which holds programs and configuration."""
    root = setting(env, "CARGO_HOME", user_home(env) / ".cargo")
    folders = (root / "registry", root / "git", setting(env, "CARGO_TARGET_DIR", root / "registry"))
    return _Caches(("cargo",), folders, files=(root / ".package-cache", root / ".package-cache-mutate"))


def _go(env: Mapping[str, str], cache: Path) -> _Caches:
    settings = {**_saved_go_settings(env), **env}
    first_of_gopath = settings.get("GOPATH", "").partition(os.pathsep)[0]
    packages = setting({"GOPATH": first_of_gopath}, "GOPATH", user_home(env) / "go") / "pkg"
    build_cache = setting(settings, "GOCACHE", cache / "go-build")
    return _Caches(("go",), (build_cache, setting(settings, "GOMODCACHE", packages / "mod"), packages / "sumdb"))


def _saved_go_settings(env: Mapping[str, str]) -> dict[str, str]:
    """What `go env -w` has written."""
    file = setting(env, "GOENV", setting(env, "XDG_CONFIG_HOME", user_home(env) / ".config") / "go/env")
    try:
        lines = os.fsdecode(file.read_bytes()).splitlines()
    except OSError:
        return {}
    return {name: value for name, _, value in (line.partition("=") for line in lines)}


def _make(caches: _Caches) -> None:
    # A cache that cannot be made here could not be made without the wall either.
    for folder in caches.folders:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
    for file in caches.files:
        with suppress(OSError):
            file.touch(exist_ok=False)
