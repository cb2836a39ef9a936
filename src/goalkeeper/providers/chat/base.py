"""What a chat service has to do: send a card with buttons, and pass on what people press and reply."""

from bisect import bisect_right
from collections.abc import Callable
from importlib import import_module
from typing import ClassVar, NamedTuple

import msgspec

from goalkeeper import extras
from goalkeeper.kernel.base import Value
from goalkeeper.store.codec import digest

TIMEOUT_S = 15
CUT_SHORT = "\n[Cut short. `goalkeeper gate list` and `goalkeeper status` show all of it.]"

# Each service's class in this package, and the variables that hold its secrets.
SERVICES = {
    "telegram": ("Telegram", ("TELEGRAM_BOT_TOKEN",)),
    "slack": ("Slack", ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN")),
    "lark": ("Lark", ("LARK_APP_ID", "LARK_APP_SECRET")),
}


class Channel(Value, frozen=True):
    """A conversation in which the owner is told and asked."""

    service: str
    to: str  # the service's id for the conversation
    people: dict[str, str]  # who may answer: each one's id there, and the name that the log gives them
    secrets: dict[str, str]
    api: str | None = None  # the service's address, where it is not the usual one

    @property
    def id(self) -> str:
        return digest(msgspec.json.encode([self.service, self.to]))[:8]


class Button(NamedTuple):
    label: str
    data: str


class Card(NamedTuple):
    """All of it is plain text. Only `body` can be long, and only it may hold an agent's words."""

    head: str
    body: str = ""
    foot: str = ""
    buttons: tuple[Button, ...] = ()


class Heard(NamedTuple):
    """A button that was pressed, or a reply."""

    id: str  # the same each time that the service delivers it
    person: str
    message: str  # the card that it is about
    button: str = ""
    text: str = ""


Hear = Callable[[Heard], str | None]  # records it, and gives what to say in return


class Chat:
    limit: ClassVar[int]  # of a card's text, as `size` measures it

    def __init__(self, channel: Channel) -> None:
        self.channel = channel

    def send(self, card: Card, reply_to: str | None = None) -> str:
        """Returns the message's id."""
        raise NotImplementedError

    def listen(self, hear: Hear) -> None:
        """Runs until it fails. Nothing is acknowledged before `hear` has returned, so the service delivers it again."""
        raise NotImplementedError

    def size(self, text: str) -> int:
        return len(text.encode("utf-16-le")) // 2

    def fitted(self, card: Card) -> Card:
        room = self.limit - self.size(f"{card.head}\n\n\n\n{card.foot}")
        if self.size(card.body) <= room:
            return card
        lengths = range(min(len(card.body), self.limit))
        fits = bisect_right(lengths, room - self.size(CUT_SHORT), key=lambda length: self.size(card.body[:length]))
        return card._replace(body=card.body[: max(fits - 1, 0)] + CUT_SHORT)


def connect(channel: Channel) -> Chat:
    try:
        module = import_module(f"{__package__}.{channel.service}")
    except ImportError as error:
        raise extras.missing("chat", f"Answering from {channel.service}") from error
    chat: Chat = getattr(module, SERVICES[channel.service][0])(channel)
    return chat
