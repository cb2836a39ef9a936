"""The files that have systemd or launchd keep the daemon running."""

import os
import plistlib
import re
from collections.abc import Mapping, Sequence

from goalkeeper.errors import BadInput

_LABEL = "goalkeeper.daemon"
_RESTART_AFTER_S = 10
_WIND_DOWN_S = 90

_UNIT = """\
# Save this as ~/.config/systemd/user/goalkeeper.service, then run:
#   systemctl --user daemon-reload && systemctl --user enable --now goalkeeper
# To keep it running while you are logged out: loginctl enable-linger

[Unit]
Description=Goalkeeper daemon

[Service]
ExecStart={command}
{environment}Restart=on-failure
RestartSec={restart_after_s}
# SIGTERM goes to the daemon alone, which winds down its own agents.
KillMode=mixed
TimeoutStopSec={wind_down_s}

[Install]
WantedBy=default.target
"""
_PLIST_COMMENT = f"""\
<!-- Save this as ~/Library/LaunchAgents/{_LABEL}.plist, then run:
     launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/{_LABEL}.plist -->
"""


def systemd_unit(argv: Sequence[str], env: Mapping[str, str]) -> str:
    """A user unit."""
    if re.search(r"""["'\\$\x00-\x1f\x7f]""", argv[0]):  # systemd has no way to spell these in a program's own path
        argv = ["/usr/bin/env", *argv]
    return _UNIT.format(
        # Variables are expanded in a command, and not in `Environment=`.
        command=" ".join(_quoted(word).replace("$", "$$") for word in argv),
        environment="".join(f"Environment={_quoted(f'{name}={value}')}\n" for name, value in env.items()),
        restart_after_s=_RESTART_AFTER_S,
        wind_down_s=_WIND_DOWN_S,
    )


def launchd_plist(argv: Sequence[str], env: Mapping[str, str]) -> str:
    """A launch agent."""
    agent = {
        "Label": _LABEL,
        "ProgramArguments": list(argv),
        "EnvironmentVariables": dict(env),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": _RESTART_AFTER_S,
        "ExitTimeOut": _WIND_DOWN_S,
    }
    try:
        text = plistlib.dumps(agent, sort_keys=False).decode()
    except ValueError as error:
        message = "A path or a variable holds a character that a launchd file cannot."
        raise BadInput("bad_service", message, "Remove control characters and invalid bytes from it.") from error
    return text.replace("<plist ", f"{_PLIST_COMMENT}<plist ", 1)


def _quoted(word: str) -> str:
    """In ASCII, so that it prints the same in any locale."""
    escaped = re.sub(rb'["\\]', rb"\\\g<0>", os.fsencode(word)).replace(b"%", b"%%")
    return '"' + re.sub(rb"[^ -~]", lambda match: b"\\x%02x" % ord(match[0]), escaped).decode() + '"'
