"""The hooks by which Claude Code waits for the meter and takes news, as a part of its settings."""

from collections.abc import Iterable, Mapping

from goalkeeper.hosts import turn_messages


def settings(*, with_messages: bool) -> Mapping[str, object]:
    """PostToolBatch comes once all the tools of a request have ended, however they did, in sub-agents too."""
    if not with_messages:
        return {"hooks": {"PostToolBatch": [_group([turn_messages.wait_command()])]}}
    after_tools = (
        turn_messages.hook_command(turn_messages.added_context("PostToolBatch"), slot) for slot in turn_messages.SLOTS
    )
    # Added context makes it go on. A block would be shown twice.
    at_stop = (
        turn_messages.hook_command(turn_messages.added_context("Stop"), slot, at_stop=True)
        for slot in turn_messages.SLOTS
    )
    recall = (
        turn_messages.recall_command(turn_messages.added_context("SessionStart"), slot)
        for slot in turn_messages.RECALL_SLOTS
    )
    return {
        "hooks": {
            "PostToolBatch": [_group(after_tools)],
            "Stop": [_group(at_stop)],
            "SessionStart": [{"matcher": "compact", **_group(recall)}],
        }
    }


def _group(commands: Iterable[str]) -> Mapping[str, object]:
    return {
        "hooks": [{"type": "command", "command": each, "timeout": turn_messages.HOOK_TIMEOUT_S} for each in commands]
    }
