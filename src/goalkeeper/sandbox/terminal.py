"""An interactive program inside the wall.

It gets a pseudo-terminal of its own, and only bytes pass between that and the owner's. So it can never type into the
owner's terminal, as a program that held that terminal could.
"""

import fcntl
import os
import select
import signal
import subprocess
import sys
import termios
import tty
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from goalkeeper.sandbox.places import real
from goalkeeper.sandbox.process import Command
from goalkeeper.sandbox.process_tree import ProcessTree, marked
from goalkeeper.sandbox.proxy import Traffic
from goalkeeper.sandbox.wall import Wall
from goalkeeper.sandbox.walled_command import WalledCommand

_KEYBOARD, _SCREEN = 0, 1
_CHUNK_BYTES = 65536
_TICK_S = 0.1
# What a killed program cannot undo: the other screen, the hidden cursor, paste and focus marks, and key encodings.
_PLAIN_SCREEN = b"\x1b[?1049l\x1b[?25h\x1b[?2004l\x1b[?1004l\x1b[<u\x1b[0m\r\n"
# Runs inside the wall, so that Ctrl-C and a resize reach the program and not bubblewrap.
_TAKE_TERMINAL = """
import contextlib, fcntl, os, signal, sys, termios
with contextlib.suppress(PermissionError):
    os.setsid()
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execvp(sys.argv[1], sys.argv[1:])
"""


def run_in_terminal(command: Command, wall: Wall, should_stop: Callable[[], bool], traffic: Traffic) -> int:
    """Run the program until it exits or the owner's terminal goes. Call it from the main thread, with a terminal."""
    env = marked({**command.env, "PWD": str(real(command.cwd))}, command.marker)
    argv = [sys.executable, "-I", "-S", "-c", _TAKE_TERMINAL, *command.argv]
    outer, inner = os.openpty()
    with ExitStack() as cleanup:
        cleanup.callback(os.close, outer)
        walled = cleanup.enter_context(closing(WalledCommand(wall, argv, command.cwd, env, traffic)))
        termios.tcsetattr(inner, termios.TCSANOW, termios.tcgetattr(_KEYBOARD))
        cleanup.enter_context(_on(signal.SIGWINCH, lambda: _copy_size(outer)))
        _copy_size(outer)
        cleanup.enter_context(_raw())
        with open(inner, "rb+", buffering=0) as terminal:
            process = subprocess.Popen(
                walled.argv,
                cwd=walled.cwd,
                env=walled.env,
                pass_fds=walled.fds,
                stdin=terminal,
                stdout=terminal,
                stderr=terminal,
                start_new_session=True,
            )
        cleanup.callback(process.wait)
        cleanup.callback(ProcessTree(command.marker).end)
        for ending in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
            cleanup.enter_context(_on(ending, process.kill))
        with suppress(OSError):  # either end has hung up
            _carry(outer, process, should_stop)
        try:
            process.wait(1)
        except subprocess.TimeoutExpired:
            with suppress(OSError):
                os.write(_SCREEN, _PLAIN_SCREEN)
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def _carry(outer: int, process: subprocess.Popen[bytes], should_stop: Callable[[], bool]) -> None:
    """Keys wait here while the program is not reading, so that a long paste cannot block its output."""
    os.set_blocking(outer, False)
    typed = b""
    while not should_stop():
        readable, writable, _ = select.select(
            [outer] if typed else [outer, _KEYBOARD], [outer] * bool(typed), [], _TICK_S
        )
        if outer in readable:
            shown = os.read(outer, _CHUNK_BYTES)
            while shown:
                shown = shown[os.write(_SCREEN, shown) :]
        elif process.poll() is not None:
            return
        if writable:
            with suppress(BlockingIOError):
                typed = typed[os.write(outer, typed) :]
        if _KEYBOARD in readable and not (typed := os.read(_KEYBOARD, _CHUNK_BYTES)):
            return


def _copy_size(outer: int) -> None:
    with suppress(OSError):
        fcntl.ioctl(outer, termios.TIOCSWINSZ, fcntl.ioctl(_KEYBOARD, termios.TIOCGWINSZ, bytes(8)))


@contextmanager
def _raw() -> Iterator[None]:
    """Input that is unread at the end is dropped, since the program can make a terminal answer it."""
    before = termios.tcgetattr(_KEYBOARD)
    tty.setraw(_KEYBOARD, termios.TCSANOW)
    try:
        yield
    finally:
        with suppress(termios.error):
            termios.tcsetattr(_KEYBOARD, termios.TCSAFLUSH, before)


@contextmanager
def _on(number: signal.Signals, action: Callable[[], None]) -> Iterator[None]:
    before = signal.signal(number, lambda *_: action())
    try:
        yield
    finally:
        signal.signal(number, before)
