"""Releases and test tools, fetched once by pip, npm and apt, and kept outside the repository."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import platformdirs

from replay.corpus import HERE, Project

CACHE = Path(os.environ.get("REPLAY_CACHE") or platformdirs.user_cache_dir("goalkeeper-replay"))
DEBIAN_SUITES = ("bookworm", "trixie")  # released ones, whose versions stay
DEBIAN_KEYS = "/usr/share/keyrings/debian-archive-keyring.gpg"
# pip asks a build backend for each archive's metadata. Installing them once saves seconds for every release.
PYTHON_TOOLS = ("pip", "pytest", "setuptools", "setuptools-scm", "flit-core", "hatchling", "poetry-core")
PACKAGING = ("PKG-INFO", "*.egg-info", ".cargo[-_]*.json", "Cargo.toml.orig", "Cargo.lock", "debian", "node_modules")

_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)


class Unavailable(Exception):
    """A registry's client failed."""


def release(project: Project, version: str) -> Path:
    """Its files, without those that packaging adds."""

    def fetch(work: Path) -> None:
        download = work / "download"
        download.mkdir()
        _output(*_download_command(project, version), cwd=download)
        (archive,) = download.iterdir()
        root = _unpacked(archive, work / "unpacked")
        shutil.copytree(root, work / "files", ignore=shutil.ignore_patterns(*PACKAGING), ignore_dangling_symlinks=True)
        shutil.rmtree(download)
        shutil.rmtree(work / "unpacked")

    return _kept(f"releases/{project.name}/{version}", fetch) / "files"


def versions(project: Project) -> list[str]:
    """Oldest first, and without pre-releases."""
    if project.language == "Python":
        listing = _output(*_pip(), "index", "versions", "--json", project.name)
        found = json.loads(listing)["versions"]
    elif project.language == "JavaScript":
        found = json.loads(_output("npm", "view", project.name, "versions", "--json"))
    else:
        return sorted(_debian_versions(project), key=_numbers)
    found = sorted((each for each in found if re.fullmatch(r"[\d.]+", each)), key=_numbers)
    return found[found.index(project.first) : found.index(project.last) + 1]


def python_bin() -> Path:
    def install(work: Path) -> None:
        _output(sys.executable, "-m", "venv", "--without-pip", work)
        pip = (sys.executable, "-m", "pip", "--python", work / "bin/python")
        _output(*pip, "install", "--constraint", HERE.parents[1] / "constraints.txt", *PYTHON_TOOLS)

    return _kept(f"tools/python-{_digest(sys.version, *PYTHON_TOOLS)}", install) / "bin"


def node_modules(project: Project) -> Path:
    def install(work: Path) -> None:
        _output("npm", "install", "--prefix", work, "--ignore-scripts", "--no-audit", "--no-save", *project.tools)

    return _kept(f"tools/node-{_digest(*project.tools)}", install) / "node_modules"


def _download_command(project: Project, version: str) -> tuple[str | Path, ...]:
    if project.language == "Python":
        options = ("--no-deps", "--no-build-isolation", f"--no-binary={project.name}")
        return (*_pip(), "download", *options, f"{project.name}=={version}")
    if project.language == "JavaScript":
        return ("npm", "pack", "--ignore-scripts", f"{project.name}@{version}")
    if (packaged := _debian_versions(project).get(version)) is None:
        raise Unavailable(f"None of {', '.join(DEBIAN_SUITES)} has {project.name} {version}.")
    return ("apt-get", *_apt_options(), "download", f"{project.name}={packaged}")


def _unpacked(archive: Path, folder: Path) -> Path:
    """The folder that holds the project. In a Debian package, that is the one with the manifest."""
    if archive.suffix != ".deb":
        shutil.unpack_archive(archive, folder, filter="data")
        return next(folder.iterdir())
    _output("dpkg-deb", "--extract", archive, folder)
    manifests = [*folder.rglob("go.mod"), *folder.rglob("Cargo.toml")]
    if not manifests:
        raise Unavailable(f"{archive.name} has no go.mod and no Cargo.toml.")
    return min(manifests, key=lambda path: len(path.parts)).parent


def _debian_versions(project: Project) -> dict[str, str]:
    """Debian's version for each upstream one."""
    listing = _output("apt-cache", *_apt_options(), "show", project.name)
    return {each.rpartition("-")[0]: each for each in re.findall(r"^Version: (.*)", listing, re.MULTILINE)}


def _pip() -> tuple[str | Path, ...]:
    return (python_bin() / "python", "-m", "pip", "--disable-pip-version-check")


def _apt_options() -> list[str]:
    """Lists of its own, from the machine's Debian mirror, so that the machine's apt is left as it is."""

    def options(work: Path) -> list[str]:
        paths = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none", "State::Lists": "lists", "Cache": "."}
        return [f"--option=Dir::{name}={work / path}" for name, path in paths.items()]

    def update(work: Path) -> None:
        known = _output("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)").split()
        mirror = os.environ.get("DEBIAN_MIRROR") or next((each for each in known if each.endswith("/debian/")), None)
        if mirror is None:
            raise Unavailable("apt knows no Debian mirror. Name one in DEBIAN_MIRROR.")
        lines = (f"deb [signed-by={DEBIAN_KEYS}] {mirror} {suite} main\n" for suite in DEBIAN_SUITES)
        (work / "sources.list").write_text("".join(lines))
        (work / "lists/partial").mkdir(parents=True)
        _output("apt-get", *options(work), "--error-on=any", "update")

    return options(_kept(f"tools/apt-{_digest(*DEBIAN_SUITES)}", update))


def _kept(name: str, make: Callable[[Path], None]) -> Path:
    """It is made in place, since an environment cannot be moved, and marked once it is whole."""
    folder = CACHE / name
    with _locks[name]:
        if not (folder / "whole").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            make(folder)
            (folder / "whole").touch()
    return folder


def _output(*argv: str | Path, cwd: Path | None = None) -> str:
    try:
        done = subprocess.run(argv, cwd=cwd or tempfile.gettempdir(), capture_output=True, text=True)
    except FileNotFoundError:
        raise Unavailable(f"{argv[0]} is not installed.") from None
    if done.returncode:
        raise Unavailable(f"`{' '.join(map(str, argv))}` failed:\n{done.stderr[-2000:]}")
    return done.stdout


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def _digest(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
