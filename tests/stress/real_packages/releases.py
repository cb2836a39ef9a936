"""Published releases, fetched by name and version through pip and npm."""

import os
import subprocess

from goalkeeper.experiment.plan_file import ready_tasks
from goalkeeper.experiment.tasks.releases import Releases, unpacked
from support.tools import system_tool


def output_of(*argv, cwd=None):
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def sdists(ready_task, folder):
    """The old and the new release of one of the experiment's tasks."""
    task, releases = ready_tasks()[ready_task], Releases(folder, os.environ)
    return releases.source(task.name, task.old, task.old_sha256), releases.source(task.name, task.new, task.new_sha256)


def npm_tarball(name, version, folder):
    download = folder / f"{name}-{version}"
    download.mkdir(parents=True)
    output_of(system_tool("npm"), "pack", f"{name}@{version}", cwd=download)
    return unpacked(next(download.iterdir()), download / "unpacked")
