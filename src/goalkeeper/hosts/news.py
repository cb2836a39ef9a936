"""News for a turn that is running.

It is appended to the news file, for any agent to read. Beside that file it waits in parts, each a line that is already
escaped for JSON, until a hook of the host hands the part to the model and deletes it.
"""

import json
import os
import shlex
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress

from goalkeeper.hosts.base import Assignment

# Both hosts cut a hook's reply at 10,000 characters or bytes. So long news takes several hooks, each with its lane.
LANES = (0, 1, 2)
HOOK_TIMEOUT_S = 10
PLACEHOLDER = "<news>"
_REPLY_BYTES = 9800
_PART_BYTES = range(7000, 9500)  # three of the shortest hold 20 KiB

# It may run outside the host's sandbox, on files that the agent can change: so it writes none, and ignores PATH.
# A sub-agent's event has an `agent_id`. Of hooks that run at once, the one whose `rm` succeeds has the part.
_HOOK = r"""
set -- "${{GOALKEEPER_NEWS:-/dev/null}}".*.lane{lane}
[ -e "$1" ] || {{ command -p cat >/dev/null; exit 0; }}
case $(command -p cat) in *\"agent_id\":*\"hook_event_name\":*) exit 0;; esac
news=
for file; do
  [ -f "$file" ] && [ ! -h "$file" ] && IFS= read -r part <"$file" || continue
  [ -z "$news" ] || [ $((${{#news}} + ${{#part}})) -le {limit} ] || break
  command -p rm -- "$file" </dev/null && news=$news$part
done 2>/dev/null
[ -z "$news" ] || printf %s "{reply}"
"""


def tell(assignment: Assignment, text: str) -> None:
    """Never waits or fails. An agent that spoils its own exchange folder goes without."""
    name, content = assignment.news_file.name, text.encode(errors="replace")
    parts = list(_parts(content))
    order = f"{time.monotonic_ns():020}"
    _append(assignment, name, content.removesuffix(b"\n") + b"\n")
    for index, part in enumerate(parts):
        label = f", part {index + 1} of {len(parts)}" if len(parts) > 1 else ""
        escaped = json.dumps(f"[News from Goalkeeper{label}]\n{part}\n")[1:-1]
        # A hook takes a part only once its newline is there.
        _append(assignment, f"{name}.{order}{index:04}.lane{index % len(LANES)}", f"{escaped}\n".encode())


def hook_command(reply: Mapping[str, object], lane: int | None) -> str:
    """Prints `reply`, with the news in place of PLACEHOLDER, if any waits. With no lane it takes all, at any length."""
    quoted_reply = json.dumps(reply).replace('"', r"\"").replace(PLACEHOLDER, "$news")
    pattern, limit = ("?", 2**30) if lane is None else (lane, _REPLY_BYTES)
    return f"/bin/sh -c {shlex.quote(_HOOK.format(lane=pattern, limit=limit, reply=quoted_reply).strip())}"


def added_context(event: str) -> Mapping[str, object]:
    """The reply by which a hook of either host adds to the model's next request."""
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": PLACEHOLDER}}


def _parts(content: bytes) -> Iterator[str]:
    """Cut after a line where that is possible, and never inside a character."""
    while content:
        end = _PART_BYTES.stop
        if len(content) > end:
            end = content.rfind(b"\n", _PART_BYTES.start, end) + 1 or end
        part = content[:end].decode(errors="ignore")
        content = content[len(part.encode()) :]
        yield part


def _append(assignment: Assignment, name: str, content: bytes) -> None:
    """Only to a plain file that has no other name."""
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
    with suppress(OSError):
        folder = os.open(assignment.exchange, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            descriptor = os.open(name, flags, 0o600, dir_fd=folder)
        finally:
            os.close(folder)
        with open(descriptor, "wb") as file:
            status = os.fstat(descriptor)
            if stat.S_ISREG(status.st_mode) and status.st_nlink == 1:
                file.write(content)
