"""Letting a command write where it usually does, and keeping none of it."""

import functools
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec.structs import replace

from goalkeeper.sandbox.bubblewrap import bubblewrap
from goalkeeper.sandbox.layout import DEVICES
from goalkeeper.sandbox.places import real, tmp_variables
from goalkeeper.sandbox.wall import HAS_MOUNTS, Wall

# Caches of what was built or run. Those of downloads stay, since nothing could be fetched again.
_BUILD_CACHES = ("GOCACHE", "CCACHE_DIR", "npm_config_cache")


def sealed(wall: Wall, kept: Collection[Path]) -> Wall:
    """Give a wall in which only `kept` and /tmp take writes for real. What cannot be overlaid becomes read-only."""
    shared = [path for path in wall.writable if path not in kept and not _is_device(real(path))]
    overlaid = [real(path) for path in shared if can_overlay(real(path))]
    mounts = [m if m.source in kept or not m.writable else replace(m, forgetful=True) for m in wall.mounts]
    return replace(
        wall,
        writable=tuple(path for path in wall.writable if path not in shared),
        read_only=(*wall.read_only, *(path for path in shared if real(path) not in overlaid and path.exists())),
        mounts=tuple(mounts),
        forgetful=tuple(overlaid),
        network=False,
    )


@functools.cache
def can_overlay(folder: Path) -> bool:
    """Try an overlay. It takes bubblewrap 0.11, Linux 5.11, and a folder with no other mount inside it."""
    trial = [bubblewrap(), "--ro-bind", "/", "/", "--overlay-src", str(folder), "--tmp-overlay", str(folder), "true"]
    try:
        return HAS_MOUNTS and folder.is_dir() and subprocess.run(trial, capture_output=True, timeout=20).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def with_private_caches(env: Mapping[str, str], tmp: Path) -> dict[str, str]:
    moved = [*_BUILD_CACHES, *(name for name in ("CARGO_TARGET_DIR", "PYTHONPYCACHEPREFIX") if name in env)]
    return {**env, **{name: str(tmp / name.lower()) for name in moved}, **dict.fromkeys(tmp_variables(env), str(tmp))}


def _is_device(path: Path) -> bool:
    return path.is_relative_to(DEVICES) and not path.is_relative_to(DEVICES / "shm")
