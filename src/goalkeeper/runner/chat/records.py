"""The chats that are set up, and what has been sent to each. Both are files that only the owner can read."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import msgspec

from goalkeeper.errors import StoreError
from goalkeeper.providers.chat.base import TIMEOUT_S, Channel
from goalkeeper.store.home import Home
from goalkeeper.store.records import GoalRef
from goalkeeper.whole_files import write_whole
from goalkeeper.workspace import lock

KEPT = 2_000  # of the latest cards and deliveries


class SentCard(msgspec.Struct):
    ref: GoalRef
    notice: str  # names the question as it was asked, with the goal's version
    message: str
    asks: bool  # otherwise it only tells
    notes: dict[str, str] = {}  # replies that wait for their writer to press a button


class ChatLog(msgspec.Struct):
    since: datetime  # goals that were completed earlier are not news
    cards: list[SentCard] = []
    heard: list[str] = []


def channels_of(home: Home) -> list[Channel]:
    try:
        return msgspec.json.decode(home.chats.read_bytes(), type=list[Channel]) if home.chats.exists() else []
    except (OSError, msgspec.DecodeError) as error:
        hint = "Remove that file, and add the chats again with `goalkeeper chat add`."
        raise StoreError("chats_unusable", f"{home.chats} cannot be read: {error}.", hint) from None


def save_channels(home: Home, channels: list[Channel]) -> None:
    home.make()
    if channels:
        write_whole(home.chats, msgspec.json.encode(channels))
    else:
        home.chats.unlink(missing_ok=True)


@contextmanager
def log_of(home: Home, channel: Channel, now: datetime) -> Iterator[ChatLog]:
    """It is locked, so that a card is on record before anyone's answer to it is looked at."""
    file = home.chats.with_name(f"chat-{channel.id}.json")
    with lock.exclusive(home.lock(file), "a chat message", patience_s=10 * TIMEOUT_S):
        before = file.read_bytes() if file.exists() else b""
        log = msgspec.json.decode(before, type=ChatLog) if before else ChatLog(now)
        try:
            yield log
        finally:
            log.cards, log.heard = log.cards[-KEPT:], log.heard[-KEPT:]
            if (after := msgspec.json.encode(log)) != before:
                write_whole(file, after)
