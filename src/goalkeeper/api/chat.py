"""Setting up the chats in which the owner is told and asked."""

from typing import Annotated

from goalkeeper.api.operation import Arg, Name, Names, Number, operation
from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.validate import choices_hint
from goalkeeper.providers.chat.base import SERVICES, Card, Channel, connect
from goalkeeper.runner.chat.records import channels_of, log_of, save_channels
from goalkeeper.runner.chat.relay import described
from goalkeeper.runner.session import Session
from goalkeeper.store.home import on_the_server
from goalkeeper.views.base import View


class ChatView(View, frozen=True):
    number: int
    service: str
    to: str
    people: dict[str, str]


@operation()
def list_chats(session: Session) -> list[ChatView]:
    """List the chats in which you are told and asked."""
    if session.home.servers:
        raise on_the_server()
    session.require_owner()
    return [ChatView(n, each.service, each.to, each.people) for n, each in enumerate(channels_of(session.home), 1)]


@operation()
def add_chat(
    session: Session,
    service: Annotated[Name, Arg(", ".join(SERVICES))],
    *,
    to: Annotated[Name, Arg("the id of the chat or channel", "ID")],
    allow: Annotated[Names, Arg("a person who may answer: their id there, and the name for the log", "ID[=NAME]")],
    api: Annotated[Name | None, Arg("the service's address, such as https://open.feishu.cn", "URL")] = None,
) -> list[ChatView]:
    """Be asked and told in Telegram, Slack or Lark, and answer there.

    The service's secrets are read from the environment and kept in the state folder. A first message tests them.
    """
    list_chats(session)
    if service not in SERVICES:
        raise BadInput(
            "unknown_service", f"{service!r} is no chat service.", choices_hint(service, SERVICES, "services")
        )
    secrets = {name: session.env.get(name, "").strip() for name in SERVICES[service][1]}
    if missing := [name for name, secret in secrets.items() if not secret]:
        raise BadInput("no_secret", f"{' and '.join(missing)} must be set.", "Take it from your bot's settings.")
    if service == "telegram" and not to.lstrip("-").isdigit():  # answers name their chat only by its number
        raise BadInput("bad_chat", f"{to!r} is not a chat's number.", "For a private chat, that is your user id.")
    pairs = [entry.partition("=") for entry in allow]
    people = {person.strip(): name.strip() or f"{service}:{person.strip()}" for person, _, name in pairs}
    if not people or "" in people:
        raise BadInput("usage", "Nobody could answer.", "Give --allow with a person's id.")
    if api and not api.startswith(("https://", "http://")):
        raise BadInput("usage", f"{api} is not a whole address.", f"Write https://{api}.")
    channel = Channel(service, to, people, secrets, api)
    try:
        connect(channel).send(Card("Goalkeeper will ask its questions here."))
    except BadInput:
        raise
    except Exception as error:  # each service's library fails in its own ways
        hint = "Check the secrets and --to, and that the bot is a member of that chat."
        raise Refused("not_delivered", f"The test did not arrive: {described(error, channel)}", hint) from None
    save_channels(session.home, [*(each for each in channels_of(session.home) if each.id != channel.id), channel])
    with log_of(session.home, channel, session.clock.now()):  # its news begins now
        return list_chats(session)


@operation()
def remove_chat(session: Session, number: Annotated[Number, Arg("see `goalkeeper chat list`")]) -> list[ChatView]:
    """Stop being asked there, and forget its secrets."""
    if number not in (each.number for each in list_chats(session)):
        raise BadInput("unknown_id", f"There is no chat number {number}.", "See `goalkeeper chat list`.")
    save_channels(session.home, [each for n, each in enumerate(channels_of(session.home), 1) if n != number])
    return list_chats(session)
