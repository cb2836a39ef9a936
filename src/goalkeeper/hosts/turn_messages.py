"""Messages for a turn that is running, which an agent finds as `$GOALKEEPER_NEWS`.

Each is appended to that file, for any agent to read. Beside that file it also waits in parts, each a line that is
already escaped for JSON, until a hook of the host hands the part to the model and deletes it. Copies that are never
deleted are handed over, with the goal, after each compaction.
"""

import json
import os
import shlex
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from goalkeeper.hosts.base import Assignment
from goalkeeper.hosts.metering_barrier import WAIT

# Both hosts cut a hook's reply at 10,000 characters or bytes. So long news takes several hooks, each with its slot.
SLOTS = (0, 1, 2)
RECALL_SLOTS = (0, 1, 2, 3, 4, 5)  # the goal has the first three, and the news so far the rest
HOOK_TIMEOUT_S = 10
PLACEHOLDER = "<news>"
_REPLY_BYTES = 9800
_PART_BYTES = range(7000, 9500)  # three of the shortest hold 20 KiB

# They may run outside the host's sandbox, on files that the agent can change: so they write none, and ignore PATH.
# A sub-agent's event has an `agent_id`. Of hooks that run at once, the one whose `rm` succeeds has the part.
_OPENING = r"""
base=${GOALKEEPER_NEWS:-/dev/null} news= sub_agent=
case $(command -p cat) in *\"agent_id\":*\"hook_event_name\":*) sub_agent=1;; esac
"""
_ONLY_WITH_NEWS = r"""
set -- "$base".*.lane?
[ -e "$1" ] || exit 0
"""
_HAND_OVER = r"""
set -- "$base".*.{for_main}
[ -z "$sub_agent" ] || set -- "$base".*.{for_sub_agents}
for file; do
  [ -f "$file" ] && [ ! -h "$file" ] && IFS= read -r part <"$file" || continue
  [ -z "$news" ] || [ $((${{#news}} + ${{#part}})) -le {limit} ] || {when_full}
  case $file in *.lane?) command -p rm -- "$file" </dev/null;; esac && news=$news$part
done 2>/dev/null
[ -z "$news" ] || printf %s "{reply}"
"""


def tell(assignment: Assignment, text: str) -> None:
    """Send a message to the main agent.

    It never waits or fails: an agent that spoils its exchange folder goes without.
    """
    content = text.encode(errors="replace")
    _append(assignment, assignment.news_file.name, content.removesuffix(b"\n") + b"\n")
    _post(assignment, "News from Goalkeeper", content, "recall", RECALL_SLOTS[len(SLOTS) :])
    _post(assignment, "News from Goalkeeper", content, "lane", SLOTS)


def tell_sub_agents(assignment: Assignment, text: str) -> None:
    """Leave a message that every sub-agent reads after each use of tools from now on, so it should be short."""
    _post(assignment, "News from Goalkeeper", text.encode(errors="replace"), "standing", SLOTS)


def keep_reminder(assignment: Assignment) -> None:
    """Leaves the goal where `recall_command` finds it."""
    if content := assignment.reminder.encode(errors="replace"):
        _append(assignment, "goal.txt", content)
        title = f"From Goalkeeper, and also in {assignment.exchange / 'goal.txt'}"
        _post(assignment, title, content, "recall", SLOTS)


def hook_command(reply: Mapping[str, object], slot: int | None, *, at_stop: bool = False) -> str:
    """Waits at the metering barrier, then prints `reply`, with the news in place of PLACEHOLDER, if there is any.

    With no slot it takes all, at any length. At a stop it waits only if there is news, since no request follows else.
    """
    hand_over = _hand_over(reply, slot, "lane", "standing", when_full="break")
    return _command(_OPENING, _ONLY_WITH_NEWS if at_stop else "", WAIT, hand_over)


def recall_command(reply: Mapping[str, object], slot: int | None) -> str:
    """Give the hook for a session that was just compacted, which hands over the goal and all messages so far."""
    return _command(_OPENING, WAIT, _hand_over(reply, slot, "recall", "standing", when_full="continue"))


def wait_command() -> str:
    return _command("command -p cat >/dev/null", WAIT, "exit 0")


def added_context(event: str) -> Mapping[str, object]:
    """The reply by which a hook of either host adds to the model's next request."""
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": PLACEHOLDER}}


def _hand_over(reply: Mapping[str, object], slot: int | None, main: str, sub_agents: str, when_full: str) -> str:
    pattern, limit = ("?", 2**30) if slot is None else (slot, _REPLY_BYTES)
    return _HAND_OVER.format(
        for_main=f"{main}{pattern}",
        for_sub_agents=f"{sub_agents}{pattern}",
        limit=limit,
        when_full=when_full,
        reply=json.dumps(reply).replace('"', r"\"").replace(PLACEHOLDER, "$news"),
    )


def _command(*scripts: str) -> str:
    script = "\n".join(filter(None, map(str.strip, scripts)))
    return f"/bin/sh -c {shlex.quote(script)}"


def _post(assignment: Assignment, title: str, content: bytes, kind: str, slots: Sequence[int]) -> None:
    parts = list(_parts(content))
    stem = f"{assignment.news_file.name}.{time.monotonic_ns():020}"
    for index, part in enumerate(parts):
        label = f", part {index + 1} of {len(parts)}" if len(parts) > 1 else ""
        escaped = json.dumps(f"[{title}{label}]\n{part}\n")[1:-1]
        # A hook takes a part only once its newline is there.
        _append(assignment, f"{stem}{index:04}.{kind}{slots[index % len(slots)]}", f"{escaped}\n".encode())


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
    """Append to a file in the exchange folder, but only to a plain one that has no other name."""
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
