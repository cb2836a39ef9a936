"""The wall on macOS: a Seatbelt profile. It has never run there, so the self-test decides whether it is used.

Of the rules that match, the last one wins. Paths go in as parameters, so that no file's name can be read as a rule.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from goalkeeper.sandbox.blocked_sockets import sockets_to_hide
from goalkeeper.sandbox.places import real
from goalkeeper.sandbox.wall import Wall

SANDBOX_EXEC = "/usr/bin/sandbox-exec"  # never one from the PATH, which a turn may be able to write

# Accounts, settings, logging and the checking of certificates. Nothing here starts a program outside the wall.
_SERVICES = (
    *("system.opendirectoryd.libinfo", "system.opendirectoryd.membership", "bsd.dirhelper", "logd", "system.logger"),
    *("system.notification_center", "cfprefsd.agent", "cfprefsd.daemon", "PowerManagement.control", "FSEvents"),
    *("SecurityServer", "securityd.xpc", "trustd.agent", "TrustEvaluationAgent", "ocspd", "networkd"),
    *("SystemConfiguration.configd", "SystemConfiguration.DNSConfiguration"),
)
_BASE = f"""
(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow sysctl-write (sysctl-name "kern.grade_cputype") (sysctl-name "kern.tcsm_enable"))
(allow ipc-posix-sem ipc-posix-shm user-preference-read pseudo-tty iokit-get-properties)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup {" ".join(f'(global-name "com.apple.{name}")' for name in _SERVICES)})
(allow system-socket (socket-domain AF_UNIX) (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow file-read*)
(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|u?random|tty|ptmx|dtracehelper|fd/[0-9]+)$"))
(allow file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))
(allow file-write* (subpath "/private/tmp") (regex #"^/private/var/folders/[^/]+/[^/]+/T/"))
(allow network-bind (local ip "*:*"))
(allow network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"""
_OPEN_NETWORK = """
(allow network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
"""
_SOCKETS = (
    "({0} network-bind (local unix-socket (subpath {1}))) ({0} network-outbound (remote unix-socket (subpath {1})))"
)
# Only content is hidden, since test runners must be able to look for settings in every folder above a snapshot.
_WRITABLE = "(allow file-read-data file-write* (subpath {0})) " + _SOCKETS.format("allow", "{0}")
_READ_ONLY = "(allow file-read-data (subpath {0})) (deny file-write* (subpath {0}))"
_HIDDEN = "(deny file-read-data file-write* (subpath {0})) " + _SOCKETS.format("deny", "{0}")
_REPLACEABLE = "(allow file-read-data file-write* (prefix {0}))"  # with the draft and the lock that lie beside it
_ABOVE = "(allow file-read-data (literal {0})) (deny file-write-unlink (literal {0}))"


def command(wall: Wall, closed_ports: Iterable[int], env: Mapping[str, str]) -> list[str]:
    rules = sorted(_rules(wall, env), key=lambda rule: len(rule[0].parts))
    # A folder above a rule must not be renamed from under it, and can be listed as on Linux.
    rules += [(folder, _ABOVE) for folder in sorted({folder for path, _ in rules for folder in path.parents})]
    names = {path: f"P{number}" for number, path in enumerate(dict(rules))}
    profile = [_BASE, *(rule.format(f'(param "{names[path]}")') for path, rule in rules)]
    profile += [f'(deny network-outbound (remote ip "localhost:{port}"))' for port in sorted(closed_ports)]
    profile += [_OPEN_NETWORK] * (wall.network is True)
    return [SANDBOX_EXEC, "-p", "\n".join(profile), *(f"-D{name}={path}" for path, name in names.items())]


def _rules(wall: Wall, env: Mapping[str, str]) -> Iterator[tuple[Path, str]]:
    """At one path the later one wins. Where Linux would mount a copy, the original is writable or else hidden."""
    writable = dict.fromkeys(map(real, (wall.tmp, *wall.writable)))
    yield from ((path, _WRITABLE) for path in writable)
    yield from ((real(path), _READ_ONLY) for path in (*wall.read_only, *wall.forgetful))
    for mount in wall.mounts:
        if mount.writable:
            yield real(mount.target), _WRITABLE if os.path.isdir(mount.target) else _REPLACEABLE
        else:
            yield from ((real(mount.target), _HIDDEN), (real(mount.source), _READ_ONLY))
    yield from ((real(path), _HIDDEN) for path in (*wall.hidden, *wall.credentials, *sockets_to_hide(env, writable)))
