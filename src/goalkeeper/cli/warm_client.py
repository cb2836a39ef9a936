"""Passing a short command to the daemon, which has a process ready with everything loaded. See `warm_server`.

This runs before any other import, so it uses only what Python has at hand when it starts.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket

COMMANDS = ("hook", "quota", "todo")  # by first word: those that agents and their loops start all day
SOCKET, KEY = "commands.socket", "commands.key"  # in the state folder, which the wall hides
MESSAGE_BYTES = 1 << 20
GREETING_TIMEOUT_S = 0.5
_RIGHTS = ("Uid", "Gid", "Groups", "CapEff", "NoNewPrivs", "Seccomp")


def run(arguments: list[str]) -> int | None:
    """Gives the command's exit code, or None if the daemon did not take it."""
    if sys.platform != "linux" or not arguments or arguments[0] not in COMMANDS:
        return None
    states = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    state = os.path.expanduser(os.environ.get("GOALKEEPER_HOME") or f"{states}/goalkeeper")
    if not os.path.exists(f"{state}/{SOCKET}") or not (sys.stdin and sys.stdout and sys.stderr):
        return None
    try:
        connection = _submit(state, arguments)
    except OSError:
        return None
    return _exit_code(connection) if connection else None


def surroundings() -> bytes:
    """What two processes must share for a command to do the same in either: the code, the rights and the machine."""
    with open("/proc/self/status", "rb") as status:
        rights = [line for line in status if line.partition(b":")[0].decode() in _RIGHTS]
    namespaces = [os.readlink(f"/proc/self/ns/{kind}") for kind in ("mnt", "net", "pid", "user")]
    code = sys.prefix, os.environ.get("PYTHONPATH"), __file__, os.stat(__file__).st_mtime_ns
    return ascii((code, rights, namespaces, sys.getfilesystemencoding(), sys.stdout.encoding)).encode()


def address_in(folder: int) -> str:
    """A socket's path may have only 107 bytes, so it is reached through the open folder."""
    return f"/proc/self/fd/{folder}/{SOCKET}"


def is_same_user(connection: "socket") -> bool:
    import _socket

    _, user, _ = memoryview(connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)).cast("I")
    return user == os.geteuid()


def _submit(state: str, arguments: list[str]) -> "socket | None":
    """Nothing is sent until the daemon has greeted, so a command that is given up here never runs twice."""
    import _socket
    import marshal

    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    opened: list[int] = []
    try:
        for path, mode in ((f"{state}/{KEY}", os.O_WRONLY), (".", os.O_PATH), (state, os.O_PATH)):
            opened.append(os.open(path, mode))
        key, here, folder = opened
        connection.settimeout(GREETING_TIMEOUT_S)
        connection.connect(address_in(folder))
        if not is_same_user(connection) or connection.recv(MESSAGE_BYTES) != surroundings():
            return None
        connection.settimeout(None)
        os.umask(umask := os.umask(0o077))
        files = b"".join(each.to_bytes(4, sys.byteorder) for each in (key, here, 0, 1, 2))
        request = marshal.dumps((arguments, dict(os.environ), umask))
        connection.sendmsg([request], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, files)])
        return connection
    finally:
        for each in opened:
            os.close(each)


def _exit_code(connection: "socket") -> int:
    import _signal as signal  # type: ignore[import-not-found]

    passed_on = []

    def pass_on(number: int, _frame: object) -> None:
        passed_on.append(number)
        connection.send(bytes([number]))

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, pass_on)
    try:
        return connection.recv(1)[0]
    except (OSError, IndexError):
        if passed_on:
            return 128 + passed_on[-1]
        print("error: The daemon's process for this command was killed.\nRun the command again.", file=sys.stderr)
        return 1
