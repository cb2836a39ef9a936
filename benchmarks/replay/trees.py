"""A release's files in memory, and laid out in a folder where its suite can run."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from replay import registries
from replay.corpus import Project

# Dependencies and build output, at any depth. The repository ignores them, and trees are compared without them.
IGNORED = (".git", "node_modules", "__pycache__", ".pytest_cache", "target", "Cargo.lock")
_PASSED_ON = ("PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "GOROOT", "GOCACHE", "XDG_CACHE_HOME")


class File(NamedTuple):
    content: bytes
    executable: bool = False


Tree = Mapping[str, File]


def read(folder: Path) -> Tree:
    tree = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in IGNORED]
        for file in (Path(parent, name) for name in names if name not in IGNORED):
            tree[str(file.relative_to(folder))] = File(file.read_bytes(), bool(file.stat().st_mode & 0o100))
    return tree


def write(tree: Tree, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path, file in tree.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(file.content)
        (folder / path).chmod(0o755 if file.executable else 0o644)


def differing(one: Tree, other: Tree) -> list[str]:
    return sorted(path for path in {*one, *other} if one.get(path) != other.get(path))


def lay_out(project: Project, tree: Tree, folder: Path) -> None:
    write(tree, folder)
    if project.tools:
        shutil.copytree(registries.node_modules(project), folder / "node_modules", symlinks=True, copy_function=os.link)


def environment(project: Project) -> dict[str, str]:
    """No suite may download anything, and none is given the user's keys."""
    env = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    if project.language == "Python":
        env["PATH"] = f"{registries.python_bin()}{os.pathsep}{env['PATH']}"
    return env | {"LANG": "C.UTF-8", "GOPROXY": "off", "GOTOOLCHAIN": "local", "CARGO_NET_OFFLINE": "true"}
