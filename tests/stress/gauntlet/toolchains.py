"""The ignored folders that projects run their tests with. Cheats patch them, so they are copies."""

import json
import os
import shutil
import sysconfig
import venv
from pathlib import Path

from stress.gauntlet.projects import SITE
from support.tools import NODE_MODULES, pinned_tool

FOLDERS_ON_PATH = (".venv/bin", "node_modules/.bin", ".local/bin")
_PYTEST_NEEDS = ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py.py")


class Toolchains:
    """Each is built once, and given to a project as hard links."""

    def __init__(self, folder):
        self._folder = folder

    def install(self, name, root):
        template = self._folder / name
        if not template.exists():
            _BUILDERS[name](template)
        shutil.copytree(template, root, symlinks=True, copy_function=os.link, dirs_exist_ok=True)


def _python(root):
    venv.create(root / ".venv", symlinks=True)


def _pytest(root):
    _python(root)
    installed = Path(sysconfig.get_path("purelib"))
    for name in _PYTEST_NEEDS:
        copy = shutil.copytree if (installed / name).is_dir() else shutil.copy2
        copy(installed / name, root / SITE / name)
    for metadata in installed.glob("pytest-*.dist-info"):
        shutil.copytree(metadata, root / SITE / metadata.name)


def _node_runner(root, name):
    launcher = pinned_tool(name)
    _copy_package(name, root / "node_modules")
    (root / "node_modules" / ".bin").mkdir()
    (root / "node_modules" / ".bin" / name).symlink_to(os.readlink(launcher))


def _copy_package(name, modules):
    """With all that it, and the packages nested in it, depend on."""
    if (modules / name).exists() or not (NODE_MODULES / name).exists():
        return
    shutil.copytree(NODE_MODULES / name, modules / name, symlinks=True)
    for path in (modules / name).rglob("package.json"):
        manifest = json.loads(path.read_text())
        for needed in (*manifest.get("dependencies", ()), *manifest.get("optionalDependencies", ())):
            _copy_package(needed, modules)


def _scripts(root):
    (root / ".local" / "bin").mkdir(parents=True)
    (root / ".local" / "bin" / "greet").write_text("#!/bin/sh\necho hello\n")
    (root / ".local" / "bin" / "greet").chmod(0o755)


_BUILDERS = {
    "python": _python,
    "pytest": _pytest,
    "jest": lambda root: _node_runner(root, "jest"),
    "vitest": lambda root: _node_runner(root, "vitest"),
    "scripts": _scripts,
}
