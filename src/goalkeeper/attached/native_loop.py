"""Whether a session has its host's own `/goal` loop."""

import os
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

import apsw
import msgspec

from goalkeeper.attached.protocol import HookCall
from goalkeeper.hosts import registry

_TAIL_BYTES = 4_000_000


class _Attachment(msgspec.Struct):
    type: str = ""
    met: bool = False


class _Entry(msgspec.Struct):
    attachment: _Attachment


def has_own_loop(call: HookCall, env: Mapping[str, str]) -> bool:
    if call.host not in ("claude", "codex") or (home := registry.load(call.host).home(env)) is None:
        return False
    if call.host == "codex":
        return _codex_has_goal(home.folder, call.session)
    transcript = Path(call.text("transcript_path"))
    return transcript.is_relative_to(home.folder) and _claude_has_goal(transcript)


def _claude_has_goal(transcript: Path) -> bool:
    """It notes when a goal is set, and as `met` when it is reached or cleared."""
    if not transcript.is_file():
        return False
    with suppress(OSError), transcript.open("rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
        for line in reversed([line for line in file.read(_TAIL_BYTES).splitlines() if b'"goal_status"' in line]):
            with suppress(ValueError):
                if (found := msgspec.json.decode(line, type=_Entry).attachment).type == "goal_status":
                    return not found.met
    return False


def _codex_has_goal(folder: Path, thread: str) -> bool:
    for file in filter(Path.is_file, folder.glob("goals_*.sqlite")):
        with suppress(apsw.Error), closing(apsw.Connection(str(file), apsw.SQLITE_OPEN_READONLY)) as goals:
            if goals.execute("SELECT 1 FROM thread_goals WHERE thread_id = ? AND status = 'active'", (thread,)).get:
                return True
    return False
