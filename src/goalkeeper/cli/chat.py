"""Relaying to the owner's chats for as long as a command runs. With none set up, nothing of it is loaded."""

from contextlib import AbstractContextManager, nullcontext

from goalkeeper.runner.session import Session


def has_chat(session: Session) -> bool:
    """A team's chats are relayed by its server."""
    return session.home.chats.exists() and not session.home.servers and session.caller.role == "owner"


def relayed(session: Session) -> AbstractContextManager[None]:
    if not has_chat(session):
        return nullcontext()
    from goalkeeper.runner.chat.relay import relaying

    return relaying(session)
