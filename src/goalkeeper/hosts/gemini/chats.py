"""Gemini CLI's session files, which tell each request's tokens as it ends. Its stream tells them only at the close."""

import glob
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from pathlib import Path

import msgspec

from goalkeeper.hosts.metering import Meter, Request
from goalkeeper.hosts.records import Count, Instant, Tail
from goalkeeper.sandbox.places import user_home


class _Tokens(msgspec.Struct):
    input: Count = 0  # with cached ones
    cached: Count = 0
    tool: Count = 0  # what its server's own tools added to the prompt
    output: Count = 0
    thoughts: Count = 0


class _Message(msgspec.Struct):
    id: str
    timestamp: Instant
    tokens: _Tokens
    model: str = ""


def folder_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or user_home(env)) / ".gemini"


class Chats:
    """The files of one session and of its sub-agents. A message is written again whenever its tool calls change."""

    def __init__(self, folder: Path, session: str, since: datetime, meter: Meter) -> None:
        self._projects = folder / "tmp"
        self._main = f"session-*-{glob.escape(session[:8])}.jsonl"
        self._children = f"{glob.escape(session)}/**/*.jsonl"
        self._is_plain = session.replace("-", "").isalnum()
        self._since = since
        self._meter = meter
        self._chats: Path | None = None
        self._tails: dict[Path, Tail[_Message]] = {}

    def read(self) -> None:
        if self._chats is None and self._is_plain:
            self._chats = next((path.parent for path in self._projects.glob(f"*/chats/{self._main}")), None)
        if self._chats is None:
            return
        for pattern, agent in ((self._main, ""), (self._children, "sub-agent")):
            for path in sorted(set(self._chats.glob(pattern)) - self._tails.keys()):
                self._tails[path] = Tail(path, _Message, partial(self._charge, agent))
        for tail in self._tails.values():
            tail.read()

    def _charge(self, agent: str, message: _Message) -> None:
        if message.timestamp < self._since:
            return
        tokens = message.tokens
        self._meter.add(
            Request(
                id=message.id,
                model=message.model,
                agent=agent,
                input=max(0, tokens.input - tokens.cached) + tokens.tool,
                cache_read=tokens.cached,
                output=tokens.output,
                reasoning=tokens.thoughts,
            )
        )
