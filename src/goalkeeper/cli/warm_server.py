"""The daemon's warm process. It loads what short commands need, and forks a copy of itself for each.

The copy takes the caller's folder, environment and standard streams, and runs the same `main` as the caller would have.
It serves only a caller who shows the key file open for writing. Whoever can write to the state folder can already
give the daemon a goal to run, so this lets nobody out of a sandbox.
"""

import fcntl
import gc
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

import msgspec

from goalkeeper.cli import warm_client
from goalkeeper.cli.main import main
from goalkeeper.cli.parsing import load, parser_for
from goalkeeper.cli.table import COMMANDS
from goalkeeper.kernel.evolve import EVENT_TYPES
from goalkeeper.kernel.goal import Goal
from goalkeeper.store.redact import Redactor
from goalkeeper.workspace import lock

# With all that they import. A copy loads anything else when it needs it, as any command does.
_LOADED = (
    "api.handing_in",
    "attached.binding",
    "attached.guard",
    "attached.hook",
    "hosts.claude.adapter",
    "hosts.codex.adapter",
    "verify.check",
    "verify.pinning",
)


@contextmanager
def serving(state: Path) -> Iterator[None]:
    """It is a process of its own, since one with threads cannot fork safely. It ends when its input does."""
    if sys.platform != "linux":
        yield
        return
    argv, nowhere = [sys.executable, "-P", "-m", __name__, str(state)], subprocess.DEVNULL
    with subprocess.Popen(argv, cwd="/", stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, start_new_session=True):
        yield


def _serve(state: Path) -> None:
    greeting = warm_client.surroundings()
    _warm_up()
    address = warm_client.address_in(os.open(state, os.O_PATH))
    (state / warm_client.KEY).touch(mode=0o600)
    with (state / warm_client.KEY).open("rb") as key, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        if not lock.try_to_take(key, fcntl.LOCK_EX):
            return  # another daemon serves this folder
        Path(address).unlink(missing_ok=True)
        listener.bind(address)
        listener.listen()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no copy has to be waited for
        while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
            with listener.accept()[0] as connection:
                if warm_client.is_same_user(connection) and os.fork() == 0:
                    try:
                        key_file = os.fstat(key.fileno())
                        key.close()
                        listener.close()
                        _answer(connection, greeting, key_file)
                    finally:
                        os._exit(0)
        os.unlink(address)


def _warm_up() -> None:
    for name in _LOADED:
        import_module(f"goalkeeper.{name}")
    for name in COMMANDS:
        if name.split()[0] in warm_client.COMMANDS:
            parser_for(name, load(name))
    Redactor({})("")  # which compiles its patterns
    for kind in (Goal, *EVENT_TYPES.values()):
        msgspec.json.Decoder(kind)  # it works out how to read each type once, and keeps that
    gc.freeze()


def _answer(connection: socket.socket, greeting: bytes, key_file: os.stat_result) -> None:
    connection.send(greeting)
    request, (key, folder, *streams), _, _ = socket.recv_fds(connection, warm_client.MESSAGE_BYTES, 5)
    if not os.path.samestat(os.fstat(key), key_file) or not fcntl.fcntl(key, fcntl.F_GETFL) & os.O_WRONLY:
        return
    arguments, env, umask = marshal.loads(request)
    _stand_in(folder, streams, env, umask)
    for each in (key, folder, *streams):
        os.close(each)
    threading.Thread(target=_share_the_callers_fate, args=[connection], daemon=True).start()
    code = _run(arguments)
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os.closerange(0, 3)  # whoever reads the output need not wait for this process to end
    connection.send(bytes([code]))


def _stand_in(folder: int, streams: list[int], env: dict[str, str], umask: int) -> None:
    os.fchdir(folder)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    sys.stdin, sys.stdout, sys.stderr = (
        open(number, mode, buffering=1, encoding=sys.stdout.encoding, closefd=False)  # noqa: SIM115
        for number, mode in enumerate("rww")
    )
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def _run(arguments: list[str]) -> int:
    try:
        return main(arguments)
    except SystemExit as leaving:  # after --help
        return int(leaving.code or 0)
    except Exception:
        traceback.print_exc()
        return 1


def _share_the_callers_fate(connection: socket.socket) -> None:
    """The caller passes on the signals that it gets. If it goes without a word, it was killed."""
    with suppress(OSError):
        while number := connection.recv(1):
            os.kill(os.getpid(), number[0])
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
