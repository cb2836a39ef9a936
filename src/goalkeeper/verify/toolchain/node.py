"""In a `node_modules`: the test runners, and the commands that start them."""

import json
import os
import re
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from goalkeeper.sandbox.places import real, text_of
from goalkeeper.verify.toolchain.parts import ANY_RELEASE, Digests, ToolFile, digest_of, files_under, names_in
from goalkeeper.workspace.stamps import per_listing

_RUNNERS = re.compile(
    r"@?(jest|vitest)([-/].*)?|(babel|ts)-jest|expect|chai|mocha|ava|tape?|jasmine(-core)?|vite-node"
    r"|@playwright/test|playwright(-core)?"
)
_CODE = (".js", ".cjs", ".mjs", ".node", "package.json")


def parts(modules: Path, commands: Collection[str], digests: Digests) -> Iterator[ToolFile]:
    packages = {real(package): package for package in _runners(modules)}
    for name in set(names_in(modules / ".bin")).intersection(commands):
        command = modules / ".bin" / name
        if not command.is_symlink():
            yield ToolFile(command, digests.of(command), partial(_pnpm_shim, command))
        elif package := _provider(command):
            packages.setdefault(package, modules / str(_manifest(package).get("name")))
        else:
            yield ToolFile(command, digest_of(os.path.basename(real(command))) + digests.of(command))
    for place, package in packages.items():
        if "node_modules" in place.parts:  # any other is one of the project's own
            release = partial("{}@{}".format, package.name, _manifest(place).get("version"))
            for file in files_under(package, _CODE, ("node_modules",)):
                yield ToolFile(file, digests.of(file), release, is_packaged=True)


def _runners(modules: Path) -> Iterator[Path]:
    """Find the test runners at the top, those that one of them keeps for itself, and those in pnpm's store."""
    names = _runners_and_scopes(f"{modules}/")
    scoped = [f"{scope}/{name}" for scope in names if scope.startswith("@") for name in names_in(modules / scope)]
    for name in filter(_RUNNERS.fullmatch, (*(name for name in names if name[0] != "@"), *scoped)):
        yield modules / name
        if not (modules / name).is_symlink() and not (modules / name / "node_modules").is_symlink():
            yield from _runners(modules / name / "node_modules")
    for entry in names_in(modules / ".pnpm"):
        if _RUNNERS.fullmatch(name := re.sub(r"(?<=.)@.*", "", entry).replace("+", "/")):
            yield modules / ".pnpm" / entry / "node_modules" / name


@per_listing
def _runners_and_scopes(modules: str) -> list[str]:
    return [name for name in names_in(Path(modules)) if name.startswith("@") or _RUNNERS.fullmatch(name)]


def _provider(command: Path) -> Path | None:
    """The package that the link leads into, if that declares this very file as this command."""
    target = real(command)
    for package in target.parents:
        manifest = _manifest(package)
        declared = manifest.get("bin")
        if not isinstance(declared, dict):
            declared = {str(manifest.get("name")).rpartition("/")[2]: declared}
        if isinstance(file := declared.get(command.name), str) and os.path.normpath(package / file) == str(target):
            return package
    return None


def _pnpm_shim(command: Path) -> str | None:
    by_pnpm = (command.parents[1] / ".modules.yaml").exists() or any(
        (folder / "pnpm-workspace.yaml").exists() for folder in command.parents
    )
    return ANY_RELEASE if by_pnpm and re.match(r"#!/bin/sh\n(#.*\n)*basedir=", text_of(command, 4096)) else None


def _manifest(package: Path) -> dict[str, Any]:
    try:
        manifest = json.loads(text_of(package / "package.json") or "{}")
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}
