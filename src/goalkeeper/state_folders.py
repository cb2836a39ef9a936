"""All of a user's state folders on this machine, so that the wall of one can hide the others."""

import os
from binascii import crc32
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


def note(folder: Path, env: Mapping[str, str]) -> None:
    with suppress(OSError):  # it is there already, or the home takes no writes
        _links(env).mkdir(mode=0o700, parents=True, exist_ok=True)
        (_links(env) / f"{crc32(bytes(folder)):08x}").symlink_to(folder)


def known(env: Mapping[str, str]) -> list[Path]:
    """With the usual one, whether or not it was noted."""
    usual = [_links(env).with_name("goalkeeper"), _links(env).parents[2] / "Library/Application Support/goalkeeper"]
    return [path.resolve() for path in (*usual, *_links(env).glob("*")) if os.path.isdir(path)]


def _links(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or os.path.expanduser("~"), ".local/state/goalkeeper-folders")
