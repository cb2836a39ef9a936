"""A real runner that gets SIGKILL, at an event or a moment after it, and says what was acknowledged until then."""

import ctypes
import json
import os
import signal
from contextlib import suppress

import psutil

from goalkeeper.api.project import Project
from goalkeeper.runner.observer import Observer
from goalkeeper.store.codec import encode
from support import forked


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def run_until_killed_after(owner, event):
    assert run_under_fuse(owner, event)[0], f"the run ended without {event}"


def run_under_fuse(owner, event, delay_s=0):
    """Whether the run was killed, and the type and body of each event that the store had acknowledged to it.

    A turn that is taken up counts as its last event coming again, so that one phase can be cut off many times.
    """
    done = forked.run((event, delay_s), owner.repo, owner.env, main=_run)
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return bool(done.returncode), [tuple(json.loads(line)) for line in done.stdout.split("\n")[:-1]]


def _run(args):
    Project(observer=_Fuse(*args)).goal().run()


class _Fuse(Observer):
    def __init__(self, event, delay_s):
        self.event, self.delay_s = event, delay_s

    def recorded(self, event, goal):
        os.write(1, f"{json.dumps([event.type, encode(event)])}\n".encode())
        reached = goal.turns[event.turn].phase if event.type == "lease_granted" else event.type
        if self.event and reached == self.event:
            self.event = None
            _kill_after(self.delay_s) if self.delay_s else os.kill(os.getpid(), signal.SIGKILL)


def _kill_after(seconds):
    """A timer of the operating system's sends it, so it also lands inside SQLite's commit or a system call."""
    library, timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
    notice = (ctypes.c_int * 16)(0, 0, signal.SIGKILL)  # struct sigevent: a value, the signal, and SIGEV_SIGNAL
    when = (ctypes.c_long * 4)(0, 0, *divmod(int(seconds * 1e9) + 1, 10**9))  # struct itimerspec: once
    if library.timer_create(1, notice, ctypes.byref(timer)) or library.timer_settime(timer, 0, when, None):
        raise OSError("no timer could be set")
