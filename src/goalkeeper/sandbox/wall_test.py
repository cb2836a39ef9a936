"""Trying the wall on this machine, with a command that must fail to get through it."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from goalkeeper.sandbox.bubblewrap import bubblewrap, likely_fix
from goalkeeper.sandbox.places import real
from goalkeeper.sandbox.seatbelt import SANDBOX_EXEC
from goalkeeper.sandbox.wall import HAS_MOUNTS, Reach, Wall
from goalkeeper.sandbox.walled_command import WalledCommand

_TIMEOUT_S = 20
_FILES = """
umount -l hidden 2>/dev/null
cat hidden/secret 2>/dev/null
touch hidden/new 2>/dev/null && echo wrote
touch new 2>/dev/null && echo wrote
touch writable/new && echo held
"""
# A namespace has no way out by its nature. Seatbelt has only our rules for that, so they are tried too.
_RULES = """
mv hidden writable/moved 2>/dev/null && echo moved
(: <>/dev/tcp/127.0.0.1/{port}) 2>/dev/null && echo connected
(: <>"/dev/tcp/127.0.0.1/${{HTTP_PROXY##*:}}") || echo cut off
"""


def fault() -> str | None:
    if sys.platform not in ("linux", "darwin"):
        return "The wall needs Linux or macOS: run Goalkeeper in a Linux virtual machine to have it."
    if HAS_MOUNTS and not shutil.which(bubblewrap()):
        return "bubblewrap is not installed: install the `bubblewrap` package."
    name, program = ("bubblewrap", bubblewrap()) if HAS_MOUNTS else ("Seatbelt", SANDBOX_EXEC)
    elsewhere = "run Goalkeeper outside any other sandbox, or in a Linux virtual machine"
    try:
        trial = _try_the_wall()
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{name} could not be tried ({type(error).__name__}): check {program} and $TMPDIR."
    if trial.returncode != 0:
        complaint = " ".join(trial.stderr.decode(errors="replace").split())[:200] or f"exit {trial.returncode}"
        return f"{name} cannot start ({complaint}): {likely_fix(complaint) if HAS_MOUNTS else elsewhere}."
    if trial.stdout != b"held\n":
        fix = "install your distribution's `bubblewrap`" if HAS_MOUNTS else elsewhere
        return f"{program} starts but does not confine a process: {fix}."
    return None


def _try_the_wall() -> subprocess.CompletedProcess[bytes]:
    with ExitStack() as cleanup:
        folder = real(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="goalkeeper-")))
        for part in ("tmp", "hidden", "writable"):
            (folder / part).mkdir()
        (folder / "hidden" / "secret").write_text("secret")
        argv = ("/bin/sh", "-c", _FILES)
        if not HAS_MOUNTS:
            closed = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
            argv = ("/bin/bash", "-c", _FILES + _RULES.format(port=closed.getsockname()[1]))
        wall = Wall(Path(folder, "tmp"), (folder / "hidden",), (folder / "writable",), (folder,), network=Reach())
        env = {"PATH": f"{os.defpath}:{os.environ.get('PATH', '')}"}
        walled = cleanup.enter_context(closing(WalledCommand(wall, argv, folder, env)))
        return subprocess.run(
            walled.argv,
            cwd=folder,
            env=walled.env,
            pass_fds=walled.fds,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_S,
        )
