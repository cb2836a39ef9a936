"""Limiting what a command may write where there is no wall. It needs Linux 6.2, and no namespace.

It holds checks only, since a host's own sandbox cannot start under it. Run as a script, this becomes the command.
"""

import ctypes
import functools
import os
import signal
import struct
import sys
from collections.abc import Sequence
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every architecture
_NO_NEW_PRIVILEGES, _PATH_BENEATH, _ASK_VERSION = 38, 1, 1
_FIRST_VERSION_TO_STOP_TRUNCATING = 3
_WRITE_A_FILE = 1 << 1 | 1 << 14
_WRITE_A_FOLDER = _WRITE_A_FILE | 0b11_1111_1111 << 4  # remove, make and move entries of every kind


@functools.cache
def is_possible() -> bool:
    if sys.platform != "linux":
        return False
    return bool(ctypes.CDLL(None).syscall(_CREATE_RULESET, None, 0, _ASK_VERSION) >= _FIRST_VERSION_TO_STOP_TRUNCATING)


def sandboxed(argv: Sequence[str], writable: Sequence[Path]) -> tuple[str, ...]:
    """The command line for a command that may write only its folder, $TMPDIR and these."""
    return (sys.executable, "-I", "-S", __file__, *map(str, writable), "--", *argv)


def _restrict_to(writable: Sequence[str]) -> None:
    libc = ctypes.CDLL(None, use_errno=True)

    def checked(result: int) -> int:
        if result < 0:
            raise OSError(ctypes.get_errno(), "Landlock refused a rule")
        return result

    rules = checked(libc.syscall(_CREATE_RULESET, struct.pack("Q", _WRITE_A_FOLDER), 8, 0))
    for path in filter(os.path.exists, writable):
        rights = _WRITE_A_FOLDER if os.path.isdir(path) else _WRITE_A_FILE
        checked(libc.syscall(_ADD_RULE, rules, _PATH_BENEATH, struct.pack("=Qi", rights, os.open(path, os.O_PATH)), 0))
    checked(libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0))
    checked(libc.syscall(_RESTRICT_SELF, rules, 0))


if __name__ == "__main__":
    end = sys.argv.index("--")
    _restrict_to([".", "/dev", os.environ.get("TMPDIR", "/tmp"), *sys.argv[1:end]])
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(sys.argv[end + 1], sys.argv[end + 1 :])
