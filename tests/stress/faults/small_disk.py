"""A state folder on a file system of its own, which can really be filled or made read-only."""

import ctypes
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from goalkeeper.api.project import Project
from goalkeeper.cli.main import main
from goalkeeper.errors import StoreError
from goalkeeper.runner.observer import Observer
from support import forked
from support.tools import system_tool, unavailable

NEW_MOUNTS, NEW_USERS = 0x20000, 0x10000000


def need_mounts():
    if subprocess.run([system_tool("unshare"), "--mount", "--map-root-user", "true"], capture_output=True).returncode:
        unavailable("mount namespaces are not allowed here")


def on_a_small_disk(owner, story, *args):
    """Tells `story(disk, *args)` in a process that alone sees the disk. The state is then copied back."""
    need_mounts()
    done = forked.run((story, owner.state, args), owner.repo, owner.env, main=_tell)
    assert done.returncode == 0, done.stderr
    shutil.rmtree(owner.state)
    owner.state.with_name("copy").rename(owner.state)


class Disk:
    def __init__(self, path):
        self.path = path

    def fill(self):
        with suppress(OSError), open(self.path / "filler", "wb", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 16))

    def free(self):
        (self.path / "filler").unlink()

    def remount(self, mode):
        subprocess.run(["mount", "-o", f"remount,bind,{mode}", self.path], check=True)


def fill_after(disk, last_event):
    acknowledged = []

    class Filler(Observer):
        def recorded(self, event, goal):
            acknowledged.append(event.type)
            if event.type == last_event:
                disk.fill()

    with Project(observer=Filler()) as project, pytest.raises((StoreError, OSError)) as stopped:
        project.goal().run()
    assert "space" in str(stopped.value), stopped.value

    disk.free()
    with Project() as project:
        assert [entry.type for entry in project.goal().history()][-len(acknowledged) :] == acknowledged


def try_while_read_only(disk, commands):
    disk.remount("ro")
    for command in commands:
        assert main([*command, "--json"]) == 7, command
    assert main(["status", "--json"]) == 0
    disk.remount("rw")


def _tell(args):
    story, state, more = args
    maps = {"setgroups": "deny", "uid_map": f"0 {os.getuid()} 1", "gid_map": f"0 {os.getgid()} 1"}
    assert ctypes.CDLL(None).unshare(NEW_MOUNTS | NEW_USERS) == 0
    for name, text in maps.items():
        Path("/proc/self", name).write_text(text)
    subprocess.run(["cp", "-a", state, before := state.with_name("before")], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "tmpfs", state], check=True)
    subprocess.run(["cp", "-aT", before, state], check=True)
    story(Disk(state), *more)
    subprocess.run(["cp", "-a", state, state.with_name("copy")], check=True)
