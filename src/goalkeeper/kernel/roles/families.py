"""Who made a model, so that work can be reviewed by another maker's."""

import re

# A model that was tuned from another has both names, and its maker's comes first.
_BY_NAME = {
    "Anthropic": r"claude|opus(?:plan)?|sonnet|haiku",
    "OpenAI": r"(?:chat)?gpt|codex|o[1-9](?![0-9])",
    "Google": r"gemini|(?:code)?gemma",
    "DeepSeek": r"deepseek",
    "Alibaba": r"qwen|qwq",
    "Meta": r"(?:code)?llama",
    "Mistral": r"(?:mis|mix|codes|devs|magis|minis)tral",
    "xAI": r"grok",
    "Moonshot": r"kimi",
    "Zhipu": r"glm",
    "MiniMax": r"minimax",
    "Cursor": r"composer",
}
# OpenCode and Cursor run any maker's model.
_BY_HOST = {"claude": "Anthropic", "codex": "OpenAI", "gemini": "Google", "deepseek": "DeepSeek"}
_NAME = re.compile("|".join(rf"(?<![a-z0-9])(?P<{family}>{name})(?![a-z])" for family, name in _BY_NAME.items()))


def family_of(host: str, model: str | None) -> str | None:
    """Who made the model, going by its name and else by the host. None if neither tells."""
    for part in reversed((model or "").lower().split("/")):  # what comes before a slash may be a mere route
        if found := _NAME.search(part):
            return found.lastgroup
    return _BY_HOST.get(host)
