"""Taking the network from a command where there is no wall. Loopback stays.

Run as a script, this enters a network namespace and becomes the command. `unshare -rn` would make the command root.
"""

import ctypes
import fcntl
import functools
import os
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

_NEW_USER, _NEW_NETWORK = 0x10000000, 0x40000000
_SET_INTERFACE_FLAGS, _UP = 0x8914, 0x1
_LAUNCHER = (sys.executable, "-I", "-S", __file__)


@functools.cache
def is_possible() -> bool:
    if sys.platform != "linux":
        return False
    try:
        return subprocess.run([*_LAUNCHER, "/bin/sh", "-c", ":"], capture_output=True, timeout=20).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def launching(argv: Sequence[str]) -> tuple[str, ...]:
    """Give the command line that runs a command with no network, or the same one where no namespace is allowed."""
    return (*_LAUNCHER, *argv) if is_possible() else tuple(argv)


def _enter_namespace() -> None:
    unshare, user, group = ctypes.CDLL(None, use_errno=True).unshare, os.geteuid(), os.getegid()
    if unshare(_NEW_NETWORK) != 0:
        if unshare(_NEW_USER | _NEW_NETWORK) != 0:
            raise OSError(ctypes.get_errno(), "no network namespace can be made")
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(text)
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _become(argv: list[str]) -> None:
    """Run the command, with the signals and the environment as they were before Python adjusted them."""
    variables = (each.partition(b"=") for each in Path("/proc/self/environ").read_bytes().split(b"\0"))
    env = {name: value for name, _, value in variables if name}
    _enter_namespace()
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execve(argv[0], argv, env)


if __name__ == "__main__":
    _become(sys.argv[1:])
