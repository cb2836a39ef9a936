"""The wall on Linux: bubblewrap's command line."""

import functools
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from goalkeeper.sandbox.blocked_sockets import sockets_to_hide
from goalkeeper.sandbox.layout import Layout
from goalkeeper.sandbox.places import real, text_of, tmp_variables, within
from goalkeeper.sandbox.wall import Mount, Wall

TMP = Path("/tmp")
_POSTGRES_SOCKETS = ".s.PGSQL.*"
_END_OF_A_WORD = re.compile(r"""[\s:;,='"`<>|&()\[\]{}]|\Z""")
_LONGEST_NAME = 255
_PYTHON = real(getattr(sys, "_base_executable", sys.executable))  # a snapshot may cover the virtual environment
# Runs inside the wall. It listens on the ports, hands the sockets to the proxy outside, and becomes the command.
# So no process of ours stays in there. It imports little, since every turn and check waits for it.
_HAND_OVER = r"""
import _signal, _socket as s, posix, sys
channel, ports, *argv = sys.argv[1:]
channel = s.socket(fileno=int(channel))
for port in map(int, ports.split()):
    for family in (s.AF_INET, s.AF_INET6):
        try:
            listener = s.socket(family)
            if family == s.AF_INET6:
                listener.setsockopt(s.IPPROTO_IPV6, s.IPV6_V6ONLY, 1)
            listener.bind(("", port))
        except OSError:
            continue
        listener.listen(1024)
        channel.sendmsg([b"."], [(s.SOL_SOCKET, s.SCM_RIGHTS, listener.fileno().to_bytes(4, sys.byteorder))])
channel.close()
for ignored in (_signal.SIGPIPE, _signal.SIGXFSZ):
    _signal.signal(ignored, _signal.SIG_DFL)
variables = [each.partition(b"=") for each in open("/proc/self/environ", "rb").read().split(b"\0")]
try:
    execute = posix.execve if "/" in argv[0] else __import__("os").execvpe
    execute(argv[0], argv, {name: value for name, _, value in variables if name})
except OSError as error:
    print(f"goalkeeper: cannot start {argv[0]}: {error.strerror}", file=sys.stderr)
    sys.exit(127)
"""


@functools.cache
def bubblewrap() -> str:
    """Looked up once, so that a program which a turn leaves on the PATH cannot take its place."""
    return shutil.which("bwrap") or "bwrap"


def handing_over(ports: Iterable[int], channel_fd: int) -> list[str]:
    """What goes before the command, so that the proxy gets a listener inside the wall on each of these ports."""
    return [str(_PYTHON), "-I", "-S", "-c", _HAND_OVER, str(channel_fd), " ".join(map(str, ports))]


def options(wall: Wall, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> list[str]:
    """Bubblewrap's options for running this command inside the wall."""
    redirected = tmp_variables(env)
    kept_values = [value for name, value in env.items() if name not in redirected]
    program = shutil.which(argv[0], path=env.get("PATH")) or argv[0]
    wall = replace(wall, credentials=tuple(filter(os.path.exists, wall.credentials)))  # most people have few of them
    listed = (*wall.hidden, *wall.writable, *wall.read_only, *wall.forgetful, *[_PYTHON] * wall.is_proxied)
    paths = set(map(str, (cwd, program, *listed, *(mount.target for mount in wall.mounts))))
    entries = _needed_tmp_entries({*argv, *kept_values, *paths, *map(os.path.realpath, paths)}, real(cwd))

    result = ["--unshare-pid", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    if os.geteuid() == 0:
        result += ["--cap-add", "CAP_SETFCAP"]  # a host's own sandbox needs it to map root into a user namespace
    if wall.network is not True:
        result += ["--unshare-net"] if wall.network else ["--unshare-net", "--unshare-ipc"]
    for name in redirected:
        result += ["--setenv", name, str(TMP)]
    layout = _layout(wall, entries, env)
    return [*result, *layout.arguments(), "--chdir", str(real(cwd))]


def _layout(wall: Wall, tmp_entries: set[Path], env: Mapping[str, str]) -> Layout:
    writable = {real(path) for path in wall.writable}
    layout = Layout()
    layout.show(real(wall.tmp), real(TMP), writable=True)
    if TMP not in writable:
        for entry in tmp_entries:
            layout.keep(entry)
    for path in set(wall.forgetful) - {real(TMP)}:
        layout.show(path, path, writable=True, forgetful=True)
    for path in writable:
        layout.show(path, path, writable=True)
    for path in map(real, wall.read_only):
        layout.show(path, path, writable=False)
    for mount in wall.mounts:
        place = _place_of(mount, wall.mounts)
        layout.show(real(mount.source), place, writable=mount.writable, forgetful=mount.forgetful)
    hidden = (*map(real, (*wall.hidden, *wall.credentials)), *sockets_to_hide(env, writable))
    for folder in sorted(map(real, wall.growing)):
        if not within(folder, *hidden):
            layout.let_grow(folder)
    for path in hidden:
        layout.hide(path)
    return layout


def _place_of(mount: Mount, mounts: Sequence[Mount]) -> Path:
    """Links are followed as far as the outermost mount. Those below it are not there inside the wall."""
    around = (other.target for other in mounts if mount.target.is_relative_to(other.target))
    outermost = min(around, key=lambda target: len(target.parts))
    return real(outermost) / mount.target.relative_to(outermost)


def likely_fix(complaint: str) -> str:
    if "Unknown option" in complaint:
        return "upgrade bubblewrap"
    if _setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
        return "AppArmor restricts user namespaces, so load a profile that allows `userns` for bwrap"
    if _setting("kernel/unprivileged_userns_clone") == "0":
        return "user namespaces are off, so run `sudo sysctl kernel.unprivileged_userns_clone=1`"
    if _setting("user/max_user_namespaces") == "0":
        return "user namespaces are off, so run `sudo sysctl user.max_user_namespaces=15000`"
    return "allow user namespaces and a fresh /proc, which a container's default security options forbid"


def _setting(name: str) -> str:
    return text_of(Path("/proc/sys", name), 100).strip()


def _needed_tmp_entries(texts: Iterable[str], cwd: Path) -> set[Path]:
    """The top-level entries that the texts name, directly or through a link, and PostgreSQL's sockets."""
    spellings = [f"{TMP}/"]
    if TMP in cwd.parents:
        spellings.append(f"{os.path.relpath(TMP, cwd)}/")
    pairs = ((text, spelling) for text in texts for spelling in spellings if spelling in text)
    possible = {path for text, spelling in pairs for path in _paths_in(text, spelling)}
    named = set(filter(os.path.lexists, possible))
    paths = {*map(Path, {*named, *map(os.path.realpath, named)}), *TMP.glob(_POSTGRES_SOCKETS)}
    names = {path.parts[len(TMP.parts)] for path in paths if within(path, TMP) and path != TMP}
    return {TMP / name for name in names if name != ".." and os.path.exists(TMP / name)}


def _paths_in(text: str, spelling_of_tmp: str) -> Iterator[str]:
    """The text may be a shell command or a list, and a name may hold spaces, so every possible end is tried."""
    for match in re.finditer(re.escape(spelling_of_tmp), text):
        rest = text[match.end() : match.end() + _LONGEST_NAME]
        yield f"{TMP}/{rest.partition('/')[0]}"
        yield from (f"{TMP}/{rest[: end.start()]}" for end in _END_OF_A_WORD.finditer(rest))
