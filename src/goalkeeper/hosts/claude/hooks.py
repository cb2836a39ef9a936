"""The hooks by which Claude Code waits for the meter and takes news, as a part of its settings."""

from collections.abc import Iterable, Mapping

from goalkeeper.hosts import turn_messages
from goalkeeper.hosts.turn_messages import RECALL_SLOTS, SLOTS, added_context, hook_command, recall_command


def settings(*, with_messages: bool) -> Mapping[str, object]:
    """PostToolBatch comes once all the tools of a request have ended, however they did, in sub-agents too."""
    if not with_messages:
        return {"hooks": {"PostToolBatch": [group_of([turn_messages.wait_command()])]}}
    after_tools = group_of(hook_command(added_context("PostToolBatch"), slot) for slot in SLOTS)
    # Added context makes it go on. A block would be shown twice.
    at_stop = group_of(hook_command(added_context("Stop"), slot, at_stop=True) for slot in SLOTS)
    recall = {"matcher": "compact", **group_of(recall_command(added_context("SessionStart"), n) for n in RECALL_SLOTS)}
    return {"hooks": {"PostToolBatch": [after_tools], "Stop": [at_stop], "SessionStart": [recall]}}


def group_of(commands: Iterable[str], timeout_s: int = turn_messages.HOOK_TIMEOUT_S) -> Mapping[str, object]:
    return {"hooks": [{"type": "command", "command": each, "timeout": timeout_s} for each in commands]}
