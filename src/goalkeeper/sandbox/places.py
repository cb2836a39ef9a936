"""The usual places of a user's files, and of Goalkeeper's own."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_LARGEST_SETTINGS_BYTES = 16 * 1024 * 1024
_XDG_HOMES = {"CACHE": ".cache", "CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state"}


def user_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or os.path.expanduser("~"))


def setting(env: Mapping[str, str], name: str, default: Path) -> Path:
    """The path that a variable names. Anything else, such as `off`, gives the default."""
    value = env.get(name, "")
    return Path(value) if os.path.isabs(value) else default


def xdg_home(env: Mapping[str, str], kind: str) -> Path:
    return setting(env, f"XDG_{kind}_HOME", user_home(env) / _XDG_HOMES[kind])


def runtime_folder(env: Mapping[str, str]) -> str:
    return env.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"


def tmp_variables(env: Mapping[str, str]) -> list[str]:
    """The variables to set, so that a command keeps its temporary files elsewhere."""
    return ["TMPDIR", *(name for name in ("TMP", "TEMP") if name in env)]


def user_folders(env: Mapping[str, str]) -> tuple[Path, ...]:
    """Where programs make a folder of their own without being asked, and fail if they cannot."""
    return (user_home(env), user_home(env) / ".local", *(xdg_home(env, kind) for kind in _XDG_HOMES))


def own_code() -> tuple[Path, ...]:
    """Goalkeeper's package folder, if this is an installed copy.

    A source checkout is left out. Outside the workspace it is read-only anyway, and inside it is the work itself.
    """
    package = real(__file__).parents[1]
    return (package,) if package.parent.name in ("site-packages", "dist-packages") else ()


def bytes_of(path: Path, limit_bytes: int | None = _LARGEST_SETTINGS_BYTES) -> bytes:
    """Read the beginning of a plain file. Anything else gives nothing, since a FIFO would block."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(limit_bytes)
    return b""


def text_of(path: Path, limit_bytes: int = _LARGEST_SETTINGS_BYTES) -> str:
    """Bytes that are not UTF-8 are kept, as they are in a file's name."""
    return bytes_of(path, limit_bytes).decode(errors="surrogateescape")


def real(path: Path | str) -> Path:
    """Like `Path.resolve`, which before Python 3.13 raises on a loop of links."""
    return Path(os.path.realpath(path))


def within(path: Path, *folders: Path) -> bool:
    """Like `Path.is_relative_to` for any of the folders, at a twentieth of its cost. All must be absolute."""
    parts = path.parts
    return any(parts[: len(folder.parts)] == folder.parts for folder in folders)


def located(path: str, root: Path, env: Mapping[str, str]) -> Path:
    """A path of the goal file, which is relative to the project's root or starts with `~`."""
    if path.partition("/")[0] == "~" and "HOME" in env:
        return Path(env["HOME"], path[2:])
    return root / os.path.expanduser(path)
