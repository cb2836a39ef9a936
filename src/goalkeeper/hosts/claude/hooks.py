"""The hooks by which Claude Code waits for the meter and takes news, as a part of its settings."""

from collections.abc import Iterable, Mapping

from goalkeeper.hosts import news


def settings(*, with_news: bool) -> Mapping[str, object]:
    """PostToolBatch comes once all the tools of a request have ended, however they did, in sub-agents too."""
    if not with_news:
        return {"hooks": {"PostToolBatch": [_group([news.wait_command()])]}}
    after_tools = (news.hook_command(news.added_context("PostToolBatch"), lane) for lane in news.LANES)
    # Added context makes it go on. A block would be shown twice.
    at_stop = (news.hook_command(news.added_context("Stop"), lane, at_stop=True) for lane in news.LANES)
    recall = (news.recall_command(news.added_context("SessionStart"), lane) for lane in news.RECALL_LANES)
    return {
        "hooks": {
            "PostToolBatch": [_group(after_tools)],
            "Stop": [_group(at_stop)],
            "SessionStart": [{"matcher": "compact", **_group(recall)}],
        }
    }


def _group(commands: Iterable[str]) -> Mapping[str, object]:
    return {"hooks": [{"type": "command", "command": each, "timeout": news.HOOK_TIMEOUT_S} for each in commands]}
