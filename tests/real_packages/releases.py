"""Published releases, fetched by name and version through pip and npm."""

import subprocess
import sys
import tarfile

from support.tools import system_tool


def output_of(*argv, cwd=None):
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def sdist(name, version, folder):
    download = folder / f"{name}-{version}"
    options = ("--quiet", "--no-deps", "--no-binary", name, "--dest", download)
    output_of(sys.executable, "-m", "pip", "download", *options, f"{name}=={version}")
    return _unpacked(download)


def npm_tarball(name, version, folder):
    download = folder / f"{name}-{version}"
    download.mkdir(parents=True)
    output_of(system_tool("npm"), "pack", f"{name}@{version}", cwd=download)
    return _unpacked(download)


def _unpacked(download):
    (archive,) = download.iterdir()
    with tarfile.open(archive) as contents:
        contents.extractall(download / "unpacked", filter="data")
    (root,) = (download / "unpacked").iterdir()
    return root
